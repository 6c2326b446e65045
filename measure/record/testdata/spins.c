// Loops that read one place of a window, on two ranks. Only those of rank 1 wait for its value, each in another way.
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

enum way { FETCH, WAIT, TEST, FLUSH, SYNC, PROBE, OWN_LOCK, WAYS };

// flag returns the value of rank 1's own.
static int flag(enum way way, volatile int *exposed) {
	int value, done = 0;
	MPI_Request request;
	switch (way) {
	case WAIT:
		MPI_Rget(&value, 1, MPI_INT, 1, FLAG, 1, MPI_INT, window, &request);
		MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
		return value;
	case TEST:
		MPI_Rget(&value, 1, MPI_INT, 1, FLAG, 1, MPI_INT, window, &request);
		while (!done) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
		return value;
	case FLUSH:
		usleep(100);
		MPI_Win_flush(1, window);
		return exposed[FLAG];
	case SYNC:
		MPI_Win_sync(window);
		return exposed[FLAG];
	case PROBE:
		MPI_Iprobe(0, 1, MPI_COMM_WORLD, &done, MPI_STATUS_IGNORE);
		return exposed[FLAG];
	case OWN_LOCK:
		MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
		value = exposed[FLAG];
		MPI_Win_unlock(1, window);
		return value;
	default:
		return update(1, FLAG, 0, MPI_NO_OP);
	}
}

int main(int argc, char **argv) {
	int rank, *exposed, pair[2];
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Win_allocate_shared(PLACES * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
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
	for (int way = 0; way < WAYS; way++) {
		MPI_Barrier(MPI_COMM_WORLD); // under MPICH, rank 0's unlock needs more of rank 1 than the next loop gives
		if (rank == 0) {
			MPI_Recv(0, 0, MPI_INT, 1, way, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
			usleep(100000);
			if (way == FETCH) update(1, FLAG, way + 1, MPI_REPLACE);
			else exposed[PLACES + FLAG] = way + 1; // a transfer might need more of its target than such a loop gives
			continue;
		}
		int locks_all = way != FETCH && way != OWN_LOCK;
		if (locks_all) MPI_Win_lock_all(0, window);
		MPI_Send(0, 0, MPI_INT, 0, way, MPI_COMM_WORLD);
		int fewest = way < FLUSH ? 0 : 100; // however crowded the machine is
		while (flag(way, exposed) <= way || fewest > 0) fewest--;
		if (locks_all) MPI_Win_unlock_all(window);
	}
	MPI_Win_free(&window);
	return MPI_Finalize();
}
