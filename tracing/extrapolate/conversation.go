package extrapolate

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/match"
)

// A conversation is all the calls that meet each other: sends with the receives that take their messages, or the
// calls with which the ranks enter one collective. A root often broadcasts from another line than the others receive on.
type conversation struct {
	// name is that of its most frequent call.
	name         string
	isCollective bool
	// isDense says that it is an alltoallv in which a rank has a block for most others, however many there are.
	isDense bool
	// hasAnySource says that some receive does not name its sender.
	hasAnySource bool
	pattern      pattern
	// hubIsLast says that the hub of a star is the last rank, and not the first.
	hubIsLast bool
	// traffic has an entry for each recording.
	traffic []traffic
}

// A pattern says who talks to whom in a conversation.
type pattern uint8

const (
	// among is a collective whose members all hear from each other.
	among pattern = iota
	// neighbours is messages to a few peers, as many at any size.
	neighbours
	// star is messages between one rank and all others.
	star
	// tree is messages along a tree, which gets deeper with more ranks.
	tree
	// widening is messages to ever more peers, as in a butterfly.
	widening
)

// An edge is a sender and a receiver, as ranks of the world.
type edge struct{ from, to tracing.Rank }

// traffic is what a conversation comes to in one recording.
type traffic struct {
	// calls counts each rank's sends or collectives, and ends its receives too.
	calls, ends []int64
	// edges counts the messages between each two ranks, and blocks of a sparse collective too.
	edges map[edge]int64
	// tags holds the one tag of each edge, unless some edge has several: then it is nil.
	tags map[edge]tracing.Tag
	// members sums the size of the communicator over the calls, and peers the others for which a call lists a block.
	members, peers int64
	// comms holds those that it uses.
	comms map[tracing.CommID]bool
}

func sum(values []int64) (total int64) {
	for _, value := range values {
		total += value
	}
	return total
}

// leader returns the call that stands for all that have been joined with c.
func (c *call) leader() *call {
	for c.partner != nil {
		if c.partner.partner != nil {
			c.partner = c.partner.partner
		}
		c = c.partner
	}
	return c
}

func join(a, b *call) {
	if a, b := a.leader(), b.leader(); a != b {
		b.partner = a
	}
}

// listCalls registers the calls of a recording, and refuses those that this package does not know.
func (m *Model) listCalls(r *recording) error {
	longest := 0.0
	for rank := range tracing.Rank(r.Ranks()) {
		var a tracing.Action
		work := 0.0
		for c := r.Cursor(rank); c.Next(); {
			c.Read(&a)
			call := m.register(r, localCall{c.Call().Site, a.Region, a.Kind})
			if !isKnown(a.Kind) {
				return &Refusal{fmt.Sprintf("%v: %s cannot be extrapolated", tracing.Position{File: r.File(rank), Line: c.Line()}, call.name),
					"record runs without that call, if the program has a setting for it"}
			}
			call.counts[r.index]++
			r.lastHandle = max(r.lastHandle, a.Handle)
			r.namesRequests = r.namesRequests || a.Kind.IsCompletion() && a.Target != tracing.ByHandle
			if a.Kind == tracing.Compute {
				work += secondsOf(&a)
			}
		}
		if work > longest {
			longest = work
			r.busiest = rank
		}
	}
	return nil
}

// joinPartners joins the calls that meet in a recording.
func (m *Model) joinPartners(r *recording) error {
	match.Pairs(r.Trace, nil, func(send, receive *match.End) {
		if send != nil && receive != nil {
			join(r.calls[localCall{site: send.Site, kind: send.Kind}], r.calls[localCall{site: receive.Site, kind: receive.Kind}])
		}
	})
	// Most ranks enter the collectives of a communicator by the same calls, which a digest shows.
	type sequence struct {
		comm   tracing.CommID
		digest uint64
	}
	seen := map[sequence]bool{}
	first := map[tracing.CommID]tracing.Rank{}
	for rank := range tracing.Rank(r.Ranks()) {
		digests := map[tracing.CommID]uint64{}
		var probe *call
		for c, a := range r.Calls(rank) {
			_, receives := a.RecvHalf()
			switch {
			case a.Kind.IsCollective():
				digests[a.Comm] = mix(digests[a.Comm], uint64(c.Call().Site))
			case a.Kind == tracing.Probe:
				probe = r.callAt(c, a)
			case receives && probe != nil: // a probe goes with the receive that takes what it has found
				join(probe, r.callAt(c, a))
				probe = nil
			}
		}
		for comm, digest := range digests {
			if other, ok := first[comm]; !ok {
				first[comm] = rank
			} else if !seen[sequence{comm, digest}] {
				r.joinCollectives(comm, other, rank)
			}
			seen[sequence{comm, digest}] = true
		}
	}
	return nil
}

