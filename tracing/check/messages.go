package check

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// checkMessages pairs sends with receives at the ranks where the survey leaves a doubt.
func (c *checker) checkMessages() {
	if c.survey.balanced && !c.survey.mayOverflow && c.survey.all&takesAny == 0 {
		return
	}
	mail := c.collectSends(c.suspects())
	var m matcher
	var patches []patch
	for r := range c.ranks() {
		if !mail.suspect[r] {
			continue
		}
		m.load(c.draft, r, mail.to(r))
		m.match()
		if m.unmatched > 0 && !c.anyIncomplete() {
			patches = append(patches, c.excuseFreed(&m)...)
		}
		c.reportMessages(&m)
	}
	c.draft = c.patched(patches)
}

// suspects marks the ranks whose incoming messages may be unmatched or too large.
func (c *checker) suspects() []bool {
	suspect := make([]bool, c.ranks())
	for r, class := range c.survey.classes {
		suspect[r] = class&takesAny != 0 || c.survey.mayOverflow
	}
	if c.survey.balanced {
		return suspect
	}
	balance := make([]uint64, c.ranks())
	for r := range c.ranks() {
		for _, a := range c.actionsOf(r) {
			if h, ok := c.sendHalf(a); ok {
				balance[h.peer] += sourceFactor(r) * tagFactor(h)
			}
			if h, ok := c.receiveHalf(a); ok {
				balance[r] -= sourceFactor(h.peer) * tagFactor(h)
			}
		}
	}
	for r := range suspect {
		suspect[r] = suspect[r] || balance[r] != 0
	}
	return suspect
}

// mail holds the sends to the suspects, by destination, then source, then order of posting.
type mail struct {
	suspect []bool
	sends   []place
	// start[r] is where the sends to rank r begin.
	start []int
}

func (m *mail) to(r tracing.Rank) []place { return m.sends[m.start[r]:m.start[r+1]] }

func (c *checker) collectSends(suspect []bool) *mail {
	destinations := make([]tracing.Rank, len(c.Actions))
	for id := range c.Actions {
		destinations[id] = tracing.NoRank
		if h, ok := c.sendHalf(&c.Actions[id]); ok && suspect[h.peer] {
			destinations[id] = h.peer
		}
	}
	m := &mail{suspect: suspect, start: make([]int, c.ranks()+1)}
	for _, program := range c.Programs {
		for _, step := range program.Steps {
			if id, ok := step.Action(); ok && destinations[id] >= 0 {
				m.start[destinations[id]]++
			}
		}
	}
	for r := range c.ranks() {
		m.start[r+1] += m.start[r]
	}
	// Each entry of start is now an end, and filling backwards makes it a start.
	m.sends = make([]place, m.start[c.ranks()])
	for r, program := range slices.Backward(c.Programs) {
		for i, step := range slices.Backward(program.Steps) {
			if id, ok := step.Action(); ok && destinations[id] >= 0 {
				m.start[destinations[id]]--
				m.sends[m.start[destinations[id]]] = place{tracing.Rank(r), int32(i)}
			}
		}
	}
	return m
}

func (c *checker) reportMessages(m *matcher) {
	if c.incomplete(m.rank) {
		return
	}
	for i := range m.receives {
		receive := &m.receives[i]
		if c.anyIncomplete() && (receive.peer < 0 || c.incomplete(receive.peer)) {
			continue
		}
		v := relative(m.rank, receive.peer, receive.tag)
		if !receive.matched {
			c.report.add(unmatchedReceive, v, receive.place, 1, func() (string, string) { return c.explainReceive(m, receive) })
		} else if send := receive.surely; send != none && receive.bytes >= 0 && m.sends[send].bytes > receive.bytes {
			c.report.add(messageTooLarge, v, receive.place, 1, func() (string, string) {
				return fmt.Sprintf("this receive has room for %d bytes, but rank %d sends %d (%v)",
						receive.bytes, m.sends[send].rank, m.sends[send].bytes, c.position(m.sends[send].place)),
					"the sender's size counts; correct the count or the datatype, or the tag if the two do not belong together"
			})
		}
	}
	for i := range m.sends {
		if send := &m.sends[i]; !send.matched && !c.incomplete(send.rank) {
			c.report.add(unmatchedSend, relative(send.rank, m.rank, send.tag), send.place, 1, func() (string, string) {
				return c.explainSend(m, send)
			})
		}
	}
}

// nearest returns the unmatched end that differs from e in the least: in its tag, or else in its source.
func nearest(ends []end, e *end) *end {
	var best *end
	for i := range ends {
		switch other := &ends[i]; {
		case other.matched:
		case other.peer == e.peer || other.peer == tracing.AnySource || e.peer == tracing.AnySource:
			return other
		case best == nil && other.tag == e.tag:
			best = other
		}
	}
	return best
}

const nullSendRecv = "; probably an MPI_Sendrecv with MPI_PROC_NULL, which is not recorded"

// mayLackSendRecv reports whether the counterpart of e may be a sendRecv that was left out.
func (c *checker) mayLackSendRecv(e *end) bool { return e.ofSendRecv && !c.options.Exact }

func (c *checker) explainReceive(m *matcher, receive *end) (cause, remedy string) {
	cause = fmt.Sprintf("rank %d receives from %s with %s, but no send is left for it", m.rank, rankText(receive.peer), tagText(receive.tag))
	remedy = "the replay will deadlock here; "
	if send := nearest(m.sends, receive); send != nil {
		return fmt.Sprintf("%s; rank %d sends it %s%s (%v), which nothing receives",
				cause, send.rank, tagText(send.tag), c.otherComm(send, receive), c.position(send.place)),
			remedy + "make the two lines agree"
	}
	if c.mayLackSendRecv(receive) {
		return cause + nullSendRecv, remedy + "add the missing half as a send, or " + recordWhole
	}
	if !c.options.Exact && receive.peer == tracing.AnySource {
		return cause + "; the recorder also writes -333 for MPI_PROC_NULL",
			remedy + "if that was the source, write -666 here and in its wait; otherwise add the send or remove the receive"
	}
	if !c.options.Exact {
		cause += "; the sender may have used MPI_Sendrecv with MPI_PROC_NULL, which is not recorded"
	}
	return cause, remedy + "add the send or remove the receive"
}

func (c *checker) explainSend(m *matcher, send *end) (cause, remedy string) {
	cause = fmt.Sprintf("rank %d sends to rank %d with %s, but no receive is left for it", send.rank, m.rank, tagText(send.tag))
	remedy = "the replay will deadlock here unless the message is small or buffered; "
	if receive := nearest(m.receives, send); receive != nil {
		return fmt.Sprintf("%s; rank %d expects %s from %s%s (%v), which nothing sends",
				cause, m.rank, tagText(receive.tag), rankText(receive.peer), c.otherComm(receive, send), c.position(receive.place)),
			remedy + "make the two lines agree"
	}
	if c.mayLackSendRecv(send) {
		return cause + nullSendRecv, remedy + "add the missing half as a recv, or " + recordWhole
	}
	return cause, remedy + "add the receive or remove the send"
}

func (c *checker) otherComm(e, than *end) string {
	if e.comm == than.comm {
		return ""
	}
	return " on " + c.commText(e.comm)
}
