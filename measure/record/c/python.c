// The frames of CPython, which are not on the C stack.
//
// The interpreter's functions give this thread's state and the line of an instruction. Those that would give its
// frames need the interpreter's lock, which a signal handler cannot take. A call deferred until it is held would see
// a later frame: the time of `return a @ b` would go to the function that is entered next. So the frames are read where
// each release keeps them. Every object's type is checked, and any other release or build has only its C frames.
#include "stacks.h"

#include <dlfcn.h>
#include <stdio.h>

enum { ABSENT = -1 };

// A layout has the offsets of fields in one release.
struct layout {
	int minor;
	int state_frame;  // in a thread's state: its innermost frame, or a record that has it
	int record_frame; // in that record
	int frame_code, frame_caller;
	int frame_instruction; // a pointer; or, if `instruction_size` is not 0, an int that counts such units
	int instruction_size;
	int frame_is_entry; // a byte that says that C has called the frame
	int frame_owner;    // a byte that says if the frame only marks such a call
	int code_file, code_name;
	int wide_text; // where a string that is not ASCII has its characters
};

static const struct layout layouts[] = {
	{9, 24, ABSENT, 32, 24, 104, 1, ABSENT, ABSENT, 104, 112, 72},
	{10, 24, ABSENT, 32, 24, 96, 2, ABSENT, ABSENT, 104, 112, 72},
	{11, 56, 8, 32, 48, 56, 0, 68, ABSENT, 112, 128, 72},
	{12, 56, 0, 0, 8, 56, 0, ABSENT, 70, 112, 128, 56},
	{13, 72, ABSENT, 0, 8, 56, 0, ABSENT, 70, 112, 128, 56},
	{14, 72, ABSENT, 0, 8, 56, 0, ABSENT, 74, 112, 128, 56},
};

// What is the same in all of them.
enum {
	OBJECT_TYPE = 8, OBJECT_LENGTH = 16, TYPE_BASIC_SIZE = 32, TEXT_STATE = 32,
	FRAME_SIZE = 80, OLD_FRAME_SIZE = 112, CODE_SIZE = 136, TEXT_SIZE = 40,
	FIRST_MARKING_OWNER = 3, POINTER_TAGS = 3,
};

#define FIELD(type, object, offset) (*(const type *)((object) + (offset)))

static struct {
	const struct layout *layout; // null if frames cannot be read
	uintptr_t code_type, text_type;
	int (*is_initialized)(void);
	uintptr_t (*own_state)(void);
	int (*line_of)(uintptr_t code, int offset);
} python;

