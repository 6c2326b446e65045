// The calls that move data, with counts of each width that the library has.
#include "recorder.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#define LIST(...) __VA_ARGS__

// PERSISTENT names the persistent form of a collective, which Open MPI had as an extension before MPI 4.
#if HAS_MPI_4
#define PERSISTENT(name, ...) SIZED(MPI_##name##_init, __VA_ARGS__)
#elif defined(OMPI_HAVE_MPI_EXT_PCOLLREQ)
#define PERSISTENT(name, ...) SIZED(MPIX_##name##_init, __VA_ARGS__)
#else
#define PERSISTENT(name, ...)
#endif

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
	PERSISTENT(name, (LIST parameters MPI_Comm comm, MPI_Info info, MPI_Request *request),                             \
		(LIST arguments comm, info, request), describe; posted(r, request))

#define REDUCTION(name, immediate)                                                                                     \
	COLLECTIVE(name, immediate, (const void *out, void *in, COUNT count, MPI_Datatype type, MPI_Op op,), (out, in, count, type, op,), \
		collective(r, comm, out == MPI_IN_PLACE, SAME(count, type), NULL))

// EXCHANGE wraps a collective among all ranks, and its form among neighbours.
#define EXCHANGE(name, lower, parameters, arguments, send, recv)                                                       \
	COLLECTIVE(name, I##lower, parameters, arguments, collective(r, comm, out == MPI_IN_PLACE, out == MPI_IN_PLACE ? NULL : send, recv)) \
	COLLECTIVE(Neighbor_##lower, Ineighbor_##lower, parameters, arguments, neighbourhood(r, comm, send, recv))

#define COUNT int
#define OFFSET int
#define SIZED_WITH(name, ...) WRAP_WITH(name, __VA_ARGS__)
COLLECTIVE(Barrier, Ibarrier, (), (), r->comm = HANDLE(comm))
#include "transfers.h"

#if HAS_LARGE_COUNTS
#undef COUNT
#undef OFFSET
#undef SIZED_WITH
#define COUNT MPI_Count
#define OFFSET MPI_Aint
#define SIZED_WITH(name, ...) WRAP_WITH(name##_c, __VA_ARGS__)
#include "transfers.h"
#endif
