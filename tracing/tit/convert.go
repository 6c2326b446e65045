package tit

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// The codes of what Write finds.
const (
	codeNotForSimGrid   tracing.Code = "not-for-simgrid"
	codeInexact         tracing.Code = "inexact-conversion"
	codeSubCommunicator tracing.Code = "sub-communicator"
	codeNeighborhood    tracing.Code = "neighbourhood-collective"
)

// A converter turns actions into those that TIT can hold and SimGrid can replay.
// It goes over the trace twice: a rehearsal finds the messages that need a tag of their own.
type converter struct {
	trace *tracing.Trace
	// speed is the flops of a second of measured computation.
	speed  float64
	report report
	tags   tagPlan
	// sorted says of each communicator whether its members are in the order of World.
	sorted []bool
	// largest is the size of the largest message to each rank, if any receive has an unknown count.
	largest []int64

	// The rest is about the rank under way.
	rank    tracing.Rank
	step    int
	pending pending
	// emit is nil in the rehearsal.
	emit func(tracing.Action)
}

func (c *converter) plan(ctx context.Context) error {
	if err := c.checkCommunicators(); err != nil {
		return err
	}
	c.separateCommunicators()
	c.tags.wanted = map[request.Name][]half{}
	if slices.ContainsFunc(c.trace.Contents().Actions, func(a tracing.Action) bool { return a.RecvCount < 0 }) {
		c.largest = make([]int64, c.trace.Ranks())
		for m := range c.halves {
			if !m.receive && m.dst >= 0 && int(m.dst) < len(c.largest) {
				c.largest[m.dst] = max(c.largest[m.dst], m.bytes)
			}
		}
	}
	for r := range tracing.Rank(c.trace.Ranks()) {
		if err := c.translate(ctx, r, nil); err != nil {
			return err
		}
	}
	c.giveOwnTags()
	return nil
}

// translate passes the actions to write for a rank to emit.
func (c *converter) translate(ctx context.Context, rank tracing.Rank, emit func(tracing.Action)) error {
	c.rank, c.emit = rank, emit
	c.pending.reset(c.trace, rank)
	for step, a := range c.trace.Actions(rank) {
		c.step = step
		if step%(1<<16) == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		switch {
		case a.Kind.IsNeighborhood():
			return c.refuse(codeNeighborhood, rank, step, fmt.Sprintf("SimGrid has no %v, nor any neighbourhood collective", a.Kind))
		case a.Kind.IsCompletion():
			c.complete(a)
		case a.Kind == tracing.SendRecv:
			c.sendRecv(a)
		case a.Kind.IsPointToPoint():
			c.pointToPoint(a)
		case a.Kind.IsCollective():
			c.collective(a)
		default:
			c.aside(a)
		}
	}
	return nil
}

func (c *converter) refuse(code tracing.Code, rank tracing.Rank, step int, cause string) error {
	return &tracing.Finding{Code: code, Severity: tracing.Error, Position: c.trace.Position(rank, step), Cause: cause,
		Remedy: "replay the trace as it is, or convert it with --lossless, which retrace reads and SimGrid does not"}
}

// aside writes an action that moves no message.
func (c *converter) aside(a tracing.Action) {
	switch a.Kind {
	case tracing.Compute, tracing.Poll:
		if a.InSeconds {
			a.Amount *= c.speed
		}
		c.compute(a.Amount)
	case tracing.RequestFree:
		c.pending.given.Take(&a) // in the output it stays pending until the rank ends
	case tracing.Probe:
		c.warn(codeInexact, "SimGrid has no probe, so the wait for its message moves to the receive", inexactRemedy)
	case tracing.Enter, tracing.Leave, tracing.Gap:
	default:
		c.write(a)
	}
}

func (c *converter) compute(flops float64) {
	a := tracing.NewAction(tracing.Compute)
	a.Amount = flops
	c.write(a)
}

// write emits an action whose ranks and tags are final.
func (c *converter) write(a tracing.Action) {
	if c.emit == nil {
		return
	}
	a.Comm, a.Handle = tracing.World, 0
	a.InPlace = false
	c.spellSizes(&a)
	if why := whyNotForSimGrid(&a); why != "" {
		c.warn(codeNotForSimGrid, "SimGrid's replayer does not take "+why, "retrace replays it; for SimGrid, change these lines or the program")
	}
	c.emit(a)
}

