package analysis

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A piece is a stretch of one class. It begins where the one before it ends.
type piece struct {
	end   float64
	peer  tracing.Rank
	link  tracing.LinkID
	class Class
}

// A blockedPiece is a piece, and the message that the rank waits for in it, if a timeline keeps that.
type blockedPiece struct {
	piece
	message messageNumber
}

// An entry says when a rank entered a collective.
type entry struct {
	time float64
	rank tracing.Rank
}

func (e *entry) raise(other entry) {
	if other.time > e.time {
		*e = other
	}
}

// reached returns the date up to which the rank's time is classified.
func (r *rankState) reached() float64 {
	if n := len(r.pieces); n > 0 {
		return r.pieces[n-1].end
	}
	return r.settled
}

// classify gives the time from reached to the end of p, if there is any, the class of p.
func (r *rankState) classify(p piece) {
	if p.end <= r.reached() {
		return
	}
	if n := len(r.pieces); n > 0 {
		if last := &r.pieces[n-1]; last.class == p.class && last.peer == p.peer && last.link == p.link && last.message == r.message {
			last.end = p.end
			return
		}
	}
	r.pieces = append(r.pieces, blockedPiece{p, r.message})
}

// spend accounts for time in which the rank is not blocked: a computation, or an overhead.
func (a *Analyzer) spend(r *rankState, class Class, until float64) {
	if until > r.reached() {
		p := piece{until, tracing.NoRank, tracing.NoLink, class}
		r.classify(p)
		a.extend(r, p, 0)
	}
}

// relay classifies the wait for a peer that is busy with the earlier stages of
// a collective. Once all have entered nobody is late, so the wait takes the
// classes of the messages on the peer's chain.
func (a *Analyzer) relay(r *rankState, chain activityID, until float64) {
	from := max(r.reached(), r.needs.time)
	a.relayed = a.relayed[:0]
	for chain != noActivity {
		s := a.chains.at(chain)
		if s.end <= from {
			break
		}
		a.relayed = append(a.relayed, s.piece)
		chain = s.before
	}
	r.classify(piece{from, tracing.NoRank, tracing.NoLink, Transfer})
	for _, s := range slices.Backward(a.relayed) {
		p := piece{min(s.end, until), tracing.NoRank, s.link, Transfer}
		if s.class == Contention {
			p.class = Contention
		}
		r.classify(p)
	}
}

// settle books the action that a process leaves. Only now is it known which
// entry into a collective it needed last: whatever it did before that was waiting.
//
// Each message of a collective carries the latest entry that its sender knew of, so a
// rank learns of a late one through any number of relays, and blames that rank.
func (a *Analyzer) settle(p tracing.Process, r *rankState) {
	a.left = ActionTimes{Process: p, Index: int(r.action.index), Culprit: tracing.NoRank, Link: tracing.NoLink}
	var longestWait, longestJam float64
	account := &a.profiler.accounts[r.action.account]
	book := func(part blockedPiece) {
		length := part.end - r.settled
		if length <= 0 {
			return
		}
		a.left.add(part.class, length)
		switch {
		case part.class == Contention && length > longestJam:
			longestJam = length
			a.left.Link = part.link
		case part.class.isWaiting() && length > longestWait:
			longestWait = length
			a.left.Culprit = part.peer
		}
		if account.counts {
			account.add(part.class, a.options.overlap(r.settled, part.end))
		}
		if r.thread == nil {
			a.bookToRank(p, r.settled, span{part, r.action})
		} else {
			for led := range r.thread.ledWithin(interval{r.settled, part.end}) {
				s := span{part, r.action}
				s.end = led.end
				a.bookToRank(p, led.start, s)
			}
		}
		r.settled = part.end
	}
	// A piece is booked from where the one before it ended, so the wait takes the place of all that it covers.
	wait := blockedPiece{piece: piece{min(r.needs.time, r.reached()), r.needs.rank, tracing.NoLink, WaitInCollective}}
	for _, part := range r.pieces {
		if part.class != Compute && wait.peer != p.Rank {
			book(wait)
		}
		book(part)
	}
	r.pieces = r.pieces[:0]
}

// bookToRank gives a span to the totals and the timeline of a rank.
func (a *Analyzer) bookToRank(p tracing.Process, start float64, s span) {
	account := &a.profiler.accounts[s.action.account]
	if seconds := a.options.overlap(start, s.end); account.counts && seconds > 0 {
		a.charge(p.Job, &a.ranks[a.row(p)], s.piece, seconds*account.weight(s.class))
	}
	if a.timeline != nil {
		a.timeline.add(a.row(p), start, s)
	}
}

// charge adds seconds of a piece to the totals of a rank and of its culprit.
func (a *Analyzer) charge(job tracing.JobID, r *rankState, p piece, seconds float64) {
	r.times.add(p.class, seconds)
	a.total.add(p.class, seconds)
	switch {
	case p.class.isWaiting():
		r.culprits.add(int32(p.peer), seconds)
		a.ranks[a.row(tracing.Process{Job: job, Rank: p.peer})].caused += seconds
	case p.class == Contention:
		r.jammed.add(int32(p.link), seconds)
		a.links.get(p.link).contention += seconds
	}
}

// A ranking finds the culprit that cost one rank most. It is exact up to
// rankingSize culprits; beyond, a newcomer takes the place of the least.
type ranking []share

type share struct {
	id      int32
	seconds float64
}

const rankingSize = 32

func (t *ranking) add(id int32, seconds float64) {
	least := 0
	for i, s := range *t {
		if s.id == id {
			(*t)[i].seconds += seconds
			return
		}
		if s.seconds < (*t)[least].seconds {
			least = i
		}
	}
	if len(*t) < rankingSize {
		*t = append(*t, share{id, seconds})
	} else {
		(*t)[least] = share{id, seconds}
	}
}

// top returns the largest share, which has 0 seconds if there is none.
func (t ranking) top() (top share) {
	for _, s := range t {
		if s.seconds > top.seconds {
			top = s
		}
	}
	return top
}
