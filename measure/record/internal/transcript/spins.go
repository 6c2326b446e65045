package transcript

import (
	"slices"
	"time"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/tracing"
)

// A spin is a loop that reads one small place of a window again and again, as a lock made of atomic operations does.
//
// If it waits for the value to change, its number of rounds belongs to the machine: a million in shared
// memory are a few hundred over a network. To replay them all would be far off, so all but the first and the last become
// a poll, which lasts as long as they did:
//
//	compare_and_swap 0 2 1 …
//	win_flush 0 …
//	poll 64 0.098s spin=1
//	compare_and_swap 0 2 1 …
//	win_flush 0 …
//
// That it waits shows only at its end: the value was mostly the same, and was another in the last round. Until then
// the rounds are held back as sums. Those of any other loop, such as a benchmark's, are all written, with the mean times.
//
// A loop that loads the value from memory has no read. It is known by its looks (looks.go), and always waits.
type spin struct {
	// loads says that its rounds have no read.
	loads bool
	// round has the calls from one read to the next. The latest round has come as far as next.
	round []spinStep
	next  int
	// rounds counts those that have begun, and is 0 outside a spin. changes counts those that have read another value.
	rounds, changes int
	// value is a fingerprint of the latest, and hasChanged says that the latest round has found it new.
	value      ring.Handle
	hasChanged bool
	// began and latest are the dates of the first round and of the latest.
	began, latest time.Duration
	// hasProbed says that a probe has failed since the last step.
	hasProbed bool
	// tested is the time in the tests that have failed since then, which counts for the one that succeeds.
	tested time.Duration
}

// A spinStep is one call of a round. It sums the times of so many, and of the computations before them.
type spinStep struct {
	line         line
	count        int
	before, took time.Duration
}

const (
	// longestRound is how many calls a round may have, and longestStep how long the program may work before each.
	longestRound = 6
	longestStep  = 50 * time.Microsecond
	// fewestRounds is the least of a spin that reads and waits, and fewestLooks that of one that loads.
	fewestRounds = 4
	fewestLooks  = 10
	// mostSpinPolls bounds the number on the line of the poll. A replay charges for each, and their time is already in its work.
	mostSpinPolls = 64
)

// dateOf returns when a repeated read or a look was called, by a clock that stops while the rank waits for a core.
// Unlike a sum of times, it has the recorder's own, which takes from the rounds of a spin and not from its length.
func (t *Transcript) dateOf(c call) time.Duration {
	date := time.Duration(c.Where)
	if c.Has(ring.Repeated) {
		date = time.Duration(c.Object)
	}
	return date - t.waited - t.waitedInCalls
}

// hasLeftSpin reports whether the program has worked since the spin's last step.
// An interrupt looks like work, so the longer a loop has run, the longer a step it may have.
func (t *Transcript) hasLeftSpin() bool {
	return t.computed-t.slept > longestStep+t.spin.latest-t.spin.began
}

// holdInSpin takes the line of a call on a window, if it begins a spin or goes on with one.
func (t *Transcript) holdInSpin(c call, l *line) bool {
	s := &t.spin
	if l.Kind.IsNonBlocking() && c.Has(ring.Repeated) {
		if t.streams.areSeveral { // another thread may complete the request, and its line must then be there
			return false
		}
		l.Handle = t.requests.newID()
		t.requests.add(c.Request, c.Where).first = operation{id: l.Handle}
	}
	if s.rounds > 0 && (t.hasLeftSpin() || !t.continuesSpin(c, l)) {
		t.endSpin()
	}
	switch {
	case s.rounds == 0 && !c.Has(ring.Repeated) && !t.looks.recurs:
		return false
	case s.rounds == 0:
		t.catchUp()
		*s = spin{loads: !c.Has(ring.Repeated), round: s.round[:0], rounds: 1, began: t.dateOf(c), latest: t.dateOf(c)}
	case s.round[0].is(l):
		s.rounds++
		s.next = 0
		s.hasChanged = false
		s.latest = t.dateOf(c)
	}
	if c.Has(ring.Repeated) {
		t.addStep(l, 0)
	} else {
		t.addStep(l, c.Object)
	}
	return true
}

// holdCompletion takes the line of a call that has completed one request, if that is the read of the spin's round.
func (t *Transcript) holdCompletion(c call, l line, id tracing.Handle) bool {
	s := &t.spin
	if s.rounds == 0 || s.round[0].line.Handle != id || len(t.parts) != 1 {
		return false
	}
	l.Handle, l.Extra = id, nil
	if t.hasLeftSpin() || !s.hasPlaceFor(&l) {
		return false
	}
	l.took += s.tested
	t.addStep(&l, t.parts[0].Object)
	return true
}

