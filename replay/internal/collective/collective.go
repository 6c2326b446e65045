// Package collective turns a collective call into the sends, receives, waits
// and local work of one rank, as SimGrid, Open MPI or MPICH would run it.
//
// A [Selector] chooses the algorithm of each call and starts a [Schedule],
// which hands out its [Op]s a few at a time. Each library has a file that lists
// its algorithms and its choice among them (simgrid.go, openmpi.go, libnbc.go,
// mpich.go), and release.go lists their releases. The algorithms are made of
// shapes that the libraries share (linear.go, tree.go, ring.go, doubling.go,
// halving.go, inplace.go). Those of han.go and smp.go arrange others on two levels.
//
// # How a schedule resumes
//
// An algorithm is a plain function that posts and waits through a [view], and
// may call other algorithms. It reads like the code of an MPI library:
//
//	c.copy(own)                           // step 0
//	for k := range rounds(&c, c.size-1) { // steps 1 … size−1
//		c.sendrecv(next, block(k), previous)
//	}
//
// But a replay has a million ranks, and can afford neither a goroutine for each
// nor a list of all its ops. So a schedule keeps only a count of the steps that
// it has handed out. A step is one round of a loop, or one op outside any loop.
//
// [Schedule.Next] runs the function from the top each time. At first the posts
// do nothing but count, until the steps that were handed out before are passed
// over. A loop passes over its rounds by one subtraction, and starts at the
// first new one: with 500 steps taken, the example skips the copy and begins
// at k = 499. Then ops are collected until there are enough, and the rest of
// the function runs to no effect. A run thus costs the length of the function,
// however many ranks there are, and an algorithm must keep two rules:
//
//   - every run comes to the same steps;
//   - a long loop that posts is a loop over [rounds], or over one built on it.
//
// Between two ranks and on one channel, sends and receives are posted in the
// same order. Nothing is pending when a schedule ends.
package collective

import "github.com/retrace-mpi/retrace/tracing"

// rank numbers a process in a communicator, or in a group or tree within one.
type rank = tracing.Rank

// Sizes in bytes.
const (
	kib = 1 << 10
	mib = 1 << 20
)

// A Call is one rank's share in a collective. Ranks are those of its communicator.
type Call struct {
	Action *tracing.Action
	// Root is ignored where the collective has none.
	Size, Rank, Root tracing.Rank
	// Boundary is the [tracing.Comm.Boundary] of an inter-communicator.
	Boundary tracing.Rank
	// Window, if not 0, lets a linear all-to-all have only so many sends under way: see [pacedAlltoall].
	Window tracing.Rank
	// Nodes may be nil unless [Selector.NeedsNodes].
	Nodes *Nodes
	// First is the action of the first rank to enter the call, or nil: see [Selector.Enter].
	First *tracing.Action
}

// An Op is one post, one wait, or a piece of local work.
type Op struct {
	// Bytes is the size of a send, or of local work. A receive takes what was sent.
	Bytes int64
	// Peer is the other rank. For a Wait, it is the number of the request among
	// the Isends, PacedSends and Irecvs since the call's last Waitall, from 0.
	Peer   tracing.Rank
	Opcode Opcode
	// Channel keeps these messages apart from those of other collectives.
	Channel tracing.Kind
	// untouched is the share of an Allocate's buffer that is never written, in parts of wholeBuffer.
	untouched uint16
}

const wholeBuffer = 1 << 16

// Touched returns about how many bytes of an Allocate's buffer the call writes.
func (o *Op) Touched() int64 {
	return o.Bytes - int64(float64(o.Bytes)*float64(o.untouched)/wholeBuffer)
}

// An Opcode says what an [Op] does.
type Opcode uint8

// The opcodes.
const (
	Send Opcode = iota
	Ssend
	Recv
	Isend
	Irecv
	Wait    // for one request
	Waitall // for all that the call has pending

	// These four are those of [pacedAlltoall].

	Prepost   // pays for the posts of the Expects to come, which are of Bytes each and mostly from as far as Peer
	PacedSend // an Isend that is done when it has arrived
	Expect    // an Irecv that the rank takes whenever it arrives; only a Waitall waits for it
	Drain     // pays for taking the messages that the library would still have before it, when the last arrives

	// A blocking call may run non-blocking collectives beside its own posts.

	Fork // starts one, whose schedule [Schedule.Fork] gives
	Join // waits for all that were started

	// Local work comes only with [Options.LocalWork], and is never of 0 bytes.
	// It begins when the blocking op or the wait before it has ended.

	Reduce   // combines two buffers of Bytes each
	Copy     // copies or packs Bytes
	Allocate // allocates a work buffer of Bytes for this call, and touches it: see [Op.Touched]
)

// IsLocal reports whether the op is work for the rank's core, with no peer.
func (o Opcode) IsLocal() bool { return o >= Reduce }
