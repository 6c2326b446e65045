// Calls on an inter-communicator of the groups {0, 1} and {2}.
#include <mpi.h>

#define WORLD MPI_COMM_WORLD

int main(int argc, char **argv) {
	int rank, out[16] = {0}, in[16], counts[] = {2, 3}, offsets[] = {0, 4};
	MPI_Comm half, bridge, twin, part, merged;
	MPI_Request request;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	int alone = rank == 2;
	MPI_Comm_split(WORLD, alone, rank, &half);
	MPI_Intercomm_create(half, 0, WORLD, alone ? 0 : 2, 7, &bridge);

	if (rank == 1) MPI_Sendrecv(out, 1, MPI_INT, 0, 5, in, 9, MPI_INT, MPI_ANY_SOURCE, 6, bridge, MPI_STATUS_IGNORE);
	if (alone) {
		MPI_Probe(MPI_ANY_SOURCE, 5, bridge, MPI_STATUS_IGNORE);
		MPI_Irecv(in, 9, MPI_INT, MPI_ANY_SOURCE, 5, bridge, &request);
		MPI_Send(out, 2, MPI_INT, 1, 6, bridge);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}

	int root = alone ? 1 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL;
	MPI_Bcast(in, 3, MPI_INT, root, bridge);
	MPI_Reduce(out, in, 3, MPI_INT, MPI_SUM, root, bridge);
	MPI_Gather(out, 2, MPI_INT, in, 2, MPI_INT, root, bridge);
	MPI_Scatterv(out, counts, offsets, MPI_INT, in, counts[rank % 2], MPI_INT, alone ? MPI_ROOT : 0, bridge);
	MPI_Allgatherv(out, counts[rank % 2], MPI_INT, in, counts, offsets, MPI_INT, bridge);
	MPI_Reduce_scatter(out, in, alone ? (int[]){5} : counts, MPI_INT, MPI_SUM, bridge);

	MPI_Comm_dup(bridge, &twin);
	MPI_Ialltoall(out, 1, MPI_INT, in, 1, MPI_INT, twin, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Comm_split(bridge, 0, -rank, &part);
	MPI_Barrier(part);
	MPI_Intercomm_merge(bridge, !alone, &merged);
	MPI_Barrier(merged);
	return MPI_Finalize();
}
