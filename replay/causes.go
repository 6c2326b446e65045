package replay

import (
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/replay/internal/network"
	"github.com/retrace-mpi/retrace/replay/internal/protocol"
	"github.com/retrace-mpi/retrace/tracing"
)

// observer returns what follows the journeys of messages for the [tracing.CauseTracer]s, or nil without any.
func (h *hooks) observer() protocol.Observer {
	if h == nil || len(h.causes) == 0 {
		return nil
	}
	return h
}

func (h *hooks) Started(id protocol.MessageID, by match.End, alone float64) {
	transfer := &h.transfers[id]
	*transfer = tracing.Transfer{Message: transfer.Message, Started: h.now(), Progressed: h.now(),
		ByReceiver: by == match.Receiver, Alone: alone, Bottleneck: tracing.NoLink}
	if receiver := &h.engine.messages[id].sides[match.Receiver]; receiver.stage >= inFlight {
		transfer.Dst.Thread = receiver.thread
	}
	h.phase(id, tracing.Started)
}

func (h *hooks) Progressed(id protocol.MessageID, by match.End, alone float64) {
	transfer := &h.transfers[id]
	transfer.Progressed, transfer.Alone = h.now(), alone
	transfer.ByReceiver = by == match.Receiver
	transfer.Bottleneck = tracing.NoLink
	h.phase(id, tracing.Progressed)
}

func (h *hooks) Active(id protocol.MessageID) { h.phase(id, tracing.Active) }

func (h *hooks) Jammed(id protocol.MessageID, link platform.LinkID) {
	h.transfers[id].Bottleneck = tracing.LinkID(link)
}

func (h *hooks) Arrived(id protocol.MessageID) { h.phase(id, tracing.Arrived) }

func (h *hooks) phase(id protocol.MessageID, phase tracing.Phase) {
	e, event := h.engine, &h.transfer
	*event = tracing.TransferEvent{Time: h.now(), Phase: phase, Transfer: h.transfers[id], Route: event.Route[:0]}
	m := &e.messages[id]
	if starter := m.Src; e.hasThreads && phase == tracing.Progressed {
		if event.ByReceiver {
			starter = m.Dst
		}
		if e.acting.pid == starter {
			event.Thread = e.acting.number
		}
	}
	switch src, dst := e.hosts[m.Src], e.hosts[m.Dst]; {
	case e.options.IdealNetwork:
	case src == dst && e.params.Real.On():
		event.Route = append(event.Route, tracing.LinkID(network.Memory(e.options.Platform, src)))
	default:
		// The transfer has started on this route, so there is one.
		h.route, _, _ = e.options.Platform.AppendRoute(h.route[:0], src, dst)
		for _, link := range h.route {
			event.Route = append(event.Route, tracing.LinkID(link))
		}
	}
	for _, t := range h.causes {
		t.Transfer(event)
	}
}

func (h *hooks) resumed(p *process, by side) {
	if by == 0 {
		return // no message has let it go on
	}
	if h.engine.isAhead(p) {
		return // by its own date, it has not had to wait
	}
	s, transfer := &h.states[p.id], &h.transfers[by.message()]
	s.releasedBy = transfer.ID
	for _, t := range h.causes {
		h.resume = tracing.ResumeEvent{Time: h.now(), Since: min(s.since, h.now()), Process: p.identity(),
			Sending: by.end() == match.Sender, Transfer: *transfer}
		if h.engine.state(by).stage < done && transfer.Role == 0 {
			h.resume.Probed = true
			h.resume.Transfer = tracing.Transfer{Message: transfer.Message, Started: h.now(), Bottleneck: tracing.NoLink}
		}
		t.Resume(&h.resume)
	}
}

// accessStarted tells of the transfer of a call on a file, which a process has set going.
func (h *hooks) accessStarted(a *access, starter *process) {
	h.accesses--
	message := tracing.Message{ID: h.accesses, Src: starter.identity(), Dst: a.process.identity(), Tag: tracing.NoTag, Bytes: a.bytes, Sent: h.now()}
	a.transfer = tracing.Transfer{Message: message, OnFile: true, Started: h.now(), Progressed: h.now(), Bottleneck: tracing.NoLink}
	h.accessPhase(a, tracing.Started)
	if !h.engine.movesBytes(a) {
		h.accessPhase(a, tracing.Active)
	}
}

func (h *hooks) accessPhase(a *access, phase tracing.Phase) {
	h.transfer = tracing.TransferEvent{Time: h.now(), Phase: phase, Transfer: a.transfer, Route: h.transfer.Route[:0]}
	if e := h.engine; e.movesBytes(a) && !e.options.IdealNetwork {
		out, link := e.options.Platform.HostLink(e.hosts[a.process.pid])
		if a.writes {
			link = out
		}
		if link != platform.NoLink {
			h.transfer.Route = append(h.transfer.Route, tracing.LinkID(link))
		}
	}
	for _, t := range h.causes {
		t.Transfer(&h.transfer)
	}
}

// accessEnded tells of its end, and of the process if that lets it go on.
func (h *hooks) accessEnded(a *access, releases bool) {
	h.accessPhase(a, tracing.Arrived)
	p := a.process
	if !releases || h.engine.isAhead(p) {
		return
	}
	s := &h.states[p.id]
	s.releasedBy = 0
	for _, t := range h.causes {
		h.resume = tracing.ResumeEvent{Time: h.now(), Since: min(s.since, h.now()), Process: p.identity(), Transfer: a.transfer}
		t.Resume(&h.resume)
	}
}

func (h *hooks) linkLoad() func(platform.LinkID, float64) {
	if h == nil || len(h.links) == 0 {
		return nil
	}
	event := new(tracing.LinkLoadEvent)
	return func(link platform.LinkID, load float64) {
		if link == network.FileLink(h.engine.options.Platform) {
			return // it is none of the run's links
		}
		h.fireDeferred(h.now())
		*event = tracing.LinkLoadEvent{Time: h.now(), Link: tracing.LinkID(link), Load: load}
		for _, t := range h.links {
			t.LinkLoad(event)
		}
	}
}
