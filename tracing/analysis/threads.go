package analysis

import (
	"iter"

	"github.com/retrace-mpi/retrace/tracing"
)

// Each thread of a rank has its own actions, classes and chain. So that the classes of the rank add up to its end, one thread
// stands for it at each instant. That is one which computes if there is any, and else the one that has entered its call last:
//
//	thread 0   compute ───┤ send ──┤ compute ───┤
//	thread 1   recv ─────────────────────────────────┤
//	the rank   compute ───┤ send ──┤ compute ───┤ recv
//
// A thread that only listens thus hides nothing of the others.

// A team is the threads of one rank.
type team struct {
	threads []*rankState
	// others holds all but the first, which is among the ranks.
	others []rankState
	// lead stands for the rank from the date since on. It is nil while no thread is in an action.
	lead  *rankState
	since float64
	// chain is that of the thread that has left an action last.
	chain activityID
}

// A threadState is what a rankState has besides, if it is that of one of several threads.
type threadState struct {
	*team
	computes bool
	entered  float64
	// led holds the parts of the action under way in which it has stood for the rank.
	led []interval
}

type interval struct{ start, end float64 }

// formTeam gives a rank so many threads.
func (r *rankState) formTeam(threads int) {
	t := &team{threads: []*rankState{r}, others: make([]rankState, threads-1)}
	for i := range t.others {
		t.others[i] = *r
		t.threads = append(t.threads, &t.others[i])
	}
	for _, each := range t.threads {
		each.thread = &threadState{team: t}
	}
}

// state returns that of the thread of a process. The totals of its rank are in that of thread 0.
func (a *Analyzer) state(p tracing.Process) *rankState {
	r := &a.ranks[a.row(p)]
	if p.Thread == 0 {
		return r
	}
	return r.thread.threads[p.Thread]
}

// enterAsThread notes the action that a thread has entered. One that has been idle goes on with the chain of the one that has let it go.
func (r *rankState) enterAsThread(e *tracing.CommInEvent) {
	t := r.thread
	if e.Time > r.settled {
		r.settled = e.Time
		r.chain = t.chain
	}
	t.computes = e.Action.Kind == tracing.Compute || e.Action.Kind == tracing.Sleep
	t.entered = e.Time
	t.led = t.led[:0]
	t.elect(e.Time)
}

// leaveAsThread comes before the action that a thread has left is settled.
func (r *rankState) leaveAsThread(date float64) {
	r.thread.chain = r.chain
	r.thread.elect(date)
}

// elect chooses the lead from a date on.
func (t *team) elect(date float64) {
	best := t.lead
	if best != nil && !best.inAction {
		best = nil
	}
	for _, r := range t.threads {
		if r.inAction && (best == nil || r.thread.goesBefore(best.thread)) {
			best = r
		}
	}
	if t.lead != nil && date > t.since {
		t.lead.thread.addLed(interval{t.since, date})
	}
	t.lead = best
	t.since = date
}

func (t *threadState) goesBefore(other *threadState) bool {
	return !other.computes && (t.computes || t.entered > other.entered)
}

func (t *threadState) addLed(next interval) {
	if n := len(t.led); n > 0 && t.led[n-1].end == next.start {
		t.led[n-1].end = next.end
		return
	}
	t.led = append(t.led, next)
}

// ledWithin yields the parts of an interval in which the thread has stood for the rank.
func (t *threadState) ledWithin(whole interval) iter.Seq[interval] {
	return func(yield func(interval) bool) {
		for _, led := range t.led {
			if part := (interval{max(led.start, whole.start), min(led.end, whole.end)}); part.start < part.end && !yield(part) {
				return
			}
		}
	}
}

// isOutsideMPI reports whether r is a thread that is idle or computes, so that a transfer cannot be its overhead.
func (r *rankState) isOutsideMPI() bool {
	return r.thread != nil && (!r.inAction || r.thread.computes)
}

func (t *team) appendHeads(heads []*activityID) []*activityID {
	for i := range t.others {
		heads = append(heads, &t.others[i].chain)
	}
	return append(heads, &t.chain)
}
