// The calls that move data, with counts of each width.
#include "recorder.h"

#define LIST(...) __VA_ARGS__

#define SIZED(name, parameters, arguments, describe) SIZED_WITH(name, parameters, arguments, , describe)

#define SEND(name, immediate)                                                                                          \
	SIZED(MPI_##name, (const void *buffer, COUNT count, MPI_Datatype type, int peer, int tag, MPI_Comm comm),          \
		(buffer, count, type, peer, tag, comm), r->comm = HANDLE(comm); r->send = side(peer, tag, count, type))        \
	POST(MPI_##immediate, const void, send)                                                                            \
	POST(MPI_##name##_init, const void, send)

#define POST(name, data, half)                                                                                         \
	SIZED(name, (data *buffer, COUNT count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request), \
		(buffer, count, type, peer, tag, comm, request),                                                               \
		r->comm = HANDLE(comm); r->half = side(peer, tag, count, type); posted(r, request))

// COLLECTIVE wraps the blocking, the non-blocking and the persistent form. All have the communicator after the given parameters.
#define COLLECTIVE(name, immediate, parameters, arguments, describe)                                                   \
	SIZED(MPI_##name, (LIST parameters MPI_Comm comm), (LIST arguments comm), describe)                                \
	SIZED(MPI_##immediate, (LIST parameters MPI_Comm comm, MPI_Request *request), (LIST arguments comm, request),      \
		describe; posted(r, request))                                                                                  \
	SIZED(MPI_##name##_init, (LIST parameters MPI_Comm comm, MPI_Info info, MPI_Request *request),                     \
		(LIST arguments comm, info, request), describe; posted(r, request))                                            \
	EARLIER_NAME(name##_init)

#define REDUCTION(name, immediate)                                                                                     \
	COLLECTIVE(name, immediate, (const void *out, void *in, COUNT count, MPI_Datatype type, MPI_Op op,), (out, in, count, type, op,), \
		collective(r, comm, out == MPI_IN_PLACE, SAME(count, type), NULL); reduces(r, op))

// EXCHANGE wraps a collective among all ranks, and its form among neighbours.
#define EXCHANGE(name, lower, parameters, arguments, send, recv)                                                       \
	COLLECTIVE(name, I##lower, parameters, arguments, collective(r, comm, out == MPI_IN_PLACE, out == MPI_IN_PLACE ? NULL : send, recv)) \
	COLLECTIVE(Neighbor_##lower, Ineighbor_##lower, parameters, arguments, neighbourhood(r, comm, send, recv))

#define COUNT int
#define OFFSET int
#define SIZED_WITH(name, ...) WRAP_WITH(name, __VA_ARGS__)
// Open MPI had the persistent collectives as an extension before MPI 4.
#define EARLIER_NAME(name) SYNONYM(MPIX_##name, MPI_##name)
COLLECTIVE(Barrier, Ibarrier, (), (), r->comm = HANDLE(comm))
WRAP(MPI_Buffer_flush, (void), (), )
WRAP(MPI_Buffer_iflush, (MPI_Request *request), (request), posted(r, request))
WRAP(MPI_Comm_flush_buffer, (MPI_Comm comm), (comm), r->comm = HANDLE(comm))
WRAP(MPI_Comm_iflush_buffer, (MPI_Comm comm, MPI_Request *request), (comm, request), r->comm = HANDLE(comm); posted(r, request))
#include "transfers.h"

#undef COUNT
#undef OFFSET
#undef SIZED_WITH
#undef EARLIER_NAME
#define COUNT MPI_Count
#define OFFSET MPI_Aint
#define SIZED_WITH(name, ...) WRAP_WITH(name##_c, __VA_ARGS__)
#define EARLIER_NAME(name)
#include "transfers.h"
