// The start and the end of a recording, and its regions.
#include "recorder.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// origin is the time by this host's clock at which the last rank was ready.
static int64_t origin;

int64_t since_origin(int64_t time) { return time - origin; }

// claim_folder has the scribe write the index, and reports whether another job has done so first.
static bool claim_folder(int ranks) {
	append(&(struct record){.type = CLAIM, .send.count = ranks});
	ring_drain();
	return ring && ring->taken;
}

// agree is the recorder's only communication. Every rank takes part, even one that is not recorded. It sets the
// origin, and reports whether the folder is this job's. No other rank makes a file before rank 0 has written the
// index, so two jobs cannot mix their files, and the index is on the disk before that can be full.
static bool agree(int rank, int ranks) {
	enum { READY, TAKEN };
	int64_t mine[2], most[2];
	PMPI_Barrier(MPI_COMM_WORLD); // every rank has found the folder free
	mine[TAKEN] = rank == 0 && claim_folder(ranks);

	struct timespec wall;
	clock_gettime(CLOCK_REALTIME, &wall);
	int64_t ready = now();
	mine[READY] = wall.tv_sec * INT64_C(1000000000) + wall.tv_nsec;
	PMPI_Allreduce(mine, most, 2, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
	// However far the hosts' clocks are apart, the last rank came while this one was in the call.
	int64_t by_wall = ready + (most[READY] - mine[READY]), latest = now();
	origin = by_wall < latest ? by_wall : latest;
	return !most[TAKEN];
}

// append_library passes on what the running library says that it is, and then what the header adds to
// that: the library that it derives from and, where a vendor's header gives it, the release of that.
static void append_library(void) {
	static char version[MPI_MAX_LIBRARY_VERSION_STRING + 8192]; // a later release may say more
	int length;
	PMPI_Get_library_version(version, &length);
	append_text(version);
#if defined(OPEN_MPI)
	append_text("openmpi");
#elif defined(MPICH_VERSION) && (defined(I_MPI_VERSION) || defined(MVAPICH2_VERSION) || defined(MVAPICH_VERSION))
	append_text("mpich@" MPICH_VERSION);
#elif defined(MPICH_VERSION)
	append_text("mpich");
#else
	append_text("");
#endif
}

WRAPPER(MPI_Finalize, (void));

// begin records the call that started MPI: the rank is the peer of `send` and the size its count, and `recv.count` is the time.
static void begin(const char *name, struct caller caller) {
	int rank, size, threads, length;
	PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
	PMPI_Comm_size(MPI_COMM_WORLD, &size);
	if (!agree(rank, size)) {
		real_MPI_Finalize();
		fflush(NULL);
		_exit(1);
	}
	if (!ring) return;

	char host[MPI_MAX_PROCESSOR_NAME + 1024] = "";
	PMPI_Query_thread(&threads);
	PMPI_Get_processor_name(host, &length);
	watch_objects();
	struct record r = {.type = CALL, .site = site_of(caller, name), .comm = HANDLE(MPI_COMM_WORLD), .object = HANDLE(MPI_COMM_SELF)};
	r.send = (struct side){.peer = rank, .count = size};
	append_library();
	append_text(host);
	threaded = threads == MPI_THREAD_MULTIPLE;
	start_samples();
	r.recv.count = now() - origin;
	append(&r);
	start_clock();
}

// prepare reports whether this is the first call to start MPI in a process under retrace record.
static bool prepare(void) {
	static bool prepared; // one way to start MPI may call the other
	if (prepared || !getenv("RETRACE_RING")) return false;
	prepared = true;
	ring_open();
	if (ring && !attached) ring_refuse("its MPI library", "the system forbids changing a library in memory");
	return true;
}

// The ring is put aside while the library starts, so that nothing is recorded before the first line.
#define WRAP_INIT(name, parameters, arguments)                   \
	WRAPPER(name, parameters) {                                  \
		bool wanted = prepare();                                 \
		struct ring *opened = ring;                              \
		ring = NULL;                                             \
		int code = real_##name arguments;                        \
		ring = opened;                                           \
		if (wanted && code == MPI_SUCCESS) begin(#name, CALLER); \
		return code;                                             \
	}

WRAP_INIT(MPI_Init, (int *argc, char ***argv), (argc, argv))
WRAP_INIT(MPI_Init_thread, (int *argc, char ***argv, int required, int *provided), (argc, argv, required, provided))

// MPI_Finalize runs the program's callbacks, which may still communicate. So it is recorded on entry, and the end after it.
static int wrap_MPI_Finalize(void) {
	OPEN_CALL;
	if (!call) return real_MPI_Finalize();
	enter(call, "MPI_Finalize", call->caller);
	returned(call, MPI_SUCCESS);
	call->record.recv.count = call->entered - origin;
	stop_samples();
	leave(call);
	stop_streams();
	int code = real_MPI_Finalize();
	append(&(struct record){.type = END});
	ring_close();
	return code;
}

// append_name passes on a region's name. The pointer may be any value.
static void append_name(const char *pointer) {
	char name[256] = "";
	append_text(peek(name, pointer, sizeof name - 1) ? name : "");
}

// MPI_Pcontrol is recorded with its level as the tag of `send`. Other languages than C cannot give it a name.
WRAPPER(MPI_Pcontrol, (const int level, ...)) {
	// The library does nothing with it. A profiling layer has seen the call before, and passes no name.
	OPEN_CALL;
	if (!call || !ring || !ring->regions || (level != 1 && level != -1)) return real_MPI_Pcontrol(level);
	enter(call, "MPI_Pcontrol", call->caller);
	int code = real_MPI_Pcontrol(level);
	returned(call, code);
	va_list arguments;
	va_start(arguments, level);
	append_name(stands_in(call->caller.address, "MPI_Pcontrol") ? "" : va_arg(arguments, const char *));
	va_end(arguments);
	call->record.send.tag = level;
	leave(call);
	return code;
}
