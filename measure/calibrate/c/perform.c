// Performs the patterns that retrace calibrate sends to rank 0, and reports when each step ended.
// It decides nothing: sizes, peers and the time budget are chosen in Go.
//
// Rank 0 first writes "retrace-library FAMILY TEXT" and, for each rank, "retrace-host CORES NAME", then
// "retrace-ready". It then reads patterns until its input ends. A pattern is each rank's number of
// steps, and then the steps of each rank as "OPCODE PEER AMOUNT". The answer is "retrace-times" and
// each step's end, in seconds since its rank left a barrier, on one line. From a window that cannot be made on, they are -1.
#define _GNU_SOURCE
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// The opcodes of pattern.go. An amount is in bytes, in nanoseconds for PAUSE and LINGER, and in calls for POLL.
enum {
	SEND, RECV, ISEND, IRECV, WAITALL, PAUSE, LINGER, POLL, REDUCE_LOCAL, COPY, FRESH, DUPLICATE,
	WINDOW, LOCK, PUT, UNLOCK, LOCK_ALL, FLUSH_ALL, UNLOCK_ALL,
	BARRIER, BCAST, REDUCE, ALLREDUCE, ALLGATHER, ALLTOALL,
};

typedef struct {
	long long opcode, peer, amount;
} Step;

enum { STEP_FIELDS = 3, NAME_SIZE = 256, PAGE = 4096 };

// Vendors' libraries are built on one of these, and keep its header.
#if defined(OPEN_MPI)
#define FAMILY "openmpi"
#elif defined(MPICH_VERSION)
#define FAMILY "mpich"
#else
#define FAMILY "other"
#endif

static int rank, ranks;

static void fail(const char *why) {
	fprintf(stderr, "retrace: calibration stops on rank %d: %s\n", rank, why);
	MPI_Abort(MPI_COMM_WORLD, 1);
	exit(1);
}

static void *allocate(size_t count, size_t size) {
	void *memory = calloc(count + 1, size);
	if (!memory) fail("out of memory");
	return memory;
}

// count_cores counts a core with several hardware threads once, where Linux tells them apart.
static int count_cores(void) {
	int threads = (int)sysconf(_SC_NPROCESSORS_ONLN), cores = 0;
	for (int thread = 0; thread < threads; thread++) {
		char path[128];
		int first = thread;
		snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", thread);
		FILE *siblings = fopen(path, "r");
		if (siblings) {
			if (fscanf(siblings, "%d", &first) != 1) first = thread;
			fclose(siblings);
		}
		cores += first == thread;
	}
	return cores > 0 ? cores : 1;
}

static void introduce(void) {
	struct {
		int cores;
		char name[NAME_SIZE];
	} mine = {count_cores(), {0}}, *all = allocate(rank == 0 ? ranks : 0, sizeof mine);
	if (gethostname(mine.name, NAME_SIZE - 1) != 0) fail("the host has no name");
	MPI_Gather(&mine, sizeof mine, MPI_BYTE, all, sizeof mine, MPI_BYTE, 0, MPI_COMM_WORLD);
	if (rank == 0) {
		static char library[MPI_MAX_LIBRARY_VERSION_STRING];
		int length;
		MPI_Get_library_version(library, &length);
		printf("\nretrace-library " FAMILY " %.*s\n", (int)strcspn(library, ",\n"), library);
		for (int r = 0; r < ranks; r++) printf("retrace-host %d %s\n", all[r].cores, all[r].name);
		printf("retrace-ready\n");
		fflush(stdout);
	}
	free(all);
}

// The buffers only grow. Their pages are touched beforehand, so that no step pays for a fault.
static char *outgoing, *incoming;

static void reserve(const Step *steps, int count) {
	static size_t room;
	size_t needed = 1, pending = 0;
	for (const Step *s = steps; s < steps + count; s++) {
		if (s->opcode == PAUSE || s->opcode == LINGER || s->opcode == POLL || s->opcode == FRESH) continue;
		size_t bytes = (size_t)s->amount * (s->opcode == ALLTOALL || s->opcode == ALLGATHER ? ranks : 1);
		if (pending + bytes > needed) needed = pending + bytes;
		if (s->opcode == IRECV) pending += bytes;
		if (s->opcode == WAITALL) pending = 0;
	}
	if (needed <= room) return;
	// Some processors copy ten times slower between two addresses that lie alike within their pages.
	enum { SKEW = PAGE / 2 };
	static char *both;
	free(both);
	room = (needed + PAGE - 1) / PAGE * PAGE;
	both = memset(allocate(2 * room + SKEW, 1), 0x3f, 2 * room + SKEW); // as doubles, ordinary numbers, whose sums stay so or are infinite
	outgoing = both;
	incoming = both + room + SKEW;
}

