// The calls on windows. The record of one has the window as `comm`, and the target as the peer of `send`.
#include "recorder.h"

#define LIST(...) __VA_ARGS__

#define OPAQUE(name, parameters, arguments, describe) WRAP_WITH(name, parameters, arguments, call->opaque = true, describe)

// MAKE wraps a call that makes a window, which has the members of its communicator.
#define MAKE(name, parameters, arguments) \
	OPAQUE(name, (LIST parameters, MPI_Win *window), (LIST arguments, window), r->comm = HANDLE(comm); r->object = HANDLE(*window))

// ON wraps a call whose last parameter is the window.
#define ON(name, parameters, arguments, describe) \
	OPAQUE(name, (LIST parameters MPI_Win window), (LIST arguments window), r->comm = HANDLE(window); r->where = call->entered; describe)

// TRANSFER wraps a call that moves data, and its form with a request. `result` is the buffer that it fetches into, if any.
#define TRANSFER(name, with_request, parameters, arguments, result, describe)                             \
	ON(name, parameters, arguments, describe; watch(call, offset, result))                                \
	OPAQUE(with_request, (LIST parameters MPI_Win window, MPI_Request *request), (LIST arguments window, request), \
		r->comm = HANDLE(window); describe; posted(r, request); watch(call, offset, result))

// moves describes what goes to a target, and what comes back. The datatype of an empty side is not looked at.
static void moves(struct record *r, int target, MPI_Count out_count, MPI_Datatype out_type, MPI_Count in_count, MPI_Datatype in_type) {
	r->send = side(target, 0, out_count, out_type);
	r->recv = side(target, 0, in_count, in_type);
}

// A loop may wait by reading one value until it changes. The scribe is told when each read that repeats the last
// transfer was called, and what it has got once a flush, an unlock or a wait has completed it.
enum { WATCHED_WORDS = 8 };
static PER_THREAD struct {
	uint64_t window, request;
	int target;
	MPI_Aint offset;
	size_t bytes;
	const void *result; // null unless the read is a repeated one, and under way
} watched;

// watch follows a transfer that has been described. The result is null if it fetches none.
static void watch(struct call *call, MPI_Aint offset, const void *result) {
	struct record *r = &call->record;
	size_t bytes = result ? r->recv.count * r->recv.size : 0;
	bool repeats = bytes == watched.bytes && r->comm == watched.window && r->send.peer == watched.target && offset == watched.offset;
	watched = (__typeof__(watched)){r->comm, r->request, r->send.peer, offset, bytes, NULL};
	if (!repeats || bytes == 0 || bytes > WATCHED_WORDS * sizeof(uint64_t)) return;
	r->flags |= REPEATED;
	r->object = call->entered;
	watched.result = result;
}

// fingerprint sums up what the watched read has got, now that it is complete. It is 0 only if that cannot be read.
static uint64_t fingerprint(void) {
	uint64_t words[WATCHED_WORDS] = {0}, sum = 0;
	bool is_read = peek(words, watched.result, watched.bytes);
	watched.result = NULL;
	if (!is_read) return 0;
	for (int i = 0; i < WATCHED_WORDS; i++) sum = (sum + words[i]) * UINT64_C(0x9e3779b97f4a7c15);
	return sum | UINT64_C(1) << 32;
}

uint64_t fingerprint_read(uint64_t request) { return watched.result && request == watched.request ? fingerprint() : 0; }

// completes gives a flush or an unlock the fingerprint of the repeated read that it completes.
static void completes(struct record *r) {
	if (watched.result && r->comm == watched.window) r->object = fingerprint();
}

// The place in the target's window, which holds as many bytes as the origin's buffer.
#define PLACE(COUNT) int target, MPI_Aint offset, COUNT count, MPI_Datatype type
#define AT target, offset, count, type

