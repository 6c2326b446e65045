package check

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/fold"
	"github.com/retrace-mpi/retrace/tracing/internal/match"
)

// checkMessages looks for messages that are unmatched or too large, at the ranks where the survey leaves a doubt.
func (c *checker) checkMessages() {
	if c.hasGaps || c.survey.balanced && !c.survey.mayOverflow && c.survey.all&takesAny == 0 {
		return
	}
	suspects := c.suspects()
	if !slices.Contains(suspects, true) {
		return
	}
	census, sendsLeft := c.newCensus(suspects)

	// The counts show which ranks have a receive to report, and whether sizes must be compared one by one.
	hasFault := make([]bool, c.ranks())
	needsPairs := false
	for name, s := range census.seats.Each {
		if s.isOneToOne(tracing.Envelope(name)) {
			needsPairs = needsPairs || s.leastRoom < s.most
		} else if s.taken < s.receives || s.leastRoom < s.least {
			hasFault[name.Dst] = true
		}
	}
	for r := range c.ranks() {
		if hasFault[r] {
			census.reportReceives(r)
		}
	}
	if needsPairs {
		census.reportPairs()
	}
	if sendsLeft {
		census.seatSends(census.reportSend)
	}
}

// suspects marks the whole ranks whose incoming messages may be unmatched or too large.
func (c *checker) suspects() []bool {
	// The survey's balance, but one for each receiving rank.
	balance := make([]uint64, c.ranks())
	for r := tracing.Rank(0); r < c.ranks() && !c.survey.balanced; r++ {
		for _, a := range c.trace.Calls(r) {
			if e, ok := c.trace.SendEnvelope(r, a); ok {
				balance[e.Dst] += fingerprint(e)
			}
			if e, ok := c.trace.RecvEnvelope(r, a); ok {
				balance[r] -= fingerprint(e)
			}
		}
	}
	suspect := make([]bool, c.ranks())
	for r := range c.ranks() {
		suspect[r] = !c.incomplete(r) && (c.survey.traits[r]&takesAny != 0 || c.survey.mayOverflow || balance[r] != 0)
	}
	return suspect
}

// mayLackSend reports whether the send for a receive may be among the lines that some rank lacks.
func (c *checker) mayLackSend(receive tracing.Envelope) bool {
	return c.anyIncomplete() && (receive.Src < 0 || c.incomplete(receive.Src))
}

// reportReceives reports those of a rank that are left over, or too small for the smallest message that they can take.
func (c *census) reportReceives(r tracing.Rank) {
	if !c.anyIncomplete() {
		c.excuseFreed(r)
	}
	c.eachReceive(r, func(end *match.End, outcome outcome, s *seats) {
		switch {
		case c.mayLackSend(end.Envelope):
		case outcome == leftOver:
			receive := *end
			c.report.add(unmatchedReceive, relative(r, end.Src, end.Tag), placeOf(end), 1, func() (string, string) { return c.explainReceive(&receive) })
		case outcome == served && !s.isOneToOne(end.Envelope):
			c.compareSize(end, s.smallest, s.least)
		}
	})
}

// reportPairs compares each receive with its own send, in the envelopes where some receive is smaller than some send.
func (c *census) reportPairs() {
	match.Pairs(c.trace, func(end *match.End) bool {
		end.Bytes = c.known(end.Bytes, end.Kind, end.Type)
		s := c.seatsOf(end.Envelope)
		return s != nil && s.isOneToOne(end.Envelope) && s.leastRoom < s.most && !c.mayLackSend(end.Envelope)
	}, func(send, receive *match.End) {
		if send != nil && receive != nil {
			c.compareSize(receive, placeOf(send), send.Bytes)
		}
	})
}

func (c *checker) compareSize(receive *match.End, send place, bytes int64) {
	room := receive.Bytes
	if room < 0 || bytes <= room || c.hasThreads(receive.Rank) || c.hasThreads(send.rank) {
		return
	}
	c.report.add(messageTooLarge, relative(receive.Rank, receive.Src, receive.Tag), placeOf(receive), 1, func() (string, string) {
		return fmt.Sprintf("this receive has room for %d bytes, but rank %d sends %d (%v)", room, send.rank, bytes, c.position(send)),
			"the sender's size counts; correct the count or the datatype, or the tag if the two do not belong together"
	})
}

