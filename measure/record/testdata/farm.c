// 240 tasks of 2 ms go to whichever worker is free. The argument names the call by which the master learns that.
#include <mpi.h>
#include <string.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
enum { TASKS = 240, MOST_RANKS = 8, ANSWER = 0, TASK, STOP };

static double spent(void) {
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec + time.tv_nsec * 1e-9;
}

static void master(const char *way, int ranks) {
	MPI_Request requests[MOST_RANKS] = {MPI_REQUEST_NULL};
	int listens = strcmp(way, "waitany") == 0;
	for (int worker = 1; listens && worker < ranks; worker++) MPI_Irecv(NULL, 0, MPI_INT, worker, ANSWER, WORLD, &requests[worker]);
	for (int task = 0; task < TASKS + ranks - 1; task++) {
		int index, found = 0;
		MPI_Status status;
		if (listens) {
			MPI_Waitany(ranks, requests, &index, &status);
			if (task < TASKS) MPI_Irecv(NULL, 0, MPI_INT, index, ANSWER, WORLD, &requests[index]);
		} else if (strcmp(way, "iprobe") == 0) {
			while (!found) MPI_Iprobe(MPI_ANY_SOURCE, ANSWER, WORLD, &found, &status);
			MPI_Recv(NULL, 0, MPI_INT, status.MPI_SOURCE, ANSWER, WORLD, &status);
		} else {
			MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, ANSWER, WORLD, &status);
		}
		MPI_Send(NULL, 0, MPI_INT, status.MPI_SOURCE, task < TASKS ? TASK : STOP, WORLD);
	}
}

static void worker(void) {
	for (MPI_Status status;;) {
		MPI_Send(NULL, 0, MPI_INT, 0, ANSWER, WORLD);
		MPI_Recv(NULL, 0, MPI_INT, 0, MPI_ANY_TAG, WORLD, &status);
		if (status.MPI_TAG == STOP) return;
		for (double end = spent() + 0.002; spent() < end;) continue;
	}
}

int main(int count, char **words) {
	int rank, ranks;
	MPI_Init(&count, &words);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &ranks);
	if (rank == 0) master(words[1], ranks);
	else worker();
	return MPI_Finalize();
}
