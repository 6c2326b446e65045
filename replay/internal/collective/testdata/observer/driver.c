// Each rank runs the calls in the file plan.RANK, and writes their events to log.RANK.
#include "observer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_EVENTS = 1 << 18, MAX_RANKS = 256 };

__thread int watching;

static struct {
	const char *what;
	long first, second;
} events[MAX_EVENTS];
static int noted;
static MPI_Comm comm = MPI_COMM_NULL;
static FILE *plan;

void note(const char *what, long first, long second) {
	if (noted == MAX_EVENTS) abort();
	events[noted].what = what;
	events[noted].first = first;
	events[noted++].second = second;
}

long size_of(MPI_Datatype type) {
	int size;
	PMPI_Type_size(type, &size);
	return size;
}

void note_message(const char *what, MPI_Comm inner, int peer, long count, MPI_Datatype type) {
	if (!watching) return;
	watching = 0;
	int rank = -1;
	if (peer >= 0) {
		MPI_Group from, to;
		PMPI_Comm_group(inner, &from);
		PMPI_Comm_group(comm, &to);
		PMPI_Group_translate_ranks(from, 1, &peer, to, &rank);
		PMPI_Group_free(&from);
		PMPI_Group_free(&to);
	}
	note(what, rank, count * size_of(type));
	watching = 1;
}

// combine is a user-defined operation that counts its bytes.
static void combine(void *in, void *inout, int *count, MPI_Datatype *type) {
	(void)in;
	long bytes = *count * size_of(*type);
	memset(inout, 0, bytes);
#ifdef OPEN_MPI // mpich.c sees the built-in operations too
	if (watching) note("reduce", 0, bytes);
#endif
}

static int number(void) {
	int n;
	if (fscanf(plan, "%d", &n) != 1) abort();
	return n;
}

// datatype returns one of so many bytes.
static MPI_Datatype datatype(int size) {
	if (size == 1) return MPI_UINT8_T;
	if (size == 8) return MPI_UINT64_T;
	MPI_Datatype type;
	MPI_Type_contiguous(size, MPI_BYTE, &type);
	MPI_Type_commit(&type);
	return type;
}

// A layout is the counts of a vector collective, with blocks that follow each other.
struct layout {
	int counts[MAX_RANKS], starts[MAX_RANKS + 1];
	MPI_Datatype types[MAX_RANKS];
};

static void read_layout(struct layout *l, int ranks) {
	l->starts[0] = 0;
	for (int i = 0; i < ranks; i++) {
		l->counts[i] = number();
		l->starts[i + 1] = l->starts[i] + l->counts[i];
		l->types[i] = MPI_BYTE;
	}
}

// run reads the arguments of a collective, and runs it.
static void run(const char *name, const MPI_Op operations[]) {
	int rank, ranks;
	MPI_Comm_rank(comm, &rank);
	MPI_Comm_size(comm, &ranks);
	int root = number(), in_place = number();
	MPI_Op op = operations[number()];
	int sends = number(), send_size = number(), receives = number(), receive_size = number();
	MPI_Datatype out = datatype(send_size), in = datatype(receive_size);
	struct layout to, from;
	read_layout(&to, ranks);
	read_layout(&from, ranks);

	size_t elements = (size_t)ranks * (sends + receives) + to.starts[ranks] + from.starts[ranks] + 1;
	size_t room = elements * (send_size > receive_size ? send_size : receive_size);
	char *a = calloc(room, 1), *b = calloc(room, 1);
	void *source = in_place ? MPI_IN_PLACE : a;
	void *root_source = in_place && rank == root ? MPI_IN_PLACE : a;
	void *root_target = in_place && rank == root ? MPI_IN_PLACE : b;

	int later = name[0] == 'i';
	MPI_Request request = MPI_REQUEST_NULL;
	watch_memory(a, b, room);
	watching = 1;
#define COLLECTIVE(spelling, blocking, nonblocking, ...) \
	if (strcmp(name + later, spelling) == 0) later ? MPI_##nonblocking(__VA_ARGS__, &request) : MPI_##blocking(__VA_ARGS__)
	COLLECTIVE("barrier", Barrier, Ibarrier, comm);
	COLLECTIVE("bcast", Bcast, Ibcast, a, sends, out, root, comm);
	COLLECTIVE("reduce", Reduce, Ireduce, root_source, b, sends, out, op, root, comm);
	COLLECTIVE("allreduce", Allreduce, Iallreduce, source, b, sends, out, op, comm);
	COLLECTIVE("scan", Scan, Iscan, source, b, sends, out, op, comm);
	COLLECTIVE("exscan", Exscan, Iexscan, source, b, sends, out, op, comm);
	COLLECTIVE("reduce_scatter", Reduce_scatter, Ireduce_scatter, source, b, from.counts, in, op, comm);
	COLLECTIVE("reduce_scatter_block", Reduce_scatter_block, Ireduce_scatter_block, source, b, receives, in, op, comm);
	COLLECTIVE("gather", Gather, Igather, root_source, sends, out, b, receives, in, root, comm);
	COLLECTIVE("gatherv", Gatherv, Igatherv, root_source, sends, out, b, from.counts, from.starts, in, root, comm);
	COLLECTIVE("scatter", Scatter, Iscatter, a, sends, out, root_target, receives, in, root, comm);
	COLLECTIVE("scatterv", Scatterv, Iscatterv, a, to.counts, to.starts, out, root_target, receives, in, root, comm);
	COLLECTIVE("allgather", Allgather, Iallgather, source, sends, out, b, receives, in, comm);
	COLLECTIVE("allgatherv", Allgatherv, Iallgatherv, source, sends, out, b, from.counts, from.starts, in, comm);
	COLLECTIVE("alltoall", Alltoall, Ialltoall, source, sends, out, b, receives, in, comm);
	COLLECTIVE("alltoallv", Alltoallv, Ialltoallv, source, to.counts, to.starts, out, b, from.counts, from.starts, in, comm);
	COLLECTIVE("alltoallw", Alltoallw, Ialltoallw, source, to.counts, to.starts, to.types, b, from.counts, from.starts, from.types, comm);
	if (later) MPI_Wait(&request, MPI_STATUS_IGNORE);
	watching = 0;
	free(a);
	free(b);
}