func (c *census) reportSend(end *match.End) {
	if c.incomplete(end.Src) {
		return
	}
	send := *end
	byInbox := fold.Order{Major: int(send.Dst)*tracing.MaxRanks + int(send.Src), Minor: send.Index}
	c.report.addInOrder(unmatchedSend, relative(send.Src, send.Dst, send.Tag), byInbox, placeOf(end), 1, func() (string, string) {
		return c.explainSend(&send)
	})
}

// A nearest looks, among the ends that are left over, for the one that differs least from another: in its tag, or else in its source.
type nearest struct {
	to             *match.End
	end            match.End
	found, isClose bool
}

func (n *nearest) consider(other *match.End) {
	isClose := other.Src == n.to.Src || other.Src == tracing.AnySource || n.to.Src == tracing.AnySource
	if other.Dst == n.to.Dst && !n.isClose && (isClose || !n.found && other.Tag == n.to.Tag) {
		*n = nearest{to: n.to, end: *other, found: true, isClose: isClose}
	}
}

const nullSendRecv = "; probably an MPI_Sendrecv with MPI_PROC_NULL, which is not recorded"

// mayLackSendRecv reports whether the counterpart of e may be a sendRecv that was left out.
func (c *checker) mayLackSendRecv(e *match.End) bool {
	return e.Kind == tracing.SendRecv && !c.options.Exact
}

func (c *census) explainReceive(receive *match.End) (cause, remedy string) {
	cause = fmt.Sprintf("rank %d receives from %s with %s, but no send is left for it", receive.Dst, rankText(receive.Src), tagText(receive.Tag))
	remedy = "the replay will deadlock here; "
	near := nearest{to: receive}
	c.seatSends(near.consider)
	if send := &near.end; near.found {
		return fmt.Sprintf("%s; rank %d sends it %s%s (%v), which nothing receives",
				cause, send.Src, tagText(send.Tag), c.otherComm(send, receive), c.position(placeOf(send))),
			remedy + "make the two lines agree"
	}
	if c.mayLackSendRecv(receive) {
		return cause + nullSendRecv, remedy + "add the missing half as a send, or " + recordWhole
	}
	if !c.options.Exact && receive.Src == tracing.AnySource {
		return cause + "; the recorder also writes -333 for MPI_PROC_NULL",
			remedy + "if that was the source, write -666 here and in its wait; otherwise add the send or remove the receive"
	}
	if !c.options.Exact {
		cause += "; the sender may have used MPI_Sendrecv with MPI_PROC_NULL, which is not recorded"
	}
	return cause, remedy + "add the send or remove the receive"
}

func (c *census) explainSend(send *match.End) (cause, remedy string) {
	cause = fmt.Sprintf("rank %d sends to rank %d with %s, but no receive is left for it", send.Src, send.Dst, tagText(send.Tag))
	remedy = "the replay will deadlock here unless the message is small or buffered; "
	near := nearest{to: send}
	c.eachReceive(send.Dst, func(receive *match.End, outcome outcome, _ *seats) {
		if outcome == leftOver {
			near.consider(receive)
		}
	})
	if receive := &near.end; near.found {
		return fmt.Sprintf("%s; rank %d expects %s from %s%s (%v), which nothing sends",
				cause, send.Dst, tagText(receive.Tag), rankText(receive.Src), c.otherComm(receive, send), c.position(placeOf(receive))),
			remedy + "make the two lines agree"
	}
	if c.mayLackSendRecv(send) {
		return cause + nullSendRecv, remedy + "add the missing half as a recv, or " + recordWhole
	}
	return cause, remedy + "add the receive or remove the send"
}

func (c *checker) otherComm(e, than *match.End) string {
	if e.Comm == than.Comm {
		return ""
	}
	return " on " + c.commText(e.Comm)
}
