// Walking a stack, without frame pointers and without trusting it.
//
// The rule for an address takes about a microsecond to read, and is then kept. So a step along a known stack is to
// look up a rule and to fetch the return address from where that says: a few nanoseconds, however large the frame is this time.
#include "stacks.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	PAGE = 4096, // or a part of one
	// A recursion ends the walk at this depth, and loses the outermost frames.
	MOST_STEPS = 10000,
	// Beyond so many frames, one is left out if it equals one of the last few.
	SHALLOW = 48,
	LOOK_BACK = 8,
	// The rest of a note's frames are for Python.
	MOST_NATIVE = MOST_FRAMES * 2 / 3,
};

// is_mapped has the kernel read a word as a set of signals, for a request that it then refuses.
static bool is_mapped(uintptr_t page) {
	int program_errno = errno;
	bool refused = page && syscall(SYS_rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) < 0 && errno == EINVAL;
	errno = program_errno;
	return refused;
}

static bool covers(const struct span *span, uintptr_t address, size_t size) { return address >= span->low && address < span->high && size <= span->high - address; }

bool is_readable(struct span *known, uintptr_t address, size_t size) {
	if (covers(known, address, size)) return true;
	uintptr_t first = address & -PAGE, last = (address + size - 1) & -PAGE;
	if (!is_mapped(first) || (last != first && !is_mapped(last))) return false;
	*known = (struct span){first, last + PAGE};
	return true;
}

// The cache of rules has no lock. An entry's check is made of its address and both its words, so a torn one fails it.
union packed_rule {
	struct rule rule;
	uint64_t words[2];
};
_Static_assert(sizeof(union packed_rule) == 16, "a rule is two words");

enum { RULE_BITS = 13 };
static volatile struct {
	uint64_t check, words[2];
} rules[1 << RULE_BITS];

static uint64_t check_of(uint64_t key, union packed_rule packed) { return key + packed.words[0] * UINT64_C(0xff51afd7ed558ccd) + packed.words[1] * UINT64_C(0xc4ceb9fe1a85ec53); }

// find_rule reports whether the address lies in an object. The salt stands for the generation of the objects.
static inline __attribute__((always_inline)) bool find_rule(uintptr_t address, uint64_t salt, struct rule *rule) {
	__typeof__(&rules[0]) entry = &rules[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RULE_BITS)];
	union packed_rule packed = {.words = {entry->words[0], entry->words[1]}};
	if (entry->check != check_of(address ^ salt, packed)) {
		const struct loaded *object = object_holding(address);
		if (!object) return false;
		packed.rule = read_rule(object, address);
		entry->words[0] = packed.words[0];
		entry->words[1] = packed.words[1];
		entry->check = check_of(address ^ salt, packed);
	}
	*rule = packed.rule;
	return true;
}

static inline __attribute__((always_inline)) bool fetch(struct span *readable, uintptr_t address, uintptr_t *word) {
	if (address % sizeof *word != 0) return false;
	if (!covers(readable, address, sizeof *word) && !is_readable(readable, address, sizeof *word)) return false;
	*word = *(const uintptr_t *)address;
	return true;
}

static uintptr_t origin_of(enum base base, const struct registers *frame, uintptr_t cfa) { return base == AT_CFA ? cfa : base == AT_SP ? frame->sp : frame->fp; }

// step_out turns the registers of a frame into its caller's, and reports whether it could.
static inline __attribute__((always_inline)) bool step_out(struct registers *frame, const struct rule *rule, struct span *readable) {
	if (rule->cfa_base == UNKNOWN || rule->return_base > UNCHANGED) return false;
	uintptr_t cfa = origin_of(rule->cfa_base, frame, 0) + rule->cfa_offset;
	if (rule->cfa_is_stored && !fetch(readable, cfa, &cfa)) return false;
	if (cfa < frame->sp && !rule->is_signal) return false; // only a handler may have a stack of its own

	uintptr_t pc = frame->link, fp = frame->fp;
	if (rule->return_base < UNCHANGED && !fetch(readable, origin_of(rule->return_base, frame, cfa) + rule->return_offset, &pc)) return false;
	// A frame pointer that cannot be had matters only if a caller's rule uses it.
	if (rule->fp_base < UNCHANGED) fetch(readable, origin_of(rule->fp_base, frame, cfa) + rule->fp_offset, &fp);
	pc &= ADDRESS_MASK; // ARM may sign it in its top bits
	*frame = (struct registers){.pc = rule->is_signal ? pc : pc - 1, .sp = cfa, .fp = fp};
	return pc != 0;
}

static bool recurs(const struct stack *stack, uint64_t frame) {
	for (int i = stack->count - LOOK_BACK; i < stack->count; i++)
		if (stack->frames[i] == frame) return true;
	return false;
}

// walk appends frames from the given one outwards, and reports whether it has reached the outermost.
static bool walk(struct stack *stack, struct registers frame, struct span *readable) {
	uint64_t salt = mix(1, generation << 1);
	struct rule rule;
	for (int steps = 0; steps < MOST_STEPS && stack->count < MOST_NATIVE && find_rule(frame.pc, salt, &rule); steps++) {
		uint64_t word = (uint64_t)rule.object << ADDRESS_BITS | (frame.pc - objects[rule.object].base);
		if (stack->count < SHALLOW || !recurs(stack, word)) push_frame(stack, word);
		if (!step_out(&frame, &rule, readable)) return rule.return_base == UNDEFINED;
	}
	return false;
}

// search_caller goes on from a frame that has no rule, as the assembly kernels of BLAS libraries have none. Its caller
// is taken to be the nearest word on the stack that points into the same object, and from which a walk reaches the end.
static bool search_caller(struct stack *stack, struct registers frame, struct span *readable) {
	enum { MOST_WORDS = 1 << 13, MOST_TRIES = 8 };
	const struct loaded *object = object_holding(frame.pc);
	uint64_t hash = stack->hash;
	uintptr_t word;
	for (int words = 0, tries = 0; object && words < MOST_WORDS && tries < MOST_TRIES && fetch(readable, frame.sp, &word); words++) {
		frame.sp += sizeof word;
		if (word <= object->low || word > object->high) continue;
		tries++;
		if (walk(stack, (struct registers){.pc = word - 1, .sp = frame.sp, .fp = frame.fp}, readable)) return true;
		stack->count = 1;
		stack->hash = hash;
	}
	return false;
}

void unwind(struct stack *stack, struct registers from, struct span readable) {
	stack->count = 0;
	stack->hash = generation;
	stack->is_whole = walk(stack, from, &readable) || (stack->count == 1 && search_caller(stack, from, &readable));
}

void copy_stack(struct note *note, const struct stack *stack) {
	int count = stack->count;
	note->count = count;
	if (!stack->is_whole) note->flags |= CUT_SHORT;
	for (int i = 0; i < count; i++) note->frames[i] = stack->frames[i];
}
