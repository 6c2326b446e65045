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
		if last := &r.pieces[n-1]; last.class == p.class && last.peer == p.peer && last.link == p.link {
			last.end = p.end
			return
		}
	}
	r.pieces = append(r.pieces, p)
}

// spend accounts for time in which the rank is not blocked: a computation, or an overhead.
func (r *rankState) spend(self tracing.Rank, class Class, until float64) {
	if until > r.reached() {
		p := piece{until, tracing.NoRank, tracing.NoLink, class}
		r.classify(p)
		r.extend(self, p, 0)
	}
}

// relay classifies the wait for a peer that is busy with the earlier stages of
// a collective. Once all have entered nobody is late, so the wait takes the
// classes of the messages on the peer's chain.
func (a *Analyzer) relay(r *rankState, chain *step, until float64) {
	from := max(r.reached(), r.needs.time)
	a.relayed = a.relayed[:0]
	for s := chain; s != nil && s.end > from; s = s.before {
		a.relayed = append(a.relayed, s)
	}
	r.classify(piece{from, tracing.NoRank, tracing.NoLink, Transfer})
	for _, s := range slices.Backward(a.relayed) {
		p := piece{min(s.end, until), tracing.NoRank, s.link, Transfer}
		if s.class == Contention {
			p.class = Contention
		}
		r.classify(p)
	}
	clear(a.relayed)
}

// settle books the action that a process leaves. Only now is it known which
// entry into a collective it needed last: whatever it did before that was waiting.
func (a *Analyzer) settle(p tracing.Process, r *rankState) {
	a.last = ActionTimes{Process: p, Index: int(r.index), Culprit: tracing.NoRank, Link: tracing.NoLink}
	var longestWait, longestJam float64
	book := func(part piece) {
		length := part.end - r.settled
		if length <= 0 {
			return
		}
		a.last.add(part.class, length)
		r.times.add(part.class, length)
		a.total.add(part.class, length)
		switch part.class {
		case LateSender, LateReceiver, WaitInCollective, NoProgress:
			r.culprits.add(int32(part.peer), length)
			a.ranks[a.first[p.Job]+row(part.peer)].caused += length
			if length > longestWait {
				longestWait, a.last.Culprit = length, part.peer
			}
		case Contention:
			r.jammed.add(int32(part.link), length)
			a.links.get(part.link).contention += length
			if length > longestJam {
				longestJam, a.last.Link = length, part.link
			}
		}
		if a.timeline != nil {
			a.timeline.add(a.row(p), r.settled, span{part, r.index, r.kind})
		}
		r.settled = part.end
	}
	wait := piece{min(r.needs.time, r.reached()), r.needs.rank, tracing.NoLink, WaitInCollective}
	for _, part := range r.pieces {
		if part.class != Compute && wait.peer != p.Rank {
			book(wait)
		}
		book(part)
	}
	r.pieces = r.pieces[:0]
}

// A tally finds the culprit that cost one rank most. It is exact up to
// tallySize culprits; beyond, a newcomer takes the place of the least.
type tally []share

type share struct {
	id      int32
	seconds float64
}

const tallySize = 32

func (t *tally) add(id int32, seconds float64) {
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
	if len(*t) < tallySize {
		*t = append(*t, share{id, seconds})
	} else {
		(*t)[least] = share{id, seconds}
	}
}

// top returns the largest share, which has 0 seconds if there is none.
func (t tally) top() (top share) {
	for _, s := range t {
		if s.seconds > top.seconds {
			top = s
		}
	}
	return top
}
