// Turning arguments into records. An argument that MPI ignores on this rank may hold anything, and is not looked at.
#include "recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

// peek copies up to so many bytes from where the program may have no memory, or a device's. So the kernel follows the pointer.
bool peek(void *copy, const void *pointer, size_t size) {
	static int memory = -1;
	int program_errno = errno;
	if (memory < 0) memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	bool copied = pread(memory, copy, size, (off_t)(uintptr_t)pointer) > 0;
	errno = program_errno;
	return copied;
}

static int32_t peer_of(int rank) { return rank == MPI_ANY_SOURCE ? ANY : rank == MPI_PROC_NULL ? NOBODY : rank; }

static int64_t size_of(MPI_Datatype type) {
	MPI_Count size = 0;
	if (type != MPI_DATATYPE_NULL && type != (MPI_Datatype)0) PMPI_Type_size_x(type, &size);
	return size;
}

struct side side(int peer, int tag, MPI_Count count, MPI_Datatype type) {
	return (struct side){peer_of(peer), tag == MPI_ANY_TAG ? ANY : tag, count, count ? size_of(type) : 1};
}

// arrived describes the message of a status, in bytes.
struct side arrived(const MPI_Status *status) {
	MPI_Count bytes = 0;
	PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
	return (struct side){peer_of(status->MPI_SOURCE), status->MPI_TAG == MPI_ANY_TAG ? ANY : status->MPI_TAG, bytes, 1};
}

// received describes a blocking receive: the bytes that came, and the size of the elements that were asked for.
void received(struct record *r, const MPI_Status *status, MPI_Datatype type) {
	r->recv = arrived(status);
	if (r->recv.count) r->recv.size = size_of(type);
}

void posted(struct record *r, const MPI_Request *request) {
	r->request = HANDLE(*request);
	r->where = HANDLE(request);
}

static const struct side no_side = {NONE, NONE, 0, 0};

// block returns the index-th of the counts, as a side for the peer.
static struct side block(const struct counts *counts, int index, int peer) {
	if (!counts) return no_side;
	MPI_Count count = counts->all;
	if (counts->each) count = counts->width == sizeof(int) ? ((const int *)counts->each)[index] : ((const MPI_Count *)counts->each)[index];
	return side(peer, 0, count, counts->types ? counts->types[index] : counts->type);
}

// common returns the side that holds for every peer or, for a vector, only the size of its elements.
static struct side common(const struct counts *counts) {
	if (!counts || counts->types) return no_side;
	return (struct side){NONE, NONE, counts->each ? 0 : counts->all, size_of(counts->type)};
}

static bool is_inter(MPI_Comm comm) {
	int inter;
	PMPI_Comm_test_inter(comm, &inter);
	return inter;
}

// describe_sides takes lists with a count for each rank of comm's own group or, if `remote` is set and it has two, of the other.
static void describe_sides(struct record *r, MPI_Comm comm, bool remote, bool in_place, const struct counts *send, const struct counts *recv) {
	r->comm = HANDLE(comm);
	if (in_place) r->flags |= IN_PLACE;
	r->send = common(send);
	r->recv = common(recv);
	if (send && !send->each) send = NULL;
	if (recv && !recv->each) recv = NULL;
	int size = 0;
	if (send || recv) (remote && is_inter(comm) ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &size);
	for (int peer = 0; peer < size; peer++) {
		struct record part = {.type = BLOCK, .send = block(send, peer, peer), .recv = block(recv, peer, peer)};
		if (part.send.count || part.recv.count) append(&part);
	}
}

// collective describes a call on all ranks of comm. In place, what it sends is left for the scribe to infer.
void collective(struct record *r, MPI_Comm comm, bool in_place, const struct counts *send, const struct counts *recv) {
	describe_sides(r, comm, true, in_place, send, recv);
}

// scatters_result describes a reduce-scatter, whose shares are those of the caller's own group.
void scatters_result(struct record *r, MPI_Comm comm, bool in_place, const struct counts *shares) {
	describe_sides(r, comm, false, in_place, NULL, shares);
}

// On an inter-communicator the root says MPI_ROOT, and the rest of its group MPI_PROC_NULL.
static int32_t root_of(int root) { return root == MPI_ROOT ? ITSELF : peer_of(root); }

// one_message describes a broadcast or a reduction to a root.
void one_message(struct record *r, MPI_Comm comm, int root, bool in_place, const struct counts *message) {
	collective(r, comm, in_place && !is_inter(comm), root == MPI_PROC_NULL ? NULL : message, NULL);
	r->send.peer = root_of(root);
}

// reduces describes the operation of a reduction, by which libraries choose their algorithms too.
void reduces(struct record *r, MPI_Op op) {
	const MPI_Op predefined[] = {MPI_SUM, MPI_MAX, MPI_MIN, MPI_PROD, MPI_LAND, MPI_BAND, MPI_LOR, MPI_BOR, MPI_LXOR, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC};
	for (size_t i = 0; i < sizeof predefined / sizeof *predefined; i++)
		if (op == predefined[i]) return;
	int commutes = 1;
	PMPI_Op_commutative(op, &commutes);
	r->flags |= USER_DEFINED;
	if (!commutes) r->flags |= NON_COMMUTATIVE;
}

