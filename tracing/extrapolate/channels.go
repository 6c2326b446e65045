package extrapolate

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A channel is all that one recorded rank sends to another. Where two channels have the same
// digest, what the sender of one sends is what the receiver of the other expects.
type channel struct {
	digest uint64
	// topics has the digest of each conversation on each communicator.
	topics map[topic]uint64
	// copied lists the topics whose communicator is copied, and so holds only some of a new rank's neighbours.
	copied []topic
}

type topic struct {
	conversation *conversation
	comm         tracing.CommID
}

// channels describe what the ranks of a recording expect of their neighbours.
type channels struct {
	// out and in are by rank, and by the offset from the sender to the receiver.
	out, in []map[vector]*channel
	// habits has a digest of each rank's calls, in order. Ranks that can stand in for each other have the same.
	habits []uint64
}

// tagOf returns the tag that a message of a conversation gets.
func (p *plan) tagOf(c *conversation, tag tracing.Tag) tracing.Tag {
	if own, ok := p.ownTags[c]; ok && tag >= 0 {
		return own
	}
	return tag
}

func (p *plan) findChannels() *channels {
	// Tags that name ranks would not fit new neighbours. Their conversation gets one that MPI need not have.
	const unusualTags = 1 << 30
	r := p.base
	p.ownTags = map[*conversation]tracing.Tag{}
	numbers := map[*conversation]uint64{}
	for i, c := range p.conversations {
		numbers[c] = uint64(i)
		if c.tagsNameRanks(r) {
			p.ownTags[c] = unusualTags + tracing.Tag(i)
		}
	}

	all := &channels{habits: make([]uint64, r.Ranks())}
	for range r.Ranks() {
		all.out = append(all.out, map[vector]*channel{})
		all.in = append(all.in, map[vector]*channel{})
	}
	for rank := range tracing.Rank(r.Ranks()) {
		collectives := map[tracing.CommID]uint64{}
		for cursor, a := range r.Calls(rank) {
			c := r.callAt(cursor, a).conversation
			if c == nil {
				continue
			}
			all.habits[rank] = mix(all.habits[rank], numbers[c], uint64(a.Kind))
			// A message is told from others by its tag, and a block by the collective that it is in.
			label := uint64(p.tagOf(c, a.Tag))
			if a.Kind.IsCollective() {
				collectives[a.Comm]++
				label = collectives[a.Comm]
			}
			if c.pattern == among || c.pattern == star {
				continue
			}
			r.messages(rank, a, func(to tracing.Rank, _ int64) {
				offset := r.grid.offset(rank, to)
				ch := all.out[rank][offset]
				if ch == nil {
					ch = &channel{topics: map[topic]uint64{}}
					all.out[rank][offset] = ch
					all.in[to][offset] = ch
				}
				t := topic{c, a.Comm}
				if _, known := ch.topics[t]; !known && !r.shapes[a.Comm].isSlice {
					ch.copied = append(ch.copied, t)
				}
				digest := mix(numbers[c], uint64(a.Comm), label)
				ch.topics[t] += digest
				ch.digest += digest
			})
		}
	}
	return all
}

// lostUnder returns the conversations in which some new rank would not send what its neighbour expects.
func (p *plan) lostUnder(l *layout, all *channels) map[*conversation]bool {
	lost := map[*conversation]bool{}
	nothing := &channel{}
	compare := func(own, other *channel) {
		if other == nil {
			other = nothing
		}
		if own.digest == other.digest {
			return
		}
		for t, digest := range own.topics {
			if other.topics[t] != digest {
				lost[t.conversation] = true
			}
		}
	}
	for rank := range tracing.Rank(l.sides.ranks()) {
		at := l.sides.coordinates(rank)
		followed := l.follows(at)
		for offset, ch := range all.out[followed] {
			switch to, found := l.move(at, offset); found {
			case present:
				compare(ch, all.in[l.follows(to)][offset])
				for _, t := range ch.copied {
					if p.instanceKey(l, t.comm, at) != p.instanceKey(l, t.comm, to) {
						lost[t.conversation] = true
					}
				}
			case beyondEdge:
				compare(ch, nil)
			}
		}
		for offset, ch := range all.in[followed] {
			switch from, found := l.move(at, offset.opposite()); found {
			case present:
				compare(ch, all.out[l.follows(from)][offset])
			case beyondEdge:
				compare(ch, nil)
			}
		}
	}
	for _, c := range p.conversations {
		if !p.suits(l, c) {
			lost[c] = true
		}
	}
	return lost
}

// suits reports whether a layout has what a conversation needs, besides neighbours that agree.
func (p *plan) suits(l *layout, c *conversation) bool {
	t := &c.traffic[p.base.index]
	for comm := range t.comms {
		if !p.canCarry(l, comm) || c.pattern == star && p.base.Size(comm) < p.base.Ranks() {
			return false
		}
	}
	// Nobody knows which receives from any source to repeat, or to leave out.
	isCut := slices.ContainsFunc(l.axes, func(a axisMap) bool { return a.isCut })
	isChanged := c.pattern == star && l.sides.ranks() > p.base.Ranks() || isCut
	return !c.hasAnySource || !isChanged
}

// period returns after how many slabs across an axis the habits of the ranks repeat, between two coordinates.
// It is 2 where even ranks send first and odd ones receive first. It is 0 if they do not repeat.
func (all *channels) period(s sides, axis, from, to int) int {
	slabs := make([]uint64, s[axis])
	for rank, habit := range all.habits {
		at := s.coordinates(tracing.Rank(rank))[axis]
		slabs[at] = mix(slabs[at], habit)
	}
	const longest = 4
	for period := 1; period <= min(longest, (to-from)/2); period++ {
		if slices.Equal(slabs[from:to-period], slabs[from+period:to]) {
			return period
		}
	}
	return 0
}
