// Stacks that are hard to take, and work in functions that never call MPI: paths MODE.
#include <alloca.h>
#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FUNCTION static __attribute__((noinline)) void
#define INLINED static inline __attribute__((always_inline)) void
#define NO_JUMP __asm__ volatile("" ::: "memory")

static double spent(void) {
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec + time.tv_nsec * 1e-9;
}
#define WORK(seconds) for (double end = spent() + (seconds); spent() < end;) for (volatile int i = 0; i < 50000; i++)

FUNCTION meet(void) { MPI_Barrier(MPI_COMM_WORLD); NO_JUMP; }
FUNCTION left(void) { meet(); NO_JUMP; }
FUNCTION right(void) { meet(); meet(); NO_JUMP; }
FUNCTION grown(int size) { __asm__ volatile("" ::"r"(alloca(size))); meet(); NO_JUMP; }
FUNCTION aligned(int size) { _Alignas(256) char line[256]; __asm__ volatile("" ::"r"(line), "r"(alloca(size))); grown(size); NO_JUMP; }
FUNCTION deep(int depth) { if (depth) deep(depth - 1); else meet(); NO_JUMP; }
FUNCTION tree(int depth) {
	if (!depth) { MPI_Barrier(MPI_COMM_SELF); NO_JUMP; return; }
	tree(depth - 1);
	NO_JUMP;
	tree(depth - 1);
	NO_JUMP;
}
static int order(const void *a, const void *b) { meet(); return a < b; }
FUNCTION handler(int signal) { meet(); __asm__ volatile("" ::"r"(signal)); }
FUNCTION coroutine(void) { meet(); __asm__ volatile("nop"); }

FUNCTION calls(void) {
	for (int i = 1; i <= 3; i++) { left(); right(); aligned(100 * i); }
	deep(3000);
	tree(17);
	qsort((int[]){2, 1}, 2, sizeof(int), order);
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	static ucontext_t outer, inner;
	getcontext(&inner);
	inner.uc_stack = (stack_t){.ss_sp = malloc(1 << 18), .ss_size = 1 << 18};
	inner.uc_link = &outer;
	makecontext(&inner, coroutine, 0);
	swapcontext(&outer, &inner);
	NO_JUMP;
}

// kernel has no rules for an unwinder, and a frame that they would be needed for.
#ifdef __x86_64__
void kernel(long rounds);
__asm__(".text; .type kernel, @function; kernel: sub $4096, %rsp; 1: dec %rdi; jnz 1b; add $4096, %rsp; ret; .size kernel, .-kernel");
#else
FUNCTION kernel(volatile long rounds) { while (rounds--) continue; }
#endif

INLINED stencil(void) { WORK(0.1); }
FUNCTION smooth(void) { stencil(); }
FUNCTION multiply(void) { for (double end = spent() + 0.1; spent() < end;) kernel(200000); }
FUNCTION nap(void) { usleep(200000); NO_JUMP; }
FUNCTION samples(void) { smooth(); multiply(); nap(); meet(); NO_JUMP; }

FUNCTION others_part(void) { WORK(0.15); }
FUNCTION solve(void) {
#pragma omp parallel num_threads(2)
	if (omp_get_thread_num() == 1) { others_part(); NO_JUMP; }
	NO_JUMP;
}
static void *pack(void *unused) { WORK(0.15); return unused; }
FUNCTION delegate(void) {
	pthread_t thread;
	pthread_create(&thread, NULL, pack, NULL);
	pthread_join(thread, NULL);
	NO_JUMP;
}
FUNCTION threads(void) { solve(); meet(); delegate(); meet(); NO_JUMP; }

int main(int argc, char **argv) {
#pragma omp parallel num_threads(2) // this team is older than MPI
	NO_JUMP;
	MPI_Init(&argc, &argv);
	if (strcmp(argv[1], "calls") == 0) calls();
	if (strcmp(argv[1], "samples") == 0) samples();
	if (strcmp(argv[1], "threads") == 0) threads();
	MPI_Finalize();
	return 0;
}
