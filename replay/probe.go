package replay

import (
	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/replay/internal/protocol"
)

// probe blocks until a send is posted that a receive would take.
func (e *engine) probe(p *process) bool {
	e.enterMPI(p)
	switch {
	case p.op.src == nullPID || e.hasSend(p):
		e.book(p, e.params.Real.Call)
		p.phase = finished
	case p.due.first != nil:
		e.nextRound(p)
	default:
		e.probing++
		e.block(p, probing)
		return false
	}
	return true
}

// announce tells the process that a send is for, if it probes for one like it.
func (e *engine) announce(id protocol.MessageID) {
	v := e.messages[id].Envelope
	threads := []*process{&e.processes[v.Dst]}
	if t := threads[0].thread; t != nil {
		threads = t.threads
	}
	for _, p := range threads {
		if p.state == probing && p.wanted().Accepts(v) && e.hasSend(p) {
			e.unblock(p, sideOf(id, match.Receiver))
		}
	}
}

// pollSlices bounds how often a Poll stops computing, whatever number of calls it stands for.
const pollSlices = 64

// poll computes, and in between posts the rounds that fall due, as the tests that it stands for would.
func (e *engine) poll(p *process) bool {
	e.enterMPI(p)
	a := p.op.action
	if a.Waits { // the test or the probe that follows blocks in its place
		p.phase = finished
		return true
	}
	if p.phase == starting {
		p.phase = paused
		p.polled, p.slices = 0, 1
		if p.thread != nil {
			e.gatherRounds(p)
		}
		if p.icalls > 0 {
			p.slices = uint8(min(max(a.Number, 1), pollSlices))
		}
	}
	switch {
	case p.due.first != nil:
		e.nextRound(p)
	case p.polled == p.slices:
		p.phase = finished
	case p.phase == paused:
		p.phase = asking
		e.bookPolls(p, float64(max(a.Number, 1))/float64(p.slices))
		return !e.catchUp(p)
	case a.Amount == 0 || !e.params.SimulateComputation:
		p.polled++
		p.phase = paused
	default:
		p.polled++
		p.phase = paused
		p.flops = a.Amount / float64(p.slices)
		e.compute(p)
		return false
	}
	return true
}
