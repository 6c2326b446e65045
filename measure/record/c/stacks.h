// What the files that take stacks share. Unless it says otherwise, a function here may run in a signal handler: it
// takes no lock, allocates nothing, and uses no PER_THREAD variable, whose first use in a thread does both.
#include "recorder.h"

// The numbers that DWARF has for the stack pointer and the frame pointer. Elsewhere a stack is its innermost frame.
#if defined(__x86_64__)
enum { SP_REGISTER = 7, FP_REGISTER = 6 };
#elif defined(__aarch64__)
enum { SP_REGISTER = 31, FP_REGISTER = 29 };
#elif defined(__powerpc64__)
enum { SP_REGISTER = 1, FP_REGISTER = 31 };
#else
enum { SP_REGISTER = 1000, FP_REGISTER = 1001 };
#endif

static inline uint64_t mix(uint64_t hash, uint64_t value) {
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

// notes.c

// open_note returns a place in the ring's notes. If there is none, a note that is not `needed` gets null.
struct note *open_note(enum note_type type, bool needed);
void post_note(struct note *note);
// await_notes returns when the scribe has taken those that are posted.
void await_notes(void);

// objects.c

// A loaded object has code from `low` up to `high`, which is 0 for a vacant entry.
struct loaded {
	uintptr_t low;
	_Atomic uintptr_t high;
	uintptr_t base;
	const uint8_t *frame_index; // its .eh_frame_hdr, or null
	uint64_t name_hash;
	bool listed;
};
extern struct loaded objects[];
// generation changes when an object goes, and with it the meaning of its addresses.
extern _Atomic uint64_t generation;
// unloading counts the calls of dlclose under way, during which `objects` may be out of date.
extern _Atomic int unloading;
const struct loaded *object_holding(uintptr_t address);
// refresh_objects reports whether any has come or gone. It is not for a signal handler.
bool refresh_objects(void);

// cfi.c

// A base is what an offset counts from, or why there is none. The CFA of a frame is its caller's stack pointer.
enum base { AT_SP, AT_FP, AT_CFA, UNCHANGED, UNDEFINED, UNKNOWN };

// A rule says how to get from the frame at some address to its caller's: what the CFA is, and where the
// return address and the caller's frame pointer lie. The outermost frame's return address is UNDEFINED.
struct rule {
	int32_t cfa_offset, return_offset, fp_offset;
	unsigned cfa_base : 3, return_base : 3, fp_base : 3;
	unsigned cfa_is_stored : 1; // the CFA lies at that place, as in a frame that aligns the stack
	unsigned is_signal : 1;     // the caller was interrupted, and has made no call
	unsigned object : 16;
};
struct rule read_rule(const struct loaded *object, uintptr_t address);

// unwind.c

// A span of memory is known to be readable.
struct span {
	uintptr_t low, high;
};
// is_readable asks the kernel about bytes outside the span, which then moves there. They are at most a page.
bool is_readable(struct span *known, uintptr_t address, size_t size);

struct registers {
	uintptr_t pc, sp, fp;
	uintptr_t link; // the return address, on processors that keep it in a register; else 0
};

static inline struct registers registers_at(struct caller caller) {
	return (struct registers){.pc = (uintptr_t)caller.address - 1, .sp = (uintptr_t)caller.stack, .fp = caller.frame_pointer};
}

// A stack has its frames as a note does. Its hash stands for all of them.
struct stack {
	uint64_t frames[MOST_FRAMES];
	int count;
	uint64_t hash;
	bool is_whole; // the walk has reached the outermost frame
};
static inline void push_frame(struct stack *stack, uint64_t frame) {
	stack->frames[stack->count++] = frame;
	stack->hash = mix(stack->hash, frame);
}

// unwind fills a stack with native frames. `pc` lies within an instruction: for a return address, take the byte before.
void unwind(struct stack *stack, struct registers from, struct span readable);
void copy_stack(struct note *note, const struct stack *stack);

// samples.c

bool is_sampling(void);
// report_stack posts that of a thread which calls MPI, and is now outside it.
void report_stack(enum note_type type, struct caller caller, int64_t length);

// python.c

// find_python returns an address in the interpreter, or null. It is not for a signal handler.
void *find_python(void);
// add_python_frames appends those of this thread. If it may have been interrupted anywhere, no pointer is trusted.
void add_python_frames(struct stack *stack, bool interrupted);
