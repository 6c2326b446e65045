// The calls that communicate in ways that a trace cannot hold. Only their names and times are recorded.
#include "recorder.h"

// Their arguments are all integers and pointers, at most 13, which the calling
// conventions of Linux pass as one word each. So one signature serves all.
typedef uintptr_t word;
#define WORDS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m
#define PASS a, b, c, d, e, f, g, h, i, j, k, l, m

// GAP_IF wraps a call that communicates if the condition holds. Otherwise it is part of the computation.
#define GAP_IF(name, condition)                             \
	WRAPPER(name, (WORDS)) {                                \
		OPEN_CALL;                                          \
		if (call) call->opaque = true;                      \
		if (!call || !(condition)) return real_##name(PASS); \
		enter(call, #name, call->caller);                   \
		int code = real_##name(PASS);                       \
		returned(call, MPI_SUCCESS);                        \
		leave(call);                                        \
		return code;                                        \
	}

#define SIZED_IF(name, condition) GAP_IF(name, condition) GAP_IF(name##_c, condition)
#define EXTENSION(name) GAP_IF(MPIX_##name, true)
#define GAP(name) GAP_IF(MPI_##name, true)
#define SIZED_GAP(name) SIZED_IF(MPI_##name, true)

GAP(Comm_spawn) GAP(Comm_spawn_multiple) GAP(Comm_accept) GAP(Comm_connect) GAP(Comm_join)
SIZED_GAP(Session_detach_buffer) GAP(Session_flush_buffer) GAP(Session_iflush_buffer)

EXTENSION(Comm_agree) EXTENSION(Comm_iagree) EXTENSION(Comm_revoke) EXTENSION(Comm_shrink) EXTENSION(Comm_ishrink)
EXTENSION(Stream_comm_create) EXTENSION(Stream_comm_create_multiplex)
EXTENSION(Stream_send) EXTENSION(Stream_recv) EXTENSION(Stream_isend) EXTENSION(Stream_irecv)
EXTENSION(Stream_send_c) EXTENSION(Stream_recv_c) EXTENSION(Stream_isend_c) EXTENSION(Stream_irecv_c)
EXTENSION(Send_enqueue) EXTENSION(Recv_enqueue) EXTENSION(Isend_enqueue) EXTENSION(Irecv_enqueue) EXTENSION(Allreduce_enqueue)
EXTENSION(Send_enqueue_c) EXTENSION(Recv_enqueue_c) EXTENSION(Isend_enqueue_c) EXTENSION(Irecv_enqueue_c) EXTENSION(Allreduce_enqueue_c)
EXTENSION(Wait_enqueue) EXTENSION(Waitall_enqueue)
EXTENSION(Threadcomm_init) EXTENSION(Threadcomm_start) EXTENSION(Threadcomm_finish) EXTENSION(Threadcomm_free)

// Of these too the name and the time are all that matters: the scribe takes them for polls.
EXTENSION(Stream_progress) EXTENSION(Request_is_complete)

static bool has_peers(MPI_Comm comm) {
	int size = 0;
	if (comm != MPI_COMM_NULL) PMPI_Comm_size(comm, &size);
	return size > 1;
}

static bool is_shared(MPI_File file) {
	MPI_Group group;
	int size;
	if (file == MPI_FILE_NULL || PMPI_File_get_group(file, &group) != MPI_SUCCESS) return false;
	PMPI_Group_size(group, &size);
	PMPI_Group_free(&group);
	return size > 1;
}

// The collective calls on a file, and those on its shared pointer, communicate unless one rank has it alone.
#define FILE_GAP(name) GAP_IF(MPI_File_##name, is_shared((MPI_File)a))
#define SIZED_FILE_GAP(name) SIZED_IF(MPI_File_##name, is_shared((MPI_File)a))
#define ACCESS(verb)                                                                                     \
	SIZED_FILE_GAP(verb##_all) SIZED_FILE_GAP(verb##_at_all) SIZED_FILE_GAP(verb##_ordered)              \
	SIZED_FILE_GAP(verb##_all_begin) SIZED_FILE_GAP(verb##_at_all_begin) SIZED_FILE_GAP(verb##_ordered_begin) \
	FILE_GAP(verb##_all_end) FILE_GAP(verb##_at_all_end) FILE_GAP(verb##_ordered_end)                    \
	SIZED_FILE_GAP(i##verb##_all) SIZED_FILE_GAP(i##verb##_at_all)                                       \
	SIZED_FILE_GAP(verb##_shared) SIZED_FILE_GAP(i##verb##_shared)                                       \
	SIZED_IF(MPI_File_##verb, false) SIZED_IF(MPI_File_##verb##_at, false)                               \
	SIZED_IF(MPI_File_i##verb, false) SIZED_IF(MPI_File_i##verb##_at, false)

GAP_IF(MPI_File_open, has_peers((MPI_Comm)a))
GAP_IF(MPI_File_close, a && is_shared(*(MPI_File *)a))
FILE_GAP(set_view) FILE_GAP(set_size) FILE_GAP(set_info) FILE_GAP(set_atomicity) FILE_GAP(preallocate) FILE_GAP(sync)
FILE_GAP(seek_shared) FILE_GAP(get_position_shared)
GAP_IF(MPI_File_delete, false) GAP_IF(MPI_File_seek, false) GAP_IF(MPI_File_get_size, false)
ACCESS(read)
ACCESS(write)
