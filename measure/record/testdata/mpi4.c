// What MPI 4 added, between two ranks.
#include <mpi.h>

#define WORLD MPI_COMM_WORLD
static int out[1000], in[1000];

int main(int argc, char **argv) {
	int rank, flag;
	MPI_Request q;
	MPI_Comm comm;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	int peer = 1 - rank;

	MPI_Isend_c(out, 1, MPI_INT, peer, 1, WORLD, &q);
	MPI_Recv_c(in, 1000, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE);
	MPI_Wait(&q, MPI_STATUS_IGNORE);
	MPI_Allgatherv_c(out, 2 + rank, MPI_INT, in, (MPI_Count[]){2, 3}, (MPI_Aint[]){0, 100}, MPI_INT, WORLD);

	MPI_Isendrecv(out, 4 + rank, MPI_INT, peer, 4 + rank, in, 4 + peer, MPI_INT, peer, 4 + peer, WORLD, &q);
	MPI_Wait(&q, MPI_STATUS_IGNORE);
	MPI_Isendrecv_replace(in, 6, MPI_INT, peer, 6, peer, 6, WORLD, &q);
	MPI_Wait(&q, MPI_STATUS_IGNORE);

	if (rank == 0) MPI_Psend_init(out, 4, 7, MPI_INT, 1, 7, WORLD, MPI_INFO_NULL, &q);
	else MPI_Precv_init(in, 2, 14, MPI_INT, 0, 7, WORLD, MPI_INFO_NULL, &q);
	for (int step = 0; step < 2; step++) {
		MPI_Start(&q);
		if (rank == 0) {
			MPI_Pready(0, q);
			MPI_Pready_range(1, 2, q);
			MPI_Pready_list(1, (int[]){3}, q);
		} else {
			for (flag = 0; !flag;) MPI_Parrived(q, 0, &flag);
		}
		MPI_Wait(&q, MPI_STATUS_IGNORE);
	}
	MPI_Request_free(&q);

	MPI_Comm_idup_with_info(WORLD, MPI_INFO_NULL, &comm, &q);
	MPI_Wait(&q, MPI_STATUS_IGNORE);
	MPI_Barrier(comm);
	MPI_Finalize();
	return 0;
}