func (c *converter) warn(code tracing.Code, cause, remedy string) {
	if c.emit != nil {
		at := syntax.Place{File: c.trace.Contents().Programs[c.rank].File, Line: int(c.trace.Steps(c.rank)[c.step].Line())}
		c.report.add(at, &syntax.Fault{Code: code, Cause: cause, Remedy: remedy})
	}
}

func whyNotForSimGrid(a *tracing.Action) string {
	switch kind := a.Kind; {
	case kind == tracing.Ssend, kind == tracing.Bsend, kind == tracing.Issend, kind == tracing.Ibsend, isUnpredictable(a), kind != kind.Blocking():
		return fmt.Sprintf("%v, and no other action has its meaning", kind)
	case kind.IsCompletion() && a.Src == tracing.AnySource:
		return fmt.Sprintf("a %v for a receive from any source, and skips the line", kind)
	case max(a.SendCount, a.RecvCount) > math.MaxInt32:
		return "a count above 2147483647"
	}
	return ""
}

func (c *converter) pointToPoint(a tracing.Action) {
	if a.Unmet {
		return
	}
	m := c.halfOf(c.rank, c.step, &a, isReceive(&a))
	line := c.lineOf(m, a)
	c.write(line)
	if a.Kind.IsNonBlocking() {
		c.pending.post(posting{half: m.half, given: request.Posted(c.trace, c.rank, &a), written: m.name()}, a.Spared)
	}
}

// lineOf returns the send or receive that is written for a half of a.
func (c *converter) lineOf(m message, a tracing.Action) tracing.Action {
	line := tracing.NewAction(a.Kind)
	line.Tag = m.tag
	if m.receive {
		line.Src, line.RecvCount = m.src, a.RecvCount
		line.RecvType = a.RecvType
	} else {
		line.Dst, line.SendCount = m.dst, a.SendCount
		line.SendType = a.SendType
	}
	if a.Kind == tracing.Start {
		line.SendType, line.RecvType = tracing.Byte, tracing.Byte
	}
	if a.Kind == tracing.Start || a.Kind == tracing.SendRecv {
		line.Kind = tracing.Isend
		if m.receive {
			line.Kind = tracing.Irecv
		}
	}
	return line
}

// sendRecv writes one whose tags are not 0 as its parts, since its line has no tags.
func (c *converter) sendRecv(a tracing.Action) {
	send, recv := c.halfOf(c.rank, c.step, &a, false), c.halfOf(c.rank, c.step, &a, true)
	hasTag := func(m message) bool { return m.tag != 0 && !m.isNull() }
	if !hasTag(send) && !hasTag(recv) || c.isIdle(c.rank, &a) {
		a.Src, a.Dst = recv.src, send.dst
		a.Tag, a.RecvTag = 0, 0
		c.write(a)
		return
	}
	// Only a receive has an overhead to pay, so waiting for it first takes as long as waiting for both at once.
	var requests []request.ID
	for _, m := range [...]message{send, recv} {
		if !m.isNull() {
			c.write(c.lineOf(m, a))
			requests = append(requests, c.pending.post(posting{half: m.half, given: unnamed, written: m.name()}, false))
		}
	}
	for _, id := range slices.Backward(requests) {
		c.pending.given.Complete(id)
		c.waitFor(id)
	}
}

func (c *converter) collective(a tracing.Action) {
	if c.isWhole(a.Comm) {
		line := a
		line.Kind = a.Kind.Pattern()
		if a.Kind.IsNonBlocking() {
			line.Kind = line.Kind.NonBlocking()
		}
		c.write(line)
		if a.Kind.IsNonBlocking() {
			c.pending.post(posting{given: request.Posted(c.trace, c.rank, &a), written: request.Collectives}, a.Spared)
		}
	} else if a.Amount > 0 {
		// On a communicator of one rank, only the flops are left of it.
		c.compute(a.Amount)
	}
}
