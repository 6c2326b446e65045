package calibrate

import (
	"bytes"
	"context"
	"path"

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
	o := observation{pattern: p}
	t, err := s.run(&o)
	s.elapsed += o.seconds
	return t, err
}

// replay fills in what the model gives for an observation. Several can run at once.
func (s *simulation) replay(o *observation) error {
	if s.platform == nil {
		return nil // the bench has the error
	}
	t, err := s.run(o)
	if err == nil {
		o.modelled = o.read(t)
	}
	return err
}

// run replays the pattern of an observation, and notes in it how that went.
func (s *simulation) run(o *observation) (timing, error) {
	timer := &stepTimer{timing: timing{}}
	options := replay.Options{Platform: s.platform, Tracers: []tracing.Tracer{timer}}
	ranks := s.ranks
	if o.ranksPerHost > 0 {
		ranks = len(o.pattern)
		hosts := s.hosts()
		for r := range ranks {
			options.Hosts = append(options.Hosts, hosts[r/o.ranksPerHost])
		}
	}
	if o.forced != "" {
		options.Algorithms = map[string]string{o.collective: o.forced}
	}
	if o.trial != (factor{}) {
		options.Config = []string{path.Join("mpi/network/correction", o.collective, o.forced) + ":" + o.trial.String()}
	}
	programs := make([][]tracing.Action, ranks)
	for r, steps := range o.pattern {
		for _, step := range steps {
			programs[r] = append(programs[r], step.action(ranks))
		}
	}
	trace, err := tracing.FromActions("a pattern of the calibration", programs)
	if err != nil {
		return nil, err
	}
	result, err := replay.Run(s.ctx, trace, options)
	if err != nil {
		return nil, err
	}
	o.algorithm, o.messages = timer.algorithm, result.Jobs[0].Messages
	o.release = result.Jobs[0].Release
	o.seconds = result.SimulatedTime
	return timer.timing, nil
}

// hosts returns each host once.
func (s *simulation) hosts() []platform.HostID {
	hosts := make([]platform.HostID, s.platform.NumHosts())
	for i := range hosts {
		hosts[i] = platform.HostID(i)
	}
	return hosts
}

var kinds = [...]tracing.Kind{
	opSend: tracing.Send, opRecv: tracing.Recv, opIsend: tracing.Isend, opIrecv: tracing.Irecv, opWaitall: tracing.Waitall,
	opPause: tracing.Sleep, opLinger: tracing.Poll, opPoll: tracing.Poll,
	opReduceLocal: tracing.Sleep, opCopy: tracing.Sleep, opFresh: tracing.Sleep, opDuplicate: tracing.Sleep,
	opWindow: tracing.WinAllocate, opLock: tracing.WinLock, opPut: tracing.Put, opUnlock: tracing.WinUnlock,
	opLockAll: tracing.WinLockAll, opFlushAll: tracing.WinFlushAll, opUnlockAll: tracing.WinUnlockAll,
	opBarrier: tracing.Barrier, opBcast: tracing.Bcast, opReduce: tracing.Reduce, opAllreduce: tracing.Allreduce,
	opAllgather: tracing.Allgather, opAlltoall: tracing.Alltoall,
	opGather: tracing.Gather, opScatter: tracing.Scatter, opReduceScatter: tracing.ReduceScatter,
}

// action returns what a step is in a trace of so many ranks. Local work is no action, and takes no time.
func (s step) action(ranks int) tracing.Action {
	a := tracing.NewAction(kinds[s.opcode])
	a.SendType, a.RecvType = tracing.Byte, tracing.Byte
	if a.Kind.HasRoot() {
		a.Root = s.peer
	}
	// Benchmarks reduce elements of 4 bytes, and libraries look at their number.
	const element = 4
	switch s.opcode {
	case opSend, opIsend:
		a.Dst, a.Tag = s.peer, 0
		a.SendCount = s.amount
	case opRecv, opIrecv:
		a.Src, a.Tag = s.peer, 0
		a.RecvCount = s.amount
	case opLock, opUnlock:
		a.Dst, a.Exclusive = s.peer, s.opcode == opLock
	case opLockAll:
		a.NoCheck = true
	case opPut:
		a.Dst, a.SendCount = s.peer, s.amount
	case opPause:
		a.Amount = float64(s.amount) / 1e9
	case opLinger:
		a.Amount, a.InSeconds = float64(s.amount)/1e9, true
	case opPoll:
		a.Number, a.InSeconds = s.amount, true
	case opReduce, opAllreduce:
		a.SendCount, a.SendType = max(s.amount/element, 1), tracing.Derived(element)
	case opReduceScatter:
		a.Extra, a.RecvType = &tracing.Extra{RecvCounts: shares(s.amount/element, ranks)}, tracing.Derived(element)
	case opBcast:
		a.SendCount = s.amount
	case opAllgather, opAlltoall, opGather, opScatter:
		a.SendCount, a.RecvCount = s.amount, s.amount
	}
	return a
}

// shares divides some elements among ranks, the first of which get what is over.
func shares(elements int64, ranks int) []int64 {
	counts := make([]int64, ranks)
	for r := range counts {
		counts[r] = (elements + int64(ranks-1-r)) / int64(ranks)
	}
	return counts
}

// A stepTimer notes when each action ends, and the algorithm of the last collective.
type stepTimer struct {
	tracing.NopTracer
	timing    timing
	algorithm string
}

func (t *stepTimer) CommIn(e *tracing.CommInEvent) {
	if e.Rank == 0 && e.Algorithm != "" {
		t.algorithm = e.Algorithm
	}
}

func (t *stepTimer) CommOut(e *tracing.CommOutEvent) {
	if e.Index >= 0 {
		t.timing[e.Rank] = append(t.timing[e.Rank], e.Time)
	}
}
