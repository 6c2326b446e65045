package simgrid

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/match"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// An envelope is that of a message in the output, between ranks of World.
type envelope struct {
	src, dst tracing.Rank
	tag      tracing.Tag
}

func (e envelope) name() request.Name { return request.Name{Src: e.src, Dst: e.dst, Tag: e.tag} }

// A direction is the sends, or the receives, of an envelope.
type direction struct {
	envelope
	receive bool
}

// A message is the sending or the receiving half of an action, as it is written.
type message struct {
	direction
	half tracing.Half
	at   place
}

func (m message) isNull() bool { return m.src == tracing.ProcNull || m.dst == tracing.ProcNull }

// A tagPlan holds the tags that change. Tags cost no time, so they can say what TIT otherwise cannot.
type tagPlan struct {
	pool tagPool
	// byComm keeps apart the messages of communicators that use the same tag.
	byComm map[commTag]tracing.Tag
	// rotations let a wait name a request that is not the oldest of its envelope.
	rotations map[envelope]rotation
}

type commTag struct {
	comm tracing.CommID
	tag  tracing.Tag
}

// A rotation gives the messages of an envelope so many tags in turn that no two
// which a rank waits for out of order have the same. With a period of 3 and a first
// of 8, messages of tag 0 get 0, 8, 9, 0, 8, 9 and so on. The n-th send of an
// envelope meets its n-th receive, so both ranks arrive at the same tag by counting.
type rotation struct {
	period int
	first  tracing.Tag
}

// message returns the next half that the rank posts.
func (t *translator) message(a *tracing.Action, receive bool) message {
	m := t.halfOf(t.at, a, receive)
	if r, rotates := t.tags.rotations[m.envelope]; rotates {
		turn := t.posted[m.direction] % r.period
		t.posted[m.direction]++
		if turn > 0 {
			m.tag = r.first + tracing.Tag(turn-1)
		}
	}
	return m
}

// halfOf returns a half of a, before any rotation.
func (c *Converter) halfOf(at place, a *tracing.Action, receive bool) (m message) {
	m.at = at
	m.receive = receive
	if receive {
		m.half, _ = a.RecvHalf()
		m.envelope = envelope{c.trace.WorldRank(a.Comm, m.half.Peer), at.rank, m.half.Tag}
	} else {
		m.half, _ = a.SendHalf()
		m.envelope = envelope{at.rank, c.trace.WorldRank(a.Comm, m.half.Peer), m.half.Tag}
	}
	if tag, ok := c.tags.byComm[commTag{a.Comm, m.tag}]; ok {
		m.tag = tag
	}
	return m
}

// messages yields every half that sends or receives something, rank by rank, with its action. It stops when ctx ends.
func (c *Converter) messages(ctx context.Context) iter.Seq2[*tracing.Action, message] {
	return func(yield func(*tracing.Action, message) bool) {
		var ends []match.End
		for rank := tracing.Rank(0); int(rank) < c.trace.Ranks() && ctx.Err() == nil; rank++ {
			for cursor, a := range c.trace.Calls(rank) {
				ends = match.AppendEnds(ends[:0], c.trace, rank, cursor, a)
				for _, end := range ends {
					if !yield(a, c.halfOf(placeOfEnd(&end), a, !end.IsSend)) {
						return
					}
				}
			}
		}
	}
}

// rotateTags gives the envelopes the periods that they ask for, but for those
// whose messages a wildcard may take: there, nobody knows which receive is the n-th.
func (c *Converter) rotateTags(ctx context.Context, periods map[envelope]int) error {
	wildcards := map[envelope]bool{}
	for _, m := range c.messages(ctx) {
		if m.src == tracing.AnySource || m.tag == tracing.AnyTag {
			wildcards[m.envelope] = true
		}
	}
	maps.DeleteFunc(periods, func(e envelope, _ int) bool {
		return e.name() == collectives || wildcards[envelope{tracing.AnySource, e.dst, e.tag}] ||
			wildcards[envelope{e.src, e.dst, tracing.AnyTag}] || wildcards[envelope{tracing.AnySource, e.dst, tracing.AnyTag}]
	})
	// Envelopes of one tag differ in their ranks, so they can share the new tags. The longest period comes first.
	inOrder := slices.SortedFunc(maps.Keys(periods), func(a, b envelope) int {
		return cmp.Or(cmp.Compare(a.tag, b.tag), cmp.Compare(periods[b], periods[a]))
	})
	c.tags.rotations = map[envelope]rotation{}
	var first tracing.Tag
	var found bool
	for i, e := range inOrder {
		if i == 0 || e.tag != inOrder[i-1].tag {
			first, found = c.tags.pool.take(periods[e] - 1)
		}
		if found {
			c.tags.rotations[e] = rotation{periods[e], first}
		}
	}
	return ctx.Err()
}

// A tagPool hands out tags above 0 that the trace does not use.
type tagPool struct {
	// used marks the tags below lowTags that the trace uses. Of the others it knows only the highest.
	used    []bool
	highest int
	// last is the last tag that was handed out.
	last int
}

const lowTags = 1 << 24

func (p *tagPool) use(tag tracing.Tag) {
	p.highest = max(p.highest, int(tag))
	if tag < 0 || tag >= lowTags {
		return
	}
	if lacking := int(tag) + 1 - len(p.used); lacking > 0 {
		p.used = append(p.used, make([]bool, lacking)...)
	}
	p.used[tag] = true
}

// take returns the first of n free tags in a row, if there are so many.
func (p *tagPool) take(n int) (_ tracing.Tag, ok bool) {
	first := p.last + 1
	for tag := first; tag < first+n && tag <= p.highest; tag++ {
		if tag >= lowTags {
			first = p.highest + 1
			break
		}
		if tag < len(p.used) && p.used[tag] {
			first = tag + 1
		}
	}
	if first+n-1 > math.MaxInt32 {
		return 0, false
	}
	p.last = first + n - 1
	return tracing.Tag(first), true
}
