package tit

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// A half is the sending or the receiving part of a step.
type half struct {
	rank    tracing.Rank
	step    int
	receive bool
}

// A message is a half as it is written: with ranks of World, and its final tag.
type message struct {
	half
	src, dst tracing.Rank
	tag      tracing.Tag
	comm     tracing.CommID
	bytes    int64
}

func (m message) name() request.Name { return request.Name{Src: m.src, Dst: m.dst, Tag: m.tag} }

func (m message) isNull() bool { return m.src == tracing.ProcNull || m.dst == tracing.ProcNull }

// A tagPlan holds the tags that change. Tags cost no time, so they can say what TIT otherwise cannot.
type tagPlan struct {
	// byComm keeps apart the messages of communicators that use the same tag.
	byComm map[commTag]tracing.Tag
	// own holds the tags that let a wait name a request which is not the oldest of its name.
	own map[half]tracing.Tag
	// wanted are the halves that need such a tag, by their name so far.
	wanted map[request.Name][]half

	used map[tracing.Tag]bool
	last tracing.Tag
}

type commTag struct {
	comm tracing.CommID
	tag  tracing.Tag
}

func (c *converter) freshTag() tracing.Tag {
	t := &c.tags
	if t.used == nil {
		t.used = map[tracing.Tag]bool{}
		for rank := range tracing.Rank(c.trace.Ranks()) {
			for _, a := range c.trace.Actions(rank) {
				t.used[a.Tag], t.used[a.RecvTag] = true, true
			}
		}
	}
	for t.last++; t.used[t.last]; {
		t.last++
	}
	return t.last
}

func isReceive(a *tracing.Action) bool { return a.Dst == tracing.NoRank }

// isIdle reports whether a is a sendRecv of a rank with itself, which does nothing.
func (c *converter) isIdle(rank tracing.Rank, a *tracing.Action) bool {
	return a.Kind == tracing.SendRecv && a.Src == a.Dst && c.trace.WorldRank(a.Comm, a.Src) == rank
}

func (c *converter) halfOf(rank tracing.Rank, step int, a *tracing.Action, receive bool) message {
	m := message{half: half{rank, step, receive}, src: rank, dst: rank, tag: a.Tag, comm: a.Comm}
	switch {
	case !receive:
		m.dst, m.bytes = c.trace.WorldRank(a.Comm, a.Dst), a.SendBytes()
	case a.Kind == tracing.Start:
		m.src = tracing.AnySource
	case a.Kind == tracing.SendRecv:
		m.src, m.tag = c.trace.WorldRank(a.Comm, a.Src), a.RecvTag
	default:
		m.src = c.trace.WorldRank(a.Comm, a.Src)
	}
	if tag, ok := c.tags.own[m.half]; ok {
		m.tag = tag
	} else if tag, ok := c.tags.byComm[commTag{m.comm, m.tag}]; ok {
		m.tag = tag
	}
	return m
}

// halves yields every send and receive of the trace, rank by rank.
func (c *converter) halves(yield func(message) bool) {
	for rank := range tracing.Rank(c.trace.Ranks()) {
		for step, a := range c.trace.Actions(rank) {
			if !a.Kind.IsPointToPoint() || c.isIdle(rank, &a) {
				continue
			}
			if !yield(c.halfOf(rank, step, &a, isReceive(&a))) || a.Kind == tracing.SendRecv && !yield(c.halfOf(rank, step, &a, true)) {
				return
			}
		}
	}
}

// giveOwnTags gives a new tag to each half that wants one, and to the half
// that it matches. Where a wildcard may take the message, that one is not known.
func (c *converter) giveOwnTags() {
	if len(c.tags.wanted) == 0 {
		return
	}
	type channel struct{ sends, receives []half }
	channels, wildcards := map[request.Name]*channel{}, map[request.Name]bool{}
	var order []request.Name
	for m := range c.halves {
		n := m.name()
		if m.src == tracing.AnySource || m.tag == tracing.AnyTag {
			wildcards[n] = true
			continue
		}
		if c.tags.wanted[n] == nil {
			continue
		}
		if channels[n] == nil {
			channels[n], order = &channel{}, append(order, n)
		}
		if ch := channels[n]; m.receive {
			ch.receives = append(ch.receives, m.half)
		} else {
			ch.sends = append(ch.sends, m.half)
		}
	}
	c.tags.own = map[half]tracing.Tag{}
	for _, n := range order {
		if wildcards[request.Name{Src: tracing.AnySource, Dst: n.Dst, Tag: n.Tag}] || wildcards[request.Name{Src: n.Src, Dst: n.Dst, Tag: tracing.AnyTag}] ||
			wildcards[request.Name{Src: tracing.AnySource, Dst: n.Dst, Tag: tracing.AnyTag}] {
			continue
		}
		for _, h := range c.tags.wanted[n] {
			if _, done := c.tags.own[h]; done {
				continue
			}
			side, other := channels[n].sends, channels[n].receives
			if h.receive {
				side, other = other, side
			}
			// The n-th send of a name meets its n-th receive.
			c.tags.own[h] = c.freshTag()
			if i, _ := slices.BinarySearchFunc(side, h, func(a, b half) int { return a.step - b.step }); i < len(other) {
				c.tags.own[other[i]] = c.tags.own[h]
			}
		}
	}
}
