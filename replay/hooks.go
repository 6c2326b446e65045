package replay

import (
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/network"
	"github.com/retrace-mpi/retrace/tracing"
)

// hooks turns what the engine does into events, and keeps the state that only tracers need.
type hooks struct {
	tracers []tracing.Tracer
	causes  []tracing.CauseTracer
	links   []tracing.LinkTracer

	calls     []call             // by pid
	transfers []tracing.Transfer // by message
	sent      tracing.MessageID

	// Events are reused, so that a hook allocates nothing.
	in       tracing.CommInEvent
	out      tracing.CommOutEvent
	posted   tracing.SendEvent
	received tracing.RecvEvent
	transfer tracing.TransferEvent
	resume   tracing.ResumeEvent
	route    []platform.LinkID
}

// A call is the story of the action that a process is in.
type call struct {
	entered, busy float64
	// since is when the process blocked, or when it began to compute or pause if isBusy.
	since      float64
	isBusy     bool
	releasedBy tracing.MessageID
	completed  []int
}

func newHooks(tracers []tracing.Tracer, pids int) *hooks {
	if len(tracers) == 0 {
		return nil
	}
	h := &hooks{tracers: tracers, calls: make([]call, pids)}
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

// begin, failure and linkLoad also serve a replay without hooks.
func (h *hooks) begin(e *engine) error {
	if h == nil {
		return nil
	}
	run := describe(e)
	for _, tracer := range h.tracers {
		if t, ok := tracer.(tracing.Beginner); ok {
			if err := t.Begin(run); err != nil {
				return err
			}
		}
	}
	return nil
}

func describe(e *engine) *tracing.Run {
	p, factor, loopback := e.options.Platform, e.options.Scale.Bandwidth, e.params.LoopbackBandwidth
	run := &tracing.Run{Platform: p.Name(), Options: e.options.Config, Links: p.NumLinks()}
	run.Link = func(id tracing.LinkID) tracing.Link {
		bandwidth := p.Link(platform.LinkID(id)).Bandwidth
		if platform.LinkID(id) == p.Loopback() {
			bandwidth = loopback
		}
		return tracing.Link{Name: p.LinkName(platform.LinkID(id)), Bandwidth: bandwidth * factor}
	}
	for i := range e.jobs {
		j := &e.jobs[i]
		hosts := make([]string, len(j.pids))
		for r, pid := range j.pids {
			hosts[r] = p.HostName(e.hostOf(pid))
		}
		run.Jobs = append(run.Jobs, tracing.Job{Name: j.Name, Trace: j.trace, Start: j.Start, PIDs: j.pids, Hosts: hosts})
	}
	return run
}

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

func (h *hooks) linkLoad(e *engine) func(platform.LinkID, float64) {
	if h == nil || len(h.links) == 0 {
		return nil
	}
	event := new(tracing.LinkLoadEvent)
	return func(link platform.LinkID, load float64) {
		*event = tracing.LinkLoadEvent{Time: e.machine.Now, Link: tracing.LinkID(link), Load: load}
		for _, t := range h.links {
			t.LinkLoad(event)
		}
	}
}

func (p *process) identity() tracing.Process {
	return tracing.Process{Job: p.job.id, Rank: p.rank, PID: p.pid}
}

// publicIndex is -1 for an action that the engine has made up.
func (p *process) publicIndex(index int32) int {
	if int(index) == len(p.steps) {
		return -1
	}
	return int(index)
}

func (h *hooks) commIn(e *engine, p *process) {
	c, event := &h.calls[p.pid], &h.in
	c.entered, c.busy, c.releasedBy, c.completed = e.machine.Now, 0, 0, c.completed[:0]
	event.Time, event.Process, event.Index = e.machine.Now, p.identity(), p.publicIndex(p.index)
	event.Position = p.job.trace.Position(p.rank, event.Index)
	e.report(p, &event.Action)
	for _, t := range h.tracers {
		t.CommIn(event)
	}
}

// report says what a process is about to do, from the pids and the request that the engine will use.
func (e *engine) report(p *process, a *tracing.Action) {
	switch *a = *p.action; {
	case a.Kind == tracing.Compute:
		a.Amount = p.flops
	case a.Kind.IsPointToPoint():
		a.Src, a.Dst = e.rankOf(a.Comm, p.op.src), e.rankOf(a.Comm, p.op.dst)
	case a.Kind.IsCollective():
		if a.Kind.HasRoot() {
			a.Root = e.rankOf(a.Comm, p.op.dst)
		}
	case (a.Kind == tracing.Wait || a.Kind == tracing.Test) && a.Target == tracing.Named:
		n := p.askedName()
		if id := e.findRequest(p, 0); id != 0 {
			n = e.requests[id].name
		}
		a.Src, a.Dst, a.Tag = e.rankOf(a.Comm, n.src), e.rankOf(a.Comm, n.dst), n.tag
	}
}

func (h *hooks) commOut(e *engine, p *process, last bool) {
	c, event := &h.calls[p.pid], &h.out
	event.Time, event.Process, event.Kind, event.Index = e.machine.Now, p.identity(), p.action.Kind, p.publicIndex(p.index)
	event.Entered, event.Busy, event.ReleasedBy, event.Completed, event.Last = c.entered, c.busy, c.releasedBy, c.completed, last
	for _, t := range h.tracers {
		t.CommOut(event)
	}
}

// busy notes that a process computes or pauses until it is next woken.
func (h *hooks) busy(e *engine, p *process) {
	c := &h.calls[p.pid]
	c.since, c.isBusy = e.machine.Now, true
}

// advanced tells of the processes that wake and of the transfers that become active at a new date.
func (h *hooks) advanced(e *engine, instant *network.Instant) {
	for _, pid := range instant.Woken {
		if c := &h.calls[pid]; c.isBusy {
			c.busy, c.isBusy = c.busy+(e.machine.Now-c.since), false
		}
	}
	for _, id := range instant.Activated {
		h.phase(e, messageID(id), tracing.Active)
	}
}

func (h *hooks) blocked(e *engine, p *process) { h.calls[p.pid].since = e.machine.Now }

func (h *hooks) completed(p *process, index int32) {
	c := &h.calls[p.pid]
	c.completed = append(c.completed, int(index))
}

func (h *hooks) resumed(e *engine, p *process, by side) {
	c, transfer := &h.calls[p.pid], &h.transfers[by.message()]
	c.releasedBy = transfer.ID
	for _, t := range h.causes {
		h.resume = tracing.ResumeEvent{Time: e.machine.Now, Since: c.since, Process: p.identity(),
			Sending: by.end() == sender, Transfer: *transfer}
		t.Resume(&h.resume)
	}
}

func (h *hooks) send(e *engine, p *process, id messageID) {
	for int(id) >= len(h.transfers) {
		h.transfers = append(h.transfers, tracing.Transfer{})
	}
	h.sent++
	m, public := &e.messages[id], &h.transfers[id].Message
	*public = tracing.Message{ID: h.sent, Src: p.identity(), Dst: e.processes[m.dst].identity(), Comm: m.comm,
		Tag: tracing.Tag(m.channel), Bytes: m.bytes, Sent: e.machine.Now, SendIndex: p.publicIndex(p.index)}
	if m.channel < anyChannel {
		if public.Tag, public.Collective = tracing.NoTag, p.action.Kind; p.action.Kind == tracing.Finalize {
			public.Collective = tracing.Barrier
		}
	}
	h.posted.Time, h.posted.Message = e.machine.Now, *public
	for _, t := range h.tracers {
		t.Send(&h.posted)
	}
}

func (h *hooks) recv(e *engine, id messageID) {
	m, event := &e.messages[id], &h.received
	event.Time, event.Message = e.machine.Now, h.transfers[id].Message
	event.RecvIndex = e.processes[m.dst].publicIndex(m.index[receiver])
	for _, t := range h.tracers {
		t.Recv(event)
	}
}

func (h *hooks) started(e *engine, id messageID, byReceiver bool, launch network.Launch) {
	if len(h.causes) == 0 {
		return
	}
	transfer := &h.transfers[id]
	transfer.Started, transfer.ByReceiver, transfer.Alone, transfer.Bottleneck = e.machine.Now, byReceiver, launch.Alone, tracing.NoLink
	if h.phase(e, id, tracing.Started); launch.Active {
		h.phase(e, id, tracing.Active)
	}
}

func (h *hooks) arrived(e *engine, id messageID, bottleneck platform.LinkID) {
	if len(h.causes) > 0 {
		h.transfers[id].Bottleneck = tracing.LinkID(bottleneck)
		h.phase(e, id, tracing.Arrived)
	}
}

func (h *hooks) phase(e *engine, id messageID, phase tracing.Phase) {
	m, event := &e.messages[id], &h.transfer
	event.Time, event.Phase, event.Transfer, event.Route = e.machine.Now, phase, h.transfers[id], event.Route[:0]
	if !e.options.IdealNetwork {
		// The transfer has started on this route, so there is one.
		h.route, _, _ = e.options.Platform.AppendRoute(h.route[:0], e.hostOf(m.src), e.hostOf(m.dst))
		for _, link := range h.route {
			event.Route = append(event.Route, tracing.LinkID(link))
		}
	}
	for _, t := range h.causes {
		t.Transfer(event)
	}
}
