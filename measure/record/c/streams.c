// The threads that call MPI, under MPI_THREAD_MULTIPLE. Each has stretches of computation of its own. Once a second one
// has made a call, the scribe is told whose each record is, and how each stretch was spent. It finds out who waited for whom.
#include "recorder.h"

#include <pthread.h>
#include <unistd.h>

_Atomic bool several_threads;

// ended says that nothing more may be appended beside MPI_Finalize.
static bool ended;
static uint64_t last_number;
static int64_t began;

static PER_THREAD struct stretch own_stretch;
// number is 0 for the thread that has started MPI, and for one that the scribe has not heard of.
static PER_THREAD uint64_t number;
static PER_THREAD bool has_called;

// The thread has asked to sleep so often in its stretch, and for so long.
static PER_THREAD int own_sleeps;
static PER_THREAD int64_t own_sleep;

void start_streams(void) {
	began = now();
	has_called = true;
	leave_census();
}

void stop_streams(void) {
	lock_records();
	ended = true;
	unlock_records();
}

// can_report is for a thread that makes no call. A child of fork may have inherited the lock from a thread that it lacks.
static bool can_report(void) {
	struct ring *shared = ring;
	return threaded && !depth && shared && shared->recorded == (uint32_t)getpid();
}

void take_turn(void) { append(&(struct record){.type = TURN, .object = number, .where = now()}); }

// find_stretch takes a thread of whose past nothing is known to be as old as the recording.
void find_stretch(void) {
	if (has_called || number) return;
	stretch = &own_stretch;
	stretch->resumed = began;
}

void meet_thread(void) {
	if (has_called) return;
	has_called = true;
	leave_census();
	if (!several_threads) append(&(struct record){.type = TURN, .where = main_stretch.resumed});
	several_threads = true;
	if (!number) number = ++last_number;
}

void note_own_sleep(int64_t length) {
	if (!threaded || depth) return;
	own_sleeps++;
	own_sleep += length;
}

void forget_sleeps(void) {
	own_sleeps = 0;
	own_sleep = 0;
}

void report_stretch(const struct spent *spent) {
	const struct meeting *meeting = &spent->meeting;
	struct record r = {.type = STRETCH, .computed = spent->computed, .took = spent->waited, .object = meeting->number};
	r.send.count = spent->slept;
	// One sleep is the thread's own. A series of them is a loop that waits for something.
	int64_t others_sleep = spent->slept - (own_sleeps == 1 ? own_sleep : 0);
	r.send.size = meeting->spun + (spent->blocked && others_sleep > 0 ? others_sleep : 0);
	r.recv.count = stretch->resumed;
	r.recv.size = spent->end;
	if (meeting->number) {
		// All its wait for a core may have come before the meeting, or after it.
		int64_t since = spent->end - meeting->left - spent->waited;
		r.where = since > meeting->since ? since : meeting->since;
		r.recv.size = meeting->left;
		r.comm = meeting->between_waits;
		r.request = meeting->after_waits;
	}
	take_turn();
	append(&r);
	forget_sleeps();
}

// report tells the scribe of a fork, a join or an exit. If it is to cut, the stretch ends there and the next begins.
static void report(struct record *event, bool cuts) {
	struct spent spent = cuts ? measure_stretch(now()) : (struct spent){0};
	lock_records();
	if (event->type == FORK) event->object = ++last_number;
	if (!ended) {
		if (event->type == JOIN) append(event);
		if (cuts) report_stretch(&spent);
		else if (several_threads && has_called) take_turn();
		if (event->type != JOIN) append(event);
		if (cuts) resume(spent.end);
	}
	unlock_records();
}

uint64_t report_fork(void) {
	if (!has_called || !can_report()) return 0;
	bool cuts = several_threads;
	struct record fork = {.type = FORK, .computed = cuts ? 0 : stretch_so_far()};
	report(&fork, cuts);
	return fork.object;
}

void begin_stream(uint64_t forked) {
	if (!forked) return;
	number = forked;
	stretch = &own_stretch;
	begin_stretch();
}

void end_stream(void) {
	if (number && can_report()) report(&(struct record){.type = EXIT, .object = number, .request = HANDLE(pthread_self())}, has_called);
}

void report_join(pthread_t thread, int64_t took) {
	if (several_threads && has_called && can_report()) report(&(struct record){.type = JOIN, .took = took, .request = HANDLE(thread)}, true);
}
