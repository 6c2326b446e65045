package simgrid

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/match"
)

// A balance counts the sends and the receives of each envelope, to find the
// channels whose messages would pair up if some of them had other tags.
type balance struct {
	trace *tracing.Trace
	// suspects marks the ranks whose incoming messages may be unmatched. Only those are counted.
	suspects []bool
	accounts map[tracing.Envelope]*account
	// channels holds those on which as many sends are left over as receives, and some.
	channels map[route]*channel
	// orphaned is how many receives of each envelope from any source no send is left for.
	// adopters are the sources, in turn, that they are taken to be from, by destination.
	orphaned map[tracing.Envelope]account
	adopters map[tracing.Rank][]adopter
}

// An account is that of one envelope.
type account struct {
	sends, receives int
	// surplus is the sends that are left over or, if it is negative, the receives.
	surplus int
}

// An adopter is a source that has so many more sends left over than receives.
type adopter struct {
	src   tracing.Rank
	count int
}

type route struct{ src, dst tracing.Rank }

// A channel is the messages from one rank to another.
type channel struct {
	route
	sends, receives side
	// inStep says that nothing has yet been found against pairing the n-th send with the n-th receive.
	inStep bool
	loans  channelLoans
}

// A side counts the sends or the receives of a channel.
type side struct {
	all, leftOver int
	// halves are those without a tag, and lenders those with one that are left over.
	halves, lenders int
	halvesSeen      int
}

func (c *channel) side(sends bool) *side {
	if sends {
		return &c.sends
	}
	return &c.receives
}

func newBalance(t *tracing.Trace) *balance {
	b := &balance{trace: t, suspects: suspectsOf(t)}
	if !slices.Contains(b.suspects, true) {
		return b
	}
	b.count()
	if b.adoptOrphans() {
		b.count()
	}
	maps.DeleteFunc(b.channels, func(r route, c *channel) bool {
		return c.sends.leftOver == 0 || c.sends.leftOver != c.receives.leftOver || t.HasLostLines(r.src) || t.HasLostLines(r.dst)
	})
	for _, c := range b.channels {
		c.inStep = c.sends.all == c.receives.all
	}
	return b
}

// eachEnd visits the sends and the receives of a trace, rank by rank.
func eachEnd(t *tracing.Trace, visit func(*match.End)) {
	var ends []match.End
	for rank := range tracing.Rank(t.Ranks()) {
		for c, a := range t.Calls(rank) {
			ends = match.AppendEnds(ends[:0], t, rank, c, a)
			for i := range ends {
				visit(&ends[i])
			}
		}
	}
}

// suspectsOf adds a hash of each send's envelope, and takes away that of each receive's. Where they pair up, nothing is left.
func suspectsOf(t *tracing.Trace) []bool {
	seed := maphash.MakeSeed()
	sums := make([]uint64, t.Ranks())
	eachEnd(t, func(e *match.End) {
		if hash := maphash.Comparable(seed, uint64(uint32(e.Src))<<32|uint64(uint32(e.Tag))); e.IsSend {
			sums[e.Dst] += hash
		} else {
			sums[e.Dst] -= hash
		}
	})
	suspects := make([]bool, len(sums))
	for rank, sum := range sums {
		suspects[rank] = sum != 0
	}
	return suspects
}

// count fills the accounts and the channels.
func (b *balance) count() {
	b.accounts = map[tracing.Envelope]*account{}
	b.channels = map[route]*channel{}
	adopt := b.adoption()
	eachEnd(b.trace, func(e *match.End) {
		if !b.suspects[e.Dst] {
			return
		}
		adopt(e)
		if b.accounts[e.Envelope] == nil {
			b.accounts[e.Envelope] = &account{}
		}
		a := b.accounts[e.Envelope]
		s := b.channelOf(e.Envelope).side(e.IsSend)
		if e.IsSend {
			a.sends++
		} else {
			a.receives++
		}
		a.surplus = a.sends - a.receives
		s.all++
		if lacksTag(e) {
			s.halves++
		}
	})
	b.serveWildcards()
	for e, a := range b.accounts {
		s := b.channelOf(e).side(a.surplus > 0)
		left := max(a.surplus, -a.surplus)
		s.leftOver += left
		if e.Tag > 0 {
			s.lenders += left
		}
	}
}

