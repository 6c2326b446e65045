// Every call on a window, on two ranks whose order in the windows is the reverse of the world's.
#include <mpi.h>
#include <unistd.h>

static MPI_Comm reversed;
static MPI_Win window;
static int rank, peer;
static double out[8], in[8];

static void fences(void) {
	MPI_Datatype strided;
	MPI_Type_vector(3, 1, 2, MPI_DOUBLE, &strided);
	MPI_Type_commit(&strided);
	MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
	MPI_Put(out, 1, strided, peer, 0, 3, MPI_DOUBLE, window);
	MPI_Get(in, 2, MPI_DOUBLE, peer, 4, 2, MPI_DOUBLE, window);
	MPI_Accumulate(out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, 1, MPI_DOUBLE, MPI_SUM, window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
}

// groups ends the exposure of rank 0 by polling, while its peer is late.
static void groups(void) {
	MPI_Group all, other;
	MPI_Comm_group(reversed, &all);
	MPI_Group_incl(all, 1, &peer, &other);
	MPI_Win_post(other, 0, window);
	MPI_Win_start(other, 0, window);
	MPI_Accumulate(out, 4, MPI_DOUBLE, peer, 0, 4, MPI_DOUBLE, MPI_SUM, window);
	int over = 0;
	if (rank == 1) {
		MPI_Recv(0, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		MPI_Win_complete(window);
		MPI_Win_wait(window);
	} else {
		MPI_Win_complete(window);
		MPI_Win_test(window, &over);
		MPI_Send(0, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
		while (MPI_Win_test(window, &over), !over) usleep(1000);
	}
	MPI_Barrier(reversed);
}

static void locks(void) {
	long one = 1, zero = 0, old[3];
	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, window);
	MPI_Fetch_and_op(&one, &old[0], MPI_LONG, peer, 7, MPI_SUM, window);
	MPI_Fetch_and_op(0, &old[1], MPI_LONG, peer, 7, MPI_NO_OP, window);
	MPI_Win_flush_local(peer, window);
	MPI_Compare_and_swap(&zero, &one, &old[2], MPI_LONG, peer, 7, window);
	MPI_Win_flush(peer, window);
	MPI_Win_unlock(peer, window);
	MPI_Barrier(reversed);

	MPI_Request requests[4];
	MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
	MPI_Rput(out, 1, MPI_DOUBLE, peer, 0, 1, MPI_DOUBLE, window, &requests[0]);
	MPI_Rget(in, 1, MPI_DOUBLE, peer, 1, 1, MPI_DOUBLE, window, &requests[1]);
	MPI_Raccumulate(out, 1, MPI_DOUBLE, peer, 2, 1, MPI_DOUBLE, MPI_SUM, window, &requests[2]);
	MPI_Rget_accumulate(out, 2, MPI_DOUBLE, in + 2, 2, MPI_DOUBLE, peer, 3, 2, MPI_DOUBLE, MPI_SUM, window, &requests[3]);
	MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
	MPI_Win_flush_local_all(window);
#if MPI_VERSION >= 4
	MPI_Get_accumulate_c(0, 5, MPI_DOUBLE, in, 2, MPI_DOUBLE, peer, 5, 2, MPI_DOUBLE, MPI_NO_OP, window);
#else
	MPI_Get_accumulate(0, 5, MPI_DOUBLE, in, 2, MPI_DOUBLE, peer, 5, 2, MPI_DOUBLE, MPI_NO_OP, window);
#endif
	MPI_Win_flush_all(window);
	MPI_Win_sync(window);
	MPI_Win_unlock_all(window);
}

int main(int argc, char **argv) {
	double *base;
	MPI_Aint size;
	MPI_Info info;
	int unit;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
	peer = rank;

	// On the other kinds of window, Open MPI 4.1 crashes in a compare-and-swap within one host.
	MPI_Win_allocate_shared(sizeof out, sizeof *out, MPI_INFO_NULL, reversed, &base, &window);
	MPI_Win_shared_query(window, 0, &size, &unit, &base);
	fences();
	groups();
	locks();
	MPI_Info_create(&info);
	MPI_Win_set_info(window, info);
	MPI_Win_free(&window);

	MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
	MPI_Win_free(&window);
	MPI_Win_create(out, sizeof out, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	MPI_Win_free(&window);
	MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	MPI_Win_attach(window, out, sizeof out);
	MPI_Win_detach(window, out);
	MPI_Win_free(&window);
	return MPI_Finalize();
}
