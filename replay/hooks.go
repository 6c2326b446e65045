package replay

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/replay/internal/network"
	"github.com/retrace-mpi/retrace/replay/internal/protocol"
	"github.com/retrace-mpi/retrace/tracing"
)

// hooks turns what the engine does into events, and keeps the state that only tracers need.
type hooks struct {
	tracers []tracing.Tracer
	causes  []tracing.CauseTracer
	links   []tracing.LinkTracer
	meter   *meter // nil without wattages

	engine *engine
	// farms is nil unless a job has a task farm.
	farms *farmWatcher

	states    []hookState        // by pid
	transfers []tracing.Transfer // by message
	sent      tracing.MessageID
	// accesses is the latest id of a call on a file. They count down from 0.
	accesses tracing.MessageID

	// deferred has the date of the first deferred call of each process that has any.
	deferred eventq.Queue
	freeCall *hookCall

	// Events are reused, so that a hook allocates nothing.
	posted   tracing.SendEvent
	effect   tracing.RecvEvent
	transfer tracing.TransferEvent
	resume   tracing.ResumeEvent
	route    []platform.LinkID
}

// A hookState is what the hooks need of a process, and of the action that it is in.
type hookState struct {
	// entered is the date of the last CommIn that has fired.
	entered                     float64
	firstDeferred, lastDeferred *hookCall
	busy                        float64
	// worked is what had been booked on its core when it entered.
	worked float64
	// since is when the process blocked, or when it began to compute or pause if isBusy.
	since  float64
	isBusy bool
	// metered says that the meter counts it as computing.
	metered    bool
	releasedBy tracing.MessageID
	completed  []int
}

func newHooks(e *engine) *hooks {
	tracers := slices.DeleteFunc(slices.Clone(e.options.Tracers), func(t tracing.Tracer) bool {
		_, needsNoHooks := t.(tracing.DateTracer)
		return needsNoHooks && !e.hasThreads
	})
	var meter *meter
	if e.options.Platform.HasWattages() {
		meter = newMeter(e)
		tracers = append(slices.Clip(tracers), meter)
	}
	farms := newFarmWatcher(e)
	if farms != nil {
		tracers = append(slices.Clip(tracers), farms)
	}
	if len(tracers) == 0 {
		return nil
	}
	h := &hooks{engine: e, tracers: tracers, meter: meter, farms: farms, states: make([]hookState, len(e.processes))}
	for _, tracer := range tracers {
		if t, ok := tracer.(tracing.CauseTracer); ok {
			h.causes = append(h.causes, t)
		}
		if t, ok := tracer.(tracing.LinkTracer); ok && t.WantsLinkLoad() {
			h.links = append(h.links, t)
		}
	}
	return h
}

func (h *hooks) now() float64 { return h.engine.network.Now }

// begin tells the tracers what is replayed, and starts the log for those that need only dates.
func (e *engine) begin() error {
	var run *tracing.Run
	var byDates []tracing.DateTracer
	for _, tracer := range e.options.Tracers {
		if t, ok := tracer.(tracing.DateTracer); ok && !e.hasThreads {
			byDates = append(byDates, t)
		}
		t, ok := tracer.(tracing.Beginner)
		if !ok {
			continue
		}
		if run == nil {
			run = describe(e)
		}
		if err := t.Begin(run); err != nil {
			return err
		}
	}
	if byDates != nil {
		e.dates = e.startDateLog(byDates)
	}
	return nil
}

