package tit

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A name is what a wait asks for a request by.
type name struct {
	src, dst tracing.Rank
	tag      tracing.Tag
	comm     tracing.CommID
	handle   tracing.Handle
}

var (
	collectiveName = name{src: tracing.NoRank, dst: tracing.NoRank, tag: tracing.NoTag}
	// noName is that of the requests that the converter adds.
	noName = name{handle: -1}
)

// A requestID is an index into pending.requests.
type requestID int

const noRequest requestID = -1

type request struct {
	half
	// given is its name in the trace, and written that in the output.
	given, written name
	spared, done   bool
	tested         bool
}

// queues holds the requests of each name, oldest first. Those that are done leave when they come first.
type queues map[name][]requestID

// pending follows the requests of a rank, as far as they do not depend on the platform.
type pending struct {
	requests       []request
	given, written queues
	// stack holds all requests, and ordinary those since the last waitall that are not spared. Some may be done.
	stack, ordinary []requestID
	// open counts the requests that are not done, and spared those of them that are spared.
	open, spared int
	// takenByAny counts the open requests that a waitAny has taken, nobody knows which.
	takenByAny int
	// unpredictable is set for a rank with any action whose requests depend on the platform.
	unpredictable bool
}

func isUnpredictable(kind tracing.Kind) bool {
	return kind == tracing.Waitany || kind == tracing.Testall || kind == tracing.Testany || kind == tracing.Testsome
}

func (p *pending) reset() {
	*p = pending{requests: p.requests[:0], stack: p.stack[:0], ordinary: p.ordinary[:0]}
}

func (p *pending) post(r request) requestID {
	if p.given == nil {
		p.given, p.written = queues{}, queues{}
	}
	id := requestID(len(p.requests))
	p.requests, p.stack = append(p.requests, r), append(p.stack, id)
	p.given[r.given], p.written[r.written] = append(p.given[r.given], id), append(p.written[r.written], id)
	if p.open++; r.spared {
		p.spared++
	} else {
		p.ordinary = append(p.ordinary, id)
	}
	return id
}

func (p *pending) finish(id requestID) {
	r := &p.requests[id]
	if r.done, p.open = true, p.open-1; r.spared {
		p.spared--
	}
	p.oldest(p.given, r.given)
	p.oldest(p.written, r.written)
}

func (p *pending) oldest(q queues, n name) requestID {
	list := q[n]
	for len(list) > 0 && p.requests[list[0]].done {
		list = list[1:]
	}
	if len(list) == 0 {
		delete(q, n)
		return noRequest
	}
	q[n] = list
	return list[0]
}

// rotate makes a request the latest of its name if it is the oldest, as a test does.
func (p *pending) rotate(q queues, n name, id requestID) {
	if p.oldest(q, n) == id {
		q[n] = append(q[n][1:], id)
	}
}

func (p *pending) latest() requestID {
	for ; len(p.stack) > 0; p.stack = p.stack[:len(p.stack)-1] {
		if id := p.stack[len(p.stack)-1]; !p.requests[id].done {
			return id
		}
	}
	return noRequest
}

// sweep returns the requests that a waitall takes.
func (p *pending) sweep() []requestID {
	ids := slices.DeleteFunc(p.ordinary, func(id requestID) bool { return p.requests[id].done })
	p.ordinary, p.takenByAny = p.ordinary[:0], 0
	return ids
}

// givenName returns the name that the trace has for the request of a non-blocking action.
func (c *converter) givenName(a *tracing.Action) name {
	self := c.trace.RankIn(a.Comm, c.rank)
	switch {
	case a.Handle != 0:
		return name{handle: a.Handle}
	case a.Kind.IsCollective():
		return collectiveName
	case isReceive(a):
		return name{src: a.Src, dst: self, tag: a.Tag, comm: a.Comm}
	}
	return name{src: self, dst: a.Dst, tag: a.Tag, comm: a.Comm}
}

func (c *converter) complete(a tracing.Action) {
	p := &c.pending
	switch a.Kind {
	case tracing.Wait, tracing.Test:
		c.completeOne(a)
	case tracing.Waitall:
		c.waitall(a)
	case tracing.Waitany:
		if p.takenByAny++; p.takenByAny >= p.open-p.spared {
			for _, id := range p.sweep() {
				p.finish(id)
			}
		}
		c.write(a)
	default:
		c.write(a)
	}
}

