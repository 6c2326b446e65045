package replay

import (
	"math"

	"github.com/retrace-mpi/retrace/replay/internal/slab"
	"github.com/retrace-mpi/retrace/tracing"
)

// Most steps of most traces are computations, and sends and receives that need
// no overhead, hook, wildcard or request. This file runs those without the
// phases and the bookkeeping of perform.go, to the same effect.

// A briskOp is all that such a send or receive needs. The zero one stands for any other op.
type briskOp struct {
	peer    tracing.PID
	channel channel
	bytes   uint32
	// flags are those that the post gives its message.
	flags flags
}

// briskOpOf is for an engine that is brisk.
func (e *engine) briskOpOf(o *op) briskOp {
	var b briskOp
	end := sender
	switch {
	case o.comm != tracing.World || o.nonBlocking && !e.anonymous:
	case o.verb == doSend && o.bytes <= math.MaxUint32:
		b = briskOp{peer: o.dst, channel: channel(o.sendTag), bytes: uint32(o.bytes)}
	case o.verb == doRecv:
		b, end = briskOp{peer: o.src, channel: channel(o.recvTag)}, receiver
	}
	switch {
	case b.peer <= 0:
		return briskOp{}
	case end == sender && e.isDetached(o.bytes, o.mode):
		b.flags = isPosted | isDetached | isReleased
	case o.nonBlocking:
		b.flags = (isPosted | isCounted | isReleased) << end
	default:
		b.flags = (isPosted | isAwaited) << end
	}
	return b
}

// hurry runs the brisk steps that follow a finished action, and reports whether the process
// has stopped in one. It leaves the last step to nextAction, and p.action and p.op as they were.
func (e *engine) hurry(p *process) (stopped bool) {
	for !stopped {
		next := int(p.index) + 1
		if next >= len(p.steps)-1 {
			return false
		}
		step := p.steps[next]
		if id, shared := step.Action(); shared {
			b := &p.job.briskOps[id]
			if b.flags == 0 {
				return false
			}
			p.index++
			stopped = e.postBriskly(p, b)
		} else if flops := step.Amount(); flops > 0 && p.speed > 0 && !step.InSeconds() {
			p.index++
			e.machine.Wake(p.pid, e.machine.Now+flops/p.speed)
			stopped = true
		} else {
			return false
		}
		e.done++
		e.work++
	}
	// Ranks take turns, so the processor cannot see that each reads its steps in order.
	slab.Prefetch(&p.steps[min(int(p.index)+8, len(p.steps)-1)])
	return true
}

// postBriskly reports whether the process is blocked.
func (e *engine) postBriskly(p *process, b *briskOp) bool {
	v, end := envelope{p.pid, b.peer, b.channel, tracing.World}, sender
	if b.flags&(isPosted<<receiver) != 0 {
		v.src, v.dst, end = v.dst, v.src, receiver
	}
	l := e.lanes.lane(p, v.laneKey(), end)
	id, m, matched := e.pair(l, v, end)
	m.index[end] = p.index
	m.flags |= b.flags
	if end == sender {
		m.bytes = int64(b.bytes)
		p.job.Messages++
		p.job.Bytes += m.bytes
	}
	if matched {
		e.start(p, id, m, l, end)
	}
	if b.flags&bothAwaited != 0 {
		p.outstanding, p.state = 1, blocked
		return true
	}
	if b.flags&bothCounted != 0 {
		p.travelling++
	}
	return false
}
