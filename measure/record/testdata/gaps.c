// What a trace cannot hold, and what only looks so, on two ranks. The argument says which.
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
static int rank, value;
static _Atomic int receiving;

static void *receive(void *unused) {
	receiving = 1;
	MPI_Recv(&value, 1, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
	return unused;
}

// threads has rank 0 receive an answer in another thread: once it has asked, or while it asks.
static void threads(int together) {
	pthread_t thread;
	if (rank == 1) {
		receive(0);
		MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
		return;
	}
	if (!together) MPI_Send(&rank, 1, MPI_INT, 1, 0, WORLD);
	pthread_create(&thread, 0, receive, 0);
	while (!receiving) usleep(1000);
	if (together) usleep(300000), MPI_Send(&rank, 1, MPI_INT, 1, 0, WORLD);
	pthread_join(thread, 0);
}

int main(int argc, char **argv) {
	int provided;
	MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	if (!strcmp(argv[1], "whole")) {
		threads(0);
	} else {
		MPI_Send(&rank, 1, MPI_INT, 5, 0, WORLD);
		threads(1);
	}
	MPI_Barrier(WORLD);
	MPI_Finalize();
	return 0;
}