// addStep adds a call to the latest round, with the fingerprint of the value that it has completed the read of, or 0.
func (t *Transcript) addStep(l *line, value ring.Handle) {
	s := &t.spin
	if s.next == len(s.round) {
		s.round = append(s.round, spinStep{line: *l})
	}
	step := &s.round[s.next]
	step.count++
	step.before += t.computed
	step.took += l.took
	t.computed, t.slept = 0, 0
	s.next++
	s.hasProbed = false
	s.tested = 0

	s.see(value)
	if s.changes > fewestRounds+s.rounds/2 { // it counts, and does not wait
		t.endSpin()
	}
}

// continuesSpin reports whether a call on a window is the next of the spin.
func (t *Transcript) continuesSpin(c call, l *line) bool {
	s := &t.spin
	switch {
	case s.loads && !t.isLook(c, t.computed):
		return false
	case s.round[0].is(l):
		return s.next == len(s.round) && (s.loads || c.Has(ring.Repeated))
	}
	return isPassive(l.Kind) && s.hasPlaceFor(l)
}

// hasPlaceFor reports whether a line is the next step of the round, or may become one while the first is under way.
func (s *spin) hasPlaceFor(l *line) bool {
	if s.rounds == 1 {
		return len(s.round) < longestRound
	}
	return s.next < len(s.round) && s.round[s.next].is(l)
}

// isPassive reports whether a kind locks, unlocks or flushes.
func isPassive(kind tracing.Kind) bool {
	return isFlush(kind) || kind == tracing.WinLock || kind == tracing.WinLockAll || kind == tracing.WinUnlock || kind == tracing.WinUnlockAll
}

func isFlush(kind tracing.Kind) bool {
	return kind == tracing.WinFlush || kind == tracing.WinFlushAll || kind == tracing.WinFlushLocal || kind == tracing.WinFlushLocalAll
}

func (s *spinStep) is(l *line) bool {
	return s.line.site == l.site && s.line.comm == l.comm && s.line.Action == l.Action
}

// see notes the fingerprint of a value, unless it is 0.
func (s *spin) see(value ring.Handle) {
	if value == 0 {
		return
	}
	if s.value != 0 && value != s.value {
		s.hasChanged = true
		s.changes++
	}
	s.value = value
}

// takePollInSpin takes the one probe by which a round keeps the library going, or a test of its read that has failed.
// A sleep between such tests is part of the wait for the read.
func (t *Transcript) takePollInSpin(c call) bool {
	switch s := &t.spin; {
	case s.rounds == 0:
		return false
	case c.kind == tracing.Probe && !s.hasProbed:
		s.hasProbed = true
		t.local(c)
	case c.kind.IsTest() && s.next == 1 && s.round[0].line.Handle != 0 && !t.hasLeftSpin():
		s.tested += c.Took + t.slept
		t.computed -= t.slept
		t.slept = 0
	default:
		return false
	}
	return true
}

// endSpinsInEpoch writes the spins of the other threads that must come before a line which opens or closes an epoch.
func (t *Transcript) endSpinsInEpoch(l *line) {
	isConcerned := func(step spinStep) bool {
		return step.line.comm == l.comm && (!l.Kind.HasTarget() || !step.line.Kind.HasTarget() || step.line.Dst == l.Dst)
	}
	own := t.stream
	for _, other := range t.streams.all {
		if other != own && other.spin.rounds > 0 && slices.ContainsFunc(other.spin.round, isConcerned) {
			t.switchTo(other)
			t.endSpin()
		}
	}
	t.switchTo(own)
}

// endSpin writes the spin, if there is one.
func (t *Transcript) endSpin() {
	s := &t.spin
	if s.rounds == 0 {
		return
	}
	waits := s.hasChanged && s.rounds >= fewestRounds && 2*s.changes < s.rounds || s.loads && s.rounds >= fewestLooks
	steps := (s.rounds-1)*len(s.round) + s.next
	poll := line{Action: tracing.NewAction(tracing.Poll), site: s.round[0].line.site}
	poll.Spins = true
	poll.Number = min(int64(s.rounds-2), mostSpinPolls)
	poll.computed = max(s.latest-s.began, 0)
	// The poll stands where the loop has ended, so that no lock is held during it that the loop takes for each round.
	lastRound := steps - len(s.round)
	for i := range steps {
		step := &s.round[i%len(s.round)]
		before := step.takeOne()
		if waits && i >= s.next && i < lastRound {
			continue
		}
		if waits && i == lastRound {
			t.file.add(&poll)
		}
		t.writeComputation(before)
		t.file.add(&step.line)
	}
	s.rounds = 0
}

// takeOne gives the line its share of the time that is left, and returns that of the computation before it.
func (s *spinStep) takeOne() (before time.Duration) {
	before = min(rounded(s.before/time.Duration(s.count)), s.before)
	s.line.took = min(rounded(s.took/time.Duration(s.count)), s.took)
	s.before -= before
	s.took -= s.line.took
	s.count--
	return before
}