func (c *converter) completeOne(a tracing.Action) {
	p := &c.pending
	var id requestID
	switch a.Target {
	case tracing.Latest:
		// A second test may find that the first has succeeded, and then drops the request.
		if id = p.latest(); id != noRequest && (p.takenByAny > 0 || a.Kind == tracing.Test && p.requests[id].tested && p.open > 1) {
			c.warn(codeInexact, "which request is the latest here depends on the platform, so no tagged line can name it", inexactRemedy)
		}
	case tracing.OldestCollective:
		id = p.oldest(p.given, collectiveName)
	case tracing.ByHandle:
		id = p.oldest(p.given, name{handle: a.Handle})
	default:
		id = p.oldest(p.given, name{src: a.Src, dst: a.Dst, tag: a.Tag, comm: a.Comm})
	}
	switch {
	case id == noRequest:
		// It does nothing, and SimGrid would abort.
	case a.Kind == tracing.Wait:
		c.waitFor(id)
	default:
		c.writeNaming(tracing.Test, id)
		r := &p.requests[id]
		if r.tested = true; r.written != collectiveName {
			p.rotate(p.given, r.given, id)
			p.rotate(p.written, r.written, id)
		}
	}
}

const inexactRemedy = "the times may differ; for exact ones replay the original trace"

func (c *converter) waitFor(id requestID) {
	p := &c.pending
	if p.requests[id].written.src == tracing.AnySource && p.open == 1 && !p.unpredictable {
		// SimGrid skips a wait that names any source.
		all := tracing.NewAction(tracing.Waitall)
		all.Number = 1
		c.write(all)
	} else {
		c.writeNaming(tracing.Wait, id)
	}
	p.finish(id)
}

// writeNaming writes a wait or a test of one request. A line names the oldest
// of a name, so any other needs a tag of its own, which the rehearsal asks for.
func (c *converter) writeNaming(kind tracing.Kind, id requestID) {
	r := &c.pending.requests[id]
	a := tracing.NewAction(kind)
	if a.Src, a.Dst, a.Tag = r.written.src, r.written.dst, r.written.tag; r.written == collectiveName {
		a.Target = tracing.OldestCollective
	}
	if c.pending.oldest(c.pending.written, r.written) != id && a.Src != tracing.ProcNull && a.Dst != tracing.ProcNull {
		if c.tags.wanted == nil {
			c.tags.wanted = map[name][]half{}
		}
		if c.emit == nil {
			c.tags.wanted[r.written] = append(c.tags.wanted[r.written], r.half)
		}
		c.warn(codeInexact, "in TIT this takes an older request than it should, since a wildcard or a collective cannot be given a tag of its own", inexactRemedy)
	}
	c.write(a)
}

// waitall writes a waitall that leaves requests pending as one wait for each
// that it takes, because SimGrid's takes all.
func (c *converter) waitall(a tracing.Action) {
	p := &c.pending
	var ids []requestID
	if a.Target != tracing.ByHandle {
		ids = p.sweep()
	} else if a.Extra != nil {
		for _, handle := range a.Extra.Handles {
			if id := p.oldest(p.given, name{handle: handle}); id != noRequest {
				ids = append(ids, id)
			}
		}
		slices.Sort(ids)
		ids = slices.Compact(ids)
	}
	// Where the requests are not known, a reader finds the spared ones again from the waits that follow.
	if len(ids) == p.open || p.unpredictable && a.Target != tracing.ByHandle {
		for _, id := range ids {
			p.finish(id)
		}
		whole := tracing.NewAction(tracing.Waitall)
		if whole.Number = a.Number; a.Number < 0 {
			whole.Number = int64(len(ids))
		}
		c.write(whole)
		return
	}
	// What costs time once it has ended comes before what merely blocks, but flops come last.
	order := func(id requestID) int {
		switch r := &p.requests[id]; {
		case r.written == collectiveName:
			return 2
		case r.receive:
			return 0
		}
		return 1
	}
	slices.SortStableFunc(ids, func(a, b requestID) int { return order(a) - order(b) })
	for _, id := range ids {
		c.waitFor(id)
	}
}
