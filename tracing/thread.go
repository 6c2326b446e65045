package tracing

// A Thread numbers the threads of a rank that call MPI. The main one is 0.
//
// A rank has one stream for all of them, in an order in which their calls could have returned. So a request
// is posted before it is completed, and the collectives on a communicator come in their order. A
// [SwitchThread] says whose the actions are from itself on, and a [Follow] where one thread waits for another.
type Thread int16

// MaxThreads bounds the threads of a rank.
const MaxThreads = 1 << 10

// Threads returns one more than the greatest number that a thread of a rank has.
func (t *Trace) Threads(r Rank) int {
	if t.threads == nil {
		return 1
	}
	return int(t.threads[r]) + 1
}

// HasThreads reports whether any rank has more than one.
func (t *Trace) HasThreads() bool { return t.threads != nil }

// ThreadAfter returns whose the action is, given whose the one before it was.
func (c *Cursor) ThreadAfter(before Thread) Thread {
	if c.Kind() == SwitchThread {
		return c.Action().Thread
	}
	return before
}

func namesThread(kind Kind) bool { return kind == SwitchThread || kind == Follow }

// indexThreads finds the greatest thread of each rank. It reads no stream of a trace that shares all its actions and has no threads.
func (t *Trace) indexThreads() {
	if !t.Any(func(a *Action) bool { return namesThread(a.Kind) && a.Thread > 0 }) {
		return
	}
	t.threads = make([]Thread, t.Ranks())
	for r := range Rank(t.Ranks()) {
		for c := t.Cursor(r); c.NextCall(); {
			if namesThread(c.Kind()) {
				t.threads[r] = max(t.threads[r], c.Action().Thread)
			}
		}
	}
}