void *find_python(void) {
	const char *(*version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
	python.code_type = (uintptr_t)dlsym(RTLD_DEFAULT, "PyCode_Type");
	python.text_type = (uintptr_t)dlsym(RTLD_DEFAULT, "PyUnicode_Type");
	python.is_initialized = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
	python.own_state = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
	python.line_of = dlsym(RTLD_DEFAULT, "PyCode_Addr2Line");
	void *type_type = dlsym(RTLD_DEFAULT, "PyType_Type");
	dlerror(); // the program is not to find one of ours
	if (!version || !python.code_type || !python.text_type || !python.is_initialized || !python.own_state || !python.line_of) return NULL;

	int minor;
	// A build without the lock has another header on its objects.
	if (FIELD(void *const, python.code_type, OBJECT_TYPE) != type_type || sscanf(version(), "3.%d", &minor) != 1) return NULL;
	for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
		if (layouts[i].minor == minor) python.layout = &layouts[i];
	return python.layout ? (void *)python.line_of : NULL;
}

// A reader checks what it reads, unless the thread is known to be between two steps of the interpreter.
struct reader {
	bool wary;
	struct span frames, objects;
};

static bool is_frame(struct reader *r, uintptr_t frame) {
	return frame && (!r->wary || is_readable(&r->frames, frame, python.layout->instruction_size ? OLD_FRAME_SIZE : FRAME_SIZE));
}

static bool is_a(struct reader *r, uintptr_t object, uintptr_t type, size_t size) {
	return object && (!r->wary || is_readable(&r->objects, object, size)) && FIELD(uintptr_t, object, OBJECT_TYPE) == type;
}

static char *append_utf8(char *to, uint32_t c) {
	int following = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
	*to++ = following ? 0xff << (7 - following) | c >> 6 * following : c;
	while (following-- > 0) *to++ = 0x80 | (c >> 6 * following & 0x3f);
	return to;
}

// append_string writes a string in UTF-8 and a zero, in at most `room` bytes, and returns their end.
static char *append_string(char *to, size_t room, uintptr_t text) {
	enum { WIDTH_SHIFT = 2, WIDTH_MASK = 7, COMPACT = 1 << 5, ASCII = 1 << 6, LONGEST_CHARACTER = 4 };
	struct reader r = {.wary = true};
	if (is_a(&r, text, python.text_type, TEXT_SIZE) && FIELD(uint8_t, text, TEXT_STATE) & COMPACT) {
		uint8_t state = FIELD(uint8_t, text, TEXT_STATE);
		int width = state >> WIDTH_SHIFT & WIDTH_MASK;
		uintptr_t at = text + (state & ASCII ? (python.layout->minor < 12 ? 48 : 40) : python.layout->wide_text);
		const char *end = to + room - LONGEST_CHARACTER - 1;
		for (int64_t left = FIELD(int64_t, text, OBJECT_LENGTH); left > 0 && to < end && is_readable(&r.objects, at, width); left--, at += width)
			to = append_utf8(to, width == 4 ? FIELD(uint32_t, at, 0) : width == 2 ? FIELD(uint16_t, at, 0) : FIELD(uint8_t, at, 0));
	}
	*to++ = 0;
	return to;
}

// key_of returns the number by which the scribe knows a code object's name and file, or 0 if it could not be told them.
static uint64_t key_of(uintptr_t code, bool may_wait) {
	enum { TOLD = 1 << 12 };
	static _Atomic uint64_t told[TOLD];
	// One that is freed may have another in its place, but hardly with its strings in theirs.
	uintptr_t name = FIELD(uintptr_t, code, python.layout->code_name), file = FIELD(uintptr_t, code, python.layout->code_file);
	uint64_t key = mix(mix(mix(0, code), name), file) % CODE_KEYS;
	if (told[key % TOLD] == key) return key;
	struct note *note = open_note(PYTHON_CODE, may_wait);
	if (!note) return 0;
	note->value = key;
	append_string(append_string(note->text, sizeof note->text / 2, name), sizeof note->text / 2, file);
	post_note(note);
	told[key % TOLD] = key;
	return key;
}

static int line_of(uintptr_t frame, uintptr_t code) {
	const struct layout *layout = python.layout;
	if (layout->instruction_size) return python.line_of(code, FIELD(int, frame, layout->frame_instruction) * layout->instruction_size);
	// The instructions, of two bytes, follow the code object.
	int64_t offset = FIELD(uintptr_t, frame, layout->frame_instruction) - code - FIELD(int64_t, python.code_type, TYPE_BASIC_SIZE);
	return python.line_of(code, offset >= 0 && offset < 2 * FIELD(int64_t, code, OBJECT_LENGTH) ? offset : -1);
}

static uintptr_t innermost_frame(struct reader *r) {
	uintptr_t state = python.is_initialized() ? python.own_state() : 0;
	if (!state || (r->wary && !is_readable(&r->frames, state + python.layout->state_frame, sizeof state))) return 0;
	uintptr_t frame = FIELD(uintptr_t, state, python.layout->state_frame);
	if (python.layout->record_frame == ABSENT) return frame;
	return is_frame(r, frame) ? FIELD(uintptr_t, frame, python.layout->record_frame) : 0;
}

void add_python_frames(struct stack *stack, bool interrupted) {
	enum { MOST_STEPS = 2000 };
	static bool layout_fits; // it has given a frame
	const struct layout *layout = python.layout;
	if (!layout) return;
	struct reader r = {.wary = interrupted || !layout_fits};
	int first = stack->count;
	uintptr_t frame = innermost_frame(&r);
	for (int steps = 0; steps < MOST_STEPS && stack->count < MOST_FRAMES && is_frame(&r, frame); steps++, frame = FIELD(uintptr_t, frame, layout->frame_caller)) {
		if (layout->frame_owner != ABSENT && FIELD(uint8_t, frame, layout->frame_owner) >= FIRST_MARKING_OWNER) {
			if (stack->count > first) stack->frames[stack->count - 1] |= CALLED_FROM_C;
			continue;
		}
		uintptr_t code = FIELD(uintptr_t, frame, layout->frame_code) & ~(uintptr_t)POINTER_TAGS;
		if (!is_a(&r, code, python.code_type, CODE_SIZE)) return;
		layout_fits = true;
		int line = line_of(frame, code);
		uint64_t word = PYTHON_FRAME | key_of(code, !interrupted) << LINE_BITS | (line > 0 && line < 1 << LINE_BITS ? line : 0);
		bool is_entry = layout->frame_is_entry != ABSENT ? FIELD(uint8_t, frame, layout->frame_is_entry) : layout->frame_owner == ABSENT;
		if (is_entry) word |= CALLED_FROM_C;
		bool recurs = !is_entry && stack->count > first + 1 && stack->frames[stack->count - 1] == word;
		if (!recurs) push_frame(stack, word);
	}
}
