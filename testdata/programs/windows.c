// One way to synchronise a window in each run, with enough data for a slow network to matter. Rank 0 prints the seconds.
//
// usage: windows fence|epochs|exclusive|flush|busy BYTES ROUNDS WORK_SECONDS
//
// The work is a sleep, so that the time does not depend on how many cores the ranks have.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int rank, ranks, left, right, count;
static double seconds, *outgoing, *incoming;
static MPI_Win window;
static MPI_Group neighbours;

static void work(double length) {
	struct timespec nap = {(time_t)length, (long)((length - (double)(time_t)length) * 1e9)};
	if (length > 0) nanosleep(&nap, NULL);
}

// A halo exchange between fences.
static void fence(void) {
	work(seconds);
	MPI_Win_fence(0, window);
	MPI_Put(outgoing, count, MPI_DOUBLE, left, 0, count, MPI_DOUBLE, window);
	MPI_Put(outgoing, count, MPI_DOUBLE, right, count, count, MPI_DOUBLE, window);
	MPI_Win_fence(0, window);
}

// The same among neighbours alone, with uneven work.
static void epochs(void) {
	work(seconds * (rank + 1) / ranks);
	MPI_Win_post(neighbours, 0, window);
	MPI_Win_start(neighbours, 0, window);
	MPI_Put(outgoing, count, MPI_DOUBLE, left, 0, count, MPI_DOUBLE, window);
	MPI_Put(outgoing, count, MPI_DOUBLE, right, count, count, MPI_DOUBLE, window);
	MPI_Win_complete(window);
	MPI_Win_wait(window);
}

// The other ranks take turns to read, change and write what rank 0 has.
static void exclusive(void) {
	if (rank == 0) return;
	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
	MPI_Get(incoming, count, MPI_DOUBLE, 0, 0, count, MPI_DOUBLE, window);
	MPI_Win_flush(0, window);
	work(seconds);
	MPI_Put(incoming, count, MPI_DOUBLE, 0, 0, count, MPI_DOUBLE, window);
	MPI_Win_unlock(0, window);
}

// Each rank fetches from one neighbour and adds to the other.
static void flush(void) {
	MPI_Win_lock_all(0, window);
	MPI_Get(incoming, count, MPI_DOUBLE, left, 0, count, MPI_DOUBLE, window);
	MPI_Win_flush(left, window);
	work(seconds);
	MPI_Accumulate(incoming, count, MPI_DOUBLE, right, count, count, MPI_DOUBLE, MPI_SUM, window);
	MPI_Win_flush(right, window);
	MPI_Win_unlock_all(window);
}

// The other ranks fetch from rank 0 while that works, and then work themselves.
static void busy(void) {
	if (rank > 0) {
		work(seconds / 10);
		MPI_Win_lock_all(0, window);
		MPI_Get(incoming, count, MPI_DOUBLE, 0, 0, count, MPI_DOUBLE, window);
		MPI_Win_flush(0, window);
		MPI_Win_unlock_all(window);
	}
	work(seconds);
	MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
	static const struct {
		const char *name;
		void (*round)(void);
	} ways[] = {{"fence", fence}, {"epochs", epochs}, {"exclusive", exclusive}, {"flush", flush}, {"busy", busy}};
	void (*round)(void) = NULL;
	for (size_t i = 0; argc == 5 && i < sizeof ways / sizeof *ways; i++)
		if (strcmp(argv[1], ways[i].name) == 0) round = ways[i].round;
	if (!round) {
		fprintf(stderr, "usage: windows fence|epochs|exclusive|flush|busy BYTES ROUNDS WORK_SECONDS\n");
		return 2;
	}
	count = atoi(argv[2]) / (int)sizeof(double);
	seconds = atof(argv[4]);
	outgoing = calloc(count + 1, sizeof(double));
	incoming = calloc(count + 1, sizeof(double));

	MPI_Init(&argc, &argv);
	double start = MPI_Wtime(), *exposed;
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	left = (rank + ranks - 1) % ranks;
	right = (rank + 1) % ranks;
	MPI_Group world;
	MPI_Comm_group(MPI_COMM_WORLD, &world);
	MPI_Group_incl(world, left == right ? 1 : 2, (int[]){left, right}, &neighbours);

	MPI_Win_allocate(2 * count * sizeof(double), sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
	for (int rounds = atoi(argv[3]); rounds > 0; rounds--) round();
	MPI_Win_free(&window);
	if (rank == 0) printf("%.6f\n", MPI_Wtime() - start);
	return MPI_Finalize();
}
