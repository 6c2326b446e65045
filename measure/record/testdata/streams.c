// Threads that call MPI, on two ranks. The argument says how they work together. With a second one, only the main thread may call it.
#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int rank;
static MPI_Comm comms[3];
static MPI_Request request;
static _Atomic int stop;

static double spent(void) {
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec + time.tv_nsec * 1e-9;
}

// work takes so many seconds of the thread's own time.
static void work(double seconds) {
	for (double end = spent() + seconds; spent() < end;)
		for (volatile int i = 0; i < 5000; i++);
}

static void beside(void *(*other)(void *), void *(*own)(void *)) {
	pthread_t thread;
	pthread_create(&thread, NULL, other, (void *)1);
	own(NULL);
	pthread_join(thread, NULL);
}

// Each thread is late on one rank, so either takes 0.1 s.
static void *late_in_turn(void *which) {
	for (int step = 0; step < 2; step++) {
		if (rank == (long)which) work(0.05);
		MPI_Barrier(comms[(long)which]);
	}
	return NULL;
}

static void *complete(void *unused) {
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	work(0.05);
	return unused;
}

static void *answer(void *unused) {
	work(0.05);
	MPI_Send(&rank, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
	return unused;
}

static void *to_itself(void *which) {
	MPI_Sendrecv_replace(&(int){0}, 1, MPI_INT, 0, (long)which, 0, (long)which, MPI_COMM_SELF, MPI_STATUS_IGNORE);
	return NULL;
}

static void *make_progress(void *unused) {
	for (int found; !stop; usleep(500)) MPI_Iprobe(MPI_ANY_SOURCE, 9, comms[2], &found, MPI_STATUS_IGNORE);
	return unused;
}

static void *work_and_stop(void *which) {
	late_in_turn(which);
	stop = 1;
	return NULL;
}

static void *assist(void *unused) {
	work(0.05);
	return unused;
}

__attribute__((noinline)) static void prepare(void) {
	for (int i = 0; i < 5; i++) usleep(100000);
}

static void *wait_for_rank_1(void *unused) {
	if (rank == 1) prepare();
	MPI_Barrier(MPI_COMM_WORLD);
	return unused;
}

int main(int argc, char **argv) {
	int provided, value;
	MPI_Init_thread(&argc, &argv, argc > 2 ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int i = 0; i < 3; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
	work(0.05);
	if (!strcmp(argv[1], "side")) beside(late_in_turn, late_in_turn);
	if (!strcmp(argv[1], "progress")) beside(make_progress, work_and_stop);
	if (!strcmp(argv[1], "worker") && rank == 0) beside(assist, wait_for_rank_1);
	if (!strcmp(argv[1], "worker") && rank == 1) wait_for_rank_1(NULL);
	if (!strcmp(argv[1], "request")) {
		MPI_Irecv(&value, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &request);
		beside(complete, answer);
	}
	for (int i = 0; i < 200 && !strcmp(argv[1], "many"); i++) beside(to_itself, to_itself);
	for (int step = 0; step < 2 && !strcmp(argv[1], "openmp"); step++) {
#pragma omp parallel num_threads(2)
		{
			int thread = omp_get_thread_num();
			work(thread == step ? 0.04 : 0.01);
			MPI_Barrier(comms[thread]);
		}
		work(0.01);
	}
	work(0.05);
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Finalize();
}
