package tracing

// A CauseTracer is a [Tracer] that is also told why time passes.
type CauseTracer interface {
	// Transfer fires at each [Phase] of each message that travels.
	Transfer(*TransferEvent)
	// Resume fires when a process that was blocked goes on. The rest of an
	// action, outside these intervals and [CommOutEvent.Busy], is overhead.
	Resume(*ResumeEvent)
}

// A Phase is a moment in the life of a transfer.
type Phase uint8

// The phases. The first three come once each, in this order.
const (
	Started Phase = iota // both sides have posted, or the sender of an eager message
	Active               // the delay of the route is over, and bytes flow
	Arrived              // the last byte has passed
	// Progressed comes up to twice between Started and Active, under the real protocol:
	// a side that stayed out of MPI has come back to the handshake.
	Progressed
)

// A TransferEvent says that a message's transfer has reached a phase.
type TransferEvent struct {
	Time  float64
	Phase Phase
	Transfer
	// Thread is the one of the sender, or of the receiver, by which it has Progressed.
	Thread Thread
	// Route holds the links from source to destination.
	Route []LinkID
}

// A Transfer is the journey of a message.
type Transfer struct {
	Message
	// OnFile says that it is no message, but a call on a file by Dst, with a negative ID and at most its host's link for a route.
	// Src is the member that entered the call last, or else Dst.
	OnFile bool
	// Started is when the transfer began, and Progressed when it last did that or progressed.
	// ByReceiver says that it was the receiver, not the sender, that then set it going.
	Started, Progressed float64
	ByReceiver          bool
	// Alone is how long it takes from Progressed on an empty network, its delay included.
	Alone float64
	// Bottleneck is the link on which it lost most time to other transfers, or
	// NoLink. It is known once the message has arrived.
	Bottleneck LinkID
}

// A ResumeEvent says that a process was blocked from Since to Time, when the
// arrival of a message, which it sends or receives, let it go on.
type ResumeEvent struct {
	Time  float64
	Since float64
	Process
	Sending bool
	// Probed says that a probe has ended, on the post of the message and not on its arrival.
	Probed   bool
	Transfer Transfer
}

// A LinkTracer is a [Tracer] that is also told the load of links. Working it
// out slows a replay down, so a LinkTracer is asked first whether it wants it.
type LinkTracer interface {
	WantsLinkLoad() bool
	// LinkLoad fires when the load of a link changes. Every load starts at 0.
	LinkLoad(*LinkLoadEvent)
}

// A LinkLoadEvent gives the load of a link from Time on.
type LinkLoadEvent struct {
	Time float64
	Link LinkID
	// Load is the bandwidth in use, in bytes per second, cross-traffic
	// included. On a fat pipe, which each transfer has to itself, it may exceed the bandwidth.
	Load float64
}
