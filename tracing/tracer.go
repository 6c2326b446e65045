package tracing

// A Tracer observes a replay. Hooks fire in time order, on one goroutine. An
// event and what it points to are reused after the hook returns: copy what you
// keep, and change nothing.
//
// A Tracer may also be a [Beginner], a [Failer], a [CauseTracer], a [LinkTracer] or a [DateTracer].
type Tracer interface {
	// CommIn fires when a process enters an action. Computing and sleeping are actions too.
	CommIn(*CommInEvent)
	// CommOut fires when it leaves the action.
	CommOut(*CommOutEvent)
	// Send fires when a message is posted, inside a collective too.
	Send(*SendEvent)
	// Recv fires when the receiver takes a message, within the action that
	// completes the receive. A message that nobody receives has no Recv.
	// One with a [Role] needs no receive: see there.
	Recv(*RecvEvent)
}

// NopTracer ignores every hook. Embed it to write only some.
type NopTracer struct{}

// CommIn does nothing.
func (NopTracer) CommIn(*CommInEvent) {}

// CommOut does nothing.
func (NopTracer) CommOut(*CommOutEvent) {}

// Send does nothing.
func (NopTracer) Send(*SendEvent) {}

// Recv does nothing.
func (NopTracer) Recv(*RecvEvent) {}

// A Beginner is told what is replayed before the first hook. An error stops the replay.
type Beginner interface {
	Begin(*Run) error
}

// A Failer is asked now and then whether it has failed, as on a full disk, so
// that the replay stops early.
type Failer interface {
	Err() error
}

// A Process is one rank of one job. Rank is its rank in [World].
//
// Thread says which of its threads acts. Each enters and leaves its own actions, which overlap those of
// the others. One that waits for another does so between two actions. The Dst of a [Message] has no Thread yet in Send.
type Process struct {
	Job    JobID
	Rank   Rank
	PID    PID
	Thread Thread
}

// A CommInEvent says that a process enters an action.
//
// What a rank does before its first action and after its last (the delay of
// smpi/init; waiting for the requests that are left; a closing barrier)
// belongs to its Init and its Finalize. Where that takes place and the trace
// lacks the line, the engine makes one up, with an Index of -1.
type CommInEvent struct {
	Time float64
	Process
	// Action is what the engine resolved, not a copy of the trace: its ranks
	// are converted back from pids, and a Wait or Test that is Named has the
	// source, destination and tag of the request that it takes.
	Action Action
	// Index is the action's place among those of its rank.
	Index    int
	Position Position
	// Call is the site and the measured time of the action.
	Call Call
	// Scope is where in the program it is. It is never nil and may be kept; equal scopes of a job are one pointer.
	Scope *Scope
	// Algorithm is that of a collective, by the name that [Job.MPI] has for it.
	Algorithm string
}

// Measured returns how long the action took when it was recorded, or 0 if the trace does not say.
// The time in MPI_Init and MPI_Finalize is no part of a run.
func (e *CommInEvent) Measured() float64 {
	switch {
	case e.Action.Kind == Init || e.Action.Kind == Finalize:
		return 0
	case e.Action.Kind == Poll && e.Action.InSeconds: // its Took is that of its calls alone
		return e.Call.Took + e.Action.Amount
	case e.Call.Took == 0 && e.Action.InSeconds:
		return e.Action.Amount
	}
	return e.Call.Took
}

// A CommOutEvent says that a process leaves the action that it entered last.
type CommOutEvent struct {
	Time float64
	Process
	Kind     Kind
	Index    int
	Position Position
	// Entered is the Time of the CommIn.
	Entered float64
	// Busy is the part of the action spent computing or sleeping: all of a
	// Compute or Sleep, the flops that end a reduction, the pause of a test,
	// the delay of an Init.
	Busy float64
	// Work is the time that its core gave to communication, under the real protocol: to calls,
	// posts, failed polls, copies and reductions. Some of it may have filled a wait.
	Work float64
	// ReleasedBy is the last message that the process was blocked on, or 0.
	ReleasedBy MessageID
	// Completed holds, for each request that the action completed, the Index
	// of the non-blocking action that made it.
	Completed []int
	// Last is set when the process ends with this action, after all its other threads.
	Last bool
}

