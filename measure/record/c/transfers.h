// The table of transfers.c, which includes it once for each width of COUNT and OFFSET.

SEND(Send, Isend)
SEND(Ssend, Issend)
SEND(Bsend, Ibsend)
SEND(Rsend, Irsend)
POST(MPI_Irecv, void, recv)
POST(MPI_Recv_init, void, recv)
SIZED(MPI_Buffer_detach, (void *buffer, COUNT *size), (buffer, size), )
SIZED(MPI_Comm_attach_buffer, (MPI_Comm comm, void *buffer, COUNT size), (comm, buffer, size), r->comm = HANDLE(comm))
SIZED(MPI_Comm_detach_buffer, (MPI_Comm comm, void *buffer, COUNT *size), (comm, buffer, size), r->comm = HANDLE(comm))

SIZED_WITH(MPI_Recv, (void *buffer, COUNT count, MPI_Datatype type, int source, int tag, MPI_Comm comm, MPI_Status *status),
	(buffer, count, type, source, tag, comm, status), KEEP_STATUS,
	r->comm = HANDLE(comm); received(r, status, type); if (source == MPI_ANY_SOURCE) r->flags |= WILDCARD)
SIZED_WITH(MPI_Mrecv, (void *buffer, COUNT count, MPI_Datatype type, MPI_Message *message, MPI_Status *status),
	(buffer, count, type, message, status), uint64_t matched = message ? HANDLE(*message) : 0,
	r->object = matched; r->recv = side(0, 0, count, type))
SIZED_WITH(MPI_Imrecv, (void *buffer, COUNT count, MPI_Datatype type, MPI_Message *message, MPI_Request *request),
	(buffer, count, type, message, request), uint64_t matched = message ? HANDLE(*message) : 0,
	r->object = matched; r->recv = side(0, 0, count, type); posted(r, request))

SIZED_WITH(MPI_Sendrecv,
	(const void *out, COUNT out_count, MPI_Datatype out_type, int destination, int out_tag, void *in, COUNT in_count, MPI_Datatype in_type, int source, int in_tag, MPI_Comm comm, MPI_Status *status),
	(out, out_count, out_type, destination, out_tag, in, in_count, in_type, source, in_tag, comm, status), KEEP_STATUS,
	r->comm = HANDLE(comm); r->send = side(destination, out_tag, out_count, out_type); received(r, status, in_type))
SIZED_WITH(MPI_Sendrecv_replace,
	(void *buffer, COUNT count, MPI_Datatype type, int destination, int out_tag, int source, int in_tag, MPI_Comm comm, MPI_Status *status),
	(buffer, count, type, destination, out_tag, source, in_tag, comm, status), KEEP_STATUS,
	r->comm = HANDLE(comm); r->send = side(destination, out_tag, count, type); received(r, status, type))
SIZED(MPI_Isendrecv,
	(const void *out, COUNT out_count, MPI_Datatype out_type, int destination, int out_tag, void *in, COUNT in_count, MPI_Datatype in_type, int source, int in_tag, MPI_Comm comm, MPI_Request *request),
	(out, out_count, out_type, destination, out_tag, in, in_count, in_type, source, in_tag, comm, request),
	r->comm = HANDLE(comm); r->send = side(destination, out_tag, out_count, out_type); r->recv = side(source, in_tag, in_count, in_type); posted(r, request))
SIZED(MPI_Isendrecv_replace,
	(void *buffer, COUNT count, MPI_Datatype type, int destination, int out_tag, int source, int in_tag, MPI_Comm comm, MPI_Request *request),
	(buffer, count, type, destination, out_tag, source, in_tag, comm, request),
	r->comm = HANDLE(comm); r->send = side(destination, out_tag, count, type); r->recv = side(source, in_tag, count, type); posted(r, request))

COLLECTIVE(Bcast, Ibcast, (void *buffer, COUNT count, MPI_Datatype type, int root,), (buffer, count, type, root,),
	one_message(r, comm, root, false, SAME(count, type)))
COLLECTIVE(Reduce, Ireduce, (const void *out, void *in, COUNT count, MPI_Datatype type, MPI_Op op, int root,), (out, in, count, type, op, root,),
	one_message(r, comm, root, out == MPI_IN_PLACE, SAME(count, type)); if (root != MPI_PROC_NULL) reduces(r, op))
REDUCTION(Allreduce, Iallreduce)
REDUCTION(Scan, Iscan)
REDUCTION(Exscan, Iexscan)
COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, (const void *out, void *in, COUNT count, MPI_Datatype type, MPI_Op op,), (out, in, count, type, op,),
	scatters_result(r, comm, out == MPI_IN_PLACE, SAME(count, type)); reduces(r, op))
