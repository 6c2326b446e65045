package extrapolate

import (
	"github.com/retrace-mpi/retrace/tracing"
)

// This file follows a rank that loops over all others. For each of its calls with a
// recorded rank, the new hub makes one with every follower of that rank.

// A hub is the state of a new rank in the middle of a star.
type hub struct {
	// work is its latest computation, if no call has followed it.
	work tracing.Action
	// earlier holds the computation before the previous call at each site.
	earlier map[tracing.SiteID]tracing.Action
	// requests holds those that stand for each recorded request which is pending.
	requests   map[tracing.Handle][]tracing.Handle
	lastHandle tracing.Handle
}

// starMessage writes a send, a receive or a probe of a star.
func (w *lifter) starMessage(f *follower, s *resized) {
	a := s.action
	in := w.instanceOf(f, a.Comm)
	oldHub := s.call.conversation.hub(w.base.Ranks())
	newHub := in.heirs[w.base.RankIn(a.Comm, oldHub)]
	other := w.base.WorldRank(a.Comm, max(a.Dst, a.Src))
	with := func(peer tracing.Rank) *tracing.Action {
		made := a
		made.Comm = in.id
		if a.Dst >= 0 {
			made.Dst = peer
		}
		if a.Src >= 0 {
			made.Src = peer
		}
		made.Wildcard = a.Wildcard && peer >= 0
		return &made
	}

	switch {
	case other < 0 || other == w.rank:
		w.emit(f, with(in.places[f.rank]), s.site)
	case w.rank != oldHub:
		w.emit(f, with(newHub), s.site)
	case in.places[f.rank] != newHub: // it only follows the hub
		if a.Kind != tracing.Probe {
			w.emit(f, with(tracing.ProcNull), s.site)
		}
	default:
		if f.hub == nil {
			f.hub = &hub{earlier: map[tracing.SiteID]tracing.Action{}, requests: map[tracing.Handle][]tracing.Handle{}}
		}
		h := f.hub
		if len(h.requests) == 0 {
			h.lastHandle = w.base.lastHandle
		}
		work := h.repeatedWork(s.site)
		for i, peer := range w.followers[other] {
			made := with(in.places[peer])
			if i > 0 {
				w.emitWork(f, &work)
				if a.Handle != 0 {
					h.lastHandle++
					made.Handle = h.lastHandle
					h.requests[a.Handle] = append(h.requests[a.Handle], made.Handle)
				}
			}
			w.emit(f, made, s.site)
		}
	}
}

// repeatedWork returns the computation between the copies of a call. That before the first call of a loop
// holds all that came before the loop, so the shorter of the last two at the site serves.
func (h *hub) repeatedWork(site tracing.SiteID) tracing.Action {
	work, earlier := h.work, h.earlier[site]
	h.earlier[site] = work
	h.work = tracing.Action{}
	if earlier.Amount < work.Amount {
		return earlier
	}
	return work
}

func (w *lifter) emitWork(f *follower, work *tracing.Action) {
	if work.Kind == tracing.Compute {
		w.emit(f, work, tracing.NoSite)
	}
}

// complete writes an action of a hub. If that completes requests, it also completes those that were added to them.
func (w *lifter) complete(f *follower, a *tracing.Action, site tracing.SiteID) {
	var own, added []tracing.Handle
	for handle := range a.Requests {
		own = append(own, handle)
		added = append(added, f.hub.requests[handle]...)
		delete(f.hub.requests, handle)
	}
	switch a.Kind {
	case tracing.Waitall, tracing.Waitsome, tracing.Testall, tracing.Testsome:
		if added != nil {
			a.Extra = &tracing.Extra{Handles: append(own, added...)}
			a.Number = -1
		}
		w.emit(f, a, site)
		return
	}
	w.emit(f, a, site)
	work := f.hub.repeatedWork(site)
	for _, handle := range added {
		if a.Handle != 0 {
			a.Handle = handle
		} else {
			a.Extra = &tracing.Extra{Handles: []tracing.Handle{handle}}
		}
		w.emitWork(f, &work)
		w.emit(f, a, site)
	}
}
