// Reading the call frame information of .eh_frame (DWARF 5, section 6.4; Linux Standard Base, "Exception Frames").
//
// Each function has an entry, the FDE, which a sorted index finds. It holds a small program, which runs after that of a
// common entry, the CIE. The program goes along the function's code, and says where the caller's registers lie from
// each address on. Only three matter here: the stack pointer, the frame pointer and the return address.
//
// The compiler's own unwinder cannot serve, since it takes locks and trusts the stack.
#include "stacks.h"

typedef const uint8_t *cursor;

static uint64_t read_unsigned(cursor *at, int bytes) {
	uint64_t value = 0;
	for (int i = 0; i < bytes; i++) value |= (uint64_t)*(*at)++ << 8 * i;
	return value;
}

static int64_t extend_sign(uint64_t value, int bits) { return bits >= 64 ? (int64_t)value : (int64_t)(value << (64 - bits)) >> (64 - bits); }

static uint64_t read_uleb(cursor *at) {
	uint64_t value = 0;
	for (int shift = 0;; shift += 7) {
		uint8_t byte = *(*at)++;
		value |= (uint64_t)(byte & 0x7f) << shift % 64;
		if (byte < 0x80) return value;
	}
}

static int64_t read_sleb(cursor *at) {
	cursor start = *at;
	uint64_t value = read_uleb(at);
	return extend_sign(value, 7 * (*at - start));
}

// The low half of a pointer's encoding is its format, and the high half what it counts from.
enum { ULEB = 1, UDATA2, UDATA4, SLEB = 9, SDATA2, SDATA4, FORMAT = 0x0f, FROM_ITSELF = 0x10, FROM_INDEX = 0x30, ORIGIN = 0x70 };

static uintptr_t read_pointer(cursor *at, uint8_t encoding) {
	uintptr_t origin = (encoding & ORIGIN) == FROM_ITSELF ? (uintptr_t)*at : 0;
	switch (encoding & FORMAT) {
	case ULEB: return origin + read_uleb(at);
	case SLEB: return origin + read_sleb(at);
	case UDATA2: return origin + read_unsigned(at, 2);
	case UDATA4: return origin + read_unsigned(at, 4);
	case SDATA2: return origin + (int16_t)read_unsigned(at, 2);
	case SDATA4: return origin + (int32_t)read_unsigned(at, 4);
	default: return origin + read_unsigned(at, 8);
	}
}

// find_fde returns the entry of the last function that starts at or before the address, or null.
static cursor find_fde(cursor index, uintptr_t address) {
	if (!index || index[0] != 1 || index[3] != (FROM_INDEX | SDATA4)) return NULL;
	cursor at = index + 4;
	read_pointer(&at, index[1]); // the address of .eh_frame
	size_t low = 0, high = read_pointer(&at, index[2]);
	const struct {
		int32_t start, fde;
	} *table = (const void *)at;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if ((uintptr_t)index + table[middle].start <= address) low = middle + 1;
		else high = middle;
	}
	return low ? index + table[low - 1].fde : NULL;
}

struct cie {
	uint64_t code_unit, return_register;
	int64_t data_unit;
	uint8_t pointer_encoding;
	bool has_extras, is_signal;
	cursor program, end;
};

static struct cie read_cie(cursor at) {
	struct cie cie = {0};
	uint32_t length = read_unsigned(&at, 4);
	cie.end = at + length;
	at += 4; // its id
	uint8_t version = *at++;
	cursor letters = at; // each announces an extra field
	while (*at++) continue;
	cie.code_unit = read_uleb(&at);
	cie.data_unit = read_sleb(&at);
	cie.return_register = version == 1 ? *at++ : read_uleb(&at);
	cie.has_extras = *letters == 'z';
	uint64_t extras = cie.has_extras ? read_uleb(&at) : 0;
	cie.program = at + extras;
	for (; cie.has_extras && *letters; letters++) {
		if (*letters == 'S') cie.is_signal = true;
		if (*letters == 'R') cie.pointer_encoding = *at++;
		if (*letters == 'L') at++;
		if (*letters != 'P') continue;
		uint8_t encoding = *at++;
		read_pointer(&at, encoding);
	}
	return cie;
}

