// This file stands in for malloc, free and memcpy, to see a collective's work buffers and copies.
#define _GNU_SOURCE
#include "observer.h"

#include <string.h>

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t size);
void __libc_free(void *pointer);
void *__memmove_chk(void *to, const void *from, size_t bytes, size_t room);

// A work buffer is filled with UNTOUCHED, and all data is zeros. Anything below SMALL is bookkeeping.
enum { UNTOUCHED = 0xa5, SMALL = 1500, MAX_BUFFERS = 4096, USERS = 2 };

// The first two are the caller's.
static struct {
	char *start;
	size_t bytes;
} buffers[MAX_BUFFERS];
static int allocated;

void watch_memory(char *send, char *receive, size_t bytes) {
	buffers[0].start = send;
	buffers[1].start = receive;
	buffers[0].bytes = buffers[1].bytes = bytes;
	allocated = USERS;
}

// buffer_of returns the number of the buffer that holds an address, or -1.
static int buffer_of(const char *address) {
	int i = allocated - 1;
	while (i >= 0 && (address < buffers[i].start || address >= buffers[i].start + buffers[i].bytes)) i--;
	return i;
}

static void *track(char *start, size_t bytes, int filling) {
	if (watching && start && bytes >= SMALL && allocated < MAX_BUFFERS) {
		memset(start, filling, bytes);
		buffers[allocated].start = start;
		buffers[allocated].bytes = bytes;
		note("malloc", allocated++, bytes);
	}
	return start;
}

void *malloc(size_t bytes) { return track(__libc_malloc(bytes), bytes, UNTOUCHED); }

void *calloc(size_t count, size_t size) { return track(__libc_calloc(count, size), count * size, 0); }

void free(void *pointer) {
	int i = watching ? buffer_of(pointer) : -1;
	if (i >= USERS) {
		long data = 0;
		for (size_t at = 0; at < buffers[i].bytes; at++) data += (unsigned char)buffers[i].start[at] != UNTOUCHED;
		note("free", i, data);
		buffers[i].bytes = 0;
	}
	__libc_free(pointer);
}

// A transport copies from or to memory of its own, which is in none of the buffers.
void *memmove(void *to, const void *from, size_t bytes) {
	if (watching && bytes > 0 && buffer_of(to) >= 0 && buffer_of(from) >= 0) {
		note("copy", buffer_of(from) * MAX_BUFFERS + buffer_of(to), bytes);
	}
	return __memmove_chk(to, from, bytes, bytes);
}

void *memcpy(void *to, const void *from, size_t bytes) { return memmove(to, from, bytes); }