// pass_on makes what was received the next data to send. A program sends what its core has just written,
// which the peer must fetch from that core's cache. A buffer that is sent again and again would stay in the peer's.
static void pass_on(void) {
	char *received = incoming;
	incoming = outgoing;
	outgoing = received;
}

// touch_fresh writes to each page of a new buffer.
static void touch_fresh(size_t bytes) {
	volatile char *buffer = malloc(bytes);
	if (!buffer) fail("out of memory");
	for (size_t i = 0; i < bytes; i += PAGE) buffer[i] = 1;
	free((void *)buffer);
}

// stay_out stays out of MPI. It sleeps, as ranks may share cores, but spins through the last stretch to end on time.
static void stay_out(double seconds) {
	const double stretch = 1e-4;
	double end = MPI_Wtime() + seconds;
	for (double left = seconds; left > 0; left = end - MPI_Wtime()) {
		double nap = left - stretch;
		if (nap > 0) nanosleep(&(struct timespec){(time_t)nap, (long)((nap - (double)(time_t)nap) * 1e9)}, NULL);
	}
}

static const int unused_tag = 1;

// poll_in_vain tests a receive that no message meets.
static void poll_in_vain(long long calls) {
	MPI_Request request;
	int done;
	MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, unused_tag, MPI_COMM_WORLD, &request);
	while (calls-- > 0) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
	MPI_Cancel(&request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// linger stays inside MPI, and posts no receive.
static void linger(double seconds) {
	int found;
	for (double end = MPI_Wtime() + seconds; MPI_Wtime() < end;)
		MPI_Iprobe(MPI_ANY_SOURCE, unused_tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

// make_window returns MPI_WIN_NULL on all ranks unless all have one. Some libraries have no windows over some transports.
static MPI_Win make_window(int bytes) {
	MPI_Win window = MPI_WIN_NULL;
	void *memory;
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	int mine = MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window) == MPI_SUCCESS, all;
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
	MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
	if (!all) return MPI_WIN_NULL; // freeing one that only some ranks have would never end
	return window;
}

static void perform(const Step *steps, int count, double *ends) {
	MPI_Comm world = MPI_COMM_WORLD; // or its duplicate
	MPI_Request *requests = allocate(count, sizeof *requests);
	MPI_Status *statuses = allocate(count, sizeof *statuses);
	MPI_Win window = MPI_WIN_NULL;
	int pending = 0;
	reserve(steps, count);
	size_t filled = 0; // by the pending receives
	MPI_Barrier(world);
	double start = MPI_Wtime();
	for (int i = 0; i < count; i++) {
		int peer = (int)steps[i].peer, bytes = (int)steps[i].amount, doubles = bytes / (int)sizeof(double);
		char *into = incoming + filled;
		switch (steps[i].opcode) {
		case SEND: MPI_Send(outgoing, bytes, MPI_BYTE, peer, 0, world); break;
		case RECV: MPI_Recv(into, bytes, MPI_BYTE, peer, 0, world, statuses); break;
		case ISEND: MPI_Isend(outgoing, bytes, MPI_BYTE, peer, 0, world, &requests[pending++]); break;
		case IRECV:
			MPI_Irecv(into, bytes, MPI_BYTE, peer, 0, world, &requests[pending++]);
			filled += (size_t)bytes;
			break;
		case WAITALL:
			MPI_Waitall(pending, requests, statuses);
			pending = 0;
			filled = 0;
			break;
		case PAUSE: stay_out((double)steps[i].amount * 1e-9); break;
		case LINGER: linger((double)steps[i].amount * 1e-9); break;
		case REDUCE_LOCAL: MPI_Reduce_local(outgoing, into, doubles, MPI_DOUBLE, MPI_SUM); break;
		case POLL: poll_in_vain(steps[i].amount); break;
		case COPY: memcpy(into, outgoing, (size_t)bytes); break;
		case FRESH: touch_fresh((size_t)bytes); break;
		case DUPLICATE: MPI_Comm_dup(MPI_COMM_WORLD, &world); break;
		case WINDOW: window = make_window(bytes); break;
		case LOCK: MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, window); break;
		case PUT: MPI_Put(outgoing, bytes, MPI_BYTE, peer, 0, bytes, MPI_BYTE, window); break;
		case UNLOCK: MPI_Win_unlock(peer, window); break;
		case LOCK_ALL: MPI_Win_lock_all(MPI_MODE_NOCHECK, window); break;
		case FLUSH_ALL: MPI_Win_flush_all(window); break;
		case UNLOCK_ALL: MPI_Win_unlock_all(window); break;
		case BARRIER: MPI_Barrier(world); break;
		case REDUCE: MPI_Reduce(outgoing, into, doubles, MPI_DOUBLE, MPI_SUM, peer, world); break;
		case ALLGATHER: MPI_Allgather(outgoing, bytes, MPI_BYTE, into, bytes, MPI_BYTE, world); break;
		case ALLREDUCE: MPI_Allreduce(outgoing, into, doubles, MPI_DOUBLE, MPI_SUM, world); break;
		case BCAST: MPI_Bcast(into, bytes, MPI_BYTE, peer, world); break;
		case ALLTOALL: MPI_Alltoall(outgoing, bytes, MPI_BYTE, into, bytes, MPI_BYTE, world); break;
		default: fail("a step is unknown");
		}
		int has_received = steps[i].opcode == RECV || steps[i].opcode == WAITALL || steps[i].opcode > BCAST;
		if (has_received && pending == 0) pass_on();
		ends[i] = MPI_Wtime() - start;
		if (steps[i].opcode == WINDOW && window == MPI_WIN_NULL)
			while (i < count) ends[i++] = -1;
	}
	MPI_Barrier(world);
	if (window != MPI_WIN_NULL) MPI_Win_free(&window);
	if (world != MPI_COMM_WORLD) MPI_Comm_free(&world);
	free(requests);
	free(statuses);
}

// read_pattern fills in each rank's count and offset. It returns the steps, or NULL with counts of -1 at the end.
static Step *read_pattern(int *counts, int *offsets) {
	for (int r = 0; r < ranks; r++) {
		if (scanf("%d", &counts[r]) != 1) {
			for (r = 0; r < ranks; r++) counts[r] = -1;
			return NULL;
		}
		offsets[r + 1] = offsets[r] + counts[r];
	}
	Step *steps = allocate(offsets[ranks], sizeof *steps);
	for (Step *s = steps; s < steps + offsets[ranks]; s++)
		if (scanf("%lld %lld %lld", &s->opcode, &s->peer, &s->amount) != STEP_FIELDS) fail("a pattern is cut short");
	return steps;
}

// serve performs one pattern, and returns 0 if there is none.
static int serve(MPI_Datatype step_type, int *counts, int *offsets) {
	Step *all = rank == 0 ? read_pattern(counts, offsets) : NULL;
	int count;
	MPI_Scatter(counts, 1, MPI_INT, &count, 1, MPI_INT, 0, MPI_COMM_WORLD);
	if (count < 0) return 0;
	Step *steps = allocate(count, sizeof *steps);
	double *ends = allocate(count, sizeof *ends), *all_ends = allocate(offsets[ranks], sizeof *all_ends);
	MPI_Scatterv(all, counts, offsets, step_type, steps, count, step_type, 0, MPI_COMM_WORLD);
	perform(steps, count, ends);
	MPI_Gatherv(ends, count, MPI_DOUBLE, all_ends, counts, offsets, MPI_DOUBLE, 0, MPI_COMM_WORLD);
	if (rank == 0) {
		printf("\nretrace-times");
		for (int i = 0; i < offsets[ranks]; i++) printf(" %.9f", all_ends[i]);
		printf("\n");
		fflush(stdout);
	}
	free(all);
	free(steps);
	free(ends);
	free(all_ends);
	return 1;
}

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	MPI_Datatype step_type;
	MPI_Type_contiguous(STEP_FIELDS, MPI_LONG_LONG, &step_type);
	MPI_Type_commit(&step_type);
	int *counts = allocate(ranks, sizeof *counts), *offsets = allocate(ranks + 1, sizeof *offsets);
	introduce();
	while (serve(step_type, counts, offsets)) {}
	MPI_Type_free(&step_type);
	return MPI_Finalize();
}