// joinCollectives joins the calls by which two ranks enter each collective of a communicator.
func (r *recording) joinCollectives(comm tracing.CommID, one, other tracing.Rank) {
	next := func(c *tracing.Cursor) *call {
		for c.NextCall() {
			if a := c.Action(); a.Kind.IsCollective() && a.Comm == comm {
				return r.callAt(c, &a)
			}
		}
		return nil
	}
	first, second := r.Cursor(one), r.Cursor(other)
	for a, b := next(&first), next(&second); a != nil && b != nil; a, b = next(&first), next(&second) {
		join(a, b)
	}
}

// mix returns a hash of some numbers.
func mix(values ...uint64) (hash uint64) {
	for _, value := range values {
		hash = (hash ^ value + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
		hash ^= hash >> 29
	}
	return hash
}

// formConversations gives a conversation to each set of calls that have been joined.
func (m *Model) formConversations() {
	most := map[*conversation]int64{}
	for _, c := range m.ordered {
		if !c.kind.IsPointToPoint() && !c.kind.IsCollective() && c.kind != tracing.Probe {
			continue
		}
		leader := c.leader()
		if leader.conversation == nil {
			leader.conversation = &conversation{isCollective: c.kind.IsCollective(), traffic: make([]traffic, len(m.recordings))}
			m.conversations = append(m.conversations, leader.conversation)
		}
		c.conversation = leader.conversation
		if count := sum(c.counts); count > most[c.conversation] {
			most[c.conversation] = count
			c.conversation.name = c.name
		}
	}
}

// messages yields the receiver and the bytes of each message that an action of a rank sends, or of each block that it lists.
func (r *recording) messages(rank tracing.Rank, a *tracing.Action, visit func(to tracing.Rank, bytes int64)) {
	if envelope, ok := r.SendEnvelope(rank, a); ok {
		visit(envelope.Dst, a.SendBytes())
	} else if listsPeers(a.Kind) {
		for peer, count := range a.SendBlocks(r.Size(a.Comm)) {
			if count > 0 || a.Kind.IsNeighborhood() {
				visit(r.WorldRank(a.Comm, peer), count*a.SendType.Size())
			}
		}
	}
}

// measureTraffic fills in what each conversation comes to in a recording.
func (m *Model) measureTraffic(r *recording) error {
	for _, c := range m.conversations {
		c.traffic[r.index] = traffic{calls: make([]int64, r.Ranks()), ends: make([]int64, r.Ranks()),
			edges: map[edge]int64{}, tags: map[edge]tracing.Tag{}, comms: map[tracing.CommID]bool{}}
	}
	for rank := range tracing.Rank(r.Ranks()) {
		for cursor, a := range r.Calls(rank) {
			c := r.callAt(cursor, a).conversation
			if c == nil {
				continue
			}
			t := &c.traffic[r.index]
			t.comms[a.Comm] = true
			t.ends[rank]++
			if _, sends := r.SendEnvelope(rank, a); sends || a.Kind.IsCollective() {
				t.calls[rank]++
				t.members += int64(r.Size(a.Comm))
			}
			if half, ok := a.RecvHalf(); ok && half.Peer == tracing.AnySource {
				c.hasAnySource = true
			}
			r.messages(rank, a, func(to tracing.Rank, _ int64) { t.count(edge{rank, to}, a) })
		}
	}
	return nil
}

func (t *traffic) count(e edge, a *tracing.Action) {
	if tag, known := t.tags[e]; known && tag != a.Tag {
		t.tags = nil
	} else if t.tags != nil {
		t.tags[e] = a.Tag
	}
	if e.from == e.to {
		return
	}
	t.edges[e]++
	if a.Kind.Pattern() == tracing.Alltoallv {
		t.peers++
	}
}

// present returns the indices of the recordings in which some rank calls the conversation.
func (c *conversation) present() (indices []int) {
	for i := range c.traffic {
		if sum(c.traffic[i].calls) > 0 {
			indices = append(indices, i)
		}
	}
	return indices
}

// growth returns the power of the number of ranks by which a measure grows from the
// smallest recording that has the conversation to the largest.
func (c *conversation) growth(measure func(*traffic) float64) float64 {
	present := c.present()
	if len(present) < 2 {
		return 0
	}
	first, last := &c.traffic[present[0]], &c.traffic[present[len(present)-1]]
	if measure(first) == 0 || measure(last) == 0 {
		return 0
	}
	return math.Log(measure(last)/measure(first)) / math.Log(float64(len(last.calls))/float64(len(first.calls)))
}

// groupSize is the mean size of the communicator.
func (t *traffic) groupSize() float64 { return float64(t.members) / float64(sum(t.calls)) }

// peersPerCall is the mean number of blocks of an alltoallv, and degree that of the receivers of a rank.
func (t *traffic) peersPerCall() float64 { return float64(t.peers) / float64(sum(t.calls)) }
func (t *traffic) degree() float64       { return float64(len(t.edges)) / float64(len(t.calls)) }

// classify finds the pattern of a conversation.
func (m *Model) classify(c *conversation) pattern {
	present := c.present()
	if len(present) == 0 {
		return neighbours
	}
	last := &c.traffic[present[len(present)-1]]
	if c.isCollective {
		const mostly = 0.75
		fills := last.peersPerCall() >= mostly*(last.groupSize()-1)
		groupGrowth := c.growth((*traffic).groupSize)
		c.isDense = last.peers > 0 && (fills || groupGrowth > 0 && c.growth((*traffic).peersPerCall) > mostly*groupGrowth)
		if c.isDense || len(last.edges) == 0 {
			return among
		}
	}
	switch {
	case !c.isCollective && last.isStar(0):
		return star
	case !c.isCollective && last.isStar(tracing.Rank(len(last.calls)-1)):
		c.hubIsLast = true
		return star
	case last.branches():
		return tree
	case c.widens(present):
		return widening
	}
	return neighbours
}

// isStar reports whether all messages are those of one rank, and that talks to at least half of the others.
func (t *traffic) isStar(hub tracing.Rank) bool {
	spokes := map[tracing.Rank]bool{}
	for e := range t.edges {
		if e.from != hub && e.to != hub {
			return false
		}
		spokes[e.from+e.to-hub] = true
	}
	return len(spokes) > 2 && 2*len(spokes) >= len(t.calls)-1
}

// branches reports whether the edges, taken both ways, form trees that are no mere lines.
func (t *traffic) branches() bool {
	ranks := make([]call, len(t.calls)) // for their leaders
	degrees := make([]int, len(t.calls))
	for e := range t.edges {
		if e.from > e.to && t.edges[edge{e.to, e.from}] > 0 {
			continue
		}
		if ranks[e.from].leader() == ranks[e.to].leader() {
			return false
		}
		join(&ranks[e.from], &ranks[e.to])
		degrees[e.from]++
		degrees[e.to]++
	}
	return slices.Max(degrees) > 2 && 2*len(t.edges) >= len(t.calls)
}

// widens reports whether a rank has more peers at every size, with no end in sight. The parts of a mesh and
// the ranks of a grid gain some too, as fewer of them lie at an edge, but ever more slowly.
func (c *conversation) widens(present []int) bool {
	if len(present) < 2 {
		return false
	}
	before, last := &c.traffic[present[len(present)-2]], &c.traffic[present[len(present)-1]]
	doublings := math.Log2(float64(len(last.calls)) / float64(len(before.calls)))
	if growth := math.Log2(last.degree()/before.degree()) / doublings; growth > 0.6 && c.growth((*traffic).degree) > 0.6 {
		return true
	}
	// A butterfly gains only one peer for each doubling, but then has one at every power of two.
	ranks := tracing.Rank(len(last.calls))
	distances := map[tracing.Rank]bool{}
	for e := range last.edges {
		ahead := (e.to - e.from + ranks) % ranks
		distances[ahead] = true
		distances[ranks-ahead] = true
	}
	for distance := tracing.Rank(1); distance < ranks/2; distance *= 2 {
		if !distances[distance] {
			return false
		}
	}
	return len(distances) <= 2*bits.Len(uint(ranks)) && last.isButterfly()
}

// isButterfly reports whether no rank sends to both of the ranks beside it, as those of a grid do.
func (t *traffic) isButterfly() bool {
	for e := range t.edges {
		if e.to == e.from+1 && t.edges[edge{e.from, e.from - 1}] > 0 {
			return false
		}
	}
	return len(t.calls) >= 8 && t.degree() > 1
}

// hub returns the rank in the middle of a star, among so many.
func (c *conversation) hub(ranks int) tracing.Rank {
	if c.hubIsLast {
		return tracing.Rank(ranks - 1)
	}
	return 0
}

// tagsNameRanks reports whether the tags only repeat who the sender or the receiver is, so that one tag can replace them.
func (c *conversation) tagsNameRanks(r *recording) bool {
	t := &c.traffic[r.index]
	if c.isCollective || c.hasAnySource || r.namesRequests {
		return false
	}
	tags := map[tracing.Tag]bool{}
	for _, tag := range t.tags {
		tags[tag] = true
	}
	return 2*len(tags) >= r.Ranks()
}
