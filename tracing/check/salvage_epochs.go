package check

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
)

// This file keeps the epochs of a trace with gaps from waiting for ever. Their lines all stay. But a lock
// may become one with MPI_MODE_NOCHECK, which keeps nobody out, and a post or a start may lose members of its group.

// disarmEpochs returns the trace without the effect of the epochs that are never closed, and of the locks that may cause a deadlock.
//
// Which rank gets a lock first depends on the platform, so a dry run cannot vouch for it. The gaps may have taken away what kept
// one rank from holding a lock while it waits for another that wants it. So a lock counts only if its holder waits for nobody.
func (c *checker) disarmEpochs() *tracing.Trace {
	contended := map[tracing.CommID]bool{}
	for a := range c.trace.Variety {
		if a.Exclusive {
			contended[a.Comm] = true
		}
	}
	if len(contended) == 0 && c.survey.all&namesGroup == 0 {
		return c.trace
	}
	return c.rewrite(func(r tracing.Rank) tracing.Editor {
		disarmed := c.riskyEpochs(r, contended)
		return func(index int, a *tracing.Action) bool {
			switch {
			case !disarmed.isLost(index):
			case opensGroup(a.Kind):
				a.Extra = nil
			default:
				a.NoCheck = true
			}
			return true
		}
	})
}

func opensGroup(kind tracing.Kind) bool { return kind == tracing.WinPost || kind == tracing.WinStart }

// A closing is the call that ends an epoch with a group.
type closing struct {
	window tracing.CommID
	kind   tracing.Kind
}

// riskyEpochs marks the calls of a rank that disarmEpochs is to change, with one bit for each index.
func (c *checker) riskyEpochs(r tracing.Rank, contended map[tracing.CommID]bool) *fate {
	// Each epoch is risky from its opening, until it has been closed well.
	risky := &fate{lost: make([]uint64, c.trace.Length(r)/64+1)}
	groups := map[closing]int{}
	// lock is the one that the rank holds without having waited since, if locked is not none.
	var lock tracing.Action
	locked := none
	for cursor, a := range c.trace.Calls(r) {
		index := cursor.Index()
		if locked != none && !waitsForNobody(a, &lock) {
			if a.Kind == closerOf[lock.Kind] && a.Comm == lock.Comm && a.Dst == lock.Dst {
				risky.keep(locked)
			}
			locked = none
		}
		switch a.Kind {
		case tracing.WinLock, tracing.WinLockAll:
			if contended[a.Comm] {
				risky.lose(index)
				lock = *a
				locked = index
			}
		case tracing.WinPost, tracing.WinStart:
			risky.lose(index)
			groups[closing{a.Comm, closerOf[a.Kind]}] = index
		case tracing.WinWait, tracing.WinComplete:
			if opened, isOpen := groups[closing{a.Comm, a.Kind}]; isOpen {
				risky.keep(opened)
			}
			delete(groups, closing{a.Comm, a.Kind})
		case tracing.WinFree:
			delete(groups, closing{a.Comm, tracing.WinWait})
			delete(groups, closing{a.Comm, tracing.WinComplete})
		}
	}
	return risky
}

// waitsForNobody reports whether an action within the epoch of a lock needs no call of another rank.
func waitsForNobody(a, lock *tracing.Action) bool {
	switch a.Kind {
	case tracing.Poll, tracing.Sleep, tracing.Enter, tracing.Leave, tracing.Location:
		return true
	case tracing.WinFlush, tracing.WinFlushAll, tracing.WinFlushLocal, tracing.WinFlushLocalAll:
		return a.Comm == lock.Comm
	}
	return a.Kind.IsOneSided() && a.Comm == lock.Comm
}

// A course is how far the handshakes of one channel have come in a dry run. Only the first `kept` are replayed.
type course struct {
	kept int
	// posted and completed hold up the origin's starts and the target's waits.
	posted, completed signal
	starts            int
}

// A signal counts the calls of one end of a channel, for which the other end waits.
type signal struct {
	count  int
	waiter *operation
}

// A turn is one handshake of a channel.
type turn struct {
	*course
	number int
}

// planEpoch gives a walker the moves of a post, a start, a complete or a wait.
func (d *dryRun) planEpoch(w *walker, a *tracing.Action) {
	if opensGroup(a.Kind) {
		var turns []turn
		for _, ch := range d.channelsOf(w.rank, a) {
			turns = append(turns, d.open(w, a, ch))
		}
		if w.turns == nil {
			w.turns = map[closing][]turn{}
		}
		w.turns[closing{a.Comm, closerOf[a.Kind]}] = turns
		return
	}
	for _, t := range w.turns[closing{a.Comm, a.Kind}] {
		if a.Kind == tracing.WinComplete {
			t.completed.count++
			d.wake(t.course)
		} else {
			w.awaitSignal(t, &t.completed)
		}
	}
	delete(w.turns, closing{a.Comm, a.Kind})
}

// open takes a post or a start past one of its channels.
func (d *dryRun) open(w *walker, a *tracing.Action, ch channel) turn {
	c := d.courses[ch]
	if c == nil {
		c = &course{kept: d.openings.paired(ch)}
		d.courses[ch] = c
	}
	if a.Kind == tracing.WinPost {
		c.posted.count++
		d.wake(c)
		return turn{c, c.posted.count - 1}
	}
	t := turn{c, c.starts}
	c.starts++
	if !a.NoCheck {
		w.awaitSignal(t, &c.posted)
	}
	return t
}

func (c *course) holdsUp(number int, s *signal) bool { return number < c.kept && number >= s.count }

func (w *walker) awaitSignal(t turn, s *signal) {
	if t.holdsUp(t.number, s) {
		s.waiter = &operation{rank: w.rank, role: shaking, course: t.course, number: t.number}
		w.moves = append(w.moves, move{await, s.waiter})
	}
}

// wake lets the ends of a channel go on, if nothing holds them up any more.
func (d *dryRun) wake(c *course) {
	for _, s := range [...]*signal{&c.posted, &c.completed} {
		if s.waiter != nil && !c.holdsUp(s.waiter.number, s) {
			d.finish(s.waiter)
			s.waiter = nil
		}
	}
}

// abandon gives up on the handshake that an operation waits for, and on all later ones of its channel.
func (d *dryRun) abandon(op *operation) {
	op.course.kept = op.number
	d.wake(op.course)
}

// trimGroups returns the trace without the handshakes that a dry run has not kept.
func (c *checker) trimGroups(courses map[channel]*course) *tracing.Trace {
	if len(courses) == 0 {
		return c.trace
	}
	return c.rewrite(func(r tracing.Rank) tracing.Editor {
		past := openings{}
		return func(index int, a *tracing.Action) bool {
			var kept []tracing.Rank
			for member, ch := range c.channelsOf(r, a) {
				if course := courses[ch]; course != nil && past.add(ch, a.Kind) < course.kept {
					kept = append(kept, member)
				}
			}
			if len(kept) < len(a.Group()) {
				kind := a.Kind
				c.report.add(leftOut, variant{1}, place{r, index}, 1, func() (string, string) {
					return fmt.Sprintf("the gaps leave this %v without its counterpart at some of its group, which it does not wait for", kind), mendGaps
				})
				a.Extra = &tracing.Extra{Group: kept}
			}
			return true
		}
	})
}
