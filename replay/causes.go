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
	if h.engine.isAhead(p) {
		return // by its own date, it has not had to wait
	}
	s, transfer := &h.states[p.pid], &h.transfers[by.message()]
	s.releasedBy = transfer.ID
	for _, t := range h.causes {
		h.resume = tracing.ResumeEvent{Time: h.now(), Since: min(s.since, h.now()), Process: p.identity(),
			Sending: by.end() == match.Sender, Transfer: *transfer}
		if h.engine.state(by).stage < done {
			h.resume.Probed = true
			h.resume.Transfer = tracing.Transfer{Message: transfer.Message, Started: h.now(), Bottleneck: tracing.NoLink}
		}
		t.Resume(&h.resume)
	}
}

func (h *hooks) linkLoad() func(platform.LinkID, float64) {
	if h == nil || len(h.links) == 0 {
		return nil
	}
	event := new(tracing.LinkLoadEvent)
	return func(link platform.LinkID, load float64) {
		h.fireDeferred(h.now())
		*event = tracing.LinkLoadEvent{Time: h.now(), Link: tracing.LinkID(link), Load: load}
		for _, t := range h.links {
			t.LinkLoad(event)
		}
	}
}
