package replay

import (
	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/tracing"
)

// A hookCall is a CommIn, a CommOut or a Recv. Those of a process that is ahead wait until the loop reaches their date.
type hookCall struct {
	hook hook
	date float64
	// next links the calls that a process has deferred, or the free ones.
	next     *hookCall
	in       tracing.CommInEvent
	out      tracing.CommOutEvent
	received tracing.RecvEvent
}

type hook uint8

const (
	commInHook hook = iota
	commOutHook
	recvHook
)

// newCall returns a call at the date of a process, for the caller to fill in and submit.
func (h *hooks) newCall(p *process, hook hook) *hookCall {
	c := h.freeCall
	if c == nil {
		c = new(hookCall)
	}
	h.freeCall = c.next
	c.hook = hook
	c.date = h.engine.dateOf(p)
	c.next = nil
	return c
}

// submit fires a call, or defers it if its process is ahead.
func (h *hooks) submit(p *process, c *hookCall) {
	s := &h.states[p.id]
	switch {
	case !h.engine.isAhead(p):
		h.fire(s, c)
		return
	case s.firstDeferred == nil:
		s.firstDeferred = c
		h.deferred.Push(c.date, eventq.ID(p.id), 0)
	default:
		s.lastDeferred.next = c
	}
	s.lastDeferred = c
}

// fireDeferred fires the calls whose date is before a limit. Those within the present instant get its date.
func (h *hooks) fireDeferred(limit float64) {
	for h.deferred.Next() < limit {
		first := h.deferred.First()
		h.deferred.Pop()
		s := &h.states[first.ID]
		for s.firstDeferred != nil && s.firstDeferred.date <= first.Date() {
			c := s.firstDeferred
			s.firstDeferred = c.next
			c.date = min(c.date, h.now())
			h.fire(s, c)
		}
		if s.firstDeferred != nil {
			h.deferred.Push(s.firstDeferred.date, first.ID, 0)
		}
	}
}

// fire calls the tracers, and frees the call.
func (h *hooks) fire(s *hookState, c *hookCall) {
	switch c.hook {
	case commInHook:
		c.in.Time = c.date
		s.entered = c.date
		for _, t := range h.tracers {
			t.CommIn(&c.in)
		}
	case commOutHook:
		c.out.Time = c.date
		c.out.Entered = s.entered
		if c.out.Kind == tracing.Compute {
			c.out.Busy = c.date - s.entered
		}
		for _, t := range h.tracers {
			t.CommOut(&c.out)
		}
	case recvHook:
		c.received.Time = c.date
		for _, t := range h.tracers {
			t.Recv(&c.received)
		}
	}
	c.next = h.freeCall
	h.freeCall = c
}
