// The table of loaded objects, which a signal handler reads in place of the dynamic linker's.
//
// The loader says when an object has come, and the wrapper of dlclose when one has gone. The scribe has a copy
// of the table, so a frame is an object's number and an address in its file.
#include "stacks.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_OBJECTS = 1 << 13 };

struct loaded objects[MOST_OBJECTS];
_Atomic uint64_t generation;
_Atomic int unloading;

static _Atomic int object_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// watcher is the process that keeps the table. A child of fork may have inherited the lock from a thread that it lacks.
static pid_t watcher;
static void *interpreter;

static bool holds(const struct loaded *object, uintptr_t address) { return address < object->high && address >= object->low; }

const struct loaded *object_holding(uintptr_t address) {
	for (const struct loaded *object = objects, *end = objects + object_count; object < end; object++)
		if (holds(object, address)) return object;
	return NULL;
}

static void announce(int number, const struct loaded *object, const char *name) {
	static char resolved[PATH_MAX];
	const char *path = *name ? name : "/proc/self/exe";
	bool is_private = path[0] != '/' || strncmp(path, "/proc/", 6) == 0; // it would lead the scribe elsewhere
	if (is_private && realpath(path, resolved)) path = resolved;

	struct note *note = open_note(OBJECT, true);
	if (!note) return;
	note->number = number;
	if (!*name) note->flags |= PROGRAM;
	if (holds(object, (uintptr_t)announce)) note->flags |= RECORDER;
	if (holds(object, (uintptr_t)interpreter)) note->flags |= INTERPRETER;
	snprintf(note->text, sizeof note->text, "%.*s", (int)sizeof note->text - 1, path);
	post_note(note);
}

static struct loaded describe(const struct dl_phdr_info *info) {
	struct loaded object = {.low = UINTPTR_MAX, .base = info->dlpi_addr};
	for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
		uintptr_t start = object.base + segment->p_vaddr;
		if (segment->p_type == PT_GNU_EH_FRAME) object.frame_index = (const uint8_t *)start;
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X)) continue;
		if (start < object.low) object.low = start;
		object.high = start + segment->p_memsz;
	}
	for (const char *c = info->dlpi_name; *c; c++) object.name_hash = mix(object.name_hash, *c);
	return object;
}

static bool is_same(const struct loaded *a, const struct loaded *b) {
	return a->low == b->low && a->high == b->high && a->frame_index == b->frame_index && a->name_hash == b->name_hash;
}

static int list_object(struct dl_phdr_info *info, size_t size __attribute__((unused)), void *unused __attribute__((unused))) {
	struct loaded found = describe(info);
	if (!found.high) return 0;
	struct loaded *vacant = NULL;
	for (struct loaded *object = objects; object < objects + object_count; object++) {
		if (is_same(object, &found)) {
			object->listed = true;
			return 0;
		}
		if (!object->high && !vacant) vacant = object;
	}
	if (!vacant && object_count == MOST_OBJECTS) return 0;
	if (!vacant) vacant = &objects[object_count++];

	// No handler finds the entry until it has both bounds, by when the scribe has its name.
	vacant->low = found.low;
	vacant->base = found.base;
	vacant->frame_index = found.frame_index;
	vacant->name_hash = found.name_hash;
	vacant->listed = true;
	announce(vacant - objects, &found, info->dlpi_name);
	vacant->high = found.high;
	return 0;
}

static int count_changes(struct dl_phdr_info *first, size_t size __attribute__((unused)), void *count) {
	*(uint64_t *)count = first->dlpi_adds + first->dlpi_subs;
	return 1;
}

static void list_objects(void) {
	dl_iterate_phdr(list_object, NULL);
	for (struct loaded *object = objects; object < objects + object_count; object++) {
		if (object->high && !object->listed) {
			object->high = 0;
			generation++;
		}
		object->listed = false;
	}
	ring_wake(); // so that it opens the files before the program can remove them
}

static bool is_watching(void) { return ring && watcher == getpid(); }

bool refresh_objects(void) {
	static uint64_t known;
	if (!is_watching()) return false;
	int program_errno = errno;
	pthread_mutex_lock(&lock);
	uint64_t changes = known;
	dl_iterate_phdr(count_changes, &changes);
	bool changed = changes != known;
	known = changes;
	if (changed) list_objects();
	pthread_mutex_unlock(&lock);
	errno = program_errno;
	return changed;
}

void watch_objects(void) {
	watcher = getpid();
	interpreter = find_python();
	refresh_objects();
}

EXPORTED void retrace_notice_object(void) { refresh_objects(); }

WRAPPER(dlclose, (void *handle)) {
	if (!is_watching()) return real_dlclose(handle);
	// The program may go on to write another plugin into the same file.
	if (depth == 0) await_notes();
	unloading++;
	int result = real_dlclose(handle);
	refresh_objects();
	unloading--;
	return result;
}
