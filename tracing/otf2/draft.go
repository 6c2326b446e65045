package otf2

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A step is an action of a rank, with its event and its call.
type step struct {
	// action has no Kind while it is unknown. If it stays so, the step is left out.
	action tracing.Action
	event  uint32
	call   tracing.Call
}

// A draft is the steps of a rank as its own events give them. Its communicators have the ids
// of their definitions, and its collectives the totals of [contributionOf].
//
// Events come too late to write each step at once: only the completion of a receive says
// whom it was from, a send may be cancelled, and the computations after the last call are
// known to be so only at the end. So the latest steps wait in a window, where they can
// change. The few that change after they have left it get a note, which the merger applies.
type draft struct {
	stream *tracing.Stream
	// corrections has, by index, the actions of the steps that were changed in the stream.
	corrections map[int]tracing.Action
	// forgotten lists the steps of the stream that were taken back, in order.
	forgotten []indexRange
	// firstUses has the first step that uses each communicator but the world.
	firstUses map[commUse]int
}

type indexRange struct{ from, to int }

type commUse struct {
	comm         tracing.CommID
	isCollective bool
}

// A drafter writes one draft after the other.
type drafter struct {
	*draft
	writer *tracing.Writer
	// written counts the steps in the stream, and window holds those that follow.
	written int
	window  []step
	// thread is whose the next step is, and turn whose the last was. ends has the length of the draft after the last step of each.
	thread, turn tracing.Thread
	ends         []int
}

// leastWindow is how many steps can always change without a note. windowPerRequest is how many more can for
// each pending request, so that a wide exchange needs no notes either. A test makes both 0.
var leastWindow, windowPerRequest = 1 << 10, 16

// begin starts a new draft.
func (d *drafter) begin() *draft {
	d.draft = &draft{stream: new(tracing.Stream)}
	d.writer.Select(d.stream)
	d.written = 0
	d.window = d.window[:0]
	d.thread, d.turn = 0, 0
	d.ends = d.ends[:0]
	return d.draft
}

// len returns the index of the next step.
func (d *drafter) len() int { return d.written + len(d.window) }

// add appends a step whose action is not known yet, and returns its index.
func (d *drafter) add(event uint32, call tracing.Call) int {
	if d.thread != d.turn {
		d.turn = d.thread
		a := tracing.NewAction(tracing.SwitchThread)
		a.Thread = d.thread
		d.window = append(d.window, step{action: a, event: event})
	}
	d.window = append(d.window, step{event: event, call: call})
	for int(d.thread) >= len(d.ends) {
		d.ends = append(d.ends, 0)
	}
	d.ends[d.thread] = d.len()
	return d.len() - 1
}

// lastOf returns a number that grows with each step of a thread, and is 0 before its first.
func (d *drafter) lastOf(thread tracing.Thread) int {
	if int(thread) >= len(d.ends) {
		return 0
	}
	return d.ends[thread]
}

// set gives a step its action, or takes it away with the zero Action.
func (d *drafter) set(index int, a *tracing.Action) {
	if a.Comm != tracing.World {
		d.noteUse(index, commUse{a.Comm, a.Kind.IsCollective()})
	}
	if index >= d.written {
		d.window[index-d.written].action = *a
		return
	}
	if d.corrections == nil {
		d.corrections = map[int]tracing.Action{}
	}
	d.corrections[index] = *a
}

func (d *drafter) noteUse(index int, use commUse) {
	if first, used := d.firstUses[use]; used && first < index {
		return
	}
	if d.firstUses == nil {
		d.firstUses = map[commUse]int{}
	}
	d.firstUses[use] = index
}

// setTook gives a step of the current call its measured time.
func (d *drafter) setTook(index int, seconds float64) {
	if index >= d.written && index < d.len() {
		d.window[index-d.written].call.Took = seconds
	}
}

// forget takes back the steps from an index on.
func (d *drafter) forget(from int) {
	if from < d.written {
		d.forgotten = append(d.forgotten, indexRange{from, d.written})
	}
	d.window = d.window[:max(from-d.written, 0)]
}

// slide writes the older half of the window, if that is full for so many pending requests.
func (d *drafter) slide(pending int) {
	if keep := leastWindow + windowPerRequest*pending; len(d.window) >= 2*keep {
		d.write(len(d.window) - keep)
	}
}

// end writes all that is left.
func (d *drafter) end() { d.write(len(d.window)) }

func (d *drafter) write(count int) {
	for i := range d.window[:count] {
		s := &d.window[i]
		d.writer.Append(&s.action, int(s.event), s.call)
	}
	d.written += count
	d.window = slices.Delete(d.window, 0, count)
}

// next reads the draft's next step that is not left out, and reports whether there is one.
func (d *draft) next(c *tracing.Cursor, s *step) bool {
	for c.Next() {
		index := c.Index()
		if slices.ContainsFunc(d.forgotten, func(r indexRange) bool { return r.from <= index && index < r.to }) {
			continue
		}
		*s = step{c.Action(), uint32(c.Line()), c.Call()}
		if len(d.corrections) > 0 {
			if corrected, ok := d.corrections[index]; ok {
				s.action = corrected
			}
		}
		if s.action.Kind != 0 {
			return true
		}
	}
	return false
}
