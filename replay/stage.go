package replay

import (
	"slices"

	"github.com/retrace-mpi/retrace/replay/internal/collective"
	"github.com/retrace-mpi/retrace/tracing"
)

// collective posts the next stage of a collective, or the rest of one.
func (e *engine) collective(p *process, a *tracing.Action, root tracing.PID) bool {
	// Where a process may sleep between two posts, or does not wait at all, it
	// gathers them in a request. Otherwise it awaits each at once.
	nonBlocking := a.Kind.IsNonBlocking()
	gathered := nonBlocking || e.overheads
	stage, paid := &e.stage, p.phase == paused
	if paid {
		stage = &e.backlog[p.pid]
	} else {
		if p.phase == starting {
			p.stage = 0
		}
		e.call = collective.Call{Action: a, Size: tracing.Rank(p.job.trace.Size(a.Comm)),
			Rank: p.job.trace.RankIn(a.Comm, p.rank), Root: e.rankOf(a.Comm, root)}
		e.call.Stage(int(p.stage), stage)
		if p.stage++; gathered {
			p.request = e.newRequest(p, collectiveName)
		}
	}
	private := privateChannel(stage.Channel)
	for i, op := range stage.Ops {
		if e.overheads && !op.IsRecv() && !paid && e.sleep(p, e.sendOverhead(op.Bytes, standard, stage.Mode == collective.Blocking)) {
			e.interrupt(p, stage, i)
			return false
		}
		paid = false
		peer := p.job.pidOf(a.Comm, op.Peer)
		var s side
		if op.IsRecv() {
			s = e.postRecv(p, envelope{peer, p.pid, private, a.Comm})
		} else {
			s = e.postSend(p, envelope{p.pid, peer, private, a.Comm}, op.Bytes, standard)
		}
		switch {
		case s == 0:
		case gathered:
			e.attach(p.request, s)
		default:
			e.await(p, s)
		}
	}
	if p.phase = posted; stage.Last {
		p.phase = finished
	}
	switch {
	case nonBlocking:
		e.requests[p.request].flops = a.Amount
		e.file(p, p.request)
		return true
	case gathered && stage.Mode == collective.InOrder:
		p.inOrder = e.dissolve(p.request)
	case gathered:
		e.awaitAll(p, e.dissolve(p.request))
	}
	if stage.Last {
		p.flops += a.Amount
	}
	return true
}

// interrupt puts aside a stage from its operation of index i on, whose overhead the process now sleeps.
func (e *engine) interrupt(p *process, stage *collective.Stage, i int) {
	rest := *stage
	if rest.Ops = rest.Ops[i:]; stage == &e.stage {
		rest.Ops = slices.Clone(rest.Ops)
	}
	e.backlog[p.pid], p.phase = rest, paused
}
