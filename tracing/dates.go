package tracing

// A DateTracer is a [Tracer] that needs only the date at which each action ends, and reads the rest from the trace.
// A replay gives it those in place of the four hooks, which is much cheaper. It may still be a [Beginner].
// Where ranks have threads it gets the hooks all the same.
type DateTracer interface {
	// ActionsEnded is given each action of a process once, in order, but the processes in no order of time.
	// It is called on one goroutine beside the replay, which does not return before the last call has.
	ActionsEnded(*EndsEvent)
}

// An EndsEvent gives the dates at which some successive actions of a process have ended. Each began as the one before ended.
type EndsEvent struct {
	Process
	// First is the index of the first. An Init that the engine makes up has -1, and a Finalize the rank's number of actions.
	First int
	Dates []float64
}
