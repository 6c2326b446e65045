// This file sees the posts, waits and reductions of MPICH's static library, whose calls the linker wraps.
#include "observer.h"

#include <unistd.h>

// MPICH passes a communicator as a pointer to a structure that starts with its handle.
#define MESSAGE(n) void *buffer##n, MPI_Aint count##n, MPI_Datatype type##n, int peer##n

#define WRAP_POST(name, what) \
	int __real_##name(MESSAGE(), int tag, MPI_Comm *comm, void *y, void *z); \
	int __wrap_##name(MESSAGE(), int tag, MPI_Comm *comm, void *y, void *z) { \
		note_message(what, *comm, peer, count, type); \
		return __real_##name(buffer, count, type, peer, tag, comm, y, z); \
	}
WRAP_POST(MPIC_Send, "send")
WRAP_POST(MPIC_Ssend, "ssend")
WRAP_POST(MPIC_Recv, "recv")
WRAP_POST(MPIC_Isend, "isend")
WRAP_POST(MPIC_Irecv, "irecv")

int __real_MPIC_Sendrecv(MESSAGE(1), int tag1, MESSAGE(2), int tag2, MPI_Comm *comm, void *y, void *z);
int __wrap_MPIC_Sendrecv(MESSAGE(1), int tag1, MESSAGE(2), int tag2, MPI_Comm *comm, void *y, void *z) {
	note_message("irecv", *comm, peer2, count2, type2);
	note_message("isend", *comm, peer1, count1, type1);
	if (watching) note("waitall", 0, 0);
	return __real_MPIC_Sendrecv(buffer1, count1, type1, peer1, tag1, buffer2, count2, type2, peer2, tag2, comm, y, z);
}

int __real_MPIC_Sendrecv_replace(MESSAGE(), int tag1, int source, int tag2, MPI_Comm *comm, void *y, void *z);
int __wrap_MPIC_Sendrecv_replace(MESSAGE(), int tag1, int source, int tag2, MPI_Comm *comm, void *y, void *z) {
	note_message("irecv", *comm, source, count, type);
	note_message("isend", *comm, peer, count, type);
	if (watching) note("waitall", 0, 0);
	return __real_MPIC_Sendrecv_replace(buffer, count, type, peer, tag1, source, tag2, comm, y, z);
}

int __real_MPIC_Waitall(int count, void *requests, void *y, void *z);
int __wrap_MPIC_Waitall(int count, void *requests, void *y, void *z) {
	if (watching) note("waitall", 0, 0);
	return __real_MPIC_Waitall(count, requests, y, z);
}

int __real_MPIR_Reduce_local(void *in, void *inout, MPI_Aint count, MPI_Datatype type, MPI_Op op);
int __wrap_MPIR_Reduce_local(void *in, void *inout, MPI_Aint count, MPI_Datatype type, MPI_Op op) {
	if (watching) note("reduce", 0, count * size_of(type));
	return __real_MPIR_Reduce_local(in, inout, count, type, op);
}

// A non-blocking collective is planned whole before it starts.
#define WRAP_PLAN(name, what) \
	int __real_##name(MESSAGE(), MPI_Comm *comm, void *y, void *z); \
	int __wrap_##name(MESSAGE(), MPI_Comm *comm, void *y, void *z) { \
		note_message(what, *comm, peer, count, type); \
		return __real_##name(buffer, count, type, peer, comm, y, z); \
	}
WRAP_PLAN(MPIDU_Sched_send, "isend")
WRAP_PLAN(MPIDU_Sched_ssend, "issend")
WRAP_PLAN(MPIDU_Sched_recv, "irecv")
WRAP_PLAN(MPIDU_Sched_recv_status, "irecv")

// The size of such a send is not known until it is posted.
int __real_MPIDU_Sched_send_defer(void *buffer, void *count, MPI_Datatype type, int peer, MPI_Comm *comm, void *schedule);
int __wrap_MPIDU_Sched_send_defer(void *buffer, void *count, MPI_Datatype type, int peer, MPI_Comm *comm, void *schedule) {
	note_message("deferred", *comm, peer, 0, type);
	return __real_MPIDU_Sched_send_defer(buffer, count, type, peer, comm, schedule);
}

int __real_MPIDU_Sched_barrier(void *schedule);
int __wrap_MPIDU_Sched_barrier(void *schedule) {
	if (watching) note("waitall", 0, 0);
	return __real_MPIDU_Sched_barrier(schedule);
}

int __real_MPIDU_Sched_start(void *schedule, void *comm, void *request);
int __wrap_MPIDU_Sched_start(void *schedule, void *comm, void *request) {
	if (watching) note("start", 0, 0);
	return __real_MPIDU_Sched_start(schedule, comm, request);
}

// MPICH spins while it waits, which starves the other ranks where there are more of them than cores.
unsigned __real_ucp_worker_progress(void *worker);
unsigned __wrap_ucp_worker_progress(void *worker) {
	unsigned events = __real_ucp_worker_progress(worker);
	if (events == 0) usleep(100);
	return events;
}

void watch_messages(void) {}
