// Package protocol decides how a message of some size goes between two places.
//
// The engine tells a [Protocol] when each end of a [Message] is posted. The
// protocol starts transfers on the network, and says when each end is done and
// what processor time it costs. It knows nothing of matching, requests or
// collectives, and the engine nothing of sizes, thresholds or transfers.
//
// There are two: SimGrid's (simgrid.go), and that of real MPI libraries (real.go).
//
// What the network carries for a message has its id. The engine may reuse a [MessageID]
// once both ends are done, so nothing on the network outlives that.
//
// # The real protocol
//
// A small message is eager: its data leaves at once, and waits at the receiver if it is unexpected. A large one is a
// rendezvous. The sender announces it (a request to send), the receiver answers once it has posted (a clear to send), and
// only then does the data leave. A library reads these handshakes only while its process waits or tests.
//
// Take a latency of 1 s, 100 bytes a second, a buffer of 500 bytes, and an eager limit below 2,000:
//
//	 0 s  A sends 2,000 bytes, and B computes. The announcement leaves.
//	 1 s  It arrives, and lies unread in B's mailbox.
//	 5 s  B enters its receive, reads the announcement, and answers.
//	 6 s  A, which waits in its send, reads the answer. The data joins the connection from A to B.
//	 7 s  After its latency, a first piece of 1,500 bytes flows.
//	22 s  It has passed. The rest fits the buffer, so A's send returns. The second piece flows.
//	27 s  It has passed, and B's receive returns.
//
// All that one process sends to another goes in order on one connection (connection.go), which exists while it has
// messages (pairs.go). Each step also takes a core some time, which is booked on it (cores.go).
package protocol

import (
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/config"
	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/replay/internal/network"
	"github.com/retrace-mpi/retrace/tracing"
)

// A Protocol carries the messages of one replay.
type Protocol interface {
	// Send is told that a send is posted, and whether its receive already is.
	// It reports whether the sender is done at once.
	Send(id MessageID, m *Message, matched bool) (done bool, err error)
	// Recv is told that a receive has taken a send that was posted before it.
	Recv(id MessageID, m *Message) error
	// Activate and Arrive are told of each transfer of a [network.Instant].
	Activate(network.TransferID)
	Arrive(network.Arrival)

	// NeedsProgress reports whether the next two matter. Leave is told that a process
	// begins to compute or sleep, and Enter that it next waits, tests or ends. A process that runs
	// ahead gives a date to come. It may Enter ahead only if it waits for all the messages that it has under way.
	NeedsProgress() bool
	Leave(pid tracing.PID, date float64)
	Enter(pid tracing.PID, date float64)

	// HasOverheads reports whether the next two ever return more than 0.
	HasOverheads() bool
	// SendOverhead is the time that the sender spends before it posts.
	SendOverhead(m Message, blocking bool) float64
	// RecvOverhead is the time that the receiver spends to take a message that has arrived.
	RecvOverhead(m *Message) float64
	// TestPause is the time that a test takes, after so many tests of its job have failed in a row.
	TestPause(failures int) float64

	// Window returns how many messages like m a process must have under way to keep the network
	// as busy as any number would. It is 0 where there is no such number, or m may wait for its receiver.
	Window(m Message) int
}

// A MessageID is the engine's name for a message. It is positive and small.
type MessageID int32

// A Message is what a protocol knows of one. It is complete once the send is
// posted. A pointer to it holds only during the call that it is passed to.
type Message struct {
	match.Envelope
	Bytes int64
	// Posted is the date of the receive, once there is one. If its process runs ahead, that may be yet to come.
	Posted float64
	Mode   Mode
	// Role is that of a message on a window.
	Role tracing.Role
	// The real protocol multiplies all its costs by Factor, and looks at how many bytes its call has Touched.
	// Outside a collective that is twice Bytes. What the caches hold goes by it: see [Cores.Missed].
	Factor, Touched float32
}

// A Mode is one of MPI's ways to send.
type Mode uint8

// The modes.
const (
	Standard    Mode = iota
	Synchronous      // not done before the receive is posted
	Buffered         // done at once
	Paced            // an eager message in a [Protocol.Window], done when it has arrived
	Direct           // goes to or from a window without the target's core, so it leaves at once and nobody copies it
)

// Ends is a set of ends of a message.
type Ends uint8

// The ends.
const (
	SenderDone   Ends = 1 << match.Sender
	ReceiverDone Ends = 1 << match.Receiver
)

// An Observer follows the journey of each message, for tracers that explain a run.
type Observer interface {
	// Started is told whose post has set the message going, and how long it would take on an empty network.
	Started(id MessageID, by match.End, alone float64)
	// Progressed is told the same of an end that has kept it waiting by staying out of MPI.
	Progressed(id MessageID, by match.End, alone float64)
	// Active is told that its bytes have begun to flow.
	Active(id MessageID)
	// Jammed is told of a link on which it loses time to others. The last one gets the blame.
	Jammed(id MessageID, link platform.LinkID)
	// Arrived is told that its last byte has passed.
	Arrived(id MessageID)
}

// Options are what any protocol works with.
type Options struct {
	Params  *config.Params
	Network *network.Network
	// Hosts is indexed by pid.
	Hosts []platform.HostID
	// Done is told of the ends that are done, but for a sender that is at once. It calls nothing back but RecvOverhead.
	Done func(MessageID, Ends)
	// Cores is nil under SimGrid's protocol, and on an ideal network.
	Cores *Cores
	// Observer may be nil.
	Observer Observer
}

// New returns the protocol that the parameters ask for.
func New(options Options) Protocol {
	if options.Params.Real.On() {
		return newLibrary(options)
	}
	return &simGrid{Options: options, bytes: -1}
}

func (o *Options) host(pid tracing.PID) platform.HostID { return o.Hosts[pid] }
