// Posting notes, which any thread may do at any time, even in a signal handler.
//
// A note draws a ticket, which names its place. The scribe takes whichever are posted, so that one which
// is never finished, because a handler of the program has jumped out of ours, holds up no other.
#include "stacks.h"

struct note *open_note(enum note_type type, bool needed) {
	for (struct ring *shared; (shared = ring);) {
		uint32_t ticket = shared->tickets++;
		struct note *note = &shared->notes[ticket % NOTES];
		if (ticket % (NOTES / 4) == 0) ring_wake();
		if (atomic_compare_exchange_strong(&note->state, &(uint32_t){VACANT}, OPEN)) {
			note->ticket = ticket;
			note->position = shared->written;
			note->type = type;
			note->flags = 0;
			return note;
		}
		if (!needed) break;
		await_notes();
	}
	return NULL;
}

void post_note(struct note *note) { atomic_store_explicit(&note->state, POSTED, memory_order_release); }

void await_notes(void) {
	struct ring *shared = ring;
	if (!shared) return;
	// The round that is under way may have missed a note, but the next cannot.
	uint32_t first = shared->rounds;
	for (uint32_t round; (round = shared->rounds) - first < 2 && await_scribe(shared, &shared->rounds, round);) continue;
}
