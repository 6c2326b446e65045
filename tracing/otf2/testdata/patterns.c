// One way to communicate, named by the argument, on four ranks.
#include <mpi.h>
#include <string.h>

enum { RANKS = 4, ROOM = 1 << 16 };
static double out[ROOM], in[ROOM];
static int rank, left, right;
static MPI_Request requests[2];
#define WORLD MPI_COMM_WORLD

// Rank i has a block of 100 (i + 1) doubles.
static const int counts[RANKS] = {100, 200, 300, 400}, offsets[RANKS] = {0, 1000, 2000, 3000};

static void sendrecv(void) {
	MPI_Sendrecv(out, 100, MPI_DOUBLE, right, 0, in, 100, MPI_DOUBLE, left, 0, WORLD, MPI_STATUS_IGNORE);
}

static void halo(void) {
	MPI_Irecv(in, 20000, MPI_DOUBLE, left, 0, WORLD, &requests[0]);
	MPI_Isend(out, 20000, MPI_DOUBLE, right, 0, WORLD, &requests[1]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void iallreduce(void) {
	MPI_Iallreduce(out, in, 100, MPI_DOUBLE, MPI_SUM, WORLD, &requests[0]);
	MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

static void isend(void) {
	MPI_Isend(out, 20000, MPI_DOUBLE, right, 0, WORLD, &requests[0]);
	MPI_Recv(in, 20000, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
	MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

static void matched(void) {
	MPI_Message message;
	MPI_Isend(out, 20000, MPI_DOUBLE, right, 0, WORLD, &requests[0]);
	MPI_Mprobe(left, 0, WORLD, &message, MPI_STATUS_IGNORE);
	MPI_Mrecv(in, 20000, MPI_DOUBLE, &message, MPI_STATUS_IGNORE);
	MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

static void line(void) {
	MPI_Send(out, 10, MPI_DOUBLE, right ? right : MPI_PROC_NULL, 5, WORLD);
	MPI_Recv(in, 500, MPI_DOUBLE, rank ? left : MPI_PROC_NULL, 5, WORLD, MPI_STATUS_IGNORE);
}

static void even(void) {
	MPI_Bcast(in, 100, MPI_DOUBLE, 1, WORLD);
	MPI_Reduce(out, in, 100, MPI_DOUBLE, MPI_SUM, 1, WORLD);
	MPI_Allreduce(out, in, 100, MPI_DOUBLE, MPI_SUM, WORLD);
	MPI_Scan(out, in, 100, MPI_DOUBLE, MPI_SUM, WORLD);
	MPI_Gather(out, 100, MPI_DOUBLE, in, 100, MPI_DOUBLE, 1, WORLD);
	MPI_Scatter(out, 100, MPI_DOUBLE, in, 100, MPI_DOUBLE, 1, WORLD);
	MPI_Allgather(out, 100, MPI_DOUBLE, in, 100, MPI_DOUBLE, WORLD);
	MPI_Alltoall(out, 100, MPI_DOUBLE, in, 100, MPI_DOUBLE, WORLD);
}

static void uneven(void) {
	MPI_Gatherv(out, counts[rank], MPI_DOUBLE, in, counts, offsets, MPI_DOUBLE, 1, WORLD);
	MPI_Scatterv(out, counts, offsets, MPI_DOUBLE, in, counts[rank], MPI_DOUBLE, 1, WORLD);
	MPI_Allgatherv(out, counts[rank], MPI_DOUBLE, in, counts, offsets, MPI_DOUBLE, WORLD);
}

// The arguments that MPI ignores in place have no meaning.
static void in_place(void) {
	MPI_Reduce(rank == 1 ? MPI_IN_PLACE : out, in, 100, MPI_DOUBLE, MPI_SUM, 1, WORLD);
	MPI_Allreduce(MPI_IN_PLACE, in, 100, MPI_DOUBLE, MPI_SUM, WORLD);
	MPI_Gather(rank == 1 ? MPI_IN_PLACE : out, rank == 1 ? 7 : 100, MPI_DOUBLE, in, rank == 1 ? 100 : 7, MPI_DOUBLE, 1, WORLD);
	MPI_Scatter(out, rank == 1 ? 100 : 7, MPI_DOUBLE, rank == 1 ? MPI_IN_PLACE : in, rank == 1 ? 7 : 100, MPI_DOUBLE, 1, WORLD);
	MPI_Allgather(MPI_IN_PLACE, 7, MPI_DOUBLE, in, 100, MPI_DOUBLE, WORLD);
	MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 100, MPI_DOUBLE, WORLD);
	MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, offsets, MPI_DOUBLE, WORLD);
}

static void totals(void) {
	int mine[RANKS] = {counts[rank], counts[rank], counts[rank], counts[rank]};
	MPI_Alltoallv(out, counts, offsets, MPI_DOUBLE, in, mine, offsets, MPI_DOUBLE, WORLD);
	MPI_Reduce_scatter(out, in, counts, MPI_DOUBLE, MPI_SUM, WORLD);
}

static const struct {
	const char *name;
	void (*run)(void);
} patterns[] = {{"sendrecv", sendrecv}, {"halo", halo},     {"iallreduce", iallreduce}, {"isend", isend},  {"line", line},
                {"even", even},         {"uneven", uneven}, {"in-place", in_place},     {"totals", totals}, {"matched", matched}};

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	left = (rank + RANKS - 1) % RANKS, right = (rank + 1) % RANKS;
	MPI_Barrier(WORLD);
	for (int word = 1; word < argc; word++)
		for (unsigned i = 0; i < sizeof patterns / sizeof *patterns; i++)
			if (!strcmp(argv[word], patterns[i].name)) patterns[i].run();
	return MPI_Finalize();
}