// rooted describes a gather or a scatter, of which one side counts only at the root, and the other there only if not in place.
void rooted(struct record *r, MPI_Comm comm, int root, bool in_place, const struct counts *send, const struct counts *recv, bool gathers) {
	int rank;
	PMPI_Comm_rank(comm, &rank);
	bool inter = is_inter(comm), is_root = root == (inter ? MPI_ROOT : rank);
	in_place = in_place && is_root && !inter;
	const struct counts **all = gathers ? &recv : &send, **own = gathers ? &send : &recv;
	if (!is_root) *all = NULL;
	if (in_place || root == MPI_ROOT || root == MPI_PROC_NULL) *own = NULL;
	collective(r, comm, in_place, send, recv);
	r->send.peer = root_of(root);
}

static void neighbour(struct side send, struct side recv) { append(&(struct record){.type = BLOCK, .send = send, .recv = recv}); }

static void cartesian(MPI_Comm comm, const struct counts *send, const struct counts *recv) {
	int dimensions;
	PMPI_Cartdim_get(comm, &dimensions);
	for (int d = 0; d < dimensions; d++) {
		int below, above;
		PMPI_Cart_shift(comm, d, 1, &below, &above);
		// Where one rank is both neighbours, what it sends first, downwards, arrives from above.
		int crossed = below == above;
		neighbour(block(send, 2 * d, below), block(recv, 2 * d + crossed, below));
		neighbour(block(send, 2 * d + 1, above), block(recv, 2 * d + !crossed, above));
	}
}

void neighbourhood(struct record *r, MPI_Comm comm, const struct counts *send, const struct counts *recv) {
	int topology, rank, in, out, weighted;
	r->comm = HANDLE(comm);
	r->send = common(send);
	r->recv = common(recv);
	PMPI_Topo_test(comm, &topology);
	if (topology == MPI_CART) {
		cartesian(comm, send, recv);
		return;
	}
	PMPI_Comm_rank(comm, &rank);
	if (topology == MPI_GRAPH) {
		PMPI_Graph_neighbors_count(comm, rank, &in);
		out = in;
	} else {
		PMPI_Dist_graph_neighbors_count(comm, &in, &out, &weighted);
	}
	int *sources = malloc((2 * ((size_t)in + out) + 1) * sizeof(int));
	if (!sources) {
		r->flags |= FAILED;
		return;
	}
	int *destinations = sources + in, *weights = destinations + out;
	if (topology == MPI_GRAPH) {
		PMPI_Graph_neighbors(comm, rank, in, sources);
		destinations = sources;
	} else {
		PMPI_Dist_graph_neighbors(comm, in, sources, weights, out, destinations, weights + in);
	}
	for (int i = 0; i < in || i < out; i++)
		neighbour(i < out ? block(send, i, destinations[i]) : no_side, i < in ? block(recv, i, sources[i]) : no_side);
	free(sources);
}

// append_ranks lists a group by its ranks in another. It reports whether they all have one.
bool append_ranks(MPI_Group group, MPI_Group within, bool remote) {
	int size;
	PMPI_Group_size(group, &size);
	if (size == 0) return true;
	int *ranks = malloc(2 * (size_t)size * sizeof(int));
	if (!ranks) return false;
	int *members = ranks + size;
	for (int i = 0; i < size; i++) ranks[i] = i;
	PMPI_Group_translate_ranks(group, size, ranks, within, members);
	bool inside = true;
	for (int i = 0; inside && i < size; i++) inside = members[i] != MPI_UNDEFINED;
	for (int first = 0, end; inside && first < size; first = end) {
		int stride = first + 1 < size ? members[first + 1] - members[first] : 1;
		for (end = first + 1; end < size && members[end] - members[end - 1] == stride;) end++;
		append(&(struct record){.type = MEMBERS, .send = {members[first], remote, end - first, stride}});
	}
	free(ranks);
	return inside;
}

// append_members lists a group, which it frees, by its ranks in MPI_COMM_WORLD. It reports whether they all have one.
static bool append_members(MPI_Group group, bool remote) {
	MPI_Group world;
	PMPI_Comm_group(MPI_COMM_WORLD, &world);
	bool inside = append_ranks(group, world, remote);
	PMPI_Group_free(&world);
	PMPI_Group_free(&group);
	return inside;
}

// made describes a new communicator by its members. One that reaches beyond MPI_COMM_WORLD gets no handle.
void made(struct record *r, MPI_Comm parent, MPI_Comm comm) {
	r->comm = HANDLE(parent);
	if (comm == MPI_COMM_NULL) return;
	MPI_Group group;
	PMPI_Comm_group(comm, &group);
	if (!append_members(group, false)) return;
	if (is_inter(comm)) {
		PMPI_Comm_remote_group(comm, &group);
		if (!append_members(group, true)) return;
	}
	r->object = HANDLE(comm);
}