// A machine runs the programs, up to the `target` address.
enum { MOST_REMEMBERED = 4 };
struct machine {
	struct cie cie;
	uintptr_t location, target;
	struct rule rule, initial, remembered[MOST_REMEMBERED];
	int remembered_count;
};

static enum base base_of(uint64_t number) { return number == SP_REGISTER ? AT_SP : number == FP_REGISTER ? AT_FP : UNKNOWN; }

static void place_register(struct machine *m, uint64_t number, enum base base, int64_t offset) {
	if (number == m->cie.return_register) {
		m->rule.return_base = base;
		m->rule.return_offset = offset;
	} else if (number == FP_REGISTER) {
		m->rule.fp_base = base;
		m->rule.fp_offset = offset;
	}
}

static void restore_register(struct machine *m, uint64_t number) {
	if (number == FP_REGISTER) place_register(m, number, m->initial.fp_base, m->initial.fp_offset);
	else place_register(m, number, m->initial.return_base, m->initial.return_offset);
}

static void place_cfa(struct machine *m, enum base base, int64_t offset, bool is_stored) {
	m->rule.cfa_base = offset == (int32_t)offset ? base : UNKNOWN;
	m->rule.cfa_offset = offset;
	m->rule.cfa_is_stored = is_stored;
}

// An expression, as far as compilers and linkers write them, is a register plus an offset, and perhaps what lies there.
struct expression {
	enum base base;
	int64_t offset;
	bool is_stored;
};

static struct expression read_expression(cursor *next, uintptr_t target) {
	enum { OP_DEREF = 0x06, OP_LIT0 = 0x30, OP_BREG0 = 0x70, PLT_REST = 9, PLT_ENTRY = 16 };
	uint64_t length = read_uleb(next);
	cursor at = *next;
	*next += length;
	struct expression e = {.base = length > 1 ? base_of(*at++ - OP_BREG0) : UNKNOWN};
	if (e.base == UNKNOWN) return e;
	e.offset = read_sleb(&at);
	ptrdiff_t rest = *next - at;
	e.is_stored = rest == 1 && *at == OP_DEREF;
	if (rest == PLT_REST && at[0] == OP_BREG0 + 16) {
		// An entry of x86-64's procedure linkage table has pushed a word from some byte on.
		if ((int)(target % PLT_ENTRY) >= at[4] - OP_LIT0) e.offset += 8;
	} else if (rest > 0 && !e.is_stored) {
		e.base = UNKNOWN;
	}
	return e;
}

enum instruction {
	NOP, SET_LOC, ADVANCE_LOC1, ADVANCE_LOC2, ADVANCE_LOC4, OFFSET_EXTENDED, RESTORE_EXTENDED, MAKE_UNDEFINED, SAME_VALUE,
	REGISTER, REMEMBER_STATE, RESTORE_STATE, DEF_CFA, DEF_CFA_REGISTER, DEF_CFA_OFFSET, DEF_CFA_EXPRESSION, EXPRESSION,
	OFFSET_EXTENDED_SF, DEF_CFA_SF, DEF_CFA_OFFSET_SF, VAL_OFFSET, VAL_OFFSET_SF, VAL_EXPRESSION,
	NEGATE_RA_STATE = 0x2d, GNU_ARGS_SIZE,
	// These have an operand in their low six bits.
	ADVANCE_LOC = 0x40, OFFSET = 0x80, RESTORE = 0xc0,
};

