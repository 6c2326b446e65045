// The times of a call. Computation is the time between two calls, less the time that the thread waited for a core.
#include "recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// Asking the kernel how long the thread has waited takes about 1 µs, so a stretch of fewer nanoseconds than this goes unasked.
enum { SHORT_STRETCH = 50000 };

// Where several threads may be in MPI at once, the lock guards the ring, the sites and the times below.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool threaded;

static int64_t resumed; // when the last call went back to the program
static int64_t unasked; // the time in calls since the kernel was last asked

// clock_cost is the part of every stretch that is the recorder's own: the end of one reading of the clock, and the start of the next.
static int64_t clock_cost;

// yielded is the time in sched_yield since the last call. It is mostly too short for the kernel to be asked.
static PER_THREAD int64_t yielded;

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
};

// ask_kernel returns how long this thread has been off its core since it last asked.
static struct off_core ask_kernel(void) {
	static int file = -1;
	static PER_THREAD unsigned turn;
	static unsigned last_turn = 1;
	static PER_THREAD struct schedstat last;
	static PER_THREAD int64_t last_asked;
	int program_errno = errno;
	if (turn != last_turn) { // the file is another thread's
		if (file >= 0) close(file);
		file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
		turn = ++last_turn;
	}
	struct schedstat times = last;
	read_schedstat(file, &times);
	// The next reading often costs the thread its core. That wait is not in the file yet, and would pass for sleep.
	int64_t asked = now();
	times.ran = read_clock(CLOCK_THREAD_CPUTIME_ID); // the file's is as old as the last tick
	struct off_core off = {.waited = times.waited - last.waited};
	off.slept = asked - last_asked - (times.ran - last.ran) - off.waited;
	last = times;
	last_asked = asked;
	unasked = 0;
	errno = program_errno;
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
static void resume(int64_t entered) {
	resumed = now();
	unasked += resumed - entered;
	// What the thread waited inside the call is not to be taken off the computation. It may lose its core as it asks.
	for (int tries = 0; unasked > SHORT_STRETCH && tries < 3; tries++) {
		int64_t asked = resumed;
		int64_t waited = ask_kernel().waited;
		if (waited > 0) append(&(struct record){.type = CROWDED, .took = waited});
		resumed = now();
		unasked = resumed - asked;
	}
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

void start_clock(bool threads) {
	threaded = threads;
	clock_cost = time_the_clock();
	start_census();
	ask_kernel();
	yielded = 0;
	resume(now());
}

// report_off_core tells the scribe how a stretch of computation was spent. It returns the part spent waiting for a core.
static int64_t report_off_core(int64_t stretch) {
	struct off_core off = {0};
	if (stretch > SHORT_STRETCH) off = ask_kernel();
	if (off.waited > 0 && off.waited > stretch) off.waited = stretch;
	if (off.slept < yielded - off.waited) off.slept = yielded - off.waited;
	yielded = 0;
	append(&(struct record){.type = OFF_CORE, .computed = off.slept, .took = off.waited});
	return off.waited;
}

void enter(struct call *call, const char *name, struct caller caller) {
	call->name = name;
	call->caller = caller;
	call->record = (struct record){.type = CALL};
	int64_t in_samples = pause_samples();
	if (threaded) pthread_mutex_lock(&lock);
	call->entered = call->started = now();
	int64_t computed = call->entered - resumed - clock_cost - in_samples;
	if (computed > SHORT_STRETCH || yielded) {
		computed -= report_off_core(computed);
		call->started = now();
	}
	if (call->entered >= next_census) {
		take_census();
		call->started = now();
	}
	call->record.computed = computed > 0 ? computed : 0;
	resumed = call->entered; // so that another thread does not count the same stretch
	if (threaded) pthread_mutex_unlock(&lock);
}

// returned reports whether the call succeeded. Its records may be appended from now until leave.
bool returned(struct call *call, int code) {
	call->record.took = now() - call->started;
	if (threaded) pthread_mutex_lock(&lock);
	if (resumed != call->entered) call->record.flags |= CONCURRENT;
	if (code != MPI_SUCCESS) call->record.flags |= FAILED;
	if (!call->has_site) call->site = site_of(call->caller, call->name);
	call->has_site = true;
	call->record.site = call->site;
	return code == MPI_SUCCESS;
}

void leave(struct call *call) {
	append(&call->record);
	count_call(call->record.took);
	call->name = NULL;
	resume(call->entered);
	if (threaded) pthread_mutex_unlock(&lock);
	resume_samples();
}
