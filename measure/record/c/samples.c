// Samples of computation. Each thread has a timer on its own processor time, which so never breaks into a sleep or a read.
// The kernel looks at it on each tick, and the thread then posts its stack.
//
// Any signal that a program can name, it may also catch, block, or wait for. So the timers use one that it cannot: the
// one by which glibc tells threads of setuid, and which it keeps out of sigaction and of every mask. A timer's signal
// is told from glibc's by its code. The kernel gives a child no timers, and at exec drops them with their pending signals.
//
// The handler blocks nothing, since the kernel would give a signal that came meanwhile to another thread. A handler of the
// program may thus interrupt it, and need never return: so it holds nothing.
#include "stacks.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

enum {
	SAMPLE_SIGNAL = 33,
	PERIOD = 900000, // in nanoseconds: shorter than any kernel's tick, so that each tick is a sample
	// A profiler of the program's own fires on the same ticks, and would find our handler. We then take one in so many.
	SPARING_TICKS = 11,
	MOST_THREADS = 4096,
	ROOM_SIZE = 1 << 20,
	HANDLER_NEEDS = 4096, // bytes of stack, beside the kernel's
};

// A thread's room is a stack for signals, since its own may be nearly full, and what the handler works in.
struct room {
	char signal_stack[ROOM_SIZE];
	struct stack of_sample, of_report;
};

struct sampled {
	pid_t thread; // 0 for a vacant entry
	int timer;
	bool has_timer;
	struct room *room; // kept for the entry's next thread
	volatile bool in_call, has_called;
	volatile int ticks;     // those that the next sample stands for
	volatile int64_t spent; // in the handler, since the last call
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sampled threads[MOST_THREADS];
static int thread_count;
static PER_THREAD struct sampled *own;
static PER_THREAD bool is_passed_over; // it is ending, or there was no entry left

// sampler is the process that takes samples, or 0. leader is its thread that has started MPI.
static pid_t sampler;
static struct sampled *leader;
static int64_t tick;

// The handler makes system calls by number, since a sanitizer's version of a function may not be safe there.

static int64_t time_in_handler(void) {
	struct timespec time;
	syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static void set_timer(struct sampled *sampled, int ticks) {
	struct timespec period = {.tv_nsec = ticks > 1 ? ticks * tick : PERIOD};
	sampled->ticks = ticks;
	syscall(SYS_timer_settime, sampled->timer, 0, &(struct itimerspec){period, period}, NULL);
}

static bool profiles_itself(void) {
	struct itimerval timer;
	return syscall(SYS_getitimer, ITIMER_PROF, &timer) == 0 && (timer.it_value.tv_sec || timer.it_value.tv_usec);
}

static struct registers registers_of(const ucontext_t *context) {
	const mcontext_t *m __attribute__((unused)) = &context->uc_mcontext;
#if defined(__x86_64__)
	return (struct registers){.pc = m->gregs[REG_RIP], .sp = m->gregs[REG_RSP], .fp = m->gregs[REG_RBP]};
#elif defined(__aarch64__)
	return (struct registers){.pc = m->pc, .sp = m->sp, .fp = m->regs[29], .link = m->regs[30]};
#else
#define CANNOT_SAMPLE
	return (struct registers){0};
#endif
}

// A team is the threads whose samples divide the same computations. Where threads
// may be in MPI at once, each that calls it has its own. All others are in the leader's.
static uint32_t team_of(const struct sampled *sampled) { return threaded && sampled->has_called ? sampled - threads : 0; }

// open_stack returns the note of this thread's stack, if there is room for it.
static struct note *open_stack(enum note_type type, struct sampled *sampled, struct stack *stack, struct registers registers) {
	unwind(stack, registers, (struct span){0});
	add_python_frames(stack, true);
	struct note *note = open_note(type, false);
	if (!note) return NULL;
	note->number = sampled->has_called ? team_of(sampled) : sampled - threads;
	if (!sampled->has_called) note->flags |= HELPER;
	copy_stack(note, stack);
	return note;
}

static void take_sample(struct sampled *sampled, const ucontext_t *context) {
	if (sampled->in_call || unloading) return;
	struct registers registers = registers_of(context);
	// Under a handler of the program, its stack for signals may have no room left.
	if (registers.sp - (uintptr_t)context->uc_stack.ss_sp < context->uc_stack.ss_size) return;

	int64_t began = time_in_handler();
	struct note *note = open_stack(SAMPLE, sampled, &sampled->room->of_sample, registers);
	if (note) {
		if (!sampled->has_called && leader->in_call) note->flags |= BESIDE_CALL;
		note->value = began;
		note->length = tick;
		note->ticks = sampled->ticks;
		post_note(note);
	}
	int ticks = profiles_itself() ? SPARING_TICKS : 1;
	if (ticks != sampled->ticks) set_timer(sampled, ticks);
	sampled->spent += time_in_handler() - began;
}

bool is_sampling(void) { return sampler; }

void report_stack(enum note_type type, struct caller caller, int64_t length) {
	int program_errno = errno;
	int64_t began = now();
	pid_t thread = syscall(SYS_gettid);
	for (struct sampled *sampled = threads; sampled < threads + thread_count && !unloading; sampled++) {
		if (sampled->thread != thread || !sampled->has_called || sampled->in_call) continue;
		struct note *note = open_stack(type, sampled, &sampled->room->of_report, registers_at(caller));
		if (note) {
			note->length = length;
			post_note(note);
		}
		sampled->spent += now() - began;
	}
	errno = program_errno;
}

// An action is what the kernel knows of a signal's handler.
struct action {
	void (*handler)(int, siginfo_t *, void *);
	unsigned long flags;
	void *restorer;
	uint64_t mask;
};
static struct action glibcs;

static void handle(int signal, siginfo_t *info, void *context) {
	if (info->si_code != SI_TIMER) {
		glibcs.handler(signal, info, context);
		return;
	}
	int program_errno = errno;
	take_sample(info->si_value.sival_ptr, context);
	errno = program_errno;
}

static void *do_nothing(void *unused) { return unused; }

static bool read_glibcs_action(void) { return syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, NULL, &glibcs, sizeof glibcs.mask) == 0 && glibcs.flags & SA_SIGINFO; }

static bool install_handler(void) {
#if defined(CANNOT_SAMPLE) || !defined(__GLIBC__)
	return false;
#endif
	// glibc installs its own with the first thread, and would replace ours.
	pthread_t first;
	if (!read_glibcs_action() && pthread_create(&first, NULL, do_nothing, NULL) == 0) pthread_join(first, NULL);
	if (!read_glibcs_action()) return false;
	struct action ours = {handle, glibcs.flags | SA_ONSTACK | SA_RESTART | SA_NODEFER, glibcs.restorer, 0};
	return syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, &ours, NULL, sizeof ours.mask) == 0;
}

