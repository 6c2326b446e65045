// Package collective holds the message schedules of SimGrid's default
// collectives. A schedule is a sequence of stages, and any stage can be worked
// out from its number, so a rank in a collective needs no other state.
package collective

import "github.com/retrace-mpi/retrace/tracing"

// A Call is one rank's part in a collective. Ranks are those of its communicator.
type Call struct {
	Action           *tracing.Action
	Size, Rank, Root tracing.Rank
}

// An Op posts one send or receive. The size of a message is the sender's alone.
type Op struct {
	// Bytes is negative for a receive.
	Bytes int64
	Peer  tracing.Rank
}

// IsRecv reports whether op is a receive.
func (op Op) IsRecv() bool { return op.Bytes < 0 }

// A Mode says how the operations of a stage are posted and waited for.
type Mode uint8

// The modes.
const (
	Batch    Mode = iota // non-blocking, then a wait for all
	InOrder              // non-blocking, then a wait for each in turn
	Blocking             // at most one, blocking
)

// A Stage is what a rank posts before it waits. It may be empty.
type Stage struct {
	Ops  []Op
	Mode Mode
	// Channel keeps these messages apart from those of other collectives.
	Channel tracing.Kind
	// Last says that the schedule ends with this stage.
	Last bool
}

// Stage fills s with the stage of the given number, from 0, reusing its Ops.
// A non-blocking collective has one stage.
func (c *Call) Stage(n int, s *Stage) {
	*s = Stage{Ops: s.Ops[:0], Channel: c.Action.Kind, Last: true}
	choose(c)(c, n, s)
}

func (s *Stage) send(to tracing.Rank, bytes int64) { s.Ops = append(s.Ops, Op{bytes, to}) }

func (s *Stage) recv(from tracing.Rank) { s.Ops = append(s.Ops, Op{-1, from}) }

// shift returns the rank that is i places after the caller's, round the ring.
func (c *Call) shift(i tracing.Rank) tracing.Rank {
	r := c.Rank + i
	if r < 0 {
		return r + c.Size
	}
	if r >= c.Size {
		return r - c.Size
	}
	return r
}

// others yields every rank but the caller's, in ascending order.
func (c *Call) others(yield func(tracing.Rank) bool) {
	for r := range c.Size {
		if r != c.Rank && !yield(r) {
			return
		}
	}
}
