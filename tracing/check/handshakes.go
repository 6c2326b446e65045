package check

import (
	"fmt"
	"iter"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/hash"
)

// A handshake is what one origin and one target do for an epoch: the target posts, the origin starts and completes, and
// the target waits. The n-th start of the origin whose group has the target meets the n-th post whose group has the origin.

// A channel holds the handshakes of two ranks of World in one window. MPI wants MPI_MODE_NOCHECK on both ends or on neither.
type channel struct {
	window         tracing.CommID
	origin, target tracing.Rank
	noCheck        bool
}

func (ch channel) fingerprint() uint64 {
	sum := hash.Mix(hash.Pack(int32(ch.origin), int32(ch.target))) + 2*uint64(ch.window)
	if ch.noCheck {
		sum++
	}
	return hash.Mix(sum)
}

// channelsOf yields the members of the group of a post or a start of rank r, each with its channel.
func (c *checker) channelsOf(r tracing.Rank, a *tracing.Action) iter.Seq2[tracing.Rank, channel] {
	return func(yield func(tracing.Rank, channel) bool) {
		for _, member := range a.Group() {
			peer := c.trace.WorldRank(a.Comm, member)
			ch := channel{window: a.Comm, origin: r, target: peer, noCheck: a.NoCheck}
			if a.Kind == tracing.WinPost {
				ch.origin = peer
				ch.target = r
			}
			if !yield(member, ch) {
				return
			}
		}
	}
}

// eachOpening visits every post and start of the trace, once for each member of its group.
func (c *checker) eachOpening(visit func(at place, kind tracing.Kind, ch channel)) {
	for r := range c.ranks() {
		if c.survey.traits[r]&namesGroup == 0 {
			continue
		}
		for cursor, a := range c.trace.Calls(r) {
			for _, ch := range c.channelsOf(r, a) {
				visit(place{r, cursor.Index()}, a.Kind, ch)
			}
		}
	}
}

// An opening is the posts or the starts of a channel.
type opening struct {
	channel
	kind tracing.Kind
}

// openings counts each.
type openings map[opening]int

// paired returns the number of handshakes that a channel has both ends of.
func (o openings) paired(ch channel) int {
	return min(o[opening{ch, tracing.WinPost}], o[opening{ch, tracing.WinStart}])
}

// add counts one more, and returns how many have come before it.
func (o openings) add(ch channel, kind tracing.Kind) int {
	o[opening{ch, kind}]++
	return o[opening{ch, kind}] - 1
}

func (c *checker) countOpenings() openings {
	all := openings{}
	c.eachOpening(func(_ place, kind tracing.Kind, ch channel) { all.add(ch, kind) })
	return all
}

// checkHandshakes reports the starts that no post meets, and the reverse. Like the survey, it first tries a sum that needs no memory.
func (c *checker) checkHandshakes() {
	var balance uint64
	c.eachOpening(func(_ place, kind tracing.Kind, ch channel) {
		if kind == tracing.WinPost {
			balance += ch.fingerprint()
		} else {
			balance -= ch.fingerprint()
		}
	})
	if balance == 0 {
		return
	}
	all, past := c.countOpenings(), openings{}
	c.eachOpening(func(at place, kind tracing.Kind, ch channel) {
		if past.add(ch, kind) < all.paired(ch) {
			return
		}
		peer, wanted := ch.target, tracing.WinPost
		if kind == tracing.WinPost {
			peer, wanted = ch.origin, tracing.WinStart
		}
		c.report.add(unmatchedEpoch, variant{int32(peer - at.rank), int32(kind)}, at, 1, func() (string, string) {
			return fmt.Sprintf("on %s, this %v of rank %d names rank %d, which has no %v left that names it", c.windowText(ch.window), kind, at.rank, peer, wanted),
				fmt.Sprintf("correct the groups, or add the %v; either both have nocheck=1, or neither", wanted)
		})
	})
}
