// Redirecting the functions of a loaded library, by editing what the dynamic linker has put in memory.
//
// A preloaded library that defined MPI_Send would come first in the linker's usual search. It would so hide a
// profiling layer or a stub library of the program, and yet miss those who search elsewhere: RTLD_DEEPBIND, or dlsym
// on the library's handle. So the wrappers take the place of the library's own functions, at the end of every search:
//
//  1. The library's table of symbols gets their addresses. That serves all searches to come.
//  2. So does each slot, in any object, into which an earlier search has put a function of the library.
#define _GNU_SOURCE
#include "redirect.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// An object is an ELF file in memory.
struct object {
	uintptr_t base;
	const char *path;
	const Elf64_Phdr *segments;
	int segment_count;
	// dynamic holds the entries of its dynamic section by tag, and gnu_hash the one whose tag is too large for that.
	uintptr_t dynamic[DT_NUM], gnu_hash;
};

static struct object object_from(const struct dl_phdr_info *info) {
	return (struct object){.base = info->dlpi_addr, .path = info->dlpi_name, .segments = info->dlpi_phdr, .segment_count = info->dlpi_phnum};
}

static const Elf64_Phdr *segment_at(const struct object *object, uint32_t type, uintptr_t address) {
	for (int i = 0; i < object->segment_count; i++) {
		const Elf64_Phdr *segment = &object->segments[i];
		if (segment->p_type == type && address - object->base - segment->p_vaddr < segment->p_memsz) return segment;
	}
	return NULL;
}

static bool holds(const struct object *object, const void *address) { return segment_at(object, PT_LOAD, (uintptr_t)address); }

static void read_dynamic(struct object *object) {
	for (int i = 0; i < object->segment_count; i++) {
		if (object->segments[i].p_type != PT_DYNAMIC) continue;
		for (const Elf64_Dyn *entry = (void *)(object->base + object->segments[i].p_vaddr); entry->d_tag != DT_NULL; entry++) {
			if (entry->d_tag < DT_NUM) object->dynamic[entry->d_tag] = entry->d_un.d_val;
			if (entry->d_tag == DT_GNU_HASH) object->gnu_hash = entry->d_un.d_val;
		}
	}
}

// pointer follows an entry of the dynamic section. Some linkers have added the base to it, and some have not.
static void *pointer(const struct object *object, uintptr_t entry) { return (void *)(entry < object->base ? object->base + entry : entry); }

static const char *text_at(const struct object *object, size_t offset) { return (char *)pointer(object, object->dynamic[DT_STRTAB]) + offset; }

static Elf64_Sym *symbol_at(const struct object *object, size_t index) { return (Elf64_Sym *)pointer(object, object->dynamic[DT_SYMTAB]) + index; }

struct search {
	const void *address;
	struct object found;
};

static int match_address(struct dl_phdr_info *info, size_t size __attribute__((unused)), void *data) {
	struct search *search = data;
	struct object object = object_from(info);
	if (!holds(&object, search->address)) return 0;
	read_dynamic(&object);
	search->found = object;
	return 1;
}

static struct object object_at(const void *address) {
	struct search search = {address, {.path = ""}};
	dl_iterate_phdr(match_address, &search);
	return search.found;
}

// A range is the symbols from first up to end.
struct range {
	uint32_t first, end;
};

// candidates returns the symbols that may have the name: with GNU's hash table those of one bucket, and else all.
static struct range candidates(const struct object *object, const char *name) {
	if (!object->gnu_hash) {
		const uint32_t *table = object->dynamic[DT_HASH] ? pointer(object, object->dynamic[DT_HASH]) : NULL;
		return (struct range){0, table ? table[1] : 0};
	}
	uint32_t hash = 5381;
	for (const char *c = name; *c; c++) hash = 33 * hash + (unsigned char)*c;

	// The table is a header, a Bloom filter, the first symbol of each bucket, and a word
	// for each symbol from `first_hashed` on, which is odd for the last of a bucket.
	const struct {
		uint32_t buckets, first_hashed, filter_words, filter_shift;
		uint64_t filter[];
	} *table = pointer(object, object->gnu_hash);
	const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
	const uint32_t *chain = buckets + table->buckets;
	uint32_t first = table->buckets ? buckets[hash % table->buckets] : 0;
	if (first == 0) return (struct range){0, 0};
	uint32_t last = first;
	while (chain[last - table->first_hashed] % 2 == 0) last++;
	return (struct range){first, last + 1};
}

static bool is_function_named(const struct object *object, const Elf64_Sym *symbol, const char *name) {
	return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && strcmp(text_at(object, symbol->st_name), name) == 0;
}

static void *function_named(const struct object *object, const char *name) {
	for (struct range range = candidates(object, name); range.first < range.end; range.first++) {
		const Elf64_Sym *symbol = symbol_at(object, range.first);
		if (is_function_named(object, symbol, name)) return (void *)(object->base + symbol->st_value);
	}
	return NULL;
}

// library_name returns the name by which other objects ask for the library.
const char *library_name(const void *library) {
	struct object object = object_at(library);
	return object.dynamic[DT_SONAME] ? text_at(&object, object.dynamic[DT_SONAME]) : basename(object.path);
}