static void delete_timer(struct sampled *sampled) {
	if (sampled->has_timer) syscall(SYS_timer_delete, sampled->timer);
	sampled->has_timer = false;
}

static void create_timer(struct sampled *sampled) {
	enum { OF_THREAD = 4, SCHEDULED_TIME = 2 };
	clockid_t clock = ~(unsigned)sampled->thread << 3 | OF_THREAD | SCHEDULED_TIME; // as pthread_getcpuclockid makes it
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLE_SIGNAL, .sigev_value.sival_ptr = sampled};
	event._sigev_un._tid = sampled->thread;
	delete_timer(sampled);
	sampled->has_timer = syscall(SYS_timer_create, clock, &event, &sampled->timer) == 0;
	if (sampled->has_timer) set_timer(sampled, 1);
}

// entry_of finds or makes a thread's entry, if there is room. Its caller has the lock.
static struct sampled *entry_of(pid_t thread) {
	struct sampled *vacant = NULL;
	for (struct sampled *sampled = threads; sampled < threads + thread_count; sampled++) {
		if (sampled->thread == thread) return sampled;
		if (!sampled->thread && !vacant) vacant = sampled;
	}
	if (!vacant && thread_count < MOST_THREADS) {
		struct room *room = mmap(NULL, sizeof *room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
		if (room == MAP_FAILED) return NULL;
		vacant = &threads[thread_count++];
		vacant->room = room;
	}
	if (vacant) *vacant = (struct sampled){.thread = thread, .room = vacant->room};
	return vacant;
}

static bool is_sampler(void) { return sampler && sampler == getpid(); }

static bool is_too_small(const stack_t *stack) {
	enum { AT_LEAST_STACK = 51, USUAL_LEAST = 4096 }; // AT_MINSIGSTKSZ, which older kernels lack
	size_t least = getauxval(AT_LEAST_STACK);
	return !(stack->ss_flags & SS_DISABLE) && stack->ss_size < (least ? least : USUAL_LEAST) + HANDLER_NEEDS;
}

// The program is not shown our stack for signals. If it sets one that has no room for a sample, the thread gets no more.
WRAPPER(sigaltstack, (const stack_t *stack, stack_t *old)) {
	struct sampled *sampled = own;
	if (sampled && stack && is_too_small(stack) && is_sampler()) delete_timer(sampled);
	int result = real_sigaltstack(stack, old);
	if (result == 0 && sampled && old && old->ss_sp == sampled->room) *old = (stack_t){.ss_flags = SS_DISABLE};
	return result;
}

void begin_thread_samples(void) {
	if (!is_sampler()) return;
	int program_errno = errno;
	pthread_mutex_lock(&lock);
	own = entry_of(syscall(SYS_gettid));
	is_passed_over = !own;
	stack_t stack;
	if (own && sampler && syscall(SYS_sigaltstack, NULL, &stack) == 0) {
		if (stack.ss_flags & SS_DISABLE) syscall(SYS_sigaltstack, &(stack_t){.ss_sp = own->room, .ss_size = ROOM_SIZE}, NULL);
		if (is_too_small(&stack)) delete_timer(own);
		else create_timer(own);
	}
	pthread_mutex_unlock(&lock);
	errno = program_errno;
}

void end_thread_samples(void) {
	if (!own || !is_sampler()) return;
	pthread_mutex_lock(&lock);
	delete_timer(own);
	stack_t stack;
	if (syscall(SYS_sigaltstack, NULL, &stack) == 0 && stack.ss_sp == own->room) syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL);
	struct note *note = own->has_called && own != leader ? open_note(TEAM_END, false) : NULL;
	if (note) {
		note->number = own - threads;
		post_note(note);
	}
	own->thread = 0;
	pthread_mutex_unlock(&lock);
	own = NULL;
	is_passed_over = true;
}

