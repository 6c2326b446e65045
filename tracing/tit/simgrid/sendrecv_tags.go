package simgrid

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/match"
)

// restoreTags gives the halves of sendRecv, whose tags TIT does not record, the tags of the
// peer's unmatched lines, where the two ranks' messages then balance. There are two ways to pair them:
//
//	in step    The n-th send goes with the n-th receive, if that works for every n.
//	           It settles which of several halves need a tag.
//	in order   Else the halves that are left over go with the lines that are left over.
//	           Messages match oldest first, so of each envelope those are the last ones.
func (m *mender) restoreTags() {
	isSendRecv := func(a *tracing.Action) bool { return a.Kind == tracing.SendRecv }
	hasTag := func(a *tracing.Action) bool { return a.Kind.IsPointToPoint() && a.Kind != tracing.SendRecv }
	if !mayHave(m.trace, isSendRecv) || !mayHave(m.trace, hasTag) {
		return
	}
	b := newBalance(m.trace)
	if len(b.channels) == 0 {
		return
	}
	loans := newLoans()
	pairInStep(b, loans)
	pairInOrder(b, loans)
	loans.writer.Flush()

	// The finding describes the first loan to the lowest destination, from its lowest source.
	var first *loan
	count := 0
	for _, c := range b.sorted() {
		if c.loans.count == 0 {
			continue
		}
		if count == 0 {
			first = &c.loans.first
		}
		count += c.loans.count
		loans.byRank[c.src] = append(loans.byRank[c.src], c.loans.forSends)
		loans.byRank[c.dst] = append(loans.byRank[c.dst], c.loans.forReceives)
	}
	if count == 0 {
		return
	}
	cause := fmt.Sprintf("the tags of sendRecv are not recorded, and the messages from rank %d to rank %d balance only if this one has tag %v, like %v",
		first.line.Src, first.line.Dst, first.line.Tag, placeOfEnd(&first.line).position(m.trace))
	m.report.add(sendRecvTags, placeOfEnd(&first.half), count, cause,
		"such halves get the tags of the peer's unmatched lines, in order; to choose others, write isend, irecv and wait")
	m.trace = m.rewritten(loans.editorOf)
	if err := loans.builder.Err(); err != nil {
		m.err = err
	}
}

func placeOfEnd(e *match.End) place { return place{e.Rank, e.Index, e.Line} }

// lacksTag reports whether an end is a half of a sendRecv whose tag is not recorded.
func lacksTag(e *match.End) bool { return e.Kind == tracing.SendRecv && e.Tag == 0 }

// pairInStep makes the loans of the channels whose n-th send and n-th receive can belong together for every n.
func pairInStep(b *balance, loans *loans) {
	b.pairs(func(c *channel, e *match.End) (queue tracing.CommID, ok bool) {
		return 0, c.inStep
	}, func(c *channel, send, receive *match.End) {
		switch {
		case !c.inStep, send.Tag == receive.Tag, receive.Tag == tracing.AnyTag:
		case lacksTag(send):
			loans.lend(&c.loans, send, receive)
		case lacksTag(receive):
			loans.lend(&c.loans, receive, send)
		default:
			c.inStep = false
			c.loans = channelLoans{}
		}
	})
}

// pairInOrder makes the loans of the other channels, if they have a half for each line that is left over.
func pairInOrder(b *balance, loans *loans) {
	leftOver := b.leftOverEnds()
	b.pairs(func(c *channel, e *match.End) (queue tracing.CommID, ok bool) {
		own, other := c.side(e.IsSend), c.side(!e.IsSend)
		if c.inStep || own.lenders > other.halves || other.lenders > own.halves {
			return 0, false
		}
		// Halves that send and lines that receive wait for each other in one queue, and the rest in another.
		if lacksTag(e) != e.IsSend {
			queue = 1
		}
		if lacksTag(e) {
			own.halvesSeen++
			return queue, own.halvesSeen > own.halves-other.lenders
		}
		return queue, e.Tag > 0 && leftOver(e)
	}, func(c *channel, send, receive *match.End) {
		if lacksTag(send) {
			loans.lend(&c.loans, send, receive)
		} else {
			loans.lend(&c.loans, receive, send)
		}
	})
}

// A loan gives a half of a sendRecv the tag of a line of its peer.
type loan struct {
	half, line match.End
}

// channelLoans are the loans of one channel.
type channelLoans struct {
	first                 loan
	count                 int
	forSends, forReceives *loanList
}

// A loanList holds the loans for one side of a channel, in the order of their halves. There may be one for each
// action of a long trace, so it is a stream: a send or a receive with the tag, whose line is the half's index plus one.
type loanList = tracing.Stream

// loans stores the loans of all channels.
type loans struct {
	builder *tracing.Builder
	writer  *tracing.Writer
	// byRank holds the lists of the halves of each rank.
	byRank map[tracing.Rank][]*loanList
}

func newLoans() *loans {
	builder := tracing.NewBuilder()
	return &loans{builder: builder, writer: builder.NewWriter(), byRank: map[tracing.Rank][]*loanList{}}
}

func (l *loans) lend(to *channelLoans, half, line *match.End) {
	if to.count == 0 {
		to.first = loan{*half, *line}
		to.forSends = new(loanList)
		to.forReceives = new(loanList)
	}
	to.count++
	entry := tracing.NewAction(tracing.Recv)
	list := to.forReceives
	if half.IsSend {
		entry.Kind = tracing.Send
		entry.Dst = half.Dst
		list = to.forSends
	}
	entry.Tag = line.Tag
	l.writer.Select(list)
	l.writer.Append(&entry, half.Index+1, tracing.Call{})
}

// editorOf returns the editor that gives the halves of a rank their loans.
func (l *loans) editorOf(rank tracing.Rank) tracing.Editor {
	// due holds the cursors on the rank's lists, by the index of their next half.
	due := map[int][]*tracing.Cursor{}
	advance := func(c *tracing.Cursor) {
		if c.Next() {
			due[c.Line()-1] = append(due[c.Line()-1], c)
		}
	}
	for _, list := range l.byRank[rank] {
		advance(new(l.builder.Cursor(list)))
	}
	if len(due) == 0 {
		return nil
	}
	return func(index int, a *tracing.Action) bool {
		if a.Kind != tracing.SendRecv {
			return true
		}
		for _, c := range due[index] {
			if entry := c.Action(); entry.Kind == tracing.Send {
				a.Tag = entry.Tag
			} else {
				a.RecvTag = entry.Tag
			}
			advance(c)
		}
		delete(due, index)
		return true
	}
}