bool library_defines(const void *library, const char *name) {
	struct object object = object_at(library);
	return function_named(&object, name);
}

bool same_library(const void *a, const void *b) {
	struct object object = object_at(a);
	return holds(&object, b);
}

// overwrite changes a word of an object, even on a page that is read-only.
static bool overwrite(const struct object *object, void *word, uintptr_t value) {
	uintptr_t page_size = getpagesize();
	uintptr_t page = (uintptr_t)word & -page_size;
	uint32_t flags = segment_at(object, PT_LOAD, (uintptr_t)word)->p_flags;
	// The linker has made those pages read-only that end within the segment RELRO.
	if (segment_at(object, PT_GNU_RELRO, page + page_size - 1)) flags = PF_R;
	int protection = PROT_READ | (flags & PF_W ? PROT_WRITE : 0) | (flags & PF_X ? PROT_EXEC : 0);

	if (mprotect((void *)page, page_size, protection | PROT_WRITE) != 0) return false;
	memcpy(word, &value, sizeof value);
	return mprotect((void *)page, page_size, protection) == 0;
}

// A job is one call of redirect.
struct job {
	struct object library;
	struct wrapper *wrappers;
	size_t count;
	bool own_calls, failed;
};

static int by_name(const void *a, const void *b) { return strcmp(((const struct wrapper *)a)->name, ((const struct wrapper *)b)->name); }

static const struct wrapper *wrapper_for(const struct job *job, const char *name) {
	struct wrapper key = {.name = name[0] == 'P' ? name + 1 : name};
	const struct wrapper *wrapper = bsearch(&key, job->wrappers, job->count, sizeof key, by_name);
	return wrapper && *wrapper->real ? wrapper : NULL;
}

// redirect_slots goes through the relocations of an object that the given entries of its dynamic section list.
static void redirect_slots(struct job *job, const struct object *object, int table, int size) {
	const Elf64_Rela *relocations = pointer(object, object->dynamic[table]);
	bool spared = object->segments == job->library.segments && !job->own_calls;
	for (size_t i = 0; i < object->dynamic[size] / sizeof *relocations; i++) {
		size_t symbol = ELF64_R_SYM(relocations[i].r_info);
		void **slot = (void **)(object->base + relocations[i].r_offset);
		if (symbol == STN_UNDEF || (uintptr_t)slot % sizeof *slot != 0 || !holds(&job->library, *slot)) continue;
		const char *name = text_at(object, symbol_at(object, symbol)->st_name);
		const struct wrapper *wrapper = wrapper_for(job, name);
		if (!wrapper) continue;

		void *target = wrapper->function;
		// A lazy slot of the library would find the wrapper at its first use, so it gets now what it would have found.
		if (spared) target = table == DT_JMPREL ? dlsym(RTLD_DEFAULT, name) : NULL;
		if (target && !overwrite(object, slot, (uintptr_t)target)) job->failed = true;
	}
}

static void redirect_object(struct job *job, const struct object *object) {
	redirect_slots(job, object, DT_RELA, DT_RELASZ);
	redirect_slots(job, object, DT_JMPREL, DT_PLTRELSZ);
}

// redirect_other spares the wrappers' own object, whose calls are to reach the library.
static int redirect_other(struct dl_phdr_info *info, size_t size __attribute__((unused)), void *data) {
	struct job *job = data;
	struct object object = object_from(info);
	if (object.segments == job->library.segments || holds(&object, job->wrappers)) return 0;
	read_dynamic(&object);
	redirect_object(job, &object);
	return 0;
}

// redirect_symbols changes every version of a symbol.
static void redirect_symbols(struct job *job, const char *name, void *function) {
	const struct object *library = &job->library;
	for (struct range range = candidates(library, name); range.first < range.end; range.first++) {
		Elf64_Sym *symbol = symbol_at(library, range.first);
		if (is_function_named(library, symbol, name) && !overwrite(library, &symbol->st_value, (uintptr_t)function - library->base)) job->failed = true;
	}
}

enum { LONGEST_NAME = 80 };

static const char *profiled(char buffer[LONGEST_NAME], const char *name) {
	buffer[0] = 'P';
	strcpy(buffer + 1, name);
	return buffer;
}

bool redirect(const void *library, struct wrapper *wrappers, size_t count, bool own_calls) {
	struct job job = {object_at(library), wrappers, count, own_calls, false};
	char buffer[LONGEST_NAME];
	qsort(wrappers, count, sizeof *wrappers, by_name);
	for (struct wrapper *wrapper = wrappers; wrapper < wrappers + count; wrapper++) {
		if (!*wrapper->real) *wrapper->real = function_named(&job.library, profiled(buffer, wrapper->name));
		if (!*wrapper->real) *wrapper->real = function_named(&job.library, wrapper->name);
	}

	redirect_object(&job, &job.library);
	dl_iterate_phdr(redirect_other, &job);
	for (struct wrapper *wrapper = wrappers; wrapper < wrappers + count; wrapper++) {
		redirect_symbols(&job, wrapper->name, wrapper->function);
		redirect_symbols(&job, profiled(buffer, wrapper->name), wrapper->function);
	}
	return !job.failed;
}
