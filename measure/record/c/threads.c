// The census of a rank's threads: how long each has run, and has waited for a core. The scribe draws the conclusions.
#include "recorder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	// A census comes at most this often, in nanoseconds, and takes at most one part in COST_SHARE of the time.
	CENSUS_PERIOD = 10000000,
	COST_SHARE = 100,
	// It is skipped unless the other threads have run for one part in IDLE_SHARE of the time.
	IDLE_SHARE = 50,
	// Less than this seems to have been run by others in a process with one thread: two clocks cannot be read at once.
	CLOCK_SKEW = 20000,
	MOST_LANES = 1024,
};

// A lane is a thread, or several of which each has ended before the next began.
// So a program that starts four threads at every step has four lanes, as one with a pool has.
struct lane {
	pid_t thread;
	int64_t ended;              // when that did, or 0
	bool calls;                 // its thread calls MPI, and has its own stretches to say what it does
	bool listed;                // the census under way has seen its thread
	struct schedstat last, due; // the times of its thread when they were last read, and what the scribe has not been told
	int64_t in_calls;           // the time in MPI since the last census
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct lane lanes[MOST_LANES];
static int lane_count;

int64_t next_census;
static int64_t last_census;
static int64_t census_pause = CENSUS_PERIOD;
static int64_t others_ran; // all threads but the calling one, up to the last census

static pid_t own_thread(void) { return syscall(SYS_gettid); }

// lane_of gives a new thread the first lane that was free when it was created. It returns null if there is none.
static struct lane *lane_of(pid_t thread, int64_t created) {
	struct lane *vacant = NULL;
	for (struct lane *lane = lanes; lane < lanes + lane_count; lane++) {
		if (lane->thread == thread) return lane;
		if (lane->ended && lane->ended <= created && !vacant) vacant = lane;
	}
	if (!vacant && lane_count < MOST_LANES) vacant = &lanes[lane_count++];
	if (vacant) *vacant = (struct lane){.thread = thread, .due = vacant->due, .in_calls = vacant->in_calls};
	return vacant;
}

// update adds to a lane what its thread has done since it was last read.
static void update(struct lane *lane) {
	char path[48];
	snprintf(path, sizeof path, "/proc/self/task/%d/schedstat", lane->thread);
	int file = open(path, O_RDONLY | O_CLOEXEC);
	if (file < 0) return;
	struct schedstat times;
	if (read_schedstat(file, &times)) {
		// For a thread that is on its core, the file is as old as the last tick.
		if (lane->thread == own_thread()) times.ran = read_clock(CLOCK_THREAD_CPUTIME_ID);
		if (times.ran < lane->last.ran) times.ran = lane->last.ran;
		lane->due.ran += times.ran - lane->last.ran;
		lane->due.waited += times.waited - lane->last.waited;
		lane->last = times;
	}
	close(file);
}

// update_all updates the lanes of the threads that live, and frees the others.
static void update_all(void) {
	DIR *folder = opendir("/proc/self/task");
	if (!folder) return;
	for (struct dirent *entry; (entry = readdir(folder));) {
		pid_t thread = atoi(entry->d_name);
		struct lane *lane = thread ? lane_of(thread, last_census) : NULL;
		if (!lane) continue;
		lane->listed = true;
		update(lane);
	}
	closedir(folder);
	for (struct lane *lane = lanes; lane < lanes + lane_count; lane++) {
		if (!lane->listed && !lane->ended) lane->ended = last_census;
		lane->listed = false;
	}
}

// count_lanes takes the census. It reports it as that of so many nanoseconds, unless they are 0.
static void count_lanes(int64_t period) {
	pid_t calling = own_thread();
	pthread_mutex_lock(&lock);
	update_all();
	for (struct lane *lane = lanes; lane < lanes + lane_count; lane++) {
		struct record r = {.type = THREAD, .computed = lane->due.ran, .took = lane->due.waited, .send.count = period, .recv.count = lane->in_calls};
		if (lane->thread == calling) r.flags = CALLING;
		if (period && lane->due.ran > 0 && (!lane->calls || r.flags)) append(&r);
		lane->due = (struct schedstat){0};
		lane->in_calls = 0;
	}
	pthread_mutex_unlock(&lock);
}

// others_newly_ran returns how long the other threads have run since it was last called, those that have ended too.
static int64_t others_newly_ran(void) {
	int64_t before = others_ran, own = read_clock(CLOCK_THREAD_CPUTIME_ID);
	others_ran = read_clock(CLOCK_PROCESS_CPUTIME_ID) - own;
	return llabs(others_ran - before); // it jumps either way when another thread makes the calls
}

void start_census(void) {
	count_lanes(0);
	others_newly_ran();
	last_census = now();
	next_census = last_census + CENSUS_PERIOD;
}

void take_census(void) {
	int program_errno = errno;
	int64_t began = now(), ran = read_clock(CLOCK_THREAD_CPUTIME_ID);
	int64_t period = began - last_census;
	if (others_newly_ran() > period / IDLE_SHARE) count_lanes(period);
	int64_t pause = (read_clock(CLOCK_THREAD_CPUTIME_ID) - ran) * COST_SHARE;
	census_pause = pause > CENSUS_PERIOD ? pause : CENSUS_PERIOD;
	last_census = began;
	next_census = began + census_pause;
	errno = program_errno;
}

// restart_period leaves a long call out of the next census, in which threads that work after it would else seem idle.
static void restart_period(void) {
	int program_errno = errno;
	if (others_newly_ran() > CLOCK_SKEW) count_lanes(0);
	last_census = now();
	errno = program_errno;
}

void leave_census(void) {
	pthread_mutex_lock(&lock);
	struct lane *lane = lane_of(own_thread(), last_census);
	if (lane) lane->calls = true;
	pthread_mutex_unlock(&lock);
}

void count_call(int64_t took) {
	static PER_THREAD struct lane *own;
	if (!own) {
		pthread_mutex_lock(&lock);
		own = lane_of(own_thread(), last_census);
		pthread_mutex_unlock(&lock);
	}
	if (own) own->in_calls += took;
	// What the threads did between the last census and the call is forgotten with it, so that must be little.
	if (took >= census_pause && now() - last_census < took + took / 20) restart_period();
}

// The kernel forgets the times of a thread that has ended. So one that the program starts updates its lane at its end.

struct start {
	void *(*routine)(void *);
	void *argument;
	int64_t created;
	uint64_t number;
};

static void end_lane(const struct start *start) {
	int cancel_state;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	end_stream(start->created);
	end_thread_samples();
	pthread_mutex_lock(&lock);
	struct lane *lane = lane_of(own_thread(), start->created);
	if (lane) {
		update(lane);
		if (lane->calls) lane->due = (struct schedstat){0};
		lane->ended = now();
	}
	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(cancel_state, NULL);
}

static void *run_in_lane(void *given) {
	struct start start __attribute__((cleanup(end_lane))) = *(struct start *)given; // pthread_exit unwinds too
	free(given);
	begin_thread_samples();
	begin_stream(start.number);
	return start.routine(start.argument);
}

WRAPPER(pthread_create, (pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument)) {
	// A child of fork may have inherited the lock from a thread that it lacks.
	struct start *start = ring && ring->recorded == (uint32_t)getpid() ? malloc(sizeof *start) : NULL;
	if (!start) return real_pthread_create(thread, attributes, routine, argument);
	*start = (struct start){routine, argument, now(), report_fork()};
	int code = real_pthread_create(thread, attributes, run_in_lane, start);
	if (code != 0) free(start);
	return code;
}
