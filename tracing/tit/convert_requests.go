package tit

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// unnamed is the name that the trace has for the requests that the converter adds.
var unnamed = request.OfHandle(-1)

// A posting is a non-blocking line of the output.
type posting struct {
	half
	// given is the name of its request in the trace, and written that in the output.
	given, written request.Name
	tested         bool
}

// pending follows the requests of a rank, as far as they do not depend on the platform.
type pending struct {
	// given reads the trace, and written the output. Both have the same requests, with the same ids.
	given, written request.Resolver
	// postings is indexed by request.ID.
	postings []posting
	// takenByAny counts the pending requests that a waitAny has taken, nobody knows which.
	takenByAny int
	// unpredictable is set for a rank with any action whose requests depend on the platform.
	unpredictable bool
}

// isUnpredictable reports whether the requests that a completes depend on the platform.
func isUnpredictable(a *tracing.Action) bool {
	switch a.Kind {
	case tracing.Waitany, tracing.Testall, tracing.Testany, tracing.Testsome:
		return a.Target != tracing.ByHandle
	}
	return false
}

func (p *pending) reset(trace *tracing.Trace, rank tracing.Rank) {
	p.given.Reset(trace, rank)
	p.written.Reset(trace, rank)
	p.postings = append(p.postings[:0], posting{})
	p.takenByAny, p.unpredictable = 0, false
	for _, a := range trace.Actions(rank) {
		p.unpredictable = p.unpredictable || isUnpredictable(&a)
	}
}

func (p *pending) post(line posting, spared bool) request.ID {
	p.postings = append(p.postings, line)
	p.given.PostAs(line.given, line.step, spared)
	return p.written.PostAs(line.written, line.step, spared)
}

// open returns the number of requests that the output has not yet completed.
func (p *pending) open() int {
	all, _ := p.written.Pending()
	return all
}

func (c *converter) complete(a tracing.Action) {
	p := &c.pending
	if a.Target == tracing.Latest {
		c.doubtLatest(&a)
	}
	switch {
	case a.Kind == tracing.Test && a.Target != tracing.ByHandle:
		c.test(p.given.Find(&a))
	case a.Kind == tracing.Wait, a.Kind == tracing.Test:
		// A wait that names nothing does nothing, and SimGrid would abort.
		for _, id := range p.given.Take(&a) {
			c.waitFor(id)
		}
	case !isUnpredictable(&a):
		c.waitall(&a)
	case a.Kind == tracing.Waitany:
		c.waitAny()
		c.write(a)
	default:
		c.write(a)
	}
}

const inexactRemedy = "the times may differ; for exact ones replay the original trace"

func (c *converter) doubtLatest(a *tracing.Action) {
	p := &c.pending
	id := p.given.Find(a)
	// A second test may find that the first has succeeded, and then drops the request.
	retested := a.Kind == tracing.Test && p.postings[id].tested && p.open() > 1
	if id != request.None && (p.takenByAny > 0 || retested) {
		c.warn(codeInexact, "which request is the latest here depends on the platform, so no tagged line can name it", inexactRemedy)
	}
}

func (c *converter) test(id request.ID) {
	if id == request.None {
		return
	}
	p := &c.pending
	c.writeNaming(tracing.Test, id)
	line := &p.postings[id]
	line.tested = true
	if line.written != request.Collectives {
		p.given.Requeue(line.given, id)
		p.written.Requeue(line.written, id)
	}
}

// waitAny completes the requests once there has been a waitAny for each.
func (c *converter) waitAny() {
	p := &c.pending
	p.takenByAny++
	if all, spared := p.given.Pending(); p.takenByAny < all-spared {
		return
	}
	p.takenByAny = 0
	waitall := tracing.NewAction(tracing.Waitall)
	for _, id := range p.given.Take(&waitall) {
		p.written.Complete(id)
	}
}

// waitFor writes the wait for a request that the trace has completed.
func (c *converter) waitFor(id request.ID) {
	p := &c.pending
	if p.postings[id].written.Src == tracing.AnySource && p.open() == 1 && !p.unpredictable {
		c.writeWaitall(1) // SimGrid skips a wait that names any source
	} else {
		c.writeNaming(tracing.Wait, id)
	}
	p.written.Complete(id)
}

func (c *converter) writeWaitall(number int64) {
	waitall := tracing.NewAction(tracing.Waitall)
	waitall.Number = number
	c.write(waitall)
}

// writeNaming writes a wait or a test of one request. A line names the oldest
// of a name, so any other needs a tag of its own, which the rehearsal asks for.
func (c *converter) writeNaming(kind tracing.Kind, id request.ID) {
	line := &c.pending.postings[id]
	name := line.written
	a := tracing.NewAction(kind)
	a.Src, a.Dst = name.Src, name.Dst
	a.Tag = name.Tag
	if name == request.Collectives {
		a.Target = tracing.OldestCollective
	}
	if c.pending.written.Named(name) != id && !name.IsNull() {
		if c.emit == nil {
			c.tags.wanted[name] = append(c.tags.wanted[name], line.half)
		}
		c.warn(codeInexact, "in TIT this takes an older request than it should, since a wildcard or a collective cannot be given a tag of its own", inexactRemedy)
	}
	c.write(a)
}

// waitall writes a completion that leaves requests pending as one wait for each
// that it takes, because SimGrid's waitall takes all.
func (c *converter) waitall(a *tracing.Action) {
	p := &c.pending
	ids := p.given.Take(a)
	byHandle := a.Target == tracing.ByHandle
	if !byHandle {
		p.takenByAny = 0
	}
	// Where the requests are not known, a reader finds the spared ones again from the waits that follow.
	if len(ids) == p.open() || p.unpredictable && !byHandle {
		for _, id := range ids {
			p.written.Complete(id)
		}
		if a.Number < 0 {
			a.Number = int64(len(ids))
		}
		c.writeWaitall(a.Number)
		return
	}
	// What costs time once it has ended comes before what merely blocks, but flops come last.
	order := func(id request.ID) int {
		switch line := &p.postings[id]; {
		case line.written == request.Collectives:
			return 2
		case line.receive:
			return 0
		}
		return 1
	}
	slices.SortStableFunc(ids, func(a, b request.ID) int { return order(a) - order(b) })
	for _, id := range ids {
		c.waitFor(id)
	}
}
