// The recorder is preloaded into an MPI program. It times each call and appends
// fixed records to a ring, from which another process, the scribe, writes the trace.
// It keeps no table of requests or communicators: that is the scribe's work.
#define _GNU_SOURCE
#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

#include "ring.h"

// Open MPI 5 says that it is MPI 3.1, and has all of MPI 4 but the large counts.
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION == 5
#define HAS_MPI_4 1
#define HAS_LARGE_COUNTS 0
#else
#define HAS_MPI_4 (MPI_VERSION >= 4)
#define HAS_LARGE_COUNTS (MPI_VERSION >= 4)
#endif

#define EXPORTED __attribute__((visibility("default")))
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))
#define HANDLE(handle) ((uint64_t)(uintptr_t)(handle))

// ring.c

// ring is null unless this process is being recorded.
extern struct ring *ring;
void ring_open(int segment);
void append(const struct record *record);
void append_text(const char *text);
void ring_close(void);

// sites.c

// A caller is a return address, and the place on the stack just above it.
struct caller {
	void *address;
	void **stack;
};
#define CALLER ((struct caller){__builtin_return_address(0), __builtin_dwarf_cfa()})
uint32_t site_of(struct caller caller, const char *name);
bool is_binding(void *address);

// call.c

struct call {
	struct record record;
	const char *name; // null unless the call has been entered and not left
	struct caller caller;
	int64_t entered, started;
	void *scratch; // freed at the end of the call
};

// depth counts the calls that this thread is in. Only the outermost is the program's.
extern PER_THREAD int depth;
int64_t now(void);
void start_clock(bool threads);
void *next(const char *name);
void enter(struct call *call, const char *name, struct caller caller);
bool returned(struct call *call, int code);
void leave(struct call *call);
void unwind(struct call *call);

// CALL_FRAME declares `call`, which ends well even if an error handler throws.
#define CALL_FRAME                                     \
	struct call call __attribute__((cleanup(unwind))); \
	call.name = NULL;                                  \
	call.scratch = NULL;                               \
	depth++

// REAL declares `real`, the library's own function.
#define REAL(name)                               \
	static __typeof__(name) *_Atomic real;  \
	if (!real) real = next("P" #name)

// ALIAS gives a wrapper its second name, at which some Fortran bindings arrive.
#define ALIAS(name) EXPORTED extern __typeof__(name) P##name __attribute__((alias(#name)))

// WRAP_WITH defines a wrapper. It runs `before`, makes the call and, if that succeeded, runs `describe` to fill `r`.
#define WRAP_WITH(name, parameters, arguments, before, describe) \
	EXPORTED int name parameters {                               \
		REAL(name);                                              \
		if (!ring || depth) return real arguments;               \
		CALL_FRAME;                                              \
		before;                                                  \
		enter(&call, #name, CALLER);                             \
		int code = real arguments;                               \
		struct record *r __attribute__((unused)) = &call.record; \
		if (returned(&call, code)) {                             \
			describe;                                            \
		}                                                        \
		leave(&call);                                            \
		return code;                                             \
	}                                                            \
	ALIAS(name);
#define WRAP(name, parameters, arguments, describe) WRAP_WITH(name, parameters, arguments, , describe)

// KEEP_STATUS gives a call a status to fill where the program wants none.
#define KEEP_STATUS       \
	MPI_Status own = {0}; \
	if (status == MPI_STATUS_IGNORE) status = &own

// describe.c

// Counts is an array of either width, with a datatype for all or for each. Without `each`, `all` holds for every peer.
struct counts {
	const void *each;
	size_t width;
	MPI_Count all;
	MPI_Datatype type;
	const MPI_Datatype *types;
};
#define SAME(count, datatype) (&(struct counts){.all = count, .type = datatype})
#define EACH(array, datatype) (&(struct counts){.each = array, .width = sizeof *array, .type = datatype})
#define EACH_TYPED(array, datatypes) (&(struct counts){.each = array, .width = sizeof *array, .types = datatypes})

struct side side(int peer, int tag, MPI_Count count, MPI_Datatype type);
struct side arrived(const MPI_Status *status);
void received(struct record *r, const MPI_Status *status, MPI_Datatype type);
void posted(struct record *r, const MPI_Request *request);
void collective(struct record *r, MPI_Comm comm, bool in_place, const struct counts *send, const struct counts *recv);
void rooted(struct record *r, MPI_Comm comm, int root, bool in_place, const struct counts *send, const struct counts *recv, bool gathers);
void neighbourhood(struct record *r, MPI_Comm comm, const struct counts *send, const struct counts *recv);
void made(struct record *r, MPI_Comm parent, MPI_Comm comm);
