// Where a thread sleeps. It gets no samples then, so the calls in which programs mostly do so report their stacks.
// The scribe knows from the kernel how long it has slept in all, and divides that among them.
// Some calls also tell whether it has waited for another thread.
#include "stacks.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/select.h>
#include <unistd.h>

// A call of fewer nanoseconds than this is not worth a stack. One that moves as many bytes may be long without sleeping.
enum { SHORT_SLEEP = 200000, MANY_BYTES = 1 << 16 };

#define MAY_SLEEP_AND(type, name, parameters, arguments, bytes, then)                       \
	static type(*real_##name) parameters;                                                   \
	static type wrap_##name parameters {                                                    \
		bool sampling = is_sampling();                                                      \
		if (!sampling && !threaded) return real_##name arguments;                           \
		int64_t ran = (bytes) >= MANY_BYTES ? read_clock(CLOCK_THREAD_CPUTIME_ID) : 0;      \
		int64_t began = now();                                                              \
		type result = real_##name arguments;                                                \
		int64_t slept = now() - began;                                                      \
		if (ran && slept > SHORT_SLEEP) slept -= read_clock(CLOCK_THREAD_CPUTIME_ID) - ran; \
		if (sampling && slept > SHORT_SLEEP) report_stack(SLEEP, CALLER, slept);            \
		then;                                                                               \
		return result;                                                                      \
	}                                                                                       \
	SYNONYM(name, name)
#define MAY_SLEEP(type, name, parameters, arguments, bytes) MAY_SLEEP_AND(type, name, parameters, arguments, bytes, )
#define PAUSES(type, name, parameters, arguments) MAY_SLEEP_AND(type, name, parameters, arguments, 0, note_own_sleep(slept))

PAUSES(unsigned, sleep, (unsigned seconds), (seconds))
PAUSES(int, usleep, (useconds_t length), (length))
PAUSES(int, nanosleep, (const struct timespec *length, struct timespec *left), (length, left))
PAUSES(int, clock_nanosleep, (clockid_t clock, int flags, const struct timespec *time, struct timespec *left), (clock, flags, time, left))
MAY_SLEEP(int, select, (int count, fd_set *in, fd_set *out, fd_set *odd, struct timeval *limit), (count, in, out, odd, limit), 0)
MAY_SLEEP(ssize_t, read, (int file, void *to, size_t size), (file, to, size), size)
MAY_SLEEP(ssize_t, write, (int file, const void *from, size_t size), (file, from, size), size)
MAY_SLEEP(ssize_t, pread64, (int file, void *to, size_t size, off64_t offset), (file, to, size, offset), size)
MAY_SLEEP(ssize_t, pwrite64, (int file, const void *from, size_t size, off64_t offset), (file, from, size, offset), size)
SYNONYM(pread, pread64)
SYNONYM(pwrite, pwrite64)
MAY_SLEEP(int, fsync, (int file), (file), 0)
MAY_SLEEP(int, fdatasync, (int file), (file), 0)
MAY_SLEEP(int, pthread_barrier_wait, (pthread_barrier_t *barrier), (barrier), 0)
MAY_SLEEP(int, sem_wait, (sem_t *semaphore), (semaphore), 0)

WRAPPER(pthread_join, (pthread_t thread, void **result_place)) {
	struct record join = begin_join(thread);
	int result = real_pthread_join(thread, result_place);
	join.took = now() - join.where;
	if (is_sampling() && join.took > SHORT_SLEEP) report_stack(SLEEP, CALLER, join.took);
	if (result == 0) report_join(&join);
	return result;
}
