// Putting the wrappers in place, and telling the program's calls from the library's.
//
// A call may arrive while its thread is in another. It is then the library's own, as those by which MPI-IO
// communicates, and passes unseen; or it comes from a callback of the program, and is recorded. The outer call is
// cut in two at that point: its first part is recorded as INTERRUPTED, and the rest begins when the inner call ends.
#include "recorder.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

// The linker gathers the entries that WRAPPER makes between these two.
extern struct wrapper __start_retrace_wrappers[], __stop_retrace_wrappers[];

bool attached;

static const void *library;

// bindings_inside says that the library holds its own Fortran bindings, so that its calls of its functions may be the program's.
static bool bindings_inside;

EXPORTED void retrace_attach(const void *mpi) {
	struct wrapper *wrappers = __start_retrace_wrappers;
	size_t count = __stop_retrace_wrappers - wrappers;
	library = mpi;
	bindings_inside = library_defines(library, "pmpi_init_");
	attached = redirect(library, wrappers, count, bindings_inside);

	// The wrappers of other functions than MPI's go to whichever library has them. Each redirection
	// goes through all objects, so it takes as many wrappers as lie in a row and share the library.
	for (size_t first = 0, end; first < count; first = end) {
		end = first + 1;
		void *function = strncmp(wrappers[first].name, "MPI", 3) ? dlsym(RTLD_DEFAULT, wrappers[first].name) : NULL;
		if (!function) continue;
		while (end < count && same_library(function, dlsym(RTLD_DEFAULT, wrappers[end].name))) end++;
		attached &= redirect(function, &wrappers[first], end - first, false);
	}
}

// The calls that a thread is in are not kept on its stack, which an error handler may leave by longjmp.
enum { DEEPEST = 16 };
static PER_THREAD struct call calls[DEEPEST];
PER_THREAD int depth;

// is_librarys reports whether a call that arrives within another is the library's own.
static bool is_librarys(struct caller caller, const struct call *outer) {
	if (outer->returned || is_component(caller.address)) return true;
	// The library's own calls do not come to the wrappers. One that returns into it is the last of a callback, which
	// the compiler has made a jump; or, within a call on a file, the last of a component.
	return same_library(library, caller.address) && (bindings_inside || outer->opaque);
}

// open_call returns the place for a call of the program, or null if this call is not to be recorded.
struct call *open_call(struct caller caller) {
	if (!ring) return NULL;
	// A call that lies no higher on the stack than this one has been left by a jump.
	while (depth > 0 && calls[depth - 1].caller.stack <= caller.stack) close_call(&(struct call *){&calls[depth - 1]});

	if (depth > 0) {
		struct call *outer = &calls[depth - 1];
		if (is_librarys(caller, outer)) return NULL;
		if (depth == DEEPEST) {
			outer->record.flags |= FAILED;
			return NULL;
		}
		outer->interrupted = outer->name;
		if (outer->name) {
			returned(outer, MPI_SUCCESS);
			outer->record.flags |= INTERRUPTED;
			leave(outer);
		}
	}
	struct call *call = &calls[depth++];
	call->name = NULL;
	call->interrupted = NULL;
	call->returned = false;
	call->opaque = false;
	call->has_site = false;
	call->scratch = NULL;
	call->caller = caller;
	return call;
}

// close_call ends a call, as failed if it has not returned, and takes up the one that it has interrupted.
void close_call(struct call **place) {
	struct call *call = *place;
	if (!call) return;
	if (call->name) {
		returned(call, MPI_ERR_OTHER);
		leave(call);
	}
	if (call->scratch) free(call->scratch);
	depth = call - calls;
	if (depth > 0 && call[-1].interrupted) enter(&call[-1], call[-1].interrupted, call[-1].caller);
}