// A Message is one transfer of data between two processes of a job.
type Message struct {
	ID       MessageID
	Src, Dst Process
	Comm     CommID
	// Tag is NoTag inside a collective, and on a window.
	Tag   Tag
	Bytes int64
	// Collective is the kind of the action that the message is part of, or 0.
	Collective Kind
	// OneSided is the kind of the call on a window that the message serves, and Role what it does
	// for that call. Both are 0 in any other message, and in those of a window's collectives.
	OneSided Kind
	Role     Role
	// Sent is when the sender posted it, in the action of index SendIndex.
	Sent      float64
	SendIndex int
}

// A Role says what a message does for a call on a window.
//
// No action receives such a message: its Recv fires when it takes effect, whatever its destination is doing, and even
// if that has ended. No action posts an answer either, so the same holds for its Send. An answer has a SendIndex of -1,
// and the index of the call that asked for it as its RecvIndex. Any other has a RecvIndex of -1.
type Role uint8

// The roles. Only the first two have bytes.
const (
	PutData     Role = iota + 1 // what a put, an accumulation or a fetching operation takes to its target
	FetchedData                 // the answer to a get or a fetching operation
	Request                     // asks for the data of a get, for a lock, or for an acknowledgement, as an unlock does
	Notice                      // tells of a post or a complete
	Grant                       // the answer that gives a lock
	Ack                         // the answer that all which came before has taken effect
)

// IsData reports whether a message of this role carries the program's data.
func (r Role) IsData() bool { return r == PutData || r == FetchedData }

// IsAnswer reports whether a message of this role goes from a target back to the origin of the call.
func (r Role) IsAnswer() bool { return r == FetchedData || r == Grant || r == Ack }

// A SendEvent says that a message is posted.
type SendEvent struct {
	Time float64
	Message
}

// A RecvEvent says that a message is received.
type RecvEvent struct {
	Time float64
	Message
	// RecvIndex is the index of the action that posted the receive.
	RecvIndex int
	// Noticed is when the target of a message with a [Role] came back to MPI, if that had arrived and waited for it. Else it is 0.
	Noticed float64
}

// A Run describes a replay to a [Beginner], which may keep it but not change it.
type Run struct {
	Jobs []Job
	// Platform is the platform's file, or a description of the built-in one.
	Platform string
	// Warnings are what the platform says of itself.
	Warnings []Finding
	// Options are the settings of the model that were given, as KEY:VALUE.
	Options []string
	// Links is the number of links of the platform, and Link describes one.
	Links int
	Link  func(LinkID) Link
	// Factor gives what the replay multiplies the computations in the scope of a [Part] by. It is nil if none is scaled.
	Factor func(*Scope) float64
}

// A Job is one trace placed on the platform.
type Job struct {
	Name  string
	Trace *Trace
	// MPI is the library whose collective algorithms run: "openmpi", "mpich" or "simgrid".
	// Release is its release, if it has one. Algorithms holds those that were forced, by collective.
	MPI, Release string
	Algorithms   map[string]string
	// Start is the date at which its ranks begin.
	Start float64
	// PIDs and Hosts are indexed by rank.
	PIDs  []PID
	Hosts []string
}

// A Link is a link of the platform.
type Link struct {
	Name string
	// Label says in plain words what it joins, where the name does not.
	Label string
	// Bandwidth is in bytes per second.
	Bandwidth float64
}

// String gives the label and the name, or the name alone.
func (l Link) String() string {
	if l.Label == "" || l.Label == l.Name {
		return l.Name
	}
	return l.Label + " (" + l.Name + ")"
}
