// What a sample must not disturb: undisturbed TRIES PLUGIN. Each try works long enough to be sampled now and then, and
// any difference from a run without the recorder ends the program. At last it replaces itself, across a tick.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <thread>

#define CHECK(condition) \
	if (!(condition)) fprintf(stderr, "line %d: not %s (%m)\n", __LINE__, #condition), _exit(1)

static double spent() {
	timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec + time.tv_nsec * 1e-9;
}
#define FOR(seconds) for (double end = spent() + (seconds); spent() < end;)
static void work(double seconds) { FOR(seconds) for (volatile int i = 0; i < 5000; i = i + 1) continue; }

static const char *plugin;
static volatile sig_atomic_t caught[NSIG];
static void count(int signal) { caught[signal] = caught[signal] + 1; }

// No signal has a handler that the program has not given it, and each that it sends itself arrives once.
static void catch_every_signal() {
	for (int signal = 1; signal < NSIG; signal++) {
		struct sigaction ours = {}, before;
		ours.sa_handler = count;
		if (signal == SIGCHLD || sigaction(signal, &ours, &before) != 0) continue;
		caught[signal] = 0;
		work(0.00002);
		raise(signal);
		CHECK(caught[signal] == 1);
		sigaction(signal, &before, nullptr);
	}
	stack_t stack;
	std::thread([&] { sigaltstack(nullptr, &stack); }).join();
	CHECK(stack.ss_flags == SS_DISABLE);
}

static void wait_for_every_signal() {
	sigset_t all, before, pending;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int file = signalfd(-1, &all, SFD_NONBLOCK);
	work(0.002);
	signalfd_siginfo info;
	timespec moment = {0, 1000};
	CHECK(sigpending(&pending) == 0 && sigisemptyset(&pending));
	CHECK(read(file, &info, sizeof info) < 0 && errno == EAGAIN);
	CHECK(sigtimedwait(&all, nullptr, &moment) < 0 && errno == EAGAIN);
	CHECK(ppoll(nullptr, 0, &moment, &before) == 0);
	close(file);
	pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

static void sleep_between_work() {
	for (int i = 0; i < 10; i++) {
		work(0.0001);
		timespec moment = {0, 20000};
		CHECK(nanosleep(&moment, nullptr) == 0);
		CHECK(ppoll(nullptr, 0, &moment, nullptr) == 0);
	}
	static char zeros[1 << 22];
	int file = open("/dev/zero", O_RDONLY); // it would stop short for a signal
	CHECK(read(file, zeros, sizeof zeros) == sizeof zeros);
	close(file);
}

static void profile_itself() {
	signal(SIGPROF, count);
	caught[SIGPROF] = 0;
	itimerval timer = {{0, 0}, {0, 500}};
	setitimer(ITIMER_PROF, &timer, nullptr);
	while (!caught[SIGPROF]) work(0.0001);
	CHECK(caught[SIGPROF] == 1);
}

// A timer's handler leaves by a jump, perhaps out of the middle of a sample.
static sigjmp_buf timeout;
static void time_out() {
	signal(SIGALRM, [](int) { siglongjmp(timeout, 1); });
	sigevent event = {};
	event.sigev_notify = SIGEV_THREAD_ID;
	event.sigev_signo = SIGALRM;
	event._sigev_un._tid = gettid();
	timer_t timer;
	CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
	for (volatile int i = 0; i < 30; i = i + 1) {
		if (sigsetjmp(timeout, 1)) continue;
		itimerspec soon = {{0, 0}, {0, 30000}};
		timer_settime(timer, 0, &soon, nullptr);
		for (;;) __asm__ volatile("");
	}
	timer_delete(timer);
}

static void have_children() {
	int status;
	pid_t child = fork();
	if (child == 0) {
		work(0.0005);
		dlclose(dlopen(plugin, RTLD_NOW));
		execl("/bin/sh", "sh", "-c", "exit 7", nullptr);
	}
	CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7);
	CHECK(system("exit 3") == 3 << 8);
}

static void load() {
	void *handle = dlopen(plugin, RTLD_NOW);
	CHECK(handle && ((int (*)())dlsym(handle, "step"))() == 42);
	CHECK(dlclose(handle) == 0);
}

static void throw_from(int depth) {
	std::string text(100 + depth, 'x');
	if (depth == 0) throw std::runtime_error(text);
	throw_from(depth - 1);
}

static void throw_and_catch() {
	try {
		throw_from(10);
	} catch (const std::runtime_error &error) {
		CHECK(strlen(error.what()) == 100);
	}
}

// Two threads hold the locks of the allocator, the dynamic linker and the unwinder most of the time.
static void hold_locks() {
	std::thread other([] { FOR(0.003) load(); });
	FOR(0.001) throw_and_catch();
	FOR(0.001) dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return 0; }, nullptr);
	FOR(0.001) load();
	CHECK(setuid(getuid()) == 0); // glibc signals every thread
	other.join();
}

static void work_on_a_small_stack() {
	enum { PAGE = 4096, SIZE = 1024 };
	static char *pages = (char *)mmap(nullptr, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(pages, PAGE, PROT_NONE);
	static ucontext_t outer, inner;
	getcontext(&inner);
	inner.uc_stack.ss_sp = pages + PAGE;
	inner.uc_stack.ss_size = SIZE;
	inner.uc_link = &outer;
	makecontext(&inner, [] { work(0.001); }, 0);
	swapcontext(&outer, &inner);
}

// The rules of this function send an unwinder to whatever address it is given.
#ifdef __x86_64__
extern "C" void mislead(long rounds, long address);
__asm__(".text; mislead: .cfi_startproc; push %rbp; mov %rsi, %rbp; .cfi_def_cfa %rbp, 16; 1: dec %rdi; jnz 1b; pop %rbp; ret; .cfi_endproc");
static void work_on_a_bad_stack() {
	long here;
	for (long address : {0L, -4096L, 0x7ffffffff000L, (long)&here + 3, (long)&here}) FOR(0.0002) mislead(50000, address);
}
#else
static void work_on_a_bad_stack() {}
#endif

int main(int argc, char **argv) {
	if (argc == 1) return puts("undisturbed") < 0;
	plugin = argv[2];
	MPI_Init(&argc, &argv);
	for (int left = atoi(argv[1]); left > 0; left--) {
		for (auto attempt : {catch_every_signal, wait_for_every_signal, sleep_between_work, time_out, have_children, hold_locks,
				 work_on_a_small_stack, work_on_a_bad_stack}) {
			attempt();
			MPI_Barrier(MPI_COMM_WORLD);
		}
	}
	for (int left = atoi(argv[1]); left > 0; left--) profile_itself();
	MPI_Barrier(MPI_COMM_WORLD);
	// The kernel takes longer than a tick to free so many pages.
	enum { MEMORY = 128 << 20 };
	void *memory = mmap(nullptr, MEMORY, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(memory, MEMORY, MADV_NOHUGEPAGE);
	memset(memory, 1, MEMORY);
	execl(argv[0], argv[0], nullptr);
}
