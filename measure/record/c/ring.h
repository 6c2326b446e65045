// The ring of records that the recorder shares with its scribe. ring.go has the same layout.
#include <stdatomic.h>
#include <stdint.h>

// The parts of a call come first, and its CALL record last.
enum type {
	CALL,     // a call that has returned; its site says which
	TEXT,     // a piece of the strings, each ended by a zero, of the next record that has any
	SITE,     // a new site: the call, and the object file; `where` is the address in that file
	REQUEST,  // a request that the call started, or completed with the status in `recv`
	BLOCK,    // what a collective has for one peer, and expects from one
	MEMBERS,  // `send.count` members of a group, from `send.peer` in steps of `send.size`; `send.tag` is 1 for a remote group
	END,      // MPI_Finalize has returned
	MISMATCH, // the program's MPI library, which cannot be recorded, and the cause unless it is just another one
	CLAIM,    // rank 0 asks for the folder, for `send.count` ranks
	OFF_CORE, // before the next call, the thread slept for `computed` and waited for a core for `took`
	CROWDED,  // in the last call, it waited for a core for `took`
	THREAD,   // in the last `send.count` nanoseconds, a thread ran for `computed`, waited for a core for `took`, and was in MPI for `recv.count`
};

enum flag {
	IN_PLACE = 1,
	CANCELLED = 2,
	FAILED = 4,     // the call returned an error
	CONCURRENT = 8, // another thread was in MPI at the same time
	FOUND = 16,     // a probe saw a message, or MPI_Win_test succeeded
	WILDCARD = 32,  // a blocking receive or a probe would have taken any source
	CALLING = 64,   // the thread is the one that makes the next call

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
			uint64_t object;         // the handle of a new communicator, or of a matched message
			struct side send, recv;  // a root is the peer of `send`
		};
		char text[96];
	};
};

enum { CAPACITY = 1 << 13 };

struct ring {
	_Atomic uint32_t claims;   // how many processes have called MPI_Init; only the first writes
	_Atomic uint32_t recorded; // the pid of that one
	_Atomic uint32_t bell;     // changes when the scribe should not sleep on
	uint32_t scribe;           // its pid
	uint32_t regions;          // whether MPI_Pcontrol is given names
	_Atomic uint32_t taken;    // set by the scribe if another job has claimed the folder
	_Alignas(64) _Atomic uint32_t written;
	_Alignas(64) _Atomic uint32_t read;
	_Alignas(64) struct record records[CAPACITY];
};
