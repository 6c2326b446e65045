// The threads that call MPI, under MPI_THREAD_MULTIPLE. Each has stretches of computation of its own. Once a second one
// has made a call, the scribe is told whose each record is, and how each stretch was spent. It finds out who waited for whom.
// At any level of threading, it also hears of the threads that a caller starts and joins.
#include "stacks.h"

#include <errno.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

_Atomic bool several_threads;

// ended says that nothing more may be appended beside MPI_Finalize.
static bool ended;
static _Atomic uint64_t last_number;
static int64_t began;

// Under a lower level the ring has no lock, so forks and joins are reported only until a second thread makes a call.
static pthread_mutex_t turn_lock = PTHREAD_MUTEX_INITIALIZER;
static bool take_turns;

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
	if (threaded) leave_census();
}

void stop_streams(void) {
	lock_records();
	ended = true;
	unlock_records();
}

// can_report is for a thread that makes no call. A child of fork may have inherited the lock from a thread that it lacks.
static bool can_report(void) {
	struct ring *shared = ring;
	return !depth && shared && shared->recorded == (uint32_t)getpid();
}

void take_turn(void) { append(&(struct record){.type = TURN, .object = number, .where = now()}); }

// find_stretch takes a thread of whose past nothing is known to be as old as the recording.
void find_stretch(void) {
	if (has_called) return;
	if (!threaded) {
		pthread_mutex_lock(&turn_lock);
		take_turns = has_called = true;
		pthread_mutex_unlock(&turn_lock);
	}
	if (!threaded || number) return;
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

// lock_stream reports whether this thread may look at its stretch and append records, until unlock_stream.
static bool lock_stream(void) {
	if (!has_called || !can_report()) return false;
	if (threaded) return true;
	pthread_mutex_lock(&turn_lock);
	if (!take_turns) return true;
	pthread_mutex_unlock(&turn_lock);
	return false;
}

static void unlock_stream(void) {
	if (!threaded) pthread_mutex_unlock(&turn_lock);
}

// report tells the scribe of a fork, a join or an exit. If it is to cut, the stretch ends there and the next begins.
static void report(const struct record *event, bool cuts) {
	struct spent spent = cuts ? measure_stretch(now()) : (struct spent){0};
	lock_records();
	if (!ended) {
		if (several_threads) take_turn();
		if (event->type == JOIN) append(event);
		// A second thread may just have made its first call, and the scribe then expects a stretch after a join.
		if (event->type == JOIN && several_threads && !cuts) {
			spent = measure_stretch(now());
			cuts = true;
		}
		if (cuts) report_stretch(&spent);
		if (event->type != JOIN) append(event);
		if (cuts) resume(spent.end);
	}
	unlock_records();
}

uint64_t report_fork(void) {
	if (!lock_stream()) return 0;
	bool cuts = several_threads;
	struct record fork = {.type = FORK, .object = ++last_number, .where = now(), .computed = cuts ? 0 : stretch_so_far()};
	report(&fork, cuts);
	unlock_stream();
	return fork.object;
}

void begin_stream(uint64_t forked) {
	number = forked;
	if (!forked || !threaded) return;
	stretch = &own_stretch;
	begin_stretch();
}

void end_stream(int64_t created) {
	if (!can_report()) return;
	if (has_called && threaded) {
		report(&(struct record){.type = EXIT, .object = number, .request = HANDLE(pthread_self())}, true);
		return;
	}
	struct life life = {.thread = number, .handle = HANDLE(pthread_self()), .began = created, .ended = now()};
	life.ran = read_clock(CLOCK_THREAD_CPUTIME_ID);
	life.waited = waited_in_all();
	struct note *note = open_note(HELPER_END, true);
	if (!note) return;
	note->number = own_sampling_number();
	note->life = life;
	post_note(note);
}

struct record begin_join(pthread_t thread) {
	struct record join = {.type = JOIN, .request = HANDLE(thread)};
	if (lock_stream()) {
		join.computed = stretch_so_far();
		join.recv.count = stretch->resumed + join.computed;
		unlock_stream();
	}
	clockid_t clock;
	struct timespec ran;
	int program_errno = errno;
	if (thread && pthread_getcpuclockid(thread, &clock) == 0 && clock_gettime(clock, &ran) == 0) join.send.size = ran.tv_sec * INT64_C(1000000000) + ran.tv_nsec;
	errno = program_errno;
	join.where = now();
	return join;
}

void report_join(struct record *join) {
	if (!lock_stream()) return;
	if (!several_threads) join->send.count = stretch_so_far() - join->computed;
	report(join, several_threads);
	unlock_stream();
}
