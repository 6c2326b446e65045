package paje

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/internal/inflight"
	"github.com/retrace-mpi/retrace/tracing"
)

// A timeline knows what is open at each date, so that it can cut states and
// arrows at both edges of the window, and leave none open at the end.
type timeline struct {
	file     *file
	from, to float64
	// opened is set once time has passed from, and what was open then is
	// written. Waiting that long leaves out what ends exactly at from.
	opened, closed bool
	now            float64

	states  []state // by slot
	regions export.OpenRegions[region]
	arrows  inflight.Table[tracing.MessageID, arrow]
	// loads holds the links that are busy, until the window is opened.
	loads map[tracing.LinkID]float64
}

type state struct {
	bytes   float64
	kind    tracing.Kind // 0 between actions
	written bool
}

type region struct {
	id      tracing.RegionID
	written bool
}

type arrow struct {
	bytes      float64
	src, dst   export.Slot
	isOneSided bool
	written    bool
}

func newTimeline(f *file, options Options) *timeline {
	return &timeline{
		file: f, from: options.From, to: cmp.Or(options.To, math.Inf(1)), now: -1,
		states: make([]state, f.roster.Len()), loads: map[tracing.LinkID]float64{},
		regions: export.OpenRegions[region]{},
	}
}

func (t *timeline) add(batch []record) error {
	t.file.begin(t.from)
	for i := range batch {
		r := &batch[i]
		if r.time != t.now {
			t.advance(r.time)
		}
		if t.closed {
			break
		}
		t.apply(r)
	}
	return t.file.text.Err()
}

func (t *timeline) advance(now float64) {
	t.now = now
	if !t.opened && now > t.from {
		t.open()
	}
	switch {
	case now >= t.to:
		t.close(t.to)
	case t.opened:
		t.file.setTime(now)
	}
}

func (t *timeline) apply(r *record) {
	within := t.now >= t.from
	if within && !t.opened && (r.operation == enter || r.operation == change || r.operation == enterRegion) {
		t.showRegions(r.slot) // they lie under what starts with the window
	}
	switch r.operation {
	case enter, leave, change:
		s := &t.states[r.slot]
		if s.written {
			t.file.popState(r.slot)
		}
		*s = state{}
		if r.operation != leave {
			*s = state{r.amount, r.kind, within}
		}
		if s.written {
			t.file.pushState(r.slot, r.kind, r.amount)
		}
	case enterRegion:
		t.enterRegion(r.slot, tracing.RegionID(r.id), within)
	case leaveRegion:
		for _, id := range t.leaveRegion(r.slot, tracing.RegionID(r.id)) {
			t.enterRegion(r.slot, id, within)
		}
	case send:
		id := tracing.MessageID(r.id)
		a := arrow{r.amount, r.slot, r.dst, r.isOneSided, within}
		t.arrows.Add(id, a)
		if within {
			t.file.startLink(id, a)
		}
	case receive:
		id := tracing.MessageID(r.id)
		if a := t.arrows.Take(id); a.written {
			a.dst = r.dst // only now is its thread known
			t.file.endLink(id, a)
		}
	case load:
		switch link := tracing.LinkID(r.id); {
		case t.opened:
			t.file.setLoad(link, r.amount)
		case r.amount == 0:
			delete(t.loads, link)
		default:
			t.loads[link] = r.amount
		}
	}
}

func (t *timeline) enterRegion(slot export.Slot, id tracing.RegionID, within bool) {
	t.regions.Enter(slot, id, region{id, within})
	if within {
		t.file.pushRegion(slot, id)
	}
}

func (t *timeline) leaveRegion(slot export.Slot, id tracing.RegionID) (interrupted []tracing.RegionID) {
	return t.regions.Leave(slot, id, func(r region) {
		if r.written {
			t.file.popState(slot)
		}
	})
}

// showRegions writes the regions that a rank entered before the window.
func (t *timeline) showRegions(slot export.Slot) {
	t.regions.Each(slot, func(r *region) {
		if !r.written {
			r.written = true
			t.file.pushRegion(slot, r.id)
		}
	})
}

// open writes, at the start of the window, what began before it and is still going on.
func (t *timeline) open() {
	t.opened = true
	for slot := range t.states {
		t.showRegions(export.Slot(slot))
		if s := &t.states[slot]; s.kind != 0 && !s.written {
			s.written = true
			t.file.pushState(export.Slot(slot), s.kind, s.bytes)
		}
	}
	for id, a := range t.arrows.All() {
		if !a.written {
			a.written = true
			t.arrows.Take(id)
			t.arrows.Add(id, a)
			t.file.startLink(id, a)
		}
	}
	for _, link := range slices.Sorted(maps.Keys(t.loads)) {
		t.file.setLoad(link, t.loads[link])
	}
	t.loads = nil
}

// close ends all that is open: pj_dump rejects a link without an end.
func (t *timeline) close(date float64) {
	if t.closed {
		return
	}
	t.closed = true
	t.file.setTime(date)
	for id, a := range t.arrows.All() {
		t.file.endLink(id, a)
	}
	for slot, s := range t.states {
		if s.written {
			t.file.popState(export.Slot(slot))
		}
		t.leaveRegion(export.Slot(slot), tracing.NoRegion)
	}
	t.file.destroyContainers()
}

// finish completes the file of a run whose last rank ends at end.
func (t *timeline) finish(end float64) error {
	if t.from > end {
		return fmt.Errorf("the Paje window starts at %v s, but the run ends at %v s: start it earlier", t.from, end)
	}
	t.file.begin(t.from)
	if !t.opened {
		t.open()
	}
	t.close(min(max(end, t.now), t.to))
	return t.file.text.Flush()
}
