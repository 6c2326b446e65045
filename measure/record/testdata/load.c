// Work for the tests and benchmarks of cost and of time: load MODE COUNT.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
static int rank, ranks, value, flag;

static void exchange(void) {
	MPI_Request q[2];
	MPI_Irecv(&value, 1, MPI_INT, (rank + ranks - 1) % ranks, 0, WORLD, q);
	MPI_Isend(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, WORLD, q + 1);
	MPI_Waitall(2, q, MPI_STATUSES_IGNORE);
}

// nested makes the calls of exchange under 20 frames.
static __attribute__((noinline)) void descend(int frames) {
	if (frames > 1) descend(frames - 1);
	else exchange();
	__asm__ volatile("");
}
static void nested(void) { descend(17); }

static void poll(void) { MPI_Iprobe(MPI_ANY_SOURCE, 1, WORLD, &flag, MPI_STATUS_IGNORE); }

static void compute(void) {
	volatile double x = 1;
	for (int i = 0; i < 2000000; i++) x = x * 0.5 + 1;
	exchange();
}

static void nap(void) {
	MPI_Pcontrol(1, "a nap");
	usleep(20000);
	MPI_Pcontrol(-1, "a nap");
}

static void die(void) {
	exchange();
	MPI_Barrier(WORLD);
	raise(SIGKILL);
}

int main(int argc, char **argv) {
	const char *modes[] = {"exchange", "poll", "compute", "nap", "die", "nested"};
	void (*steps[])(void) = {exchange, poll, compute, nap, die, nested};
	int mode = 0, last;
	while (strcmp(modes[mode], argv[1])) mode++;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &ranks);
	MPI_Request pending; // for the whole run
	MPI_Irecv(&last, 1, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &pending);
	for (long left = atol(argv[2]); left > 0; left--) steps[mode]();
	MPI_Send(&rank, 1, MPI_INT, (rank + 1) % ranks, 2, WORLD);
	MPI_Wait(&pending, MPI_STATUS_IGNORE);
	MPI_Finalize();
	if (rank == 0) puts("done");
	return 0;
}