// run_on_register runs an instruction whose first operand, a register, has been read.
static void run_on_register(struct machine *m, enum instruction instruction, uint64_t number, cursor *at) {
	struct expression e;
	switch (instruction) {
	case OFFSET_EXTENDED: place_register(m, number, AT_CFA, read_uleb(at) * m->cie.data_unit); break;
	case OFFSET_EXTENDED_SF: place_register(m, number, AT_CFA, read_sleb(at) * m->cie.data_unit); break;
	case RESTORE_EXTENDED: restore_register(m, number); break;
	case MAKE_UNDEFINED: place_register(m, number, UNDEFINED, 0); break;
	case SAME_VALUE: place_register(m, number, UNCHANGED, 0); break;
	case DEF_CFA: place_cfa(m, base_of(number), read_uleb(at), false); break;
	case DEF_CFA_SF: place_cfa(m, base_of(number), read_sleb(at) * m->cie.data_unit, false); break;
	case DEF_CFA_REGISTER: place_cfa(m, base_of(number), m->rule.cfa_offset, false); break;
	case EXPRESSION:
	case VAL_EXPRESSION:
		e = read_expression(at, m->target);
		place_register(m, number, instruction == EXPRESSION && !e.is_stored ? e.base : UNKNOWN, e.offset);
		break;
	default: // the value is in another register, or is to be computed
		read_uleb(at);
		place_register(m, number, UNKNOWN, 0);
	}
}

// step runs one instruction, and reports whether it could.
static bool step(struct machine *m, cursor *at) {
	uint8_t byte = *(*at)++, operand = byte % ADVANCE_LOC;
	enum instruction instruction = byte < ADVANCE_LOC ? byte : byte - operand;
	struct expression e;
	switch (instruction) {
	case NOP:
	case NEGATE_RA_STATE: break;
	case GNU_ARGS_SIZE: read_uleb(at); break;
	case SET_LOC: m->location = read_pointer(at, m->cie.pointer_encoding); break;
	case ADVANCE_LOC: m->location += operand * m->cie.code_unit; break;
	case ADVANCE_LOC1: m->location += read_unsigned(at, 1) * m->cie.code_unit; break;
	case ADVANCE_LOC2: m->location += read_unsigned(at, 2) * m->cie.code_unit; break;
	case ADVANCE_LOC4: m->location += read_unsigned(at, 4) * m->cie.code_unit; break;
	case OFFSET: run_on_register(m, OFFSET_EXTENDED, operand, at); break;
	case RESTORE: restore_register(m, operand); break;
	case DEF_CFA_OFFSET: place_cfa(m, m->rule.cfa_base, read_uleb(at), false); break;
	case DEF_CFA_OFFSET_SF: place_cfa(m, m->rule.cfa_base, read_sleb(at) * m->cie.data_unit, false); break;
	case DEF_CFA_EXPRESSION:
		e = read_expression(at, m->target);
		place_cfa(m, e.base, e.offset, e.is_stored);
		break;
	case REMEMBER_STATE:
		if (m->remembered_count == MOST_REMEMBERED) return false;
		m->remembered[m->remembered_count++] = m->rule;
		break;
	case RESTORE_STATE:
		if (m->remembered_count == 0) return false;
		m->rule = m->remembered[--m->remembered_count];
		break;
	default:
		if (instruction > VAL_EXPRESSION) return false;
		run_on_register(m, instruction, read_uleb(at), at);
	}
	return true;
}

static bool run(struct machine *m, cursor at, cursor end) {
	while (at < end && m->location <= m->target)
		if (!step(m, &at)) return false;
	return true;
}

struct rule read_rule(const struct loaded *object, uintptr_t address) {
	struct rule none = {.cfa_base = UNKNOWN, .return_base = UNCHANGED, .fp_base = UNCHANGED, .object = object - objects};
	cursor at = find_fde(object->frame_index, address);
	if (!at) return none;
	uint32_t length = read_unsigned(&at, 4);
	if (length == UINT32_MAX) return none; // an entry of over 4 GB
	cursor body = at;
	struct machine m = {.cie = read_cie(body - read_unsigned(&at, 4)), .target = address, .rule = none};
	m.location = read_pointer(&at, m.cie.pointer_encoding);
	if (address - m.location >= read_pointer(&at, m.cie.pointer_encoding & FORMAT)) return none;
	uint64_t extras = m.cie.has_extras ? read_uleb(&at) : 0;

	m.rule.is_signal = m.cie.is_signal;
	if (!run(&m, m.cie.program, m.cie.end)) return none;
	m.initial = m.rule;
	return run(&m, at + extras, body + length) ? m.rule : none;
}