// count_sent logs what Open MPI's own monitoring, if it is on, has counted for each rank of the world so far.
static void count_sent(const char *what) {
	static MPI_T_pvar_session session;
	static MPI_T_pvar_handle handle;
	static int ranks = -1;
	if (ranks < 0) {
		int index, provided;
		MPI_Comm world = MPI_COMM_WORLD;
		ranks = 0;
		MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
		if (!getenv("OMPI_MCA_pml_monitoring_enable")) return;
		if (MPI_T_pvar_get_index("pml_monitoring_messages_size", MPI_T_PVAR_CLASS_SIZE, &index) != MPI_SUCCESS) abort();
		MPI_T_pvar_session_create(&session);
		MPI_T_pvar_handle_alloc(session, index, &world, &handle, &ranks);
		MPI_T_pvar_start(session, handle);
	}
	size_t bytes[MAX_RANKS];
	if (ranks > 0) MPI_T_pvar_read(session, handle, bytes);
	for (int peer = 0; peer < ranks; peer++) note(what, peer, bytes[peer]);
}

// join reads the rank's number in a new communicator, or -1, and makes that. Libraries
// set a communicator up in its first collectives, which are therefore not watched.
// The last one is not freed, since that crashes Open MPI 5 while it monitors.
static void join(void) {
	int rank = number(), members[MAX_RANKS] = {0}, nothing = 0;
	MPI_Comm_split(MPI_COMM_WORLD, rank < 0 ? MPI_UNDEFINED : 0, rank, &comm);
	if (rank < 0) return;
	MPI_Barrier(comm);
	MPI_Allreduce(MPI_IN_PLACE, &nothing, 1, MPI_INT, MPI_SUM, comm);
	MPI_Bcast(&nothing, 1, MPI_INT, 0, comm);
	MPI_Allgather(MPI_IN_PLACE, 1, MPI_INT, members, 1, MPI_INT, comm);
	MPI_Reduce(&rank, &nothing, 1, MPI_INT, MPI_SUM, 0, comm);
	MPI_Gather(&rank, 1, MPI_INT, members, 1, MPI_INT, 0, comm);
	MPI_Scatter(members, 1, MPI_INT, &nothing, 1, MPI_INT, 0, comm);
}

int main(int argc, char **argv) {
	char name[64];
	int me, id;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &me);
	snprintf(name, sizeof name, "plan.%d", me);
	plan = fopen(name, "r");
	snprintf(name, sizeof name, "log.%d", me);
	FILE *log = fopen(name, "w");
	if (!plan || !log) abort();

	MPI_Op operations[3] = {MPI_SUM};
	MPI_Op_create(combine, 1, &operations[1]);
	MPI_Op_create(combine, 0, &operations[2]);
	watch_messages();
	while (fscanf(plan, "%d %63s", &id, name) == 2) {
		if (strcmp(name, "join") == 0) {
			join();
			continue;
		}
		noted = 0;
		count_sent("before");
		run(name, operations);
		count_sent("after");
		for (int i = 0; i < noted; i++) fprintf(log, "%d %s %ld %ld\n", id, events[i].what, events[i].first, events[i].second);
		fflush(log);
	}
	fclose(log);
	MPI_Barrier(MPI_COMM_WORLD);
	if (me == 0) fclose(fopen("done", "w"));
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_T_finalize();
	return MPI_Finalize();
}
