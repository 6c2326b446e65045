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

// An Op is one instruction of a schedule. The size of a message is the sender's alone.
type Op struct {
	Bytes int64
	// Peer is, for a Wait, the number of a non-blocking post since the last Waitall.
	Peer    tracing.Rank
	Opcode  Opcode
	Channel tracing.Kind
}

// An Opcode says what an Op does.
type Opcode uint8

// The opcodes.
const (
	Send Opcode = iota
	Ssend
	Recv
	Isend
	Irecv
	Wait
	Waitall
)

// A Selector chooses schedules. The zero Selector is SimGrid's default.
type Selector struct{}

// A Schedule is the state of one call.
type Schedule struct {
	call  Call
	fill  schedule
	next  int
	stage Stage
}

// Start chooses the schedule of a call.
func (*Selector) Start(s *Schedule, call Call) error {
	*s = Schedule{call: call, stage: Stage{Ops: s.stage.Ops}}
	s.fill = choose(&s.call)
	return nil
}

// Next returns the next few ops, which hold until the next call, or none at the end.
func (s *Schedule) Next() []Op {
	for stage := &s.stage; !stage.Last; {
		*stage = Stage{Ops: stage.Ops[:0], Channel: s.call.Action.Kind, Last: true}
		s.fill(&s.call, s.next, stage)
		s.next++
		if len(stage.Ops) > 0 {
			return stage.complete()
		}
	}
	return nil
}

// complete gives the posts of a stage their channel and their waits.
func (s *Stage) complete() []Op {
	for i := range s.Ops {
		s.Ops[i].Channel = s.Channel
		switch s.Mode {
		case Blocking:
			s.Ops[i].Opcode = [...]Opcode{Isend: Send, Irecv: Recv}[s.Ops[i].Opcode]
		case InOrder:
			s.Ops = append(s.Ops, Op{Opcode: Wait, Peer: tracing.Rank(i)})
		}
	}
	if s.Mode == Batch {
		s.Ops = append(s.Ops, Op{Opcode: Waitall})
	}
	return s.Ops
}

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

func (s *Stage) send(to tracing.Rank, bytes int64) {
	s.Ops = append(s.Ops, Op{Opcode: Isend, Peer: to, Bytes: bytes})
}

func (s *Stage) recv(from tracing.Rank) { s.Ops = append(s.Ops, Op{Opcode: Irecv, Peer: from}) }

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
