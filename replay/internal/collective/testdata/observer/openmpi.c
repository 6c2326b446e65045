// This file sees Open MPI's posts and waits, by standing in for entries in two of its tables of functions.
#define _GNU_SOURCE
#include "observer.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The mode of a synchronous send, and how many entries of each table are looked at.
enum { SYNCHRONOUS = 0, PML_ENTRIES = 16, REQUEST_ENTRIES = 8 };

#define SEND const void *buffer, size_t count, MPI_Datatype type, int peer, int tag, int mode, MPI_Comm comm
#define RECV void *buffer, size_t count, MPI_Datatype type, int peer, int tag, MPI_Comm comm

static int (*real_send)(SEND);
static int (*real_recv)(RECV, MPI_Status *);
static int (*real_isend)(SEND, MPI_Request *), (*real_isend_init)(SEND, MPI_Request *);
static int (*real_irecv)(RECV, MPI_Request *), (*real_irecv_init)(RECV, MPI_Request *);
static int (*real_wait)(MPI_Request *, MPI_Status *);
static int (*real_wait_all)(size_t, MPI_Request *, MPI_Status *);

static int on_send(SEND) {
	note_message(mode == SYNCHRONOUS ? "ssend" : "send", comm, peer, count, type);
	return real_send(buffer, count, type, peer, tag, mode, comm);
}

static int on_recv(RECV, MPI_Status *status) {
	note_message("recv", comm, peer, count, type);
	return real_recv(buffer, count, type, peer, tag, comm, status);
}

#define POST(name, what, parameters, ...) \
	static int on_##name(parameters, MPI_Request *request) { \
		note_message(what, comm, peer, count, type); \
		return real_##name(buffer, count, type, peer, tag, __VA_ARGS__, request); \
	}
POST(isend, "isend", SEND, mode, comm)
POST(isend_init, "isend", SEND, mode, comm)
POST(irecv, "irecv", RECV, comm)
POST(irecv_init, "irecv", RECV, comm)

static int on_wait(MPI_Request *request, MPI_Status *status) {
	if (watching) note("wait", 0, 0);
	return real_wait(request, status);
}

static int on_wait_all(size_t count, MPI_Request *requests, MPI_Status *statuses) {
	if (watching) note("waitall", 0, 0);
	return real_wait_all(count, requests, statuses);
}

// Ranks that only yield while they wait starve the others, where there are more of them than cores.
int sched_yield(void) { return usleep(200); }

// replace puts hook in place of the function whose name ends in suffix, and returns that.
static void *replace(const char *table, int entries, const char *suffix, void *hook) {
	void **functions = dlsym(RTLD_DEFAULT, table);
	for (int i = 0; i < entries; i++) {
		Dl_info found;
		if (!dladdr(functions[i], &found) || !found.dli_sname) continue;
		const char *end = strstr(found.dli_sname, suffix);
		if (end && strcmp(end, suffix) == 0) {
			functions[i] = hook;
			return found.dli_saddr;
		}
	}
	abort();
}

void watch_messages(void) {
	if (getenv("OMPI_MCA_pml_monitoring_enable")) return; // which stands in for them itself
#define REPLACE(table, entries, name) real_##name = replace(table, entries, "_" #name, on_##name)
	REPLACE("mca_pml", PML_ENTRIES, send);
	REPLACE("mca_pml", PML_ENTRIES, recv);
	REPLACE("mca_pml", PML_ENTRIES, isend);
	REPLACE("mca_pml", PML_ENTRIES, isend_init);
	REPLACE("mca_pml", PML_ENTRIES, irecv);
	REPLACE("mca_pml", PML_ENTRIES, irecv_init);
	REPLACE("ompi_request_functions", REQUEST_ENTRIES, wait);
	REPLACE("ompi_request_functions", REQUEST_ENTRIES, wait_all);
}