func (b *balance) channelOf(e tracing.Envelope) *channel {
	r := route{e.Src, e.Dst}
	if b.channels[r] == nil {
		b.channels[r] = &channel{route: r}
	}
	return b.channels[r]
}

// serveWildcards lets the receives with wildcards take the sends that are left over. Those that ask for a tag come first.
// If the trace is sound they then all get one, and no channel is left with both sends and receives.
func (b *balance) serveWildcards() {
	envelopes := slices.SortedFunc(maps.Keys(b.accounts), func(e, f tracing.Envelope) int {
		return cmp.Or(cmp.Compare(e.Src, f.Src), cmp.Compare(e.Tag, f.Tag))
	})
	for _, pattern := range []match.Pattern{match.AnySource, match.AnyTag, match.AnyOfBoth} {
		for _, e := range envelopes {
			if sends, wildcard := b.accounts[e], b.accounts[pattern.Widen(e)]; sends.surplus > 0 && wildcard != nil {
				served := min(sends.surplus, -wildcard.surplus)
				sends.surplus -= served
				wildcard.surplus += served
			}
		}
	}
}

func (b *balance) sorted() []*channel {
	return slices.SortedFunc(maps.Values(b.channels), func(c, d *channel) int {
		return cmp.Or(cmp.Compare(c.dst, d.dst), cmp.Compare(c.src, d.src))
	})
}

// adoptOrphans takes the receives from any source that are left over to be
// from the ranks that have too many sends. It reports whether there are any.
func (b *balance) adoptOrphans() bool {
	b.orphaned = map[tracing.Envelope]account{}
	b.adopters = map[tracing.Rank][]adopter{}
	for e, a := range b.accounts {
		if e.Src == tracing.AnySource && e.Tag != tracing.AnyTag && a.surplus < 0 {
			b.orphaned[e] = *a
		}
	}
	for _, c := range b.sorted() {
		if surplus := c.sends.leftOver - c.receives.leftOver; surplus > 0 {
			b.adopters[c.dst] = append(b.adopters[c.dst], adopter{c.src, surplus})
		}
	}
	return len(b.orphaned) > 0 && len(b.adopters) > 0
}

// adoption returns a function that gives the orphaned receives their sources. It serves one pass over the trace.
func (b *balance) adoption() func(*match.End) {
	seen := map[tracing.Envelope]int{}
	adopters := map[tracing.Rank][]adopter{}
	for dst, list := range b.adopters {
		adopters[dst] = slices.Clone(list)
	}
	return func(e *match.End) {
		a, orphaned := b.orphaned[e.Envelope]
		if !orphaned {
			return
		}
		seen[e.Envelope]++
		list := adopters[e.Dst]
		if served := a.receives + a.surplus; seen[e.Envelope] <= served || len(list) == 0 {
			return
		}
		e.Src = list[0].src
		list[0].count--
		if list[0].count == 0 {
			adopters[e.Dst] = list[1:]
		}
	}
}

// leftOverEnds returns a test of whether an end is among the last of its envelope, which nothing meets. It serves one pass.
func (b *balance) leftOverEnds() func(*match.End) bool {
	seen := map[tracing.Envelope]int{}
	return func(e *match.End) bool {
		a := b.accounts[e.Envelope]
		if a.surplus == 0 || e.IsSend != (a.surplus > 0) {
			return false
		}
		seen[e.Envelope]++
		if e.IsSend {
			return seen[e.Envelope] > a.sends-a.surplus
		}
		return seen[e.Envelope] > a.receives+a.surplus
	}
}

// pairs visits the n-th send and the n-th receive that choose has put into one queue of a channel, whatever their tags.
func (b *balance) pairs(choose func(*channel, *match.End) (queue tracing.CommID, ok bool), visit func(c *channel, send, receive *match.End)) {
	adopt := b.adoption()
	match.Pairs(b.trace, func(e *match.End) bool {
		adopt(e)
		c := b.channels[route{e.Src, e.Dst}]
		if c == nil {
			return false
		}
		queue, ok := choose(c, e)
		// The matcher must not see the tag, which waits in a field that plays no part here.
		e.Bytes = int64(e.Tag)
		e.Tag = 0
		e.Comm = queue
		return ok
	}, func(send, receive *match.End) {
		if send != nil && receive != nil {
			send.Tag = tracing.Tag(send.Bytes)
			receive.Tag = tracing.Tag(receive.Bytes)
			visit(b.channels[route{send.Src, send.Dst}], send, receive)
		}
	})
}
