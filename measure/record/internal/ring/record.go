// Package ring is the memory that the recorder, in the program's process,
// shares with its scribe. The recorder appends fixed [Record]s to a [Ring], and
// waits when it is full; the scribe drains it. What was appended outlives a
// crash of the program. Stacks come beside them, as [Note]s. The recorder's ring.h has the same layout.
package ring

import (
	"time"
	"unsafe"
)

// A Type says what a record describes. The parts of a call come first, and its [Call] last.
type Type uint16

// The types of record.
const (
	Call     Type = iota // a call that has returned; the note of its stack says which
	Text                 // a piece of the strings, each ended by a zero, of the next record that has any
	Request              // a request that the call started, or completed with the status in Recv
	Block                // what a collective has for one peer, and expects from one
	Members              // Send.Count members of a group, from Send.Peer in steps of Send.Size
	End                  // MPI_Finalize has returned
	Mismatch             // the program's MPI library, which cannot be recorded, and the cause unless it is just another one
	Claim                // rank 0 asks for the folder, for Send.Count ranks
	OffCore              // before the next call, the thread slept for Computed and waited for a core for Took
	Crowded              // in the last call, it waited for a core for Took
	Thread               // in the last Send.Count nanoseconds, a thread ran for Computed, waited for a core for Took, and was in MPI for Recv.Count
	Turn                 // the next records are those of thread Object, at the date Where
	// Stretch is that thread's time up to a call, a fork, a join or its exit: Computed, and Took for the wait for a core. It has
	// slept for Send.Count, and been idle for Send.Size, between the dates Recv.Count and Recv.Size. If Object is not 0, it has
	// left the meeting of OpenMP of that number at the second date, and computed for Where since. Before, it has run for Comm
	// between its first wait for a meeting and its last, and for Request after that.
	Stretch
	Fork // it has started thread Object, Computed into its stretch
	// Join is that of the thread whose handle is Request, at the date Where, and Computed into the stretch. Without that stretch's wait for a core,
	// the date would be Recv.Count. It Took so long, and Send.Count without such a wait. Once there are turns, the stretch ends with it.
	// That thread had run for Send.Size when it began, which is 0 if it had ended.
	Join
	Exit // thread Object ends; its handle is Request
)

// Flags are facts about a call or a request.
type Flags uint16

// The flags.
const (
	InPlace Flags = 1 << iota
	Cancelled
	Failed     // the call returned an error
	Concurrent // another thread was in MPI at the same time, though MPI was not started for that
	Found      // a probe saw a message, or MPI_Win_test succeeded
	Wildcard   // a blocking receive or a probe would have taken any source
	Calling    // the thread is the one that makes the next call
)

// More flags, from the top.
const (
	Repeated       Flags = 1 << 10 // a few bytes are read from the same place of a window as by the thread's last transfer; Object is the time
	Exclusive      Flags = 1 << 11 // a lock keeps all others out
	NoCheck        Flags = 1 << 12 // an epoch is opened with MPI_MODE_NOCHECK
	UserDefined    Flags = 1 << 13 // the operation of a reduction is one of MPI_Op_create
	NonCommutative Flags = 1 << 14 // and does not commute
	Interrupted    Flags = 1 << 15 // this is only the part of a call before a callback of the program made another
)

// A Handle is the program's name for a communicator, a request or a matched message.
type Handle uint64

// An Address is one of the program's memory.
type Address uint64

// A Side is the sending or the receiving half of a call: Count elements of Size
// bytes. Negative peers and tags are those of package tracing.
type Side struct {
	Peer, Tag   int32
	Count, Size int64
}

// A Record is one entry of the ring.
type Record struct {
	Type  Type
	Flags Flags
	// Site is [Stacks] times the team of the call's thread, plus the number of its stack.
	Site uint32
	// Computed is the computation before the call, and Took the time in it.
	Computed, Took time.Duration
	Comm, Request  Handle
	// Where is the address at which the program keeps the request, or the time of a probe or of a call that synchronises a window.
	Where Address
	// Object is a new communicator, a matched message, a number of partitions, or a fingerprint of what a repeated read has got.
	Object Handle
	// A root is the peer of Send.
	Send, Recv Side
}

// Has reports whether the flag is set.
func (r *Record) Has(flag Flags) bool { return r.Flags&flag != 0 }

// Bytes returns the content of a [Text] record, which lies in place of its fields.
func (r *Record) Bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&r.Computed)), unsafe.Sizeof(*r)-unsafe.Offsetof(r.Computed))
}

// Itself is the root that gives MPI_ROOT, on an inter-communicator.
const Itself = -4
