package replay

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
)

// On a platform without a file system, a call on a file keeps its measured time, less its wait for the others.
// That wait follows from the dates at which the members entered the call when they were recorded:
//
//	rank 0 entered at 1 s and took 5 s   it waited until 3 s, and keeps 3 s
//	rank 1 entered at 3 s and took 1 s   it keeps 1 s
//
// The replay then adds its own wait. A recording does not say when a non-blocking call did its work,
// so the post and the completion each keep their time, and it is the completion that waits for the others.

// A measuredCall is when an action began in the recorded run, and how long it took.
type measuredCall struct{ began, took float64 }

// A measuredClock follows a process through its recorded run. It is moved only when a call on a file asks for it.
type measuredClock struct {
	cursor tracing.Cursor
	// start is when its rank began.
	start float64
	// measuredCall is that of the action at the cursor.
	measuredCall
	// polled is the time of the polls that have waited just before that action, and that the replay leaves to it.
	polled    float64
	isPolling bool
	// turn is the thread whose lines the cursor is in.
	turn tracing.Thread
}

// setUpClocks refuses a trace that has no time to keep for some bytes.
func (e *engine) setUpClocks() error {
	for i := range e.jobs {
		if at, kind := firstUnmeasured(e.jobs[i].trace); kind != 0 {
			return &tracing.Finding{Code: "no-file-system", Severity: tracing.Error, Position: at,
				Cause:  fmt.Sprintf("this %v has no measured time, and %s has no file system", kind, e.options.Platform.Name()),
				Remedy: "add one with retrace platform --like FILE --file-bandwidth RATE, or give the line its seconds with took="}
		}
	}
	e.files.clocks = make([]measuredClock, len(e.processes))
	for p := range e.eachProcess {
		start := p.job.trace.Contents().Programs[p.rank].Start
		e.files.clocks[p.id] = measuredClock{cursor: p.cursor.Clone(), start: start, measuredCall: measuredCall{began: start}}
	}
	return nil
}

// firstUnmeasured finds a read or a write of some bytes without a measured time. The kind is 0 if there is none.
func firstUnmeasured(trace *tracing.Trace) (tracing.Position, tracing.Kind) {
	if !UsesFiles(trace) {
		return tracing.Position{}, 0
	}
	for rank := range tracing.Rank(trace.Ranks()) {
		for c := trace.Cursor(rank); c.NextCall(); {
			if c.Kind().IsOnFile() && c.Call().Took == 0 && new(c.Action()).FileBytes() > 0 {
				return tracing.Position{File: trace.File(rank), Line: c.Line()}, c.Kind()
			}
		}
	}
	return tracing.Position{}, 0
}

// measure returns what was recorded of the action under way. With a file system, nothing needs that.
func (e *engine) measure(p *process) measuredCall {
	if e.files.clocks == nil || p.op.opcode == doFinalize {
		return measuredCall{}
	}
	c := &e.files.clocks[p.id]
	speed := e.options.Platform.Host(e.hosts[p.pid]).Declared
	for c.cursor.Index() < p.cursor.Index() && c.cursor.Next() {
		c.enter(p.number, speed)
	}
	return measuredCall{c.began - c.polled, c.took + c.polled}
}

// enter takes the action that the cursor has moved to. That of another thread gives only its date, if it has one.
// Where a typed action has no measured time, its flops or seconds stand in.
func (c *measuredClock) enter(own tracing.Thread, speed float64) {
	event := tracing.CommInEvent{Call: c.cursor.Call()}
	a := &event.Action
	c.cursor.Read(a)
	c.began += c.took
	if a.Extra != nil && a.Extra.Began > 0 {
		c.began = c.start + a.Extra.Began
	}
	if a.Kind == tracing.SwitchThread {
		c.turn = a.Thread
	}
	c.polled = 0
	if c.isPolling {
		c.polled = c.took
	}
	c.isPolling = a.Waits && c.turn == own
	switch c.took = event.Measured(); {
	case c.turn != own:
		c.took = 0
	case c.took > 0:
	case a.Kind == tracing.Sleep:
		c.took = a.Amount
	case a.Kind == tracing.Compute:
		c.took = a.Amount / speed
	}
}

// keepMeasured has an awaited access spend its measured time, from the date of its process on.
func (e *engine) keepMeasured(a *access, starter *process) {
	if p := a.process; e.isAhead(p) {
		a.stage = dated
		e.network.Signal(a.id, p.date)
		return
	}
	waited := 0.0
	if a.round != nil {
		waited = max(a.round.lastBegan-a.measured.began, 0)
	}
	e.timeAccess(a, starter, moving, max(a.measured.took-waited, 0))
}

// keepMeasuredPost has a non-blocking call block for its measured time, in which a library may have done all its work.
func (e *engine) keepMeasuredPost(p *process) {
	if e.files.clocks != nil {
		post := e.files.newAccess(p)
		e.awaitAccess(post)
		e.startAccess(post, p)
	}
}