func describe(e *engine) *tracing.Run {
	p, factor := e.options.Platform, e.options.Scale.Bandwidth
	loopback := e.params.LoopbackBandwidth
	run := &tracing.Run{Platform: p.Name(), Warnings: warningsOf(p), Options: e.options.Config, Links: p.NumLinks()}
	if e.params.Real.On() {
		run.Links += p.NumHosts()
	}
	memory := e.params.Real.MemoryBandwidth
	if speed := e.options.Scale.Speed; speed != 0 && speed != 1 {
		run.Options = append(slices.Clip(run.Options), "speed:"+strconv.FormatFloat(speed, 'g', -1, 64))
	}
	for _, region := range e.options.Regions {
		run.Options = append(slices.Clip(run.Options), "scale:"+region.String())
	}
	if regions := e.options.Regions; len(regions) > 0 {
		run.Factor = func(part *tracing.Scope) float64 { return factorOf(regions, part) }
	}
	run.Link = func(id tracing.LinkID) tracing.Link {
		if host := int(id) - p.NumLinks(); host >= 0 {
			return tracing.Link{Name: p.HostName(platform.HostID(host)) + " memory", Bandwidth: memory}
		}
		bandwidth := p.Link(platform.LinkID(id)).Bandwidth
		if platform.LinkID(id) == p.Loopback() {
			bandwidth = loopback
		}
		return tracing.Link{Name: p.LinkName(platform.LinkID(id)), Label: p.LinkLabel(platform.LinkID(id)), Bandwidth: bandwidth * factor}
	}
	for i := range e.jobs {
		j := &e.jobs[i]
		hosts := make([]string, len(j.pids))
		for r, pid := range j.pids {
			hosts[r] = p.HostName(e.hosts[pid])
		}
		run.Jobs = append(run.Jobs, tracing.Job{Name: j.Name, Trace: j.trace, MPI: string(j.MPI), Release: j.Release, Algorithms: e.options.Algorithms, Start: j.Start, PIDs: j.pids, Hosts: hosts})
	}
	return run
}

// failure, observer and linkLoad also serve a replay without hooks.
func (h *hooks) failure() error {
	if h == nil {
		return nil
	}
	for _, tracer := range h.tracers {
		if t, ok := tracer.(tracing.Failer); ok && t.Err() != nil {
			return t.Err()
		}
	}
	return nil
}

func (p *process) identity() tracing.Process {
	return tracing.Process{Job: p.job.id, Rank: p.rank, PID: p.pid, Thread: p.number}
}

// publicIndex is -1 for an action that the engine has made up.
func (p *process) publicIndex(index int32) int {
	if index == p.length {
		return -1
	}
	return int(index)
}

// publicPosition has no line for an action that the engine has made up.
func (p *process) publicPosition() tracing.Position {
	position := p.position()
	if p.index == p.length {
		position.Line = 0
	}
	return position
}

func (h *hooks) commIn(p *process) {
	s := &h.states[p.id]
	s.busy = 0
	s.worked = h.worked(p)
	s.releasedBy = 0
	s.completed = s.completed[:0]

	c := h.newCall(p, commInHook)
	event := &c.in
	event.Process = p.identity()
	event.Index = p.publicIndex(p.index)
	event.Position = p.publicPosition()
	event.Scope = p.scope
	event.Call = tracing.Call{}
	if event.Index >= 0 {
		event.Call = p.cursor.Call()
	}
	h.engine.report(p, &event.Action)
	event.Algorithm = ""
	if event.Action.Kind.IsCollective() && p.op.opcode != doFile && h.engine.startCall(p, p.op) {
		event.Algorithm = p.call.schedule.Algorithm()
	}
	h.submit(p, c)
}

// report says what a process is about to do, from the pids and the request that the engine will use.
func (e *engine) report(p *process, a *tracing.Action) {
	*a = *p.op.action
	if a.Kind.IsPointToPoint() || a.Kind.IsCompletion() {
		p.cursor.Offsets().AddTo(a)
	}
	switch {
	case a.Kind == tracing.Compute:
		a.Amount = p.flops
	case a.Kind.IsPointToPoint() || a.Kind == tracing.Probe || p.op.opcode == doWindow:
		a.Src, a.Dst = e.rankOf(a.Comm, p.op.src), e.rankOf(a.Comm, p.op.dst)
	case a.Kind.IsCollective():
		if a.Kind.HasRoot() {
			a.Root = e.rankOf(a.Comm, p.op.dst)
		}
	case (a.Kind == tracing.Wait || a.Kind == tracing.Test) && a.Target == tracing.Named:
		n := p.askedName()
		if id := e.findRequest(p); id != 0 {
			n = e.requests[id].name
		}
		a.Src, a.Dst = e.rankOf(a.Comm, n.src), e.rankOf(a.Comm, n.dst)
		a.Tag = n.tag
	}
}

