package analysis

import (
	"cmp"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Link says how much one link of the platform was used.
type Link struct {
	ID   tracing.LinkID `json:"-"`
	Name string         `json:"name"`
	// Label says in plain words what it joins, where the name does not.
	Label string `json:"label,omitzero"`
	// Bandwidth is in bytes per second.
	Bandwidth float64 `json:"bandwidth"`
	// Messages and Bytes count the payloads routed over it, without cross-traffic.
	Messages int64 `json:"messages"`
	Bytes    int64 `json:"bytes"`
	// Busy is how long bytes of at least one message were flowing over it.
	Busy float64 `json:"busy"`
	// Contention is the time of that class, summed over ranks, for which it is the culprit.
	Contention float64 `json:"contention"`
	// Critical is the contention on the critical path for which it is the culprit.
	Critical float64 `json:"critical"`
}

// String gives the label and the name.
func (l Link) String() string { return tracing.Link{Name: l.Name, Label: l.Label}.String() }

// BusyShare returns the share of the run, or of its window, for which a link was busy.
func (r *Report) BusyShare(l Link) float64 {
	return l.Busy / cmp.Or(r.Restriction.overlap(0, r.SimulatedTime), 1)
}

// span names what a link's busy share is of.
func (r *Report) span() string {
	if r.Restriction.overlap(0, r.SimulatedTime) < r.SimulatedTime {
		return "window"
	}
	return "run"
}

type linkState struct {
	messages, bytes         int64
	busy, since, contention float64
	flows                   int32
}

// A linkTable has pages only where links are used: a platform may have far more.
type linkTable struct {
	pages  []*[linkPage]linkState
	window Restriction
}

const linkPage = 64

func (t *linkTable) get(id tracing.LinkID) *linkState {
	page := int(id) / linkPage
	if page >= len(t.pages) {
		t.pages = append(t.pages, make([]*[linkPage]linkState, page+1-len(t.pages))...)
	}
	if t.pages[page] == nil {
		t.pages[page] = new([linkPage]linkState)
	}
	return &t.pages[page][id%linkPage]
}

func (t *linkTable) carry(route []tracing.LinkID, bytes int64) {
	for _, id := range route {
		l := t.get(id)
		l.messages++
		l.bytes += bytes
	}
}

func (t *linkTable) enter(route []tracing.LinkID, now float64) {
	for _, id := range route {
		l := t.get(id)
		l.flows++
		if l.flows == 1 {
			l.since = now
		}
	}
}

func (t *linkTable) leave(route []tracing.LinkID, now float64) {
	for _, id := range route {
		l := t.get(id)
		l.flows--
		if l.flows == 0 {
			l.busy += t.window.overlap(l.since, now)
		}
	}
}

// report lists the links in use, the hottest first. Flows still under way count up to end.
func (t *linkTable) report(run *tracing.Run, end float64, critical map[tracing.LinkID]float64) []Link {
	links := []Link{}
	for p, page := range t.pages {
		if page == nil {
			continue
		}
		for i, l := range page {
			id := tracing.LinkID(p*linkPage + i)
			if l.flows > 0 {
				l.busy += t.window.overlap(l.since, end)
			}
			if l.messages == 0 && l.busy == 0 && l.contention == 0 && critical[id] == 0 {
				continue
			}
			about := run.Link(id)
			links = append(links, Link{id, about.Name, about.Label, about.Bandwidth, l.messages, l.bytes, l.busy, l.contention, critical[id]})
		}
	}
	slices.SortFunc(links, func(a, b Link) int {
		return cmp.Or(cmp.Compare(b.Contention, a.Contention), cmp.Compare(b.Busy, a.Busy), cmp.Compare(a.ID, b.ID))
	})
	return links
}
