// Loops that read one place of a window, on two ranks. Only that of rank 1 waits for its value.
#include <mpi.h>
#include <unistd.h>

enum { FLAG, COUNTER, CONSTANT, PLACES = CONSTANT + 2 };

static MPI_Win window;

static int update(int target, int place, int operand, MPI_Op op) {
	int old;
	MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
	MPI_Fetch_and_op(&operand, &old, MPI_INT, target, place, op, window);
	MPI_Win_unlock(target, window);
	return old;
}

int main(int argc, char **argv) {
	int rank, *exposed, pair[2];
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Win_allocate(PLACES * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
	for (int place = 0; place < PLACES; place++) exposed[place] = 0;
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0) {
		MPI_Win_lock_all(0, window);
		for (int i = 0; i < 200; i++) {
			MPI_Get(pair, 2, MPI_INT, 1, CONSTANT, 2, MPI_INT, window);
			MPI_Win_flush(1, window);
		}
		MPI_Win_unlock_all(window);
		for (int i = 0; i < 200; i++) update(1, COUNTER, 1, MPI_SUM);
	}
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0) {
		MPI_Recv(0, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		usleep(300000);
		update(1, FLAG, 1, MPI_REPLACE);
	} else {
		MPI_Send(0, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
		while (!update(1, FLAG, 0, MPI_NO_OP)) continue;
	}
	MPI_Win_free(&window);
	return MPI_Finalize();
}
