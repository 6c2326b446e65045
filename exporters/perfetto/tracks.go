package perfetto

import (
	"fmt"
	"math"

	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/internal/inflight"
	"github.com/retrace-mpi/retrace/tracing"
)

// A tick is a nanosecond, the resolution of Perfetto's clock.
type tick int64

// lastDate, in seconds, keeps a tick from overflowing.
const lastDate = 9e9

// tracks turns dates into ticks.
//
// Perfetto ties an arrow to the slices that enclose its ends, and drops one
// that ends before it starts. Where slices touch or have no length, a shared
// tick would tie it to the wrong one. So the ends of an arrow are put strictly
// inside their slices and strictly in order, and a slice that is too short for
// that borrows ticks from those that follow it.
//
// From version 52, Perfetto also points an arrow from the slice that starts first.
// So where the receiving action starts no later than the sending one, the arrow
// ends in a receipt: a short slice within that action, at the date of the receipt.
// So does every arrow on a window, which has nothing to do with the action that it ends in.
type tracks struct {
	file    *file
	tracks  []track // by slot
	regions export.OpenRegions[region]
	sent    inflight.Table[tracing.MessageID, origin]
	now     tick
}

// A track holds the latest slice of a rank.
type track struct {
	action record
	// While the slice is open, end is the earliest tick at which it may end.
	start, end tick
	open       bool
	// latest is the last tick that an arrow or a receipt has taken, and receipt the middle of the last receipt.
	latest, receipt tick
}

// A point is one end of an arrow.
type point struct {
	at   tick
	slot export.Slot
}

// A region is an open slice around actions. It starts a tick before what it holds, and ends a tick after.
type region struct {
	id    tracing.RegionID
	start tick
}

// An origin is where an arrow starts, and when the slice around that does.
type origin struct {
	point
	since tick
}

func (t *tracks) add(batch []record) error {
	t.file.begin()
	for i := range batch {
		r := &batch[i]
		if !(r.time < lastDate) {
			return fmt.Errorf("the run reaches %g s, and Perfetto's clock stops at %g s: choose another output", r.time, lastDate)
		}
		t.now = tick(math.Round(r.time * 1e9))
		switch r.operation {
		case enter:
			track := &t.tracks[r.slot]
			track.action = *r
			track.open = true
			track.start = max(t.now, track.end)
			track.end = track.start + 2
		case leave:
			t.leave(r.slot)
		case enterRegion:
			t.enterRegion(r.slot, tracing.RegionID(r.id))
		case leaveRegion:
			t.leaveRegion(r.slot, tracing.RegionID(r.id))
		case send:
			t.withinSlice(r, t.send)
		case receive:
			t.withinSlice(r, t.receive)
		case load:
			t.file.counter(tracing.LinkID(r.id), t.now, r.amount)
		}
	}
	return t.file.text.Err()
}

// withinSlice places the end of an arrow. A window also serves a rank
// that is in no action, such as one that has ended, and gets a slice for that.
func (t *tracks) withinSlice(r *record, place func(*record)) {
	track := &t.tracks[r.slot]
	if track.open {
		place(r)
		return
	}
	track.start = max(t.now, track.end)
	place(r)
	t.file.service(point{track.start, r.slot}, track.end)
}

func (t *tracks) send(r *record) {
	t.sent.Add(tracing.MessageID(r.id), origin{t.pointOn(r.slot, 0), t.tracks[r.slot].start})
}

func (t *tracks) receive(r *record) {
	from := t.sent.Take(tracing.MessageID(r.id))
	if r.role == 0 && t.tracks[r.slot].start > from.since {
		t.file.arrow(r, from.point, t.pointOn(r.slot, from.at+1))
	} else {
		t.file.arrow(r, from.point, t.receipt(r.slot, from))
	}
}

// pointOn places the end of an arrow in a rank's open slice, not before earliest.
func (t *tracks) pointOn(slot export.Slot, earliest tick) point {
	track := &t.tracks[slot]
	at := max(t.now-1, track.start+1, earliest) // a tick early, since the slice often ends now
	if track.receipt > track.start {
		at = max(at, track.receipt+2)
	}
	track.latest = max(track.latest, at)
	track.end = max(track.end, at+1)
	return point{at, slot}
}

// receipt places the end of an arrow in a slice of its own, which starts after the one that it comes from.
func (t *tracks) receipt(slot export.Slot, from origin) point {
	track := &t.tracks[slot]
	// Messages that are taken together share a receipt.
	if track.receipt <= max(track.start, from.at) || track.receipt < t.now-2 {
		start := max(t.now-3, track.start+1, track.latest+1, from.at)
		t.file.receipt(point{start, slot})
		track.receipt = start + 1
		track.latest = start + 2
		track.end = max(track.end, start+3)
	}
	return point{track.receipt, slot}
}

func (t *tracks) enterRegion(slot export.Slot, id tracing.RegionID) {
	track := &t.tracks[slot]
	start := max(t.now, track.end)
	track.end = start + 1
	t.regions.Enter(slot, id, region{id, start})
}

func (t *tracks) leaveRegion(slot export.Slot, id tracing.RegionID) {
	track := &t.tracks[slot]
	interrupted := t.regions.Leave(slot, id, func(r region) {
		track.end = max(track.end+1, t.now)
		t.file.region(r.id, point{r.start, slot}, track.end)
	})
	for _, inner := range interrupted {
		t.enterRegion(slot, inner)
	}
}

func (t *tracks) leave(slot export.Slot) {
	track := &t.tracks[slot]
	if !track.open {
		return
	}
	track.end = max(track.end, t.now)
	track.open = false
	t.file.slice(&track.action, track.start, track.end)
}

// finish ends the slices that a failed replay has left open, and the file.
func (t *tracks) finish() error {
	t.file.begin()
	for slot := range t.tracks {
		t.leave(export.Slot(slot))
		t.leaveRegion(export.Slot(slot), tracing.NoRegion)
	}
	return t.file.close()
}
