// This file sees the sends of a shared MPICH, whose own functions are hidden, where they enter UCX.
#define _GNU_SOURCE
#include "observer.h"

#include <dlfcn.h>
#include <stdint.h>
#include <unistd.h>

// endpoints is indexed by the rank in the world. greeted is the rank whose endpoint is being learnt.
static void *endpoints[256];
static int ranks, greeted = -1;

void *ucp_tag_send_nbx(void *endpoint, const void *buffer, size_t bytes, uint64_t tag, const void *parameters) {
	static void *(*real)(void *, const void *, size_t, uint64_t, const void *);
	if (!real) real = dlsym(RTLD_NEXT, "ucp_tag_send_nbx");
	if (greeted >= 0) endpoints[greeted] = endpoint;
	for (int peer = 0; peer < ranks; peer++) {
		if (endpoints[peer] == endpoint) note_message("isend", MPI_COMM_WORLD, peer, bytes, MPI_BYTE);
	}
	return real(endpoint, buffer, bytes, tag, parameters);
}

// MPICH spins while it waits, which starves the other ranks where there are more of them than cores.
unsigned ucp_worker_progress(void *worker) {
	static unsigned (*real)(void *);
	if (!real) real = dlsym(RTLD_NEXT, "ucp_worker_progress");
	unsigned events = real(worker);
	if (events == 0) usleep(100);
	return events;
}

void watch_messages(void) {
	int me, size, greeting = 0;
	MPI_Comm_rank(MPI_COMM_WORLD, &me);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (int i = 1; i < size; i++) {
		MPI_Request request;
		greeted = (me + i) % size;
		MPI_Isend(&me, 1, MPI_INT, greeted, 0, MPI_COMM_WORLD, &request);
		greeted = -1;
		MPI_Recv(&greeting, 1, MPI_INT, (me + size - i) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	ranks = size;
}
