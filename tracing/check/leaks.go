package check

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// A leakFinder looks for requests that nothing can complete. It reads a rank
// backwards, and lets each request use up a later wait or test that may take it.
type leakFinder struct {
	takers      request.Table[takers]
	takersOfAny int
	// mostNames is how many names the table may have before those without a taker are dropped.
	mostNames int
	// events are those of the stretch of the rank that is in hand.
	events []requestEvent
	leaks
}

// leaks describes the requests of a rank that are never completed.
type leaks struct {
	// count counts them, and awaited those whose data the rank needs. first is the index of the first.
	count, awaited, first int
}

type takers struct {
	count int
	// last is the last request of this name. Waits take the oldest first, so that is the one left over.
	last      int
	hasLast   bool
	needsData bool
}

// A requestEvent is what an action does to one request.
type requestEvent struct {
	role  requestRole
	name  request.Name
	index int
	// The rest describes one that posts.
	hasHandle, isNull, needsData bool
}

type requestRole uint8

const (
	posts requestRole = iota
	takesNamed
	takesAnyOne
	takesAll
)

// find returns the leaks of a rank. A cursor only goes forward, so it takes stretches from the end
// and turns each around. They start short, since a waitall near the end mostly settles it.
func (f *leakFinder) find(t *tracing.Trace, r tracing.Rank) leaks {
	const firstStretch, longestStretch = 1 << 4, 1 << 16
	f.takers.Clear()
	*f = leakFinder{takers: f.takers, events: f.events, mostNames: longestStretch}
	for end, length := t.Length(r), firstStretch; end > 0; length = min(4*length, longestStretch) {
		start := max(end-length, 0)
		f.read(t, r, start, end)
		for _, e := range slices.Backward(f.events) {
			if e.role == takesAll {
				return f.leaks
			}
			f.pass(&e)
		}
		if f.takers.Len() > f.mostNames {
			f.takers.DeleteFunc(func(t takers) bool { return t.count == 0 })
			f.mostNames = 2*f.takers.Len() + longestStretch
		}
		end = start
	}
	return f.leaks
}

// read sets the events to those of the actions from start to before end.
func (f *leakFinder) read(t *tracing.Trace, r tracing.Rank, start, end int) {
	f.events = f.events[:0]
	var a tracing.Action
	at := t.Cursor(r)
	at.SkipTo(start - 1)
	for at.NextCall() && at.Index() < end {
		at.Read(&a)
		switch {
		case a.Kind.IsNonBlocking():
			_, receives := a.RecvHalf()
			f.events = append(f.events, requestEvent{role: posts, name: request.Posted(t, r, &a), index: at.Index(), hasHandle: a.Handle != 0,
				isNull: a.Src == tracing.ProcNull || a.Dst == tracing.ProcNull, needsData: receives || a.Kind.IsCollective()})
		case a.Target == tracing.ByHandle:
			for h := range a.Requests {
				f.events = append(f.events, requestEvent{role: takesNamed, name: request.OfHandle(h)})
			}
		case !a.Kind.IsCompletion():
		case a.Kind == tracing.Waitany, a.Kind == tracing.Testany, a.Target == tracing.Latest:
			f.events = append(f.events, requestEvent{role: takesAnyOne})
		case a.Kind == tracing.Wait, a.Kind == tracing.Test:
			f.events = append(f.events, requestEvent{role: takesNamed, name: request.Wanted(&a)})
		default:
			f.events = append(f.events[:0], requestEvent{role: takesAll})
		}
	}
}

func (f *leakFinder) pass(e *requestEvent) {
	if e.role == takesAnyOne {
		f.takersOfAny++
		return
	}
	t := f.takers.At(e.name)
	if e.role == takesNamed {
		t.count++
		return
	}
	if !t.hasLast || e.hasHandle {
		*t = takers{count: t.count, last: e.index, hasLast: true, needsData: e.needsData}
	}
	switch {
	case t.count > 0:
		t.count--
	case f.takersOfAny > 0:
		f.takersOfAny--
	case !e.isNull:
		f.count++
		f.first = t.last
		if t.needsData {
			f.awaited++
		}
	}
}
