package check

import (
	"math"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/match"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// A census finds the sends and receives that are left over at some ranks, by counting.
//
// Which message a wildcard takes depends on the platform, and a finding must hold on all. So the census takes the
// kindest view: the choosiest receives are served first. Say a rank receives once from any source and then once from rank
// 1, while ranks 1 and 2 each send to it once. A replay may give the message of rank 1 to the wildcard, and hang; the
// census gives it to the receive that names it, and finds nothing left over.
//
// That needs no list of messages. One pass counts the receives of each envelope. In a second, each send takes a seat
// at the choosiest envelope that accepts it and has one free. The receives beyond the seats taken are left over.
type census struct {
	*checker
	// inboxes is indexed by the receiving rank.
	inboxes []inbox
	// seats has an entry for each envelope that a receive has.
	seats request.Table[seats]
}

// An inbox is the messages to one rank.
type inbox struct {
	isCounted bool
	uses      [match.Patterns]bool
	// rivals counts the receives from any source that find no send although there are some, and
	// forgiven those of them that get one all the same: see seatSend.
	rivals, forgiven int
}

// seats counts the receives of one envelope, the sends that it accepts, and those of them that it has taken.
type seats struct {
	receives, sends, taken int
	// leastRoom is the bytes of the smallest receive, and most those of the largest send.
	leastRoom, most int64
	// smallest is the last of the smallest sends, and least its bytes.
	smallest place
	least    int64
}

// isOneToOne reports whether the n-th receive of an envelope takes its n-th send on any platform.
// Where their numbers differ, a wildcard or a lost line may have shifted that.
func (s *seats) isOneToOne(receive tracing.Envelope) bool {
	return s.sends == s.receives && !isWildcard(receive)
}

func (c *census) seatsOf(e tracing.Envelope) *seats { return c.seats.Find(request.Name(e)) }

// newCensus counts the messages to the chosen ranks. It reports whether any send is left over.
func (c *checker) newCensus(chosen []bool) (_ *census, sendsLeft bool) {
	n := &census{checker: c, inboxes: make([]inbox, c.ranks())}
	for r := range c.ranks() {
		if !chosen[r] {
			continue
		}
		n.inboxes[r].isCounted = true
		n.eachEnd(r, false, func(receive *match.End) {
			n.inboxes[r].uses[match.PatternOf(receive.Envelope)] = true
			s := n.seats.At(request.Name(receive.Envelope))
			if s.receives == 0 {
				s.leastRoom = math.MaxInt64
			}
			s.receives++
			if receive.Bytes >= 0 {
				s.leastRoom = min(s.leastRoom, receive.Bytes)
			}
		})
	}
	noteLeft := func(*match.End) { sendsLeft = true }
	n.seatSends(noteLeft)
	if n.countRivals() {
		sendsLeft = false
		n.seatSends(noteLeft)
	}
	return n, sendsLeft
}

// eachEnd visits the sends of a rank or its receives, with negative bytes where the trace does not give them.
func (c *census) eachEnd(r tracing.Rank, sends bool, visit func(*match.End)) {
	var a tracing.Action
	var ends []match.End
	at := c.trace.Cursor(r)
	for at.NextCall() {
		if kind := at.Kind(); !kind.IsPointToPoint() || sends && kind.IsRecv() || !sends && kind.IsSend() {
			continue
		}
		at.Read(&a)
		ends = match.AppendEnds(ends[:0], c.trace, r, &at, &a)
		for i := range ends {
			if end := &ends[i]; end.IsSend == sends && c.inboxes[end.Dst].isCounted {
				end.Bytes = c.known(end.Bytes, end.Kind, end.Type)
				visit(end)
			}
		}
	}
}

// seatSends seats all sends anew, rank by rank, and visits those that are left over.
func (c *census) seatSends(visitLeft func(*match.End)) {
	for _, s := range c.seats.Each {
		*s = seats{receives: s.receives, leastRoom: s.leastRoom}
	}
	for r := range c.inboxes {
		c.inboxes[r].forgiven = 0
	}
	for r := range c.ranks() {
		c.eachEnd(r, true, func(send *match.End) {
			if !c.seatSend(send) {
				visitLeft(send)
			}
		})
	}
}

func (c *census) seatSend(send *match.End) (seated bool) {
	inbox := &c.inboxes[send.Dst]
	for pattern := range match.Patterns {
		// Receives of any tag may have taken the messages that those from any source needed. Another
		// choice might have served both, so such a receive is given any message that one of any tag could take.
		if pattern == match.AnyOfBoth && !seated && inbox.forgiven < inbox.rivals && c.seatsOf(match.AnyTag.Widen(send.Envelope)) != nil {
			inbox.forgiven++
			seated = true
		}
		if !inbox.uses[pattern] {
			continue
		}
		s := c.seatsOf(pattern.Widen(send.Envelope))
		if s == nil {
			continue
		}
		if s.sends == 0 || send.Bytes <= s.least {
			s.smallest = placeOf(send)
			s.least = send.Bytes
		}
		s.most = max(s.most, send.Bytes)
		s.sends++
		if !seated && s.taken < s.receives {
			s.taken++
			seated = true
		}
	}
	return seated
}

// countRivals reports whether there are any.
func (c *census) countRivals() (found bool) {
	for name, s := range c.seats.Each {
		inbox := &c.inboxes[name.Dst]
		if s.hasRivals(tracing.Envelope(name)) && inbox.uses[match.AnyTag] {
			inbox.rivals += s.receives - s.taken
			found = true
		}
	}
	return found
}

func (s *seats) hasRivals(receive tracing.Envelope) bool {
	return match.PatternOf(receive) == match.AnySource && s.sends > 0 && s.taken < s.receives
}

// An outcome is what becomes of a receive.
type outcome uint8

const (
	leftOver outcome = iota
	served           // by one of the sends of its seats
	excused          // by some other, or it needs none
)

// eachReceive visits the receives of a rank, with their outcomes and their seats.
func (c *census) eachReceive(r tracing.Rank, visit func(*match.End, outcome, *seats)) {
	var seen request.Table[int]
	forgiven := c.inboxes[r].forgiven
	c.eachEnd(r, false, func(receive *match.End) {
		s, n := c.seatsOf(receive.Envelope), seen.At(request.Name(receive.Envelope))
		*n++
		switch {
		case s == nil: // the temporary file has failed
		case *n <= s.taken:
			visit(receive, served, s)
		case s.hasRivals(receive.Envelope) && forgiven > 0:
			forgiven--
			visit(receive, excused, s)
		case c.unmet[placeOf(receive)]:
			visit(receive, excused, s)
		default:
			visit(receive, leftOver, s)
		}
	})
}

func placeOf(end *match.End) place { return place{end.Rank, end.Index} }
