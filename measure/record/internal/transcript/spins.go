package transcript

import (
	"cmp"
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
//	poll 64 0.098s
//	compare_and_swap 0 2 1 …
//	win_flush 0 …
//
// That it waits shows only at its end: the value was mostly the same, and was another in the last round. Until then
// the rounds are held back as sums. Those of any other loop, such as a benchmark's, are all written, with the mean times.
type spin struct {
	// round has the calls from one read to the next. The latest round has come as far as next.
	round []spinStep
	next  int
	// rounds counts those that have begun, and is 0 outside a spin. changes counts those that have read another value.
	rounds, changes int
	// value is a fingerprint of the latest, and hasChanged says that the latest round has found it new.
	value      ring.Handle
	hasChanged bool
	// began and latest are when the first read and the latest were called, by a clock that stops while the rank waits for a core.
	// Unlike the sums, they have the recorder's own time, which takes from the rounds and not from the wait.
	began, latest time.Duration
	// hasProbed says that a probe has failed since the last step.
	hasProbed bool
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
	// fewestRounds is the least of a spin that waits.
	fewestRounds = 4
	// mostSpinPolls bounds the number on the line of the poll. A replay charges for each, and their time is already in its work.
	mostSpinPolls = 64
)

// holdInSpin takes the line of a call on a window, if it begins a spin or goes on with one.
func (t *Transcript) holdInSpin(c call, l *line) bool {
	s := &t.spin
	// An interrupt looks like work, so the longer a loop has run, the longer a step it may have.
	hasWorked := t.computed-t.slept > longestStep+s.latest-s.began
	if s.rounds > 0 && (hasWorked || !s.admits(c, l)) {
		t.endSpin()
	}
	if s.rounds == 0 {
		if !c.Has(ring.Repeated) {
			return false
		}
		t.catchUp()
		*s = spin{round: s.round[:0], rounds: 1}
	} else if l.Kind.IsOneSided() {
		s.rounds++
		s.next = 0
		s.hasChanged = false
	}
	if l.Kind.IsOneSided() {
		s.latest = time.Duration(c.Where) - t.waited - t.waitedInCalls
		s.began = cmp.Or(s.began, s.latest)
	}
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

	s.see(c.Object)
	if s.changes > fewestRounds+s.rounds/2 { // it counts, and does not wait
		t.endSpin()
	}
	return true
}

// admits reports whether a call is the next of the spin.
func (s *spin) admits(c call, l *line) bool {
	switch {
	case l.Kind.IsOneSided():
		return c.Has(ring.Repeated) && s.next == len(s.round) && s.round[0].is(l)
	case s.rounds > 1:
		return s.next < len(s.round) && s.round[s.next].is(l)
	}
	return isPassive(l.Kind) && len(s.round) < longestRound
}

// isPassive reports whether a kind locks, unlocks or flushes.
func isPassive(kind tracing.Kind) bool {
	switch kind {
	case tracing.WinLock, tracing.WinLockAll, tracing.WinUnlock, tracing.WinUnlockAll,
		tracing.WinFlush, tracing.WinFlushAll, tracing.WinFlushLocal, tracing.WinFlushLocalAll:
		return true
	}
	return false
}

func (s *spinStep) is(l *line) bool {
	return s.line.site == l.site && s.line.comm == l.comm && s.line.Action == l.Action
}

// see notes the fingerprint of the value that a call has completed the read of, if it has.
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

// takesProbe reports whether a poll is the one probe by which a round keeps the library going.
func (s *spin) takesProbe(c call) bool {
	takes := s.rounds > 0 && c.kind == tracing.Probe && !s.hasProbed
	s.hasProbed = true
	return takes
}

// endSpin writes the spin, if there is one.
func (t *Transcript) endSpin() {
	s := &t.spin
	if s.rounds == 0 {
		return
	}
	waits := s.hasChanged && s.rounds >= fewestRounds && 2*s.changes < s.rounds
	steps := (s.rounds-1)*len(s.round) + s.next
	poll := line{Action: tracing.NewAction(tracing.Poll), site: s.round[0].line.site}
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