// sample_older_threads gives timers to the threads that were there before MPI.
static void sample_older_threads(void) {
	DIR *folder = opendir("/proc/self/task");
	if (!folder) return;
	pthread_mutex_lock(&lock);
	for (struct dirent *entry; (entry = readdir(folder));) {
		pid_t thread = atoi(entry->d_name);
		struct sampled *sampled = thread ? entry_of(thread) : NULL;
		if (sampled && sampled != own && !sampled->has_timer) create_timer(sampled);
	}
	pthread_mutex_unlock(&lock);
	closedir(folder);
}

void start_samples(void) {
	struct timespec resolution;
	if (!ring || !ring->samples || clock_getres(CLOCK_MONOTONIC_COARSE, &resolution) != 0 || !install_handler()) return;
	tick = resolution.tv_nsec;
	leader = entry_of(syscall(SYS_gettid));
	if (!leader) return;
	leader->has_called = true;
	sampler = getpid();
	begin_thread_samples();
	sample_older_threads();
}

void stop_samples(void) {
	if (!is_sampler()) return;
	pthread_mutex_lock(&lock);
	sampler = 0;
	for (int i = 0; i < thread_count; i++) delete_timer(&threads[i]);
	pthread_mutex_unlock(&lock);
}

int64_t pause_samples(void) {
	if (!own && sampler && !is_passed_over) begin_thread_samples();
	struct sampled *sampled = own;
	if (!sampled) return 0;
	sampled->in_call = true;
	sampled->has_called = true;
	int64_t spent = sampled->spent;
	sampled->spent = 0;
	return spent;
}

uint32_t own_sampling_number(void) { return own ? own - threads : 0; }

uint32_t own_team(void) { return own ? team_of(own) : 0; }

void resume_samples(void) {
	if (own) own->in_call = false;
}
