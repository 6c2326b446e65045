// The recorder is loaded into an MPI program, beside its MPI library. It times each call and
// appends fixed records to a ring, from which another process, the scribe, writes the trace.
// It keeps no table of requests or communicators: that is the scribe's work.
//
// It has a wrapper for every call, whether or not this mpi.h declares it: the program may run with a later release.
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#include "redirect.h"
#include "ring.h"

#define PER_THREAD __thread
#define HANDLE(handle) ((uint64_t)(uintptr_t)(handle))

// ring.c

// ring is null unless this process is being recorded.
extern struct ring *ring;
void ring_open(void);
void append(const struct record *record);
void append_call(const struct record *record);
void append_text(const char *text);
void ring_wake(void);
bool await_scribe(struct ring *shared, _Atomic uint32_t *counter, uint32_t value);
void ring_drain(void);
void ring_close(void);
void ring_refuse(const char *library, const char *cause);

// sites.c

// A caller is a return address, the place on the stack just above it, and what it has in the register of a frame pointer.
struct caller {
	void *address;
	void **stack;
	uintptr_t frame_pointer;
};
#define CALLER ((struct caller){__builtin_return_address(0), __builtin_dwarf_cfa(), *(uintptr_t *)__builtin_frame_address(0)})
// site_of returns the `site` of a call's record. Threads must take turns in it.
uint32_t site_of(struct caller caller, const char *name);
bool stands_in(void *address, const char *name);
bool is_component(void *address);

// objects.c

void watch_objects(void);

// samples.c

void start_samples(void);
void stop_samples(void);
void begin_thread_samples(void);
void end_thread_samples(void);
// own_sampling_number is that of this thread in its notes, while it is a helper.
uint32_t own_sampling_number(void);
// pause_samples is for a thread that enters a call. It returns the nanoseconds that samples have cost it since the last.
int64_t pause_samples(void);
void resume_samples(void);
uint32_t own_team(void);

// openmp.c

// A meeting is the start or the end of a parallel region, or a barrier: the last that a thread has left in its stretch.
struct meeting {
	uint64_t number; // the same for all its threads, or 0 for none
	int64_t left;    // a date
	// The thread has spun so long in waits. It has run so long between them, from the last to this meeting, and since.
	int64_t spun, between_waits, after_waits, since;
	bool waited;
};
struct meeting take_meeting(void);

// call.c

struct call {
	struct record record;
	const char *name; // null unless the call has been entered and not left
	struct caller caller;
	uint32_t site; // kept for the parts of an interrupted call
	bool has_site;
	int64_t entered, started;
	void *scratch;           // freed at the end of the call
	const char *interrupted; // its name, while a callback of the program is in another call
	bool opaque;             // the library may carry it out through other calls
	bool returned;           // the library is through with it
};

int64_t now(void);
int64_t read_clock(clockid_t clock);
// A schedstat is the nanoseconds that a thread has been on a core, and has waited for one.
struct schedstat {
	int64_t ran, waited;
};
bool read_schedstat(int file, struct schedstat *times);

// A stretch is the time between two calls. Threads share the main one, unless they may be in MPI at once.
struct stretch {
	int64_t resumed; // when the last call went back to the program
	int64_t unasked; // the time in calls since the kernel was last asked
};
// A stretch is spent in computation, some of it asleep, and in waiting for a core.
struct spent {
	int64_t end, computed, slept, waited;
	struct meeting meeting;
	bool asked;   // the kernel has been
	bool blocked; // the thread has given up its core
};
extern struct stretch main_stretch;
extern PER_THREAD struct stretch *stretch;
// threaded says that several threads may be in MPI at once. The lock then guards the ring and the sites.
extern bool threaded;
void lock_records(void);
void unlock_records(void);
void begin_stretch(void);
void resume(int64_t entered);
int64_t stretch_so_far(void);
struct spent measure_stretch(int64_t end);
int64_t waited_in_all(void);

void start_clock(void);
void enter(struct call *call, const char *name, struct caller caller);
bool returned(struct call *call, int code);
void leave(struct call *call);

// attach.c

// attached says that all wrappers are in place.
extern bool attached;
// depth counts the calls that this thread is in.
extern PER_THREAD int depth;
struct call *open_call(struct caller caller);
void close_call(struct call **place);

