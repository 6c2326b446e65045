package calibrate

import (
	"bytes"
	"context"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// A simulation is the machine that a model describes.
type simulation struct {
	ctx      context.Context
	platform *platform.Platform
	ranks    int
	elapsed  float64
}

// simulate goes through the platform file, so that it tries what users will get.
func simulate(ctx context.Context, m *model) (*simulation, error) {
	var file bytes.Buffer
	if err := m.star().Write(&file); err != nil {
		return nil, err
	}
	p, err := platform.Read(&file, "the calibrated platform")
	return &simulation{ctx: ctx, platform: p, ranks: len(m.placement)}, err
}

func (s *simulation) clock() float64 { return s.elapsed }

func (s *simulation) perform(p pattern) (timing, error) {
	programs := make([][]tracing.Action, s.ranks)
	for r, steps := range p {
		for _, step := range steps {
			programs[r] = append(programs[r], step.action())
		}
	}
	trace, err := tracing.FromActions("a pattern of the calibration", programs)
	if err != nil {
		return nil, err
	}
	timer := stepTimer{timing: timing{}}
	result, err := replay.Run(s.ctx, trace, replay.Options{Platform: s.platform, Tracers: []tracing.Tracer{timer}})
	if err != nil {
		return nil, err
	}
	s.elapsed += result.SimulatedTime
	return timer.timing, nil
}

var kinds = [...]tracing.Kind{
	opSend: tracing.Send, opRecv: tracing.Recv, opIsend: tracing.Isend, opIrecv: tracing.Irecv, opWaitall: tracing.Waitall,
	opPause: tracing.Sleep, opLinger: tracing.Poll, opReduceLocal: tracing.Sleep,
	opAllreduce: tracing.Allreduce, opBcast: tracing.Bcast, opAlltoall: tracing.Alltoall,
}

func (s step) action() tracing.Action {
	a := tracing.NewAction(kinds[s.opcode])
	a.SendType, a.RecvType = tracing.Byte, tracing.Byte
	switch s.opcode {
	case opSend, opIsend:
		a.Dst, a.Tag = s.peer, 0
		a.SendCount = s.amount
	case opRecv, opIrecv:
		a.Src, a.Tag = s.peer, 0
		a.RecvCount = s.amount
	case opPause:
		a.Amount = float64(s.amount) / 1e9
	case opLinger:
		a.Amount, a.InSeconds = float64(s.amount)/1e9, true
	case opAllreduce:
		a.SendCount, a.SendType = s.amount/8, tracing.Double
	case opBcast:
		a.SendCount, a.Root = s.amount, s.peer
	case opAlltoall:
		a.SendCount, a.RecvCount = s.amount, s.amount
	}
	return a
}

// A stepTimer notes when each action ends.
type stepTimer struct {
	tracing.NopTracer
	timing timing
}

func (t stepTimer) CommOut(e *tracing.CommOutEvent) {
	if e.Index >= 0 {
		t.timing[e.Rank] = append(t.timing[e.Rank], e.Time)
	}
}
