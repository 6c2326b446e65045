// Every collective on three ranks. An argument that MPI ignores is one that cannot be followed.
#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif
#ifdef OMPI_HAVE_MPI_EXT_PCOLLREQ
#define MPI_Allreduce_init MPIX_Allreduce_init
#endif

#define WORLD MPI_COMM_WORLD
#define NO_TYPE MPI_DATATYPE_NULL
#define NO_COUNTS ((int *)8)
static double out[300], in[300];
static int rank, counts[3] = {1, 0, 3}, offsets[3] = {0, 80, 160};

static void rooted(void) {
	MPI_Bcast(in, 1, MPI_INT, 1, WORLD);
	MPI_Reduce(rank ? out : MPI_IN_PLACE, in, 2, MPI_DOUBLE, MPI_SUM, 0, WORLD);
	if (rank == 0) {
		MPI_Gather(MPI_IN_PLACE, -1, NO_TYPE, in, 3, MPI_INT, 0, WORLD);
		MPI_Scatter(out, 4, MPI_INT, MPI_IN_PLACE, -1, NO_TYPE, 0, WORLD);
		MPI_Gatherv(MPI_IN_PLACE, -1, NO_TYPE, in, counts, offsets, MPI_INT, 0, WORLD);
		MPI_Scatterv(out, counts, offsets, MPI_INT, MPI_IN_PLACE, -1, NO_TYPE, 0, WORLD);
	} else {
		MPI_Gather(out, 3, MPI_INT, 0, -1, NO_TYPE, 0, WORLD);
		MPI_Scatter(0, -1, NO_TYPE, in, 4, MPI_INT, 0, WORLD);
		MPI_Gatherv(out, counts[rank], MPI_INT, 0, NO_COUNTS, NO_COUNTS, NO_TYPE, 0, WORLD);
		MPI_Scatterv(0, NO_COUNTS, NO_COUNTS, NO_TYPE, in, counts[rank], MPI_INT, 0, WORLD);
	}
}

static void among_all(void) {
	int mine[3] = {counts[rank], counts[rank], counts[rank]}, mutual[3] = {rank, rank + 1, rank + 2};
	MPI_Datatype types[3] = {MPI_CHAR, MPI_INT, MPI_DOUBLE}, my_types[3] = {types[rank], types[rank], types[rank]};
	MPI_Barrier(WORLD);
	MPI_Allreduce(MPI_IN_PLACE, in, 5, MPI_INT, MPI_SUM, WORLD);
	MPI_Scan(out, in, 6, MPI_INT, MPI_SUM, WORLD);
	MPI_Exscan(out, in, 7, MPI_INT, MPI_SUM, WORLD);
	MPI_Allgather(MPI_IN_PLACE, -1, NO_TYPE, in, 8, MPI_INT, WORLD);
	MPI_Alltoall(out, 9, MPI_INT, in, 9, MPI_INT, WORLD);
	MPI_Allgatherv(MPI_IN_PLACE, -1, NO_TYPE, in, counts, offsets, MPI_DOUBLE, WORLD);
	MPI_Alltoallv(out, counts, offsets, MPI_INT, in, mine, offsets, MPI_INT, WORLD);
	MPI_Alltoallv(MPI_IN_PLACE, NO_COUNTS, NO_COUNTS, NO_TYPE, in, mutual, offsets, MPI_INT, WORLD);
	MPI_Alltoallw(out, counts, offsets, types, in, mine, offsets, my_types, WORLD);
	MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
	MPI_Reduce_scatter_block(out, in, 10, MPI_INT, MPI_SUM, WORLD);
}

static void later(void) {
	MPI_Request q[3];
	MPI_Ibarrier(WORLD, q);
	MPI_Ibcast(out, 11, MPI_INT, 2, WORLD, q + 1);
	MPI_Iallgatherv(out + 100, counts[rank], MPI_INT, in, counts, offsets, MPI_INT, WORLD, q + 2);
	MPI_Wait(q + 1, MPI_STATUS_IGNORE);
	MPI_Waitall(3, q, MPI_STATUSES_IGNORE);
	MPI_Allreduce_init(out, in, 12, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, q);
	for (int step = 0; step < 2; step++) {
		MPI_Start(q);
		MPI_Wait(q, MPI_STATUS_IGNORE);
	}
	MPI_Request_free(q);
}

static void neighbours(void) {
	MPI_Comm line, triangle, ring;
	MPI_Request q;
	MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){0}, 0, &line);
	MPI_Neighbor_allgather(out, 13, MPI_INT, in, 13, MPI_INT, line);
	MPI_Neighbor_alltoallv(out, (int[]){1, 2}, offsets, MPI_INT, in, (int[]){2, 1}, offsets, MPI_INT, line);
	MPI_Graph_create(WORLD, 3, (int[]){2, 4, 6}, (int[]){1, 2, 0, 2, 0, 1}, 0, &triangle);
	MPI_Ineighbor_alltoall(out, 14, MPI_INT, in, 14, MPI_INT, triangle, &q);
	MPI_Wait(&q, MPI_STATUS_IGNORE);
	int before = (rank + 2) % 3, after = (rank + 1) % 3, one = 1;
	MPI_Dist_graph_create_adjacent(WORLD, 1, &before, &one, 1, &after, &one, MPI_INFO_NULL, 0, &ring);
	MPI_Neighbor_allgatherv(out, counts[rank], MPI_INT, in, &counts[before], offsets, MPI_INT, ring);
	MPI_Neighbor_alltoallw(out, &one, (MPI_Aint[]){0}, (MPI_Datatype[]){MPI_DOUBLE}, in, &one, (MPI_Aint[]){0}, (MPI_Datatype[]){MPI_DOUBLE}, ring);
}

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	rooted();
	among_all();
	later();
	neighbours();
	MPI_Finalize();
	return 0;
}