COLLECTIVE(Reduce_scatter, Ireduce_scatter, (const void *out, void *in, const COUNT counts[], MPI_Datatype type, MPI_Op op,), (out, in, counts, type, op,),
	scatters_result(r, comm, out == MPI_IN_PLACE, EACH(counts, type)); reduces(r, op))

COLLECTIVE(Gather, Igather, (const void *out, COUNT out_count, MPI_Datatype out_type, void *in, COUNT in_count, MPI_Datatype in_type, int root,),
	(out, out_count, out_type, in, in_count, in_type, root,),
	rooted(r, comm, root, out == MPI_IN_PLACE, SAME(out_count, out_type), SAME(in_count, in_type), true))
COLLECTIVE(Gatherv, Igatherv, (const void *out, COUNT out_count, MPI_Datatype out_type, void *in, const COUNT in_counts[], const OFFSET in_offsets[], MPI_Datatype in_type, int root,),
	(out, out_count, out_type, in, in_counts, in_offsets, in_type, root,),
	rooted(r, comm, root, out == MPI_IN_PLACE, SAME(out_count, out_type), EACH(in_counts, in_type), true))
COLLECTIVE(Scatter, Iscatter, (const void *out, COUNT out_count, MPI_Datatype out_type, void *in, COUNT in_count, MPI_Datatype in_type, int root,),
	(out, out_count, out_type, in, in_count, in_type, root,),
	rooted(r, comm, root, in == MPI_IN_PLACE, SAME(out_count, out_type), SAME(in_count, in_type), false))
COLLECTIVE(Scatterv, Iscatterv, (const void *out, const COUNT out_counts[], const OFFSET out_offsets[], MPI_Datatype out_type, void *in, COUNT in_count, MPI_Datatype in_type, int root,),
	(out, out_counts, out_offsets, out_type, in, in_count, in_type, root,),
	rooted(r, comm, root, in == MPI_IN_PLACE, EACH(out_counts, out_type), SAME(in_count, in_type), false))

EXCHANGE(Allgather, allgather, (const void *out, COUNT out_count, MPI_Datatype out_type, void *in, COUNT in_count, MPI_Datatype in_type,),
	(out, out_count, out_type, in, in_count, in_type,), SAME(out_count, out_type), SAME(in_count, in_type))
EXCHANGE(Alltoall, alltoall, (const void *out, COUNT out_count, MPI_Datatype out_type, void *in, COUNT in_count, MPI_Datatype in_type,),
	(out, out_count, out_type, in, in_count, in_type,), SAME(out_count, out_type), SAME(in_count, in_type))
EXCHANGE(Allgatherv, allgatherv, (const void *out, COUNT out_count, MPI_Datatype out_type, void *in, const COUNT in_counts[], const OFFSET in_offsets[], MPI_Datatype in_type,),
	(out, out_count, out_type, in, in_counts, in_offsets, in_type,), SAME(out_count, out_type), EACH(in_counts, in_type))
EXCHANGE(Alltoallv, alltoallv,
	(const void *out, const COUNT out_counts[], const OFFSET out_offsets[], MPI_Datatype out_type, void *in, const COUNT in_counts[], const OFFSET in_offsets[], MPI_Datatype in_type,),
	(out, out_counts, out_offsets, out_type, in, in_counts, in_offsets, in_type,), EACH(out_counts, out_type), EACH(in_counts, in_type))

COLLECTIVE(Alltoallw, Ialltoallw,
	(const void *out, const COUNT out_counts[], const OFFSET out_offsets[], const MPI_Datatype out_types[], void *in, const COUNT in_counts[], const OFFSET in_offsets[], const MPI_Datatype in_types[],),
	(out, out_counts, out_offsets, out_types, in, in_counts, in_offsets, in_types,),
	collective(r, comm, out == MPI_IN_PLACE, out == MPI_IN_PLACE ? NULL : EACH_TYPED(out_counts, out_types), EACH_TYPED(in_counts, in_types)))
COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw,
	(const void *out, const COUNT out_counts[], const MPI_Aint out_offsets[], const MPI_Datatype out_types[], void *in, const COUNT in_counts[], const MPI_Aint in_offsets[], const MPI_Datatype in_types[],),
	(out, out_counts, out_offsets, out_types, in, in_counts, in_offsets, in_types,),
	neighbourhood(r, comm, EACH_TYPED(out_counts, out_types), EACH_TYPED(in_counts, in_types)))
