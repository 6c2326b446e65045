// The ring of records that the recorder shares with its scribe. ring.go has the same layout.
#include <stdatomic.h>
#include <stdint.h>

// The parts of a call come first, and its CALL record last.
enum type {
	CALL,     // a call that has returned; its site is STACKS times its thread's team plus the number of its stack, whose note says which call
	TEXT,     // a piece of the strings, each ended by a zero, of the next record that has any
	REQUEST,  // a request that the call started, or completed with the status in `recv`
	BLOCK,    // what a collective has for one peer, and expects from one
	MEMBERS,  // `send.count` members of a group, from `send.peer` in steps of `send.size`; `send.tag` is 1 for a remote group
	END,      // MPI_Finalize has returned
	MISMATCH, // the program's MPI library, which cannot be recorded, and the cause unless it is just another one
	CLAIM,    // rank 0 asks for the folder, for `send.count` ranks
	OFF_CORE, // before the next call, the thread slept for `computed` and waited for a core for `took`
	CROWDED,  // in the last call, it waited for a core for `took`
	THREAD,   // in the last `send.count` nanoseconds, a thread ran for `computed`, waited for a core for `took`, and was in MPI for `recv.count`
	TURN,     // the next records are those of thread `object`, at the date `where`
	STRETCH,  // that thread's computation up to a call, a fork, a join or its exit; record.go has the fields
	FORK,     // it has started thread `object`, `computed` into its stretch
	JOIN,     // it has joined the thread whose handle is `request`; record.go has the fields
	EXIT,     // thread `object` ends; its handle is `request`
};

enum flag {
	IN_PLACE = 1,
	CANCELLED = 2,
	FAILED = 4,     // the call returned an error
	CONCURRENT = 8, // another thread was in MPI at the same time, though MPI was not started for that
	FOUND = 16,     // a probe saw a message, or MPI_Win_test succeeded
	WILDCARD = 32,  // a blocking receive or a probe would have taken any source
	CALLING = 64,   // the thread is the one that makes the next call

	REPEATED = 1 << 10,        // a few bytes are read from the same place of a window as by the thread's last transfer; `object` is the time
	EXCLUSIVE = 1 << 11,       // a lock keeps all others out
	NO_CHECK = 1 << 12,        // an epoch is opened with MPI_MODE_NOCHECK
	USER_DEFINED = 1 << 13,    // the operation of a reduction is one of MPI_Op_create
	NON_COMMUTATIVE = 1 << 14, // and does not commute
	INTERRUPTED = 1 << 15,     // this is only the part of a call before a callback of the program made another
};

// Ranks and tags that name no single one.
enum { NONE = -1, ANY = -2, NOBODY = -3, ITSELF = -4 };

// A side is the sending or the receiving half of a call: `count` elements of `size` bytes.
struct side {
	int32_t peer, tag;
	int64_t count, size;
};

struct record {
	uint16_t type, flags;
	uint32_t site;
	union {
		struct {
			int64_t computed, took; // nanoseconds before the call, and in it
			uint64_t comm;
			uint64_t request, where; // a handle, and the address at which the program keeps it
			uint64_t object;         // the handle of a new communicator, or of a matched message; or a fingerprint of what a repeated read has got
			struct side send, recv;  // a root is the peer of `send`
		};
		char text[96];
	};
};

// Notes come beside the records, from any thread. note.go explains them.
enum note_type { OBJECT, PYTHON_CODE, CALL_STACK, SAMPLE, SLEEP, REGION_END, TEAM_END, HELPER_END };
enum note_flag { PROGRAM = 1, RECORDER = 2, INTERPRETER = 4, HELPER = 8, CUT_SHORT = 16, BESIDE_CALL = 32 };
enum note_state { VACANT, OPEN, POSTED };

// A native frame is an object's number above an address in its file. One of Python is its code's key above its line.
enum { ADDRESS_BITS = 48, LINE_BITS = 22, MOST_FRAMES = 244 };
#define ADDRESS_MASK ((UINT64_C(1) << ADDRESS_BITS) - 1)
#define CODE_KEYS (UINT64_C(1) << 40)
#define CALLED_FROM_C (UINT64_C(1) << 62)
#define PYTHON_FRAME (UINT64_C(1) << 63)

struct life {
	uint64_t thread, handle;
	int64_t began, ended, ran, waited;
};

struct note {
	_Atomic uint32_t state;
	uint32_t ticket, position;
	uint16_t type, flags;
	uint32_t number;
	uint16_t count, ticks;
	uint64_t value;
	int64_t length;
	char call[56];
	union {
		uint64_t frames[MOST_FRAMES];
		char text[MOST_FRAMES * 8];
		struct life life;
	};
};

enum { CAPACITY = 1 << 13, NOTES = 1 << 8, STACKS = 1 << 16 };

struct ring {
	_Atomic uint32_t claims;   // how many processes have called MPI_Init; only the first writes
	_Atomic uint32_t recorded; // the pid of that one
	_Atomic uint32_t bell;     // changes when the scribe should not sleep on
	uint32_t scribe;           // its pid
	uint32_t regions;          // whether MPI_Pcontrol is given names
	_Atomic uint32_t taken;    // set by the scribe if another job has claimed the folder
	uint32_t samples;          // whether they are to be taken
	_Atomic uint32_t tickets;  // how many notes have been begun
	_Atomic uint32_t rounds;   // how often the scribe has taken all that there was
	_Alignas(64) _Atomic uint32_t written;
	_Alignas(64) _Atomic uint32_t read;
	_Alignas(64) struct record records[CAPACITY];
	struct note notes[NOTES];
};
