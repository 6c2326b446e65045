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

static int64_t resumed;             // when the last call went back to the program
static int64_t unasked;             // the time in calls since the kernel was last asked
static PER_THREAD int64_t waited;   // its last answer

int64_t now(void) {
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

// newly_waited returns how long this thread has waited for a core since it last asked.
static int64_t newly_waited(void) {
	static int file = -1;
	static PER_THREAD unsigned turn;
	static unsigned last_turn = 1;
	int program_errno = errno;
	if (turn != last_turn) { // the file is another thread's
		if (file >= 0) close(file);
		file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
		turn = ++last_turn;
	}
	char text[80] = "", *second;
	int64_t before = waited;
	if (pread(file, text, sizeof text - 1, 0) > 0 && strtoll(text, &second, 10) >= 0) waited = strtoll(second, NULL, 10);
	unasked = 0;
	errno = program_errno;
	return waited - before;
}

// resume starts a stretch of computation, after a call that was entered at the given time.
static void resume(int64_t entered) {
	resumed = now();
	unasked += resumed - entered;
	// What the thread waited inside the call is not to be taken off the computation. It may lose its core as it asks.
	for (int tries = 0; unasked > SHORT_STRETCH && tries < 3; tries++) {
		int64_t asked = resumed;
		newly_waited();
		resumed = now();
		unasked = resumed - asked;
	}
}

void start_clock(bool threads) {
	threaded = threads;
	newly_waited();
	resume(now());
}

void enter(struct call *call, const char *name, struct caller caller) {
	call->name = name;
	call->caller = caller;
	call->record = (struct record){.type = CALL};
	if (threaded) pthread_mutex_lock(&lock);
	call->entered = call->started = now();
	int64_t computed = call->entered - resumed;
	if (computed > SHORT_STRETCH) {
		computed -= newly_waited();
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
	call->record.site = site_of(call->caller, call->name);
	return code == MPI_SUCCESS;
}

void leave(struct call *call) {
	append(&call->record);
	call->name = NULL;
	resume(call->entered);
	if (threaded) pthread_mutex_unlock(&lock);
}
