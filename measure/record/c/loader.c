// The loader is all that is preloaded, into the program and into each of its children. It defines nothing of
// MPI's and needs no MPI library, so it harms no process that has none, or a stub of one. When a process
// loads the library that the recorder was built for, the loader loads the recorder beside it.
#include "recorder.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool loaded;

// notice_object tells the recorder that the process has loaded another.
static void (*notice_object)(void);

// A misfit is an MPI library that cannot be recorded. That matters only if the program starts MPI through it.
static struct {
	const char *name;
	char cause[400]; // empty if it is simply not the recorder's
	int (*init)(int *, char ***);
	int (*init_thread)(int *, char ***, int, int *);
} misfit;

static void refuse(void) {
	if (!loaded) ring_open();
	if (ring) ring_refuse(misfit.name, misfit.cause);
}

static int refuse_init(int *argc, char ***argv) {
	refuse();
	return misfit.init(argc, argv);
}

static int refuse_init_thread(int *argc, char ***argv, int required, int *provided) {
	refuse();
	return misfit.init_thread(argc, argv, required, provided);
}

static void note_misfit(const void *library, const char *cause) {
	static struct wrapper refusals[] = {
		{"MPI_Init", refuse_init, (void **)&misfit.init},
		{"MPI_Init_thread", refuse_init_thread, (void **)&misfit.init_thread},
	};
	if (misfit.name) return;
	misfit.name = strdup(library_name(library));
	snprintf(misfit.cause, sizeof misfit.cause, "%s", cause);
	redirect(library, refusals, sizeof refusals / sizeof *refusals, true);
}

// fits reports whether the recorder is linked with a library of this name. The variable has them between colons.
static bool fits(const char *name) {
	char entry[300];
	const char *needed = getenv("RETRACE_NEEDS");
	snprintf(entry, sizeof entry, ":%s:", name);
	return needed && strstr(needed, entry);
}

// consider loads the recorder if the library is MPI's. The linker gives it the library that is there, whatever its path or release.
static void consider(const void *library) {
	const char *path = getenv("RETRACE_RECORDER");
	if (loaded || !path || !library_defines(library, "PMPI_Get_library_version") || !library_defines(library, "PMPI_Ialltoallw")) return;
	if (!fits(library_name(library))) {
		note_misfit(library, "");
		return;
	}
	void *recorder = dlopen(path, RTLD_NOW);
	void (*attach)(const void *) = recorder ? dlsym(recorder, "retrace_attach") : NULL;
	if (!attach) {
		note_misfit(library, dlerror());
		return;
	}
	loaded = true;
	attach(library);
	notice_object = dlsym(recorder, "retrace_notice_object");
}

// Each shared object calls __gmon_start__, if there is one, once it is linked and before its constructors run: the C
// library provides for that on behalf of gprof. No other notice of a new object leaves dlopen its true caller.
EXPORTED void __gmon_start__(void) {
	consider(__builtin_return_address(0));
	if (notice_object) notice_object();
}

// A program that is built for gprof has its own __gmon_start__, so the libraries that it starts with are looked at here.
__attribute__((constructor)) static void consider_all(void) {
	for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) consider(object->l_ld);
}

// AddressSanitizer ends a program in which it is not the first library, for fear of one that defines malloc.
// The environment tells it the same, for a program that has its own function of this name.
EXPORTED const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }
