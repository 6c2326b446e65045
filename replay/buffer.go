package replay

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A sendBuffer holds the buffered sends of a process that may not have left yet. In a job that flushes, each goes as a
// standard send for which only a flush waits. In any other, nobody asks when it has left.
type sendBuffer struct {
	sends []bufferedSend
	// count is that of all buffered sends so far.
	count int64
}

type bufferedSend struct {
	side   side
	comm   tracing.CommID
	number int64 // from 1
}

// buffer keeps the side of a buffered send, which is 0 if its message has left at once.
func (e *engine) buffer(p *process, s side) {
	if p.pending.buffer == nil {
		p.pending.buffer = &sendBuffer{}
	}
	b := p.pending.buffer
	b.count++
	if s == 0 {
		return
	}
	if len(b.sends) == cap(b.sends) {
		b.sends = slices.DeleteFunc(b.sends, func(send bufferedSend) bool {
			left := e.state(send.side).stage == done
			if left {
				e.release(send.side)
			}
			return left
		})
		b.sends = slices.Grow(b.sends, len(b.sends)) // so that the next pass is as far off as this one was long
	}
	b.sends = append(b.sends, bufferedSend{s, p.op.comm, b.count})
}

// flushBuffer waits for the buffered sends on a communicator, but for the latest that the action leaves out.
func (e *engine) flushBuffer(p *process) {
	b := p.pending.buffer
	if b == nil {
		return
	}
	last := b.count - max(p.op.action.Number, 0)
	b.sends = slices.DeleteFunc(b.sends, func(send bufferedSend) bool {
		meant := send.comm == p.op.comm && send.number <= last
		if meant {
			e.await(p, send.side)
		}
		return meant
	})
}
