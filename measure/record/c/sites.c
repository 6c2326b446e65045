// Numbering the stacks from which the program calls MPI. The scribe names their frames, and leaves out those of bindings.
#include "stacks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static bool is_in(void *address, const char *const prefixes[]) {
	const char *name = library_name(address);
	for (; *prefixes; prefixes++)
		if (strncmp(name, *prefixes, strlen(*prefixes)) == 0) return true;
	return false;
}

// is_component reports whether an address lies in one of the plugins of Open MPI.
bool is_component(void *address) { return is_in(address, (const char *const[]){"mca_", "libmca_", NULL}); }

// stands_in reports whether the code at an address only passes on another's call of that name: it lies
// in a function of that name, or in a library that has one, as a profiling layer does, or in a binding.
bool stands_in(void *address, const char *name) {
	static const char *const bindings[] = {"libmpi_mpifh", "libmpi_usempi", "libmpi_cxx", "libmpifort", "libmpicxx", "libmpichfort", "libmpichcxx", NULL};
	Dl_info info;
	if (dladdr(address, &info) && info.dli_sname && strcmp(info.dli_sname + (info.dli_sname[0] == 'P'), name) == 0) return true;
	bool in_program = object_holding((uintptr_t)address) == &objects[0];
	return is_in(address, bindings) || (!in_program && library_defines(address, name));
}

// own_stack returns the bounds of the stack that this thread was given.
static struct span own_stack(void) {
	const size_t most = (size_t)1 << 32; // a stack without a limit is said to reach down to the heap, which may grow
	static PER_THREAD struct span span;
	if (span.high) return span;
	span = (struct span){1, 1};
	pthread_attr_t attributes;
	void *low;
	size_t size;
	if (pthread_getattr_np(pthread_self(), &attributes) != 0) return span;
	if (pthread_attr_getstack(&attributes, &low, &size) == 0) {
		span.high = (uintptr_t)low + size;
		span.low = span.high - (size < most ? size : most);
	}
	pthread_attr_destroy(&attributes);
	return span;
}

// The caller of site_of has the lock for these. A stack's number is its place among the hashes, and is used
// again when too many compete for that, so that memory is bounded even if each call has a stack of its own.
static struct stack stack;
static uint64_t hashes[STACKS];

// take_stack returns a hash of the stack and the call, which is never 0.
static uint64_t take_stack(struct caller caller, const char *name) {
	struct registers from = registers_at(caller);
	struct span own = own_stack();
	bool is_on_own = from.sp >= own.low && from.sp < own.high;
	unwind(&stack, from, is_on_own ? (struct span){from.sp, own.high} : (struct span){0});
	add_python_frames(&stack, false);
	return mix(stack.hash, HANDLE(name)) | UINT64_C(1) << 63;
}

// place_of returns the number that a hash has, or else the one to give it.
static uint32_t place_of(uint64_t hash) {
	enum { PROBES = 8 };
	static unsigned evictions;
	for (int i = 0; i < PROBES; i++) {
		uint32_t number = (hash + i) % STACKS;
		if (hashes[number] == hash || hashes[number] == 0) return number;
	}
	return (hash + evictions++ % PROBES) % STACKS;
}

// number_stack describes a new stack to the scribe.
static uint32_t number_stack(struct caller caller, const char *name) {
	uint64_t hash = take_stack(caller, name);
	uint32_t number = place_of(hash);
	if (hashes[number] == hash) return number;
	if (refresh_objects()) return number_stack(caller, name); // not every object gives notice of itself

	struct note *note = open_note(CALL_STACK, true);
	if (!note) return 0;
	hashes[number] = hash;
	note->number = number;
	snprintf(note->call, sizeof note->call, "%s", name);
	copy_stack(note, &stack);
	post_note(note);
	return number;
}

uint32_t site_of(struct caller caller, const char *name) { return own_team() * STACKS + number_stack(caller, name); }