// OPEN_CALL declares `call`, which is null if it is not to be recorded, and ends well even if an error handler throws.
#define OPEN_CALL struct call *call __attribute__((cleanup(close_call))) = open_call(CALLER)

// SYNONYM gives the calls of a function to the wrapper of the one named.
#define SYNONYM(synonym, name)                                                                  \
	static struct wrapper entry_##synonym __attribute__((used, section("retrace_wrappers"), aligned(8))) = { \
		#synonym, wrap_##name, (void **)&real_##name};

// WRAPPER begins the definition of a function's wrapper. In its body, real_NAME is the library's own.
#define WRAPPER(name, parameters)          \
	static int (*real_##name) parameters;  \
	static int wrap_##name parameters;     \
	SYNONYM(name, name)                    \
	static int wrap_##name parameters

// WRAP_WITH defines a wrapper. It runs `before`, makes the call and, if that succeeded, runs `describe` to fill `r`.
#define WRAP_WITH(name, parameters, arguments, before, describe)  \
	WRAPPER(name, parameters) {                                   \
		__typeof__(real_##name) real = real_##name;               \
		OPEN_CALL;                                                \
		if (!call) return real arguments;                         \
		before;                                                   \
		enter(call, #name, call->caller);                         \
		int code = real arguments;                                \
		call->returned = true;                                    \
		struct record *r __attribute__((unused)) = &call->record; \
		if (returned(call, code)) {                               \
			describe;                                             \
		}                                                         \
		leave(call);                                              \
		return code;                                              \
	}
#define WRAP(name, parameters, arguments, describe) WRAP_WITH(name, parameters, arguments, , describe)

// KEEP_STATUS gives a call a status to fill where the program wants none.
#define KEEP_STATUS       \
	MPI_Status own = {0}; \
	if (status == MPI_STATUS_IGNORE) status = &own

// windows.c

// fingerprint_read returns that of the repeated read which a request has completed, or else 0.
uint64_t fingerprint_read(uint64_t request);

// lifetime.c

// since_origin turns a reading of now() into a time on the clock that the ranks share.
int64_t since_origin(int64_t time);

// threads.c

// A census tells the scribe what each thread has done since the last. The next is due at next_census.
extern int64_t next_census;
void start_census(void);
void take_census(void);
void count_call(int64_t took);
void leave_census(void);

// streams.c

// several_threads says that a second one has made a call, where they may be in MPI at once.
extern _Atomic bool several_threads;
void start_streams(void);
void stop_streams(void);
void find_stretch(void);
// These are for a thread that holds the lock.
void meet_thread(void);
void take_turn(void);
void report_stretch(const struct spent *spent);
void forget_sleeps(void);
// report_fork returns the number of a thread that is about to be started, or 0. The thread gives it to begin_stream.
uint64_t report_fork(void);
void begin_stream(uint64_t forked);
// end_stream is for a thread that is about to end. It has been started at a date.
void end_stream(int64_t created);
// begin_join returns what report_join needs to know of the time before it.
struct record begin_join(pthread_t thread);
void report_join(struct record *join);
void note_own_sleep(int64_t length);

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

bool peek(void *copy, const void *pointer, size_t size);
struct side side(int peer, int tag, MPI_Count count, MPI_Datatype type);
struct side arrived(const MPI_Status *status);
void received(struct record *r, const MPI_Status *status, MPI_Datatype type);
void posted(struct record *r, const MPI_Request *request);
void collective(struct record *r, MPI_Comm comm, bool in_place, const struct counts *send, const struct counts *recv);
void scatters_result(struct record *r, MPI_Comm comm, bool in_place, const struct counts *shares);
void one_message(struct record *r, MPI_Comm comm, int root, bool in_place, const struct counts *message);
void rooted(struct record *r, MPI_Comm comm, int root, bool in_place, const struct counts *send, const struct counts *recv, bool gathers);
void neighbourhood(struct record *r, MPI_Comm comm, const struct counts *send, const struct counts *recv);
void reduces(struct record *r, MPI_Op op);
bool append_ranks(MPI_Group group, MPI_Group within, bool remote);
void made(struct record *r, MPI_Comm parent, MPI_Comm comm);
