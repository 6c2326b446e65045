// Ten steps of 20 ms on free cores, with the threads that the argument names.
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 3 };

static double spent(void) {
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec + time.tv_nsec * 1e-9;
}

static void *work(void *unused) {
	for (double end = spent() + 0.02; spent() < end;) continue;
	return unused;
}

static void *idle(void *unused) {
	while (usleep(2000) == 0) continue;
	return unused;
}

int main(int count, char **words) {
	int level, rank;
	pthread_t threads[THREADS];
	MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &level);
	const char *way = words[1];
	if (strcmp(way, "idle") == 0) pthread_create(threads, NULL, idle, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	// In a late run there is one step, before which the others wait long for rank 0.
	int late = strcmp(way, "late") == 0;
	if (late) {
		if (rank == 0) sleep(1);
		MPI_Barrier(MPI_COMM_WORLD);
	}
	for (int step = 0; step < (late ? 1 : 10); step++) {
		if (strcmp(way, "openmp") == 0) {
#pragma omp parallel num_threads(THREADS)
			work(NULL);
		} else if (strcmp(way, "idle") == 0) {
			work(NULL);
		} else {
			int started = strcmp(way, "one") == 0 ? 1 : THREADS;
			for (int i = 0; i < started; i++) pthread_create(&threads[i], NULL, work, NULL);
			for (int i = 0; i < started; i++) pthread_join(threads[i], NULL);
		}
		MPI_Barrier(MPI_COMM_WORLD);
	}
	return MPI_Finalize();
}
