package transcript

import (
	"fmt"
	"time"

	"github.com/retrace-mpi/retrace/tracing"
)

const onUnknownRequest = "on a request that was made by another gap"

// A persistent request writes the same line at each start.
type persistent struct {
	line line
	// A partitioned send leaves whole, when the last of its partitions is ready.
	partitions, unready int
}

func (t *Transcript) keep(c call, l line) {
	t.persistent[c.Request] = &persistent{line: l, partitions: int(c.Object)}
	t.sites.reached = tracing.NoSite // the line is for later
	t.local(c)
}

func (t *Transcript) initTransfer(c call) {
	if on := t.commOf(c); on != nil {
		t.keep(c, t.transferLine(c, c.kind, on))
	}
}

// initCollective gives the collective a communicator of its own, since ranks may start several in different orders.
func (t *Transcript) initCollective(c call) {
	if on := t.commOf(c); on != nil {
		t.keep(c, t.collectiveLine(c, on.twin("persistent")))
	}
}

// initPartitioned gives the transfer a communicator of its own: it matches no
// ordinary message, and the n-th send of an envelope is bound to the n-th receive.
func (t *Transcript) initPartitioned(c call) {
	on := t.commOf(c)
	if on == nil {
		return
	}
	l := t.transferLine(c, c.kind, on)
	source, destination := on.rank, l.Dst
	if c.kind == tracing.Irecv {
		source, destination = l.Src, on.rank
	}
	if source >= 0 && destination >= 0 {
		l.comm = on.twin(fmt.Sprintf("partitioned%d_%d_%d_", source, destination, l.Tag))
	}
	t.keep(c, l)
}

func (t *Transcript) start(c call) {
	shared := *c.Record
	shared.Took /= max(1, time.Duration(len(t.parts)))
	each := call{&shared, c.site}
	for _, part := range t.parts {
		shared.Request, shared.Where = part.Request, part.Where
		p := t.persistent[part.Request]
		if p == nil {
			t.gapFor(each, onUnknownRequest)
			continue
		}
		p.unready = p.partitions
		t.proceed(each, p)
	}
}

func (t *Transcript) ready(c call) {
	p := t.persistent[c.Request]
	if p == nil {
		t.gapFor(c, onUnknownRequest)
		return
	}
	p.unready -= int(c.Object)
	t.proceed(c, p)
}

// proceed posts a request that has been started, unless it waits for partitions.
func (t *Transcript) proceed(c call, p *persistent) {
	if p.unready > 0 {
		t.local(c)
		return
	}
	l := t.lineOf(c, p.line.Kind)
	l.Action, l.comm = p.line.Action, p.line.comm
	t.perform(c, &l)
}
