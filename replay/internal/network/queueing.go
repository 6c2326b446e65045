package network

import (
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/replay/internal/maxmin"
	"github.com/retrace-mpi/retrace/tracing"
)

// This file shares links among many flows, at a cost for each that does not grow with their number.
//
// A flow enters all the links of its path at once. Each link divides its bandwidth evenly among the flows that it
// has yet to pass, whatever happens to them elsewhere: it is a processor-sharing queue. A flow ends when its last link
// has passed it, and no sooner than it would alone. No link hears of another, so the cost of a flow is that of its
// own hops, where max-min fairness may change the rates of the whole network. The two agree where flows meet on one link.
//
// A link has a virtual clock, which counts the bytes that it has given to each of its flows. A flow is passed when the
// clock has gained the flow's volume, so the others may come and go without touching it. On a link of 100 bytes a second:
//
//	at 0 s the clock is   0: a enters with 500 bytes, and is due at 500
//	at 2 s the clock is 200: b enters with 100 bytes, and is due at 300; the clock now gains 50 a second
//	at 4 s the clock is 300: b is passed; the clock gains 100 a second again
//	at 6 s the clock is 500: a is passed
//
// Most flows meet nobody. So a link has no timer, and is brought up to date only when a flow enters or asks. A flow
// asks at the date when it would end alone. If it is overdue then, its busy links get timers until they are next idle.
//
// An idle link would pass a whole flow while another still holds it back, and then be free too early for the next.
// So a long flow goes in pieces, and each enters when all the links have passed the one before.

// mostPieces is how many a long flow has. With these, whole runs end within about 1% of the solver's dates.
const mostPieces = 8

// A link is one that flows have used, or the memory of a host.
type link struct {
	// perByte is the inverse of its bandwidth.
	perByte float64
	// leastPace is the seconds for a byte of the fastest flow that it has had since it was idle. It gives none more than that.
	leastPace float64
	// clock is what the virtual clock showed at the date since.
	clock, since float64
	// flows has the time on that clock at which each is passed.
	flows eventq.Heap
	id    platform.LinkID
	// number is its place in traffic.links.
	number eventq.ID
	// varies says that its bandwidth follows a profile.
	varies bool
	// solved counts the flows that the solver has on it, as its resource. use is its place in the latest class.
	solved   int32
	use      int
	resource *maxmin.Resource
	backlog
}

// queue starts a flow in the queues of its links.
func (n *Network) queue(id eventq.ID) {
	f := &n.flows[id]
	f.place = 1
	if !f.path.isLocal {
		n.queued++
		// A piece is worth its events if it lasts for a latency.
		if pieces := f.left / (f.path.Latency * f.path.Bandwidth); pieces > 1 {
			f.place = int32(min(pieces, mostPieces))
		}
	}
	n.enter(id)
}

// enter puts the next piece of a flow on all its links.
func (n *Network) enter(id eventq.ID) {
	f := &n.flows[id]
	links := f.path.links
	for _, l := range links {
		n.update(l)
		if l.varies {
			n.readBandwidth(l)
		}
	}
	f.piece = f.left / float64(f.place)
	f.left -= f.piece
	f.place--
	f.pending = int32(len(links)) + 1

	// The piece delays those that are there, so a link's timer is still early enough, unless it lets the link go faster.
	pace := 1 / f.bound
	for _, l := range links {
		l.flows.Push(l.clock+f.piece, id)
		if len(l.flows) == 1 {
			l.leastPace = pace
		} else if pace < l.leastPace {
			l.leastPace = pace
			n.watch(l)
		}
	}
	n.brief.Push(n.Now+f.piece*pace, id, flowTimer)
	if n.gauges != nil {
		n.gauges.enter(f)
	}
}

// pace returns the seconds that a busy link takes to give one byte to each of its flows.
func (l *link) pace() float64 { return later(float64(len(l.flows))*l.perByte, l.leastPace) }

// departure returns the date at which a busy link passes its next flow, unless more come.
func (l *link) departure() float64 {
	return l.since + (l.flows[0].Date()-l.clock)*l.pace()
}

// update brings a link up to the present instant. One that passes a flow within that instant stays a little ahead.
func (n *Network) update(l *link) {
	for len(l.flows) > 0 {
		date := l.departure()
		if date >= n.Limit {
			if n.Now > l.since {
				l.clock += (n.Now - l.since) / l.pace()
				l.since = n.Now
			}
			return
		}
		passed := l.flows.Pop()
		l.clock = passed.Date()
		l.since = date
		n.pass(passed.ID, l.id)
	}
	// An idle link starts its clock again, so that it keeps all its digits.
	l.clock = 0
	l.since = later(l.since, n.Now)
}

// pass notes that a link has passed a flow or, for no link, that the flow would have ended alone. The last is its bottleneck.
func (n *Network) pass(id eventq.ID, by platform.LinkID) {
	f := &n.flows[id]
	f.pending--
	if f.pending > 0 {
		return
	}
	if by != platform.NoLink {
		f.bottleneck = by
	}
	n.passed = append(n.passed, id)
}

// ask ends a flow at the date when it would end alone, or else sets the timers of the links that may be holding it.
func (n *Network) ask(id eventq.ID) {
	f := &n.flows[id]
	if f.pending > 1 {
		for _, l := range f.path.links {
			n.update(l)
		}
	}
	if f.pending > 1 {
		for _, l := range f.path.links {
			n.watch(l)
		}
	}
	n.pass(id, platform.NoLink)
}

// watch sets the timer of a link that is up to date.
func (n *Network) watch(l *link) {
	if len(l.flows) > 0 {
		n.departures.Set(n.places, l.number, later(l.departure(), n.Limit))
	} else {
		n.departures.Cancel(n.places, l.number)
	}
}

// depart serves the links whose timers are due.
func (n *Network) depart() {
	for n.departures.Next() < n.Limit {
		l := n.links[n.departures[0].ID]
		n.update(l)
		n.watch(l)
	}
}

// endPieces starts the next piece of each flow that has ended one, or adds the flow to the instant.
func (n *Network) endPieces() {
	in := &n.instant
	for i := 0; i < len(n.passed); i++ { // a piece that enters may add to the list
		id := n.passed[i]
		f := &n.flows[id]
		if n.gauges != nil {
			n.gauges.leave(f)
		}
		if f.place > 0 {
			n.enter(id)
			continue
		}
		if !f.path.isLocal {
			n.queued--
		}
		if owner := n.free(id); owner < 0 {
			in.Woken = append(in.Woken, tracing.PID(-owner))
		} else {
			in.Arrived = append(in.Arrived, Arrival{Owner: owner, Bottleneck: maxmin.ResourceID(f.bottleneck)})
		}
	}
	n.passed = n.passed[:0]
}
