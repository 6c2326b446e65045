// The times of a call. Computation is the time between two calls, less the time that the thread waited for a core.
#include "recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

// Asking the kernel how long the thread has waited takes about 1 µs, so a stretch of fewer nanoseconds than this goes unasked.
enum { SHORT_STRETCH = 50000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
bool threaded;

struct stretch main_stretch;
PER_THREAD struct stretch *stretch = &main_stretch;

// clock_cost is the part of every stretch that is the recorder's own: the end of one reading of the clock, and the start of the next.
static int64_t clock_cost;

// yielded is the time in sched_yield since the last call. It is mostly too short for the kernel to be asked.
static PER_THREAD int64_t yielded;

void lock_records(void) {
	if (threaded) pthread_mutex_lock(&lock);
}

void unlock_records(void) {
	if (threaded) pthread_mutex_unlock(&lock);
}

int64_t read_clock(clockid_t clock) {
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

int64_t now(void) { return read_clock(CLOCK_MONOTONIC); }

bool read_schedstat(int file, struct schedstat *times) {
	char text[80] = "", *second;
	if (pread(file, text, sizeof text - 1, 0) <= 0) return false;
	times->ran = strtoll(text, &second, 10);
	times->waited = strtoll(second, NULL, 10);
	return true;
}

// Off its core, a thread either waits for one or sleeps.
struct off_core {
	int64_t waited, slept;
	bool blocked; // else what looks like sleep is an interrupt, or the like
};

static int open_schedstat(void) { return open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC); }

// waited_in_all returns how long this thread has waited for a core since it began.
int64_t waited_in_all(void) {
	struct schedstat times = {0};
	int file = open_schedstat();
	read_schedstat(file, &times);
	if (file >= 0) close(file);
	return times.waited;
}

// The latest answers of the kernel to this thread, and when it asked.
static PER_THREAD struct schedstat last;
static PER_THREAD int64_t last_asked;

// kept_core reports whether this thread has run all the time since it last asked. Mostly it has, and this is the cheaper question.
static bool kept_core(void) {
	enum { SKEW = 1500 }; // between the two clocks; no other thread gets a turn in so few nanoseconds
	int64_t asked = now();
	int64_t ran = read_clock(CLOCK_THREAD_CPUTIME_ID);
	if (!last_asked || asked - last_asked - (ran - last.ran) > SKEW) return false;
	last.ran = ran;
	last_asked = asked;
	stretch->unasked = 0;
	return true;
}

// ask_kernel returns how long this thread has been off its core since it last asked, which it has not if it only peeks.
static struct off_core ask_kernel(bool peeks) {
	static int file = -1;
	static PER_THREAD unsigned turn;
	static unsigned last_turn = 1;
	static PER_THREAD long last_switches;
	if (!peeks && kept_core()) return (struct off_core){0};
	int program_errno = errno;
	struct schedstat times = last;
	if (stretch != &main_stretch) { // there may be more such threads than a process can have files
		int64_t waited = waited_in_all();
		if (waited) times.waited = waited;
	} else {
		if (turn != last_turn) { // the file is another thread's
			if (file >= 0) close(file);
			file = open_schedstat();
			turn = ++last_turn;
		}
		read_schedstat(file, &times);
	}
	// The next reading often costs the thread its core. That wait is not in the file yet, and would pass for sleep.
	int64_t asked = now();
	times.ran = read_clock(CLOCK_THREAD_CPUTIME_ID); // the file's is as old as the last tick
	struct off_core off = {.waited = times.waited - last.waited};
	off.slept = asked - (last_asked ? last_asked : stretch->resumed) - (times.ran - last.ran) - off.waited;
	struct rusage usage = {0};
	if (threaded) getrusage(RUSAGE_THREAD, &usage);
	off.blocked = usage.ru_nvcsw != last_switches;
	errno = program_errno;
	if (peeks) return off;
	last_switches = usage.ru_nvcsw;
	last = times;
	last_asked = asked;
	stretch->unasked = 0;
	return off;
}

// A loop that yields between its polls is no work, however long the other processes keep the core.
WRAPPER(sched_yield, (void)) {
	if (!ring || depth) return real_sched_yield();
	int64_t began = now();
	int result = real_sched_yield();
	yielded += now() - began;
	return result;
}

// resume starts a stretch of computation, after a call that was entered at the given time.
void resume(int64_t entered) {
	struct stretch *s = stretch;
	s->resumed = now();
	s->unasked += s->resumed - entered;
	// What the thread waited inside the call is not to be taken off the computation. It may lose its core as it asks.
	for (int tries = 0; s->unasked > SHORT_STRETCH && tries < 3; tries++) {
		int64_t asked = s->resumed;
		int64_t waited = ask_kernel(false).waited;
		if (waited > 0) append(&(struct record){.type = CROWDED, .took = waited});
		s->resumed = now();
		s->unasked = s->resumed - asked;
	}
}

// begin_stretch starts the first of a thread.
void begin_stretch(void) {
	ask_kernel(false);
	yielded = 0;
	stretch->resumed = now();
}

// time_the_clock takes the quickest of a few series of readings, which nothing has disturbed.
static int64_t time_the_clock(void) {
	enum { SERIES = 8, READINGS = 16 };
	int64_t least = INT64_MAX;
	for (int series = 0; series < SERIES; series++) {
		int64_t first = now(), last = first;
		for (int i = 0; i < READINGS; i++) last = now();
		if (last - first < least) least = last - first;
	}
	return least / READINGS;
}

void start_clock(void) {
	clock_cost = time_the_clock();
	start_census();
	start_streams();
	begin_stretch();
}

// stretch_so_far returns the computation in the stretch under way.
int64_t stretch_so_far(void) {
	int64_t length = now() - stretch->resumed;
	int64_t waited = length > SHORT_STRETCH ? ask_kernel(true).waited : 0;
	return waited < length ? length - waited : 0;
}

// measure_stretch says how the stretch was spent that ends at a date. It needs no lock.
struct spent measure_stretch(int64_t end) {
	int64_t length = end - stretch->resumed - clock_cost;
	struct off_core off = {0};
	if (length > SHORT_STRETCH) off = ask_kernel(false);
	if (off.waited > 0 && off.waited > length) off.waited = length;
	if (off.slept < yielded - off.waited) off.slept = yielded - off.waited;
	struct spent spent = {.end = end, .slept = off.slept, .waited = off.waited, .asked = length > SHORT_STRETCH || yielded};
	if (length > off.waited) spent.computed = length - off.waited;
	spent.blocked = off.blocked || yielded;
	if (threaded) spent.meeting = take_meeting();
	yielded = 0;
	return spent;
}

void enter(struct call *call, const char *name, struct caller caller) {
	call->name = name;
	call->caller = caller;
	call->record = (struct record){.type = CALL};
	int64_t in_samples = pause_samples();
	find_stretch();
	call->entered = call->started = now();
	struct spent spent = measure_stretch(call->entered - in_samples);
	lock_records(); // only now, or the wait for it would be part of the stretch
	if (threaded) meet_thread();
	if (several_threads) {
		report_stretch(&spent);
	} else {
		call->record.computed = spent.computed;
		if (spent.asked) append(&(struct record){.type = OFF_CORE, .computed = spent.slept, .took = spent.waited});
		if (threaded) forget_sleeps();
	}
	if (spent.asked || several_threads) call->started = now();
	if (call->entered >= next_census) {
		take_census();
		call->started = now();
	}
	if (!threaded) stretch->resumed = call->entered; // so that another thread does not count the same stretch
	unlock_records();
}

// returned reports whether the call succeeded. Its records may be appended from now until leave.
bool returned(struct call *call, int code) {
	call->record.took = now() - call->started;
	lock_records();
	if (several_threads) take_turn();
	if (!threaded && stretch->resumed != call->entered) call->record.flags |= CONCURRENT;
	if (code != MPI_SUCCESS) call->record.flags |= FAILED;
	if (!call->has_site) call->site = site_of(call->caller, call->name);
	call->has_site = true;
	call->record.site = call->site;
	return code == MPI_SUCCESS;
}

void leave(struct call *call) {
	append_call(&call->record);
	count_call(call->record.took);
	call->name = NULL;
	resume(call->entered);
	unlock_records();
	resume_samples();
}
