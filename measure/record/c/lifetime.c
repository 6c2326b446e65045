// The start and the end of a recording, and its regions.
#include "recorder.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// origin is the time by this host's clock at which the last rank was ready.
static int64_t origin;

// mpi_of returns the file of the MPI library that an object brings along, if any.
static const char *mpi_of(const char *object) {
	Dl_info found = {0};
	void *handle = dlopen(*object ? object : NULL, RTLD_LAZY | RTLD_NOLOAD);
	if (!handle) return NULL;
	void *function = dlsym(handle, "PMPI_Comm_rank");
	if (function) dladdr(function, &found);
	dlclose(handle);
	return found.dli_fname;
}

// refuse_other_library ends a program that brings another MPI library than the recorder's: their handles would be mixed.
static void refuse_other_library(void) {
	Dl_info self;
	struct link_map *object;
	if (!dladdr(&origin, &self) || dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &object) != 0) return;
	const char *ours = mpi_of(self.dli_fname);
	for (; ours && object; object = object->l_next) {
		const char *theirs = mpi_of(object->l_name);
		if (!theirs || theirs == ours) continue;
		append_text(ours);
		append_text(theirs);
		append(&(struct record){.type = MISMATCH});
		ring_close();
		_exit(1);
	}
	dlerror(); // the failed searches are not the program's
}

// prepare reports whether the process runs under retrace record.
static bool prepare(void) {
	const char *segment = getenv("RETRACE_RING");
	if (!segment || depth) return false;
	ring_open(atoi(segment));
	refuse_other_library();
	return true;
}

// agree_on_origin is the recorder's only communication. Every rank takes part, even one that is not recorded.
// It also keeps any rank from making a file before all have found the folder free.
static void agree_on_origin(void) {
	struct timespec wall;
	clock_gettime(CLOCK_REALTIME, &wall);
	int64_t ready = now(), mine = wall.tv_sec * INT64_C(1000000000) + wall.tv_nsec, last;
	PMPI_Allreduce(&mine, &last, 1, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
	// However far the hosts' clocks are apart, the last rank came while this one was in the call.
	int64_t by_wall = ready + (last - mine), latest = now();
	origin = by_wall < latest ? by_wall : latest;
}

static void append_library(void) {
#if defined(OPEN_MPI)
	char version[40];
	snprintf(version, sizeof version, "%d.%d.%d", OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION);
	append_text("openmpi");
	append_text(version);
#elif defined(MPICH_VERSION)
	append_text("mpich");
	append_text(MPICH_VERSION);
#else
	append_text("");
	append_text("");
#endif
}

// begin records the call that started MPI: the rank is the peer of `send` and the size its count, and `recv.count` is the time.
static void begin(const char *name, struct caller caller) {
	agree_on_origin();
	if (!ring) return;
	int rank, size, threads, length;
	char host[MPI_MAX_PROCESSOR_NAME] = "";
	PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
	PMPI_Comm_size(MPI_COMM_WORLD, &size);
	PMPI_Query_thread(&threads);
	PMPI_Get_processor_name(host, &length);
	struct record r = {.type = CALL, .site = site_of(caller, name), .comm = HANDLE(MPI_COMM_WORLD), .object = HANDLE(MPI_COMM_SELF)};
	r.send = (struct side){.peer = rank, .count = size};
	append_library();
	append_text(host);
	r.recv.count = now() - origin;
	append(&r);
	start_clock(threads == MPI_THREAD_MULTIPLE);
}

#define WRAP_INIT(name, parameters, arguments)                     \
	EXPORTED int name parameters {                                 \
		REAL(name);                                                \
		bool wanted = prepare();                                   \
		CALL_FRAME;                                                \
		int code = real arguments;                                 \
		if (wanted && code == MPI_SUCCESS) begin(#name, CALLER);   \
		return code;                                               \
	}                                                              \
	ALIAS(name);

WRAP_INIT(MPI_Init, (int *argc, char ***argv), (argc, argv))
WRAP_INIT(MPI_Init_thread, (int *argc, char ***argv, int required, int *provided), (argc, argv, required, provided))

// MPI_Finalize runs the program's callbacks, which may still communicate. So it is recorded on entry, and the end after it.
EXPORTED int MPI_Finalize(void) {
	REAL(MPI_Finalize);
	if (!ring || depth) return real();
	struct call call;
	enter(&call, "MPI_Finalize", CALLER);
	returned(&call, MPI_SUCCESS);
	call.record.recv.count = call.entered - origin;
	leave(&call);
	int code = real();
	append(&(struct record){.type = END});
	ring_close();
	return code;
}
ALIAS(MPI_Finalize);

// append_name passes on a region's name. The pointer may be any value, so the kernel follows it.
static void append_name(const char *pointer) {
	static int memory = -1;
	char name[256] = "";
	if (memory < 0) memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	append_text(pread(memory, name, sizeof name - 1, (off_t)(uintptr_t)pointer) > 0 ? name : "");
}

// MPI_Pcontrol is recorded with its level as the tag of `send`. Other languages than C cannot give it a name.
EXPORTED int MPI_Pcontrol(const int level, ...) {
	REAL(MPI_Pcontrol);
	if (!ring || depth || !ring->regions || (level != 1 && level != -1)) return real(level);
	CALL_FRAME;
	enter(&call, "MPI_Pcontrol", CALLER);
	int code = real(level);
	returned(&call, code);
	va_list arguments;
	va_start(arguments, level);
	append_name(is_binding(call.caller.address) ? "" : va_arg(arguments, const char *));
	va_end(arguments);
	call.record.send.tag = level;
	leave(&call);
	return code;
}
ALIAS(MPI_Pcontrol);
