package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// restoreTags gives the halves of sendRecv, whose tags TIT does not record, the
// tags of the peer's unmatched lines, where the two ranks' messages then
// balance. It changes the matcher's ends, and returns the patches for the trace.
func (c *checker) restoreTags(m *matcher) (patches []patch) {
	isHalf := func(e end) bool { return e.ofSendRecv }
	if !slices.ContainsFunc(m.sends, isHalf) && !slices.ContainsFunc(m.receives, isHalf) {
		return patches
	}
	var receives, fromAny side
	for i := range m.receives {
		switch e := &m.receives[i]; {
		case e.peer != tracing.AnySource:
			receives = append(receives, e)
		case !e.matched && (e.tag > 0 || e.lacksTag()):
			fromAny = append(fromAny, e)
		}
	}
	slices.SortStableFunc(receives, func(a, b *end) int { return cmp.Compare(a.peer, b.peer) })
	sends := make(side, len(m.sends))
	for i := range m.sends {
		sends[i] = &m.sends[i]
	}
	for len(sends) > 0 {
		source := sends[0].peer
		sent, received := sends.cut(source), receives.cut(source)
		surplus := min(max(len(sent.unmatched())-len(received.unmatched()), 0), len(fromAny))
		if c.hasLostLines(source) || c.hasLostLines(m.rank) {
			continue
		}
		loans := borrowTags(sent, slices.Concat(received, fromAny[:surplus]))
		if loans != nil {
			fromAny = fromAny[surplus:]
		}
		for _, loan := range loans {
			loan.half.tag = loan.line.tag
			patches = append(patches, loan.patch())
			c.report.add(sendRecvTags, variant{}, loan.half.place, 1, func() (string, string) {
				return fmt.Sprintf("the tags of sendRecv are not recorded, and the messages from rank %d to rank %d balance only if this one has %s, like %v",
						source, m.rank, tagText(loan.line.tag), c.position(loan.line.place)),
					"such halves get the tags of the peer's unmatched lines, in order; to choose others, write isend, irecv and wait"
			})
		}
	}
	return patches
}

// A side is the sends, or the receives, of the messages from one rank to another, in order.
type side []*end

// cut drops the ends up to those of a source from a list sorted by source, and returns the latter.
func (s *side) cut(source tracing.Rank) side {
	for len(*s) > 0 && (*s)[0].peer < source {
		*s = (*s)[1:]
	}
	n := 0
	for n < len(*s) && (*s)[n].peer == source {
		n++
	}
	front := (*s)[:n]
	*s = (*s)[n:]
	return front
}

func (s side) filter(keep func(*end) bool) (kept side) {
	for _, e := range s {
		if keep(e) {
			kept = append(kept, e)
		}
	}
	return kept
}

func (s side) unmatched() side { return s.filter(func(e *end) bool { return !e.matched }) }

func (s side) halves() side { return s.filter((*end).lacksTag) }

func (e *end) lacksTag() bool { return e.ofSendRecv && e.tag == 0 }

// A loan gives a half of a sendRecv the tag of a line of its peer.
type loan struct {
	half, line *end
	// receives says that half is the receiving one.
	receives bool
}

func (l loan) patch() patch {
	tag := l.line.tag
	if l.receives {
		return patch{l.half.place, func(a *tracing.Action) { a.RecvTag = tag }}
	}
	return patch{l.half.place, func(a *tracing.Action) { a.Tag = tag }}
}

func borrowTags(sends, receives side) []loan {
	lonelySends, lonelyReceives := sends.unmatched(), receives.unmatched()
	if len(lonelySends) == 0 || len(lonelySends) != len(lonelyReceives) {
		return nil
	}
	if loans := borrowInStep(sends, receives); loans != nil {
		return loans
	}
	forSends, sendsOK := borrowInOrder(sends, receives, false)
	forReceives, receivesOK := borrowInOrder(receives, sends, true)
	if !sendsOK || !receivesOK {
		return nil
	}
	return append(forSends, forReceives...)
}

// borrowInStep serves two ranks whose n-th send and n-th receive can belong
// together for every n. That settles which of several halves need a tag.
func borrowInStep(sends, receives side) (loans []loan) {
	if len(sends) != len(receives) {
		return nil
	}
	for n, send := range sends {
		switch receive := receives[n]; {
		case send.tag == receive.tag, receive.tag == tracing.AnyTag:
		case send.lacksTag():
			loans = append(loans, loan{send, receive, false})
		case receive.lacksTag():
			loans = append(loans, loan{receive, send, true})
		default:
			return nil
		}
	}
	return loans
}

// borrowInOrder gives halves of one side the tags of the unmatched lines of the
// other. Messages match oldest first, so the halves left over are the last ones.
func borrowInOrder(borrowers, lenders side, receives bool) (loans []loan, ok bool) {
	halves := borrowers.halves()
	lines := lenders.filter(func(e *end) bool { return !e.matched && e.tag > 0 })
	if len(lines) > len(halves) {
		return nil, false
	}
	for n, half := range halves[len(halves)-len(lines):] {
		loans = append(loans, loan{half, lines[n], receives})
	}
	return loans, true
}