func (h *hooks) commOut(p *process, last bool) {
	s := &h.states[p.id]
	c := h.newCall(p, commOutHook)
	event := &c.out
	event.Process = p.identity()
	event.Kind = p.op.action.Kind
	event.Index = p.publicIndex(p.index)
	event.Position = p.publicPosition()
	event.Busy = s.busy
	event.Work = h.worked(p) - s.worked
	if p.thread != nil && event.Kind.Function() == "" {
		event.Work = 0 // it was another thread's
	}
	event.ReleasedBy = s.releasedBy
	event.Completed = append(event.Completed[:0], s.completed...)
	event.Last = last
	h.submit(p, c)
}

func (h *hooks) worked(p *process) float64 {
	if h.engine.cores == nil {
		return 0
	}
	return h.engine.cores.Worked(p.pid)
}

// busy notes that a process computes or pauses until it is next woken.
func (h *hooks) busy(p *process) {
	s := &h.states[p.id]
	s.since, s.isBusy = h.now(), true
}

// computes is busy for a process that needs a core.
func (h *hooks) computes(p *process) {
	h.busy(p)
	if h.meter != nil {
		h.states[p.id].metered = true
		h.meter.load(h.engine.hosts[p.pid], h.now(), int(p.cores()))
	}
}

// reach fires the deferred calls up to an instant, and notes who has woken in it.
func (h *hooks) reach(instant *network.Instant) {
	if len(instant.Woken)+len(instant.Arrived) > 0 {
		h.fireDeferred(h.engine.network.Limit)
	} else { // only some tracers bring such an instant about, so it must move no date
		h.fireDeferred(h.now())
	}
	for _, pid := range instant.Woken {
		if s := &h.states[pid]; s.isBusy {
			s.busy += h.now() - s.since
			s.isBusy = false
		}
		if s := &h.states[pid]; s.metered {
			s.metered = false
			p := &h.engine.processes[pid]
			h.meter.load(h.engine.hosts[p.pid], h.now(), -int(p.cores()))
		}
	}
}

func (h *hooks) blocked(p *process) { h.states[p.id].since = h.engine.dateOf(p) }

func (h *hooks) completed(p *process, index int32) {
	s := &h.states[p.id]
	s.completed = append(s.completed, int(index))
}

func (h *hooks) send(p *process, id protocol.MessageID) {
	for int(id) >= len(h.transfers) {
		h.transfers = append(h.transfers, tracing.Transfer{})
	}
	h.sent++
	m, public := &h.engine.messages[id], &h.transfers[id].Message
	*public = tracing.Message{ID: h.sent, Src: p.identity(), Dst: h.engine.processes[m.Dst].identity(), Comm: m.Comm,
		Tag: tracing.Tag(m.Channel), Bytes: m.Bytes, Sent: h.now(), SendIndex: p.publicIndex(p.index)}
	switch {
	case m.Role != 0:
		public.Tag, public.OneSided, public.Role = tracing.NoTag, h.engine.windows.errands[id].kind, m.Role
		if m.Role.IsAnswer() {
			public.SendIndex = -1
		}
	case m.Channel.IsPrivate():
		public.Tag, public.Collective = tracing.NoTag, cmp.Or(p.posting, p.call).kind
	}
	h.posted.Time, h.posted.Message = h.now(), *public
	for _, t := range h.tracers {
		t.Send(&h.posted)
	}
}

func (h *hooks) recv(id protocol.MessageID) {
	m := &h.engine.messages[id]
	if m.Role != 0 {
		return // see tookEffect
	}
	p := &h.engine.processes[m.Dst]
	c := h.newCall(p, recvHook)
	c.received.Message = h.transfers[id].Message
	c.received.Dst.Thread = m.sides[match.Receiver].thread
	c.received.RecvIndex = p.publicIndex(m.sides[match.Receiver].index)
	h.submit(p, c)
}

// tookEffect is the Recv of a message on a window. It belongs to no action, and so fires at the loop's date.
func (h *hooks) tookEffect(id protocol.MessageID, noticed float64) {
	m := &h.engine.messages[id]
	h.effect = tracing.RecvEvent{Time: h.now(), Message: h.transfers[id].Message, RecvIndex: -1, Noticed: noticed}
	if m.Role.IsAnswer() {
		h.effect.RecvIndex = int(m.sides[match.Receiver].index)
	}
	for _, t := range h.tracers {
		t.Recv(&h.effect)
	}
}
