package transcript

import (
	"time"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/tracing"
)

// This file finds out where one thread has waited for another.
//
// A thread that was idle in a stretch of computation follows the others whose calls returned meanwhile. The idle time up
// to the last of those returns is dropped, since the replay finds it anew. What the thread ran is put after that return as
// far as it fits, and the rest before. Idle time after the return was spent waiting for something else, and stays:
//
//	thread 0    ── call ──┤ runs 2 s │       idle 5 s       │ runs 1 s ├── call ──
//	thread 1    ────────────────── call ────────────────────┤
//
//	compute 2s, follow 1, compute 1s
//
// A join says whom it has waited for, and a meeting of OpenMP when the wait ended, which leaves less to guess.

// A stretch is the time of one thread between two things that the recorder has seen.
type stretch struct {
	// computed is its length but for waited, the wait for a core. Of that, slept was spent asleep, and idle perhaps waiting for other threads.
	computed, waited, slept, idle time.Duration
	// began and woke are dates. It has not been idle after the second.
	began, woke time.Duration
	// meeting is the number of the one of OpenMP that it left then, or 0. tail is the part of computed after that.
	meeting ring.Handle
	tail    time.Duration
	// Of what it has run before the tail, at least and at most so much has come after its wait.
	leastAfter, mostAfter time.Duration
}

// leastIdle is more than an interrupt keeps a thread off its core.
const leastIdle = 20 * time.Microsecond

func stretchOf(r *ring.Record) stretch {
	s := stretch{computed: r.Computed, waited: r.Took, meeting: r.Object, began: time.Duration(r.Recv.Count), woke: time.Duration(r.Recv.Size)}
	s.tail = min(time.Duration(r.Where), s.computed)
	s.slept = min(max(time.Duration(r.Send.Count), 0), s.computed)
	s.idle = min(max(time.Duration(r.Send.Size), 0), s.computed-s.tail)
	s.mostAfter = s.computed - s.tail - s.idle
	if s.meeting != 0 {
		s.leastAfter = min(time.Duration(r.Request), s.mostAfter)
		s.mostAfter = min(time.Duration(r.Request+r.Comm), s.mostAfter)
	}
	return s
}

// endStretch takes a stretch of the current thread, and writes whom it has followed in it.
func (t *Transcript) endStretch(r *ring.Record) {
	all := &t.streams
	s := stretchOf(r)
	t.waited += s.waited
	all.crowd.ran += s.computed - s.idle
	all.crowd.waited += s.waited
	if t.isNew {
		t.isNew = false
		t.threads.othersRan = max(t.threads.othersRan-(s.computed-s.idle), 0) // a census has taken it for a helper
	}

	exit, joins := all.exits[all.joined.Request]
	if joins {
		delete(all.exits, all.joined.Request)
		inJoin := min(all.joined.Took, s.idle)
		s.computed -= inJoin
		s.idle -= inJoin
	}
	all.joined = ring.Record{}

	if awaited := t.awaitedIn(&s); len(awaited) > 0 {
		t.followIn(&s, awaited)
	} else {
		t.owe(s.computed - s.tail)
		t.offCore.Computed += s.slept
		all.crowd.idleKept += s.idle
	}
	if s.meeting != 0 {
		t.writeOwed()
		t.latest = t.here(s.woke)
		t.meeting, t.meetingNumber = t.latest, s.meeting
	}
	t.owe(s.tail)
	if joins {
		t.writeOwed()
		t.follow(exit)
	}
}

func (t *Transcript) owe(computed time.Duration) {
	t.owed += computed
	t.total += computed
}

// awaitedIn returns the points of other streams that the current one may have waited for in a stretch.
func (t *Transcript) awaitedIn(s *stretch) (awaited []point) {
	if s.idle <= leastIdle && s.meeting == 0 {
		return nil
	}
	for _, other := range t.streams.all {
		p := other.latest
		if s.meeting != 0 && other.meetingNumber == s.meeting {
			p = other.meeting // what it has done since is beside this thread's work
		}
		haveMet := s.meeting != 0 && (other.meetingNumber != 0 || other.number == 0)
		if other != t.stream && p.lines > t.followed[other] && (haveMet || p.date > s.began && s.idle > leastIdle) {
			awaited = append(awaited, p)
		}
	}
	return awaited
}

// followIn writes the part of a stretch before its wait for some points, and the wait. It owes the rest, but for the tail.
func (t *Transcript) followIn(s *stretch, awaited []point) {
	last := s.began
	for _, p := range awaited {
		last = max(last, p.date)
	}
	ran := s.computed - s.tail - s.idle
	// The wait for a core is taken to lie after the return, where a thread that wakes has it.
	left := max(s.woke-last-s.waited, s.leastAfter)
	after := min(left, s.mostAfter)
	idle := min(left-after, s.idle)
	t.owe(ran - after)
	t.writeOwed()
	for _, p := range awaited {
		t.follow(p)
	}
	t.owe(after + idle)

	crowd := &t.streams.crowd
	crowd.idleKept += idle
	crowd.doubt += min(s.mostAfter-after, s.waited, max(s.woke-last, 0))
}

// follow has the current stream wait for a point, unless it is known to come after it. The first line of a stream says when that begins.
func (t *Transcript) follow(p point) {
	if p.stream == nil || p.stream == t.stream || p.lines <= t.followed[p.stream] {
		return
	}
	t.followed[p.stream] = p.lines
	l := line{Action: tracing.NewAction(tracing.Follow)}
	l.Thread = p.stream.number
	if leftOut := t.file.linesOf(l.Thread) - p.lines; leftOut > 0 {
		l.Number = int64(leftOut)
	}
	t.file.add(&l)
}

// A crowd says how far the wait for cores puts the times of a rank's streams in doubt.
type crowd struct {
	// ran and waited are sums over all stretches.
	ran, waited time.Duration
	// idleKept is the idle time that has stayed computation. Whatever it was waiting for has waited for cores too.
	idleKept time.Duration
	// doubt is the computation that may belong on the other side of a follow.
	doubt time.Duration
}

// wereStarved reports whether the doubt is over a tenth of the longest stream's computation.
func (all *streams) wereStarved(took time.Duration) bool {
	c := &all.crowd
	doubt := c.doubt + time.Duration(float64(c.idleKept)*float64(c.waited)/float64(c.ran+c.waited+1))
	return isLarge(doubt, all.longest(), took)
}

func (all *streams) longest() (longest time.Duration) {
	for _, s := range all.all {
		longest = max(longest, s.total)
	}
	return longest
}

// busy counts the streams that have computed for a good share of what the longest has.
func (all *streams) busy() (count int) {
	least := time.Duration(busyShare * float64(all.longest()))
	for _, s := range all.all {
		if s.total >= least {
			count++
		}
	}
	return count
}
