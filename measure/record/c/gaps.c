// The calls that communicate in ways that a trace cannot hold. Only their names and times are recorded.
#include "recorder.h"

// Their arguments are all integers and pointers, at most 13, which the calling
// conventions of Linux pass as one word each. So one signature serves all.
typedef uintptr_t word;
#define WORDS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m
#define PASS a, b, c, d, e, f, g, h, i, j, k, l, m

#define GAP_NAMED(name)                      \
	WRAPPER(name, (WORDS)) {                 \
		OPEN_CALL;                           \
		if (!call) return real_##name(PASS); \
		call->opaque = true;                 \
		enter(call, #name, call->caller);    \
		int code = real_##name(PASS);        \
		returned(call, MPI_SUCCESS);         \
		leave(call);                         \
		return code;                         \
	}

#define EXTENSION(name) GAP_NAMED(MPIX_##name)
#define GAP(name) GAP_NAMED(MPI_##name)
#define SIZED_GAP(name) GAP(name) GAP(name##_c)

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
