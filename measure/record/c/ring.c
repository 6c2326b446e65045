// Appending to the ring. If the scribe dies, the recording ends and the program goes on.
#include "recorder.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

_Static_assert(sizeof(struct record) == 104 && offsetof(struct ring, records) == 192 && sizeof(struct note) == 2048, "ring.go has another layout");

struct ring *ring;

// scribe_path exists for as long as the scribe runs.
static char scribe_path[40];

// room is how many records are known to fit.
static uint32_t room;

static void wake_scribe(struct ring *shared) {
	shared->bell++;
	syscall(SYS_futex, &shared->bell, FUTEX_WAKE, 1, NULL, NULL, 0);
}

// ring_open sets ring, if this process is the first to ask.
void ring_open(void) {
	const char *segment = getenv("RETRACE_RING");
	if (!segment) return;
	struct ring *shared = shmat(atoi(segment), NULL, 0);
	if (shared == (void *)-1) return;
	snprintf(scribe_path, sizeof scribe_path, "/proc/%u/exe", shared->scribe);
	if (shared->claims++ > 0) {
		wake_scribe(shared);
		return;
	}
	shared->recorded = getpid();
	ring = shared;
}

// await_scribe wakes the scribe, and sleeps a while unless that changes the value of a counter. It reports whether the scribe lives.
bool await_scribe(struct ring *shared, _Atomic uint32_t *counter, uint32_t value) {
	int program_errno = errno;
	wake_scribe(shared);
	syscall(SYS_futex, counter, FUTEX_WAIT, value, &(struct timespec){.tv_nsec = 100000000}, NULL, 0);
	if (access(scribe_path, F_OK) != 0) ring = NULL;
	errno = program_errno;
	return ring;
}

// await_room returns once so many records fit, or the scribe is gone.
static void await_room(uint32_t wanted) {
	while (ring) {
		uint32_t read = ring->read;
		room = CAPACITY - (ring->written - read);
		if (room >= wanted) return;
		await_scribe(ring, &ring->read, read);
	}
}

// append wakes the scribe only when the ring is full, and then leaves it the core.
// If the two took turns on it, this rank's peers would spin during each turn.
void append(const struct record *record) {
	if (room == 0) await_room(1);
	if (!ring) return;
	uint32_t written = atomic_load_explicit(&ring->written, memory_order_relaxed);
	ring->records[written++ % CAPACITY] = *record;
	atomic_store_explicit(&ring->written, written, memory_order_release);
	room--;
}

void append_text(const char *text) {
	size_t length = strlen(text);
	struct record piece = {.type = TEXT};
	for (size_t at = 0; at <= length; at += sizeof piece.text) {
		size_t left = length + 1 - at;
		memcpy(piece.text, text + at, left < sizeof piece.text ? left : sizeof piece.text);
		append(&piece);
	}
}

void ring_wake(void) {
	struct ring *shared = ring;
	if (shared) wake_scribe(shared);
}

// append_call also makes way for the scribe after a fixed number of calls, before the ring is full. Ranks that make
// the same calls then pause together. Their rings fill at different calls, so each would else sit out the others' pauses too.
void append_call(const struct record *record) {
	enum { CALLS_BETWEEN_PAUSES = CAPACITY / 4 };
	static unsigned calls;
	append(record);
	if (++calls % CALLS_BETWEEN_PAUSES == 0) ring_drain();
}

// ring_drain returns when the scribe has dealt with every record.
void ring_drain(void) { await_room(CAPACITY); }

void ring_close(void) {
	ring_drain();
	ring = NULL;
}

// ring_refuse ends a program whose MPI library cannot be recorded, once the scribe has said so.
void ring_refuse(const char *library, const char *cause) {
	append_text(library);
	append_text(cause);
	append(&(struct record){.type = MISMATCH});
	ring_close();
	_exit(1);
}
