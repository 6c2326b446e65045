// Where the threads of GCC's OpenMP meet. They spin there for a while before they sleep, which the kernel takes for work.
#include "stacks.h"

static _Atomic uint64_t regions;

// place numbers the meeting that the thread has passed last: its region above PLACE_BITS, and the barriers in that below.
enum { PLACE_BITS = 24 };
static PER_THREAD uint64_t place;

// waiting_since and ran_until are by the thread's own clock. The first is 0 unless it waits.
static PER_THREAD int64_t waiting_since, ran_until;
static PER_THREAD struct meeting meeting;

static void begin_waiting(void) { waiting_since = read_clock(CLOCK_THREAD_CPUTIME_ID); }

static void leave_meeting(uint64_t number) {
	int64_t ran = read_clock(CLOCK_THREAD_CPUTIME_ID);
	if (meeting.waited) meeting.after_waits += (waiting_since ? waiting_since : ran) - ran_until;
	if (waiting_since) {
		meeting.spun += ran - waiting_since;
		meeting.between_waits += meeting.after_waits;
		meeting.after_waits = 0;
		meeting.waited = true;
	}
	ran_until = ran;
	waiting_since = 0;
	place = number;
	meeting.number = number;
	meeting.left = now();
}

struct meeting take_meeting(void) {
	struct meeting taken = meeting;
	if (taken.number) taken.since = read_clock(CLOCK_THREAD_CPUTIME_ID) - ran_until;
	meeting = (struct meeting){0};
	waiting_since = 0; // a task may call MPI in a barrier
	return taken;
}

struct region {
	void (*body)(void *);
	void *data;
	uint64_t number;
};

static void run_region(void *given) {
	const struct region *region = given;
	leave_meeting(region->number);
	region->body(region->data);
	begin_waiting();
}

static void (*real_GOMP_parallel)(void (*body)(void *), void *data, unsigned threads, unsigned flags);
static void wrap_GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags) {
	int64_t began = now();
	if (!threaded || depth) {
		real_GOMP_parallel(body, data, threads, flags);
	} else {
		struct region region = {body, data, ++regions << PLACE_BITS};
		real_GOMP_parallel(run_region, &region, threads, flags);
		leave_meeting(place + 1);
	}
	// The workers' samples need this thread's path, and it may have slept through them all.
	enum { LONG_REGION = 1000000 };
	if (is_sampling() && now() - began > LONG_REGION) report_stack(REGION_END, CALLER, 0);
}
SYNONYM(GOMP_parallel, GOMP_parallel)

#define BARRIER(name)                        \
	static void (*real_##name)(void);        \
	static void wrap_##name(void) {          \
		bool counts = threaded && !depth;    \
		if (counts) begin_waiting();         \
		real_##name();                       \
		if (counts) leave_meeting(place + 1); \
	}                                        \
	SYNONYM(name, name)

BARRIER(GOMP_barrier)
BARRIER(GOMP_loop_end)
BARRIER(GOMP_sections_end)
