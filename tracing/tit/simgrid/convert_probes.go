package simgrid

import "github.com/retrace-mpi/retrace/tracing"

// A probe waits for the receive of its message.
//
// SimGrid has no probe. But a transfer starts only once its receive is posted,
// so to probe, work and receive takes a rank as long as to receive and then
// work. The work that follows a probe is therefore held back until the receive.
type probe struct {
	at   place
	comm tracing.CommID
	src  tracing.Rank
	tag  tracing.Tag
	// flops and sleep are the work that is held back.
	flops, sleep float64
}

const (
	probeCause = "SimGrid has no probe, so the wait for its message moves to the receive"
	// detachedBelow is the bytes from which a sender waits for its receiver, under SimGrid's default settings.
	detachedBelow = 65536
)

func (p *probe) holdBack(work *tracing.Action) {
	if work.Kind == tracing.Sleep {
		p.sleep += work.Amount
	} else {
		p.flops += work.Amount
	}
}

// finds reports whether a receive, or another probe, may be for the message that p has found.
func (p *probe) finds(a *tracing.Action) bool {
	return a.Comm == p.comm && (p.src == a.Src || p.src == tracing.AnySource) && (p.tag == a.Tag || p.tag == tracing.AnyTag)
}

func (t *translator) beginProbe(a *tracing.Action) {
	if a.Src == tracing.ProcNull {
		return
	}
	t.doubtProgress(a)
	if t.probe != nil && t.probe.finds(a) {
		return
	}
	t.abandonProbe()
	t.probe = &probe{at: t.at, comm: a.Comm, src: a.Src, tag: a.Tag}
}

// receiveProbed ends the probe under way, if there is one. It reports whether a is its receive, which it has then written.
func (t *translator) receiveProbed(a *tracing.Action) bool {
	p := t.probe
	if p == nil {
		return false
	}
	if !a.Kind.IsRecv() || a.Unmet || !p.finds(a) {
		t.abandonProbe()
		return false
	}
	t.abandonShifts()
	t.pointToPoint(a)
	moved := shift{at: p.at, cause: probeCause}
	held := p.sleep + p.flops/t.speed
	if a.Kind.IsNonBlocking() {
		// The wait moves on to that for the request.
		moved.until = t.requests.latest
		t.beginShift(moved)
		t.shifts.charge(moved, held)
	} else {
		t.note(inexact, p.at, probeCause, inexactRemedy)
		// The sender of a large or synchronous message is let go earlier, by the work that was held back.
		if bytes := a.RecvBytes(); bytes < 0 || bytes >= detachedBelow || t.survey.synchronous[t.rank] {
			t.shifts.allowed += betweenCalls
			t.shifts.charge(moved, held)
		}
	}
	t.releaseWork()
	return true
}

// abandonProbe ends a probe that its receive does not follow.
func (t *translator) abandonProbe() {
	if t.probe != nil {
		t.note(farOff, t.probe.at, "SimGrid has no probe, and the next call is not the receive of this one's message", losslessRemedy)
		t.releaseWork()
	}
}

func (t *translator) releaseWork() {
	if t.probe.flops > 0 {
		t.write(computation(t.probe.flops))
	}
	if t.probe.sleep > 0 {
		sleep := tracing.NewAction(tracing.Sleep)
		sleep.Amount = t.probe.sleep
		t.write(sleep)
	}
	t.probe = nil
}
