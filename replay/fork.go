package replay

import (
	"github.com/retrace-mpi/retrace/replay/internal/collective"
	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/tracing"
)

// A blocking collective may run non-blocking ones beside its own posts, as Open MPI's han does.
// Each has a request that no action can name, and that the call waits for before it ends.

var forkName = name{tag: tracing.NoTag - 1}

// fork starts the non-blocking collective of an op, and has its first round posted.
func (e *engine) fork(p *process, parent *call, op *collective.Op) {
	c := e.newCall()

	// It has its parent's costs, and buffers of its own.
	schedule, posts := c.schedule, c.posts
	*c = *parent
	c.schedule, c.posts = schedule, posts
	c.ops, c.firstPost = nil, 0
	parent.schedule.Fork(op, &c.schedule)

	// Only one of each kind is under way at a time, so their kind keeps them apart.
	c.channel = match.Private(int32(op.Channel))
	c.request = e.newRequest(p, forkName)
	r := &e.requests[c.request]
	r.call, r.parts = c, 1
	r.spared = true
	p.icalls++
	e.enqueue(p, c.request)
	p.posting = c
}

// join has a process wait for what it has forked, which are the latest of its spared requests.
func (e *engine) join(p *process) {
	for id := p.pending.spared.last; id != 0 && e.requests[id].name == forkName; id = p.pending.spared.last {
		e.dequeue(p, id)
		if e.requests[id].call != nil {
			p.outstanding++ // until its last round is posted
		} else {
			e.free(p, id)
		}
	}
}
