// Numbering the places that call MPI. A caller in one of MPI's language bindings, or in a profiling layer, stands for its own caller.
#include "recorder.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

// A frame is a return address, as met in calls of one name.
struct frame {
	void *address;
	const char *name;
	uint32_t site; // 0 in a binding
	// words is the size of a binding's frame, by which it is skipped without
	// unwinding, which takes microseconds: 0 if not yet known, or VARIABLE.
	int32_t words;
};
enum { VARIABLE = -1 };

// frames is a hash table with linear probing, at most half full.
static struct frame *frames;
static size_t capacity, used;
static uint32_t sites;

static struct frame *slot(void *address, const char *name) {
	size_t at = (HANDLE(address) ^ HANDLE(name) << 20) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
	for (;; at++) {
		struct frame *frame = &frames[at & (capacity - 1)];
		if (!frame->name || (frame->address == address && frame->name == name)) return frame;
	}
}

static bool grow(void) {
	struct frame *old = frames;
	size_t old_capacity = capacity, larger = capacity ? 2 * capacity : 256;
	struct frame *table = calloc(larger, sizeof *table);
	if (!table) return false;
	frames = table;
	capacity = larger;
	for (size_t i = 0; i < old_capacity; i++)
		if (old[i].name) *slot(old[i].address, old[i].name) = old[i];
	free(old);
	return true;
}

#define PROGRAM "/proc/self/exe"

// A place is an address of the process, and then of the object file that holds it.
struct place {
	uintptr_t address;
	const char *object;
};

static int locate(struct dl_phdr_info *object, size_t size __attribute__((unused)), void *data) {
	struct place *place = data;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		if (segment->p_type == PT_LOAD && place->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
			place->address -= object->dlpi_addr;
			place->object = *object->dlpi_name ? object->dlpi_name : PROGRAM;
			return 1;
		}
	}
	return 0;
}

static struct place place_of(void *address) {
	struct place place = {(uintptr_t)address, ""};
	dl_iterate_phdr(locate, &place);
	return place;
}

static bool is_in(void *address, const char *const prefixes[]) {
	const char *name = basename(place_of(address).object);
	for (; *prefixes; prefixes++)
		if (strncmp(name, *prefixes, strlen(*prefixes)) == 0) return true;
	return false;
}

// is_component reports whether an address lies in one of the plugins of Open MPI.
bool is_component(void *address) { return is_in(address, (const char *const[]){"mca_", "libmca_", NULL}); }

// is_layer reports whether an address lies in a profiling layer: the program's own function of that name, or a library that has one.
static bool is_layer(void *address, const char *name) {
	Dl_info info;
	if (dladdr(address, &info) && info.dli_sname && strcmp(info.dli_sname + (info.dli_sname[0] == 'P'), name) == 0) return true;
	return strcmp(place_of(address).object, PROGRAM) != 0 && library_defines(address, name);
}

// stands_in reports whether the code at an address only passes on another's call of that name.
bool stands_in(void *address, const char *name) {
	static const char *const bindings[] = {"libmpi_mpifh", "libmpi_usempi", "libmpi_cxx", "libmpifort", "libmpicxx", "libmpichfort", "libmpichcxx", NULL};
	return is_in(address, bindings) || is_layer(address, name);
}

static uint32_t new_site(void *address, const char *name) {
	static char path[PATH_MAX];
	struct place place = place_of(address);
	append_text(name);
	append_text(realpath(place.object, path) ? path : place.object);
	append(&(struct record){.type = SITE, .site = ++sites, .where = place.address});
	ring_wake(); // so that it reads the file before the program can replace it
	return sites;
}

// meet returns the entry of a return address, which is valid until the next is met.
static struct frame *meet(void *address, const char *name) {
	struct frame *frame = slot(address, name);
	if (frame->name) return frame;
	if (2 * (used + 1) > capacity && !grow()) return NULL;
	used++;
	frame = slot(address, name);
	*frame = (struct frame){address, name, stands_in(address, name) ? 0 : new_site(address, name), 0};
	return frame;
}

struct walk {
	struct caller inner;
	const char *name;
	bool begun;
	uint32_t site;
};

// visit takes the frames from the wrapper's caller outwards, and learns the sizes of those in bindings.
static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *data) {
	struct walk *walk = data;
	struct caller outer = {(void *)_Unwind_GetIP(context), (void **)_Unwind_GetCFA(context)};
	if (walk->begun) {
		struct frame *inner = slot(walk->inner.address, walk->name);
		int32_t words = outer.stack - walk->inner.stack;
		bool fixed = outer.stack[-1] == outer.address && (inner->words == 0 || inner->words == words);
		inner->words = fixed ? words : VARIABLE;
	} else if (outer.address != walk->inner.address) {
		return _URC_NO_REASON;
	}
	walk->begun = true;
	walk->inner = outer;
	struct frame *frame = meet(outer.address, walk->name);
	if (frame) walk->site = frame->site;
	return frame && !frame->site ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static int count_unloaded(struct dl_phdr_info *first, size_t size __attribute__((unused)), void *count) {
	*(uint64_t *)count = first->dlpi_subs;
	return 1;
}

// forget_unloaded numbers all sites anew once the program has unloaded an object, since another may come to lie in its place.
static void forget_unloaded(void) {
	static uint64_t known;
	uint64_t unloaded = known;
	dl_iterate_phdr(count_unloaded, &unloaded);
	if (unloaded == known) return;
	known = unloaded;
	memset(frames, 0, capacity * sizeof *frames);
	used = 0;
	sites = 0;
}

// site_of returns the number of a call's site, and describes a new one to the scribe.
uint32_t site_of(struct caller caller, const char *name) {
	if (!frames && !grow()) return 0;
	forget_unloaded();
	struct frame *frame = slot(caller.address, name);
	for (void **stack = caller.stack; frame->words > 0; frame = slot(stack[-1], name)) stack += frame->words;
	if (frame->site) return frame->site;

	struct walk walk = {.inner = caller, .name = name};
	frame = meet(caller.address, name);
	if (!frame) return 0;
	if (frame->site) return frame->site;
	_Unwind_Backtrace(visit, &walk);
	if (walk.site) return walk.site;
	// The stack cannot be unwound, so the binding has to stand for the program.
	frame = slot(caller.address, name);
	frame->words = 0;
	return frame->site = new_site(caller.address, name);
}