// SIZED wraps the calls that also have a form with large counts.
#define SIZED(suffix, COUNT, UNIT)                                                                                              \
	MAKE(MPI_Win_create##suffix, (void *base, MPI_Aint size, UNIT unit, MPI_Info info, MPI_Comm comm), (base, size, unit, info, comm))   \
	MAKE(MPI_Win_allocate##suffix, (MPI_Aint size, UNIT unit, MPI_Info info, MPI_Comm comm, void *base), (size, unit, info, comm, base)) \
	MAKE(MPI_Win_allocate_shared##suffix, (MPI_Aint size, UNIT unit, MPI_Info info, MPI_Comm comm, void *base),                 \
		(size, unit, info, comm, base))                                                                                         \
	TRANSFER(MPI_Put##suffix, MPI_Rput##suffix, (const void *out, COUNT out_count, MPI_Datatype out_type, PLACE(COUNT),),       \
		(out, out_count, out_type, AT,), NULL, moves(r, target, out_count, out_type, 0, MPI_BYTE))                              \
	TRANSFER(MPI_Get##suffix, MPI_Rget##suffix, (void *in, COUNT in_count, MPI_Datatype in_type, PLACE(COUNT),),                \
		(in, in_count, in_type, AT,), in, moves(r, target, 0, MPI_BYTE, in_count, in_type))                                     \
	TRANSFER(MPI_Accumulate##suffix, MPI_Raccumulate##suffix,                                                                   \
		(const void *out, COUNT out_count, MPI_Datatype out_type, PLACE(COUNT), MPI_Op op,),                                    \
		(out, out_count, out_type, AT, op,), NULL, moves(r, target, op == MPI_NO_OP ? 0 : out_count, out_type, 0, MPI_BYTE))    \
	TRANSFER(MPI_Get_accumulate##suffix, MPI_Rget_accumulate##suffix,                                                           \
		(const void *out, COUNT out_count, MPI_Datatype out_type, void *in, COUNT in_count, MPI_Datatype in_type, PLACE(COUNT), MPI_Op op,), \
		(out, out_count, out_type, in, in_count, in_type, AT, op,), in,                                                         \
		moves(r, target, op == MPI_NO_OP ? 0 : out_count, out_type, in_count, in_type))

SIZED(, int, int)
SIZED(_c, MPI_Count, MPI_Aint)
MAKE(MPI_Win_create_dynamic, (MPI_Info info, MPI_Comm comm), (info, comm))

// This one is not opaque, since it runs the callbacks of the window's attributes.
WRAP_WITH(MPI_Win_free, (MPI_Win *window), (window), MPI_Win freed = window ? *window : MPI_WIN_NULL, r->comm = HANDLE(freed))
ON(MPI_Win_fence, (int mode,), (mode,), )
OPAQUE(MPI_Win_set_info, (MPI_Win window, MPI_Info info), (window, info), r->comm = HANDLE(window))

ON(MPI_Fetch_and_op, (const void *out, void *in, MPI_Datatype type, int target, MPI_Aint offset, MPI_Op op,),
	(out, in, type, target, offset, op,), moves(r, target, op == MPI_NO_OP ? 0 : 1, type, 1, type); watch(call, offset, in))
ON(MPI_Compare_and_swap, (const void *out, const void *expected, void *in, MPI_Datatype type, int target, MPI_Aint offset,),
	(out, expected, in, type, target, offset,), moves(r, target, 2, type, 1, type); watch(call, offset, in))

// opens describes the mode in which an epoch is opened.
static void opens(struct record *r, int mode) {
	if (mode & MPI_MODE_NOCHECK) r->flags |= NO_CHECK;
}

// with_group lists the members of a group by their ranks in the window.
static void with_group(struct record *r, MPI_Group group, MPI_Win window) {
	MPI_Group all;
	PMPI_Win_get_group(window, &all);
	if (!append_ranks(group, all, false)) r->flags |= FAILED;
	PMPI_Group_free(&all);
}

ON(MPI_Win_post, (MPI_Group group, int mode,), (group, mode,), opens(r, mode); with_group(r, group, window))
ON(MPI_Win_start, (MPI_Group group, int mode,), (group, mode,), opens(r, mode); with_group(r, group, window))
ON(MPI_Win_complete, (), (), )
ON(MPI_Win_wait, (), (), )
ON(MPI_Win_sync, (), (), )
OPAQUE(MPI_Win_test, (MPI_Win window, int *flag), (window, flag), r->comm = HANDLE(window); if (*flag) r->flags |= FOUND)

static void aims_at(struct record *r, int target) { r->send = side(target, 0, 0, MPI_BYTE); }

ON(MPI_Win_lock, (int kind, int target, int mode,), (kind, target, mode,),
	aims_at(r, target); opens(r, mode); if (kind == MPI_LOCK_EXCLUSIVE) r->flags |= EXCLUSIVE)
ON(MPI_Win_lock_all, (int mode,), (mode,), opens(r, mode))

// COMPLETE wraps a call that completes the transfers to one target, and its form for all targets.
#define COMPLETE(name)                                                   \
	ON(name, (int target,), (target,), aims_at(r, target); completes(r)) \
	ON(name##_all, (), (), completes(r))

COMPLETE(MPI_Win_unlock)
COMPLETE(MPI_Win_flush)
COMPLETE(MPI_Win_flush_local)
