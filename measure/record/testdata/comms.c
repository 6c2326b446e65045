// Every way to make a communicator, on four ranks.
#include <mpi.h>

#define WORLD MPI_COMM_WORLD

static void use(MPI_Comm comm) {
	if (comm == MPI_COMM_NULL) return;
	MPI_Barrier(comm);
	MPI_Comm_free(&comm);
}

// Libraries such as PETSc communicate in the callbacks of MPI_Finalize.
static int at_end(MPI_Comm self, int key, void *value, void *state) { return MPI_Bcast(&key, 1, MPI_INT, 3, WORLD); }

int main(int argc, char **argv) {
	int rank, key, one = 1;
	MPI_Comm comm, grid;
	MPI_Group world, some;
	MPI_Request request;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_group(WORLD, &world);
	MPI_Group_incl(world, 3, (int[]){3, 0, 1}, &some);

	MPI_Comm_dup(WORLD, &comm), use(comm);
	MPI_Comm_dup_with_info(WORLD, MPI_INFO_NULL, &comm), use(comm);
	MPI_Comm_idup(WORLD, &comm, &request), MPI_Wait(&request, MPI_STATUS_IGNORE), use(comm);
	MPI_Comm_split(WORLD, rank % 2, -rank, &comm), use(comm);
	MPI_Comm_split(WORLD, rank ? 0 : MPI_UNDEFINED, 0, &comm), use(comm);
	MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm), use(comm);
	MPI_Comm_create(WORLD, some, &comm), use(comm);
	for (int i = 0; i < 2 && rank != 2; i++) MPI_Comm_create_group(WORLD, some, 0, &comm), use(comm);
	MPI_Cart_create(WORLD, 2, (int[]){2, 2}, (int[]){1, 1}, 0, &grid);
	MPI_Cart_sub(grid, (int[]){1, 0}, &comm), use(comm);
	MPI_Dist_graph_create(WORLD, 1, &rank, &one, (int[]){(rank + 1) % 4}, &one, MPI_INFO_NULL, 0, &comm), use(comm);
	MPI_Comm_dup(MPI_COMM_SELF, &comm), use(comm);
	MPI_Sendrecv_replace(&one, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);

	MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_end, &key, 0);
	MPI_Comm_set_attr(MPI_COMM_SELF, key, 0);
	MPI_Finalize();
	return 0;
}
