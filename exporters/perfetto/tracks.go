package perfetto

import (
	"fmt"
	"math"

	"github.com/retrace-mpi/retrace/exporters/internal/export"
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
type tracks struct {
	file   *file
	tracks []track // by slot
	sent   export.InFlight[point]
	now    tick
}

// A track holds the latest slice of a rank.
type track struct {
	action record
	// While the slice is open, end is the earliest tick at which it may end.
	start, end tick
	open       bool
}

// A point is one end of an arrow.
type point struct {
	at   tick
	slot export.Slot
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
			track.action, track.open = *r, true
			track.start = max(t.now, track.end)
			track.end = track.start + 2
		case leave:
			t.leave(r.slot)
		case send:
			t.sent.Add(tracing.MessageID(r.id), t.pointOn(r.slot, 0))
		case receive:
			from := t.sent.Take(tracing.MessageID(r.id))
			t.file.arrow(r.id, r.kind, from, t.pointOn(r.slot, from.at+1))
		case load:
			t.file.counter(tracing.LinkID(r.id), t.now, r.amount)
		}
	}
	return t.file.text.Err()
}

// pointOn places the end of an arrow in a rank's open slice, not before earliest.
func (t *tracks) pointOn(slot export.Slot, earliest tick) point {
	track := &t.tracks[slot]
	at := max(t.now-1, track.start+1, earliest) // a tick early, since the slice often ends now
	track.end = max(track.end, at+1)
	return point{at, slot}
}

func (t *tracks) leave(slot export.Slot) {
	track := &t.tracks[slot]
	track.end, track.open = max(track.end, t.now), false
	t.file.slice(&track.action, track.start, track.end)
}

// finish ends the slices that a failed replay has left open, and the file.
func (t *tracks) finish() error {
	t.file.begin()
	for slot := range t.tracks {
		if t.tracks[slot].open {
			t.leave(export.Slot(slot))
		}
	}
	return t.file.close()
}
