package check

import (
	"math"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/cores"
	"github.com/retrace-mpi/retrace/tracing/internal/hash"
	"github.com/retrace-mpi/retrace/tracing/internal/match"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// A survey is one quick pass over a trace, which shows where the exact checks need to look.
// Most traces have no fault, and for those it is nearly all that is done.
//
// It proves that sends and receives pair up without pairing them, as a bookkeeper proves the books by one
// sum. Every envelope gets a large number that looks random, its fingerprint. A send adds that number to a balance, and a
// receive takes it away. If rank 0 sends twice to rank 1 with tag 7, and rank 1 receives once with tag 7 and once with tag 8:
//
//	balance = 2·F(0→1, 7) − F(0→1, 7) − F(0→1, 8) = F(0→1, 7) − F(0→1, 8)
//
// That is 0 only by a chance of about one in 2⁶⁰, while a trace whose messages all pair up gives 0 for certain. Sums
// need no order and no memory, so each core takes some ranks. Collectives are proved alike: each rank hashes its sequence
// of kinds, roots and sizes on each communicator, and all members must get one hash. The pending requests of a
// recorded rank are the bits of one word, which a post sets and a wait clears.
//
// The survey only ever says "nothing is wrong here" or "look closer". All findings come from the exact checks.
type survey struct {
	// traits and worldHashes are indexed by rank; the latter holds the hash of its collectives in World.
	traits      []traits
	worldHashes []uint64
	all         traits
	// comms is indexed by communicator.
	comms []commTally
	// balanced says that the receives of the ranks without a wildcard pair up with the sends to them.
	balanced bool
	// mayOverflow says that one of those receives may be too small for its message.
	mayOverflow bool
}

// traits are some properties of an action, or of any action of a rank.
type traits uint16

const (
	postsRequest traits = 1 << iota
	namesRequest        // a Wait or Test, or any action with handles to complete
	takesAny            // a receive with a wildcard
	doubtful            // checkLines may have something to say
	begins              // an Init
	finalizes
	tangled       // its requests are not plainly posted and completed by their handles
	misplacesInit // of a rank: an Init follows an Init or a Finalize
	usesWindow
	namesGroup // a WinPost or a WinStart
)

// A commTally counts the members that call collectives on a communicator, and says whether their hashes differ.
type commTally struct {
	hash    uint64
	callers int32
	differ  bool
}

func (t *commTally) add(other commTally) {
	if other.callers == 0 {
		return
	}
	t.differ = t.differ || other.differ || t.callers > 0 && t.hash != other.hash
	t.hash = other.hash
	t.callers += other.callers
}

// tagGroups is the number of groups into which tags are put by their remainder, where to tell all apart would take unbounded memory.
const tagGroups = 1 << 10

// A tally is the survey of the ranks of one core.
type tally struct {
	balance uint64
	comms   []commTally
	// largest is the largest send of each group of tags, and smallest the smallest receive.
	largest  [tagGroups]int64
	smallest [tagGroups]uint64

	// uses is indexed by communicator, and used lists those that the rank in hand has met.
	uses []commUse
	used []tracing.CommID
}

// A commUse is what one rank has done on a communicator.
type commUse struct {
	isUsed, isMember bool
	hash             uint64
}

func (c *checker) newSurvey() *survey {
	comms := len(c.trace.Contents().Comms)
	s := &survey{traits: make([]traits, c.ranks()), worldHashes: make([]uint64, c.ranks()), comms: make([]commTally, comms)}
	digests := c.newDigests()
	parts := cores.InParts(c.trace, func(from, to tracing.Rank) *tally {
		t := &tally{comms: make([]commTally, comms), uses: make([]commUse, comms)}
		for group := range t.smallest {
			t.smallest[group] = math.MaxUint64
		}
		for r := from; r < to; r++ {
			s.traits[r], s.worldHashes[r] = t.add(digests, r)
		}
		return t
	})

	var balance uint64
	for _, part := range parts {
		balance += part.balance
		for comm, tally := range part.comms {
			s.comms[comm].add(tally)
		}
		for _, other := range parts {
			for group, largest := range other.largest {
				s.mayOverflow = s.mayOverflow || part.smallest[group] < uint64(largest)
			}
		}
	}
	for _, traits := range s.traits {
		s.all |= traits
	}
	s.balanced = balance == 0 && s.all&takesAny == 0
	// With gaps no message is judged, so a second pass would be in vain.
	if (s.mayOverflow || !s.balanced) && !c.hasGaps && s.sizesAgree(digests) {
		s.balanced = true
		s.mayOverflow = false
	}
	return s
}

// add surveys a rank, and returns its traits and the hash of its collectives in World.
func (t *tally) add(digests *digests, r tracing.Rank) (all traits, worldHash uint64) {
	var sent, received, pending, misused uint64
	at := digests.trace.Cursor(r)
	for at.NextCall() {
		d, offsets := digests.at(&at), at.Offsets()
		if h := &d.send; h.factor != 0 {
			tag := h.tag + offsets.Tag
			sent += h.factor * tagFactor(tag)
			if largest, size := &t.largest[uint(tag)%tagGroups], h.size(offsets); size > *largest {
				*largest = size
			}
		}
		if h := &d.receive; h.factor != 0 {
			tag := h.tag + offsets.Tag
			received += h.factor * tagFactor(tag)
			// As unsigned, an unknown size is huge.
			if smallest, size := &t.smallest[uint(tag)%tagGroups], uint64(h.size(offsets)); size < *smallest {
				*smallest = size
			}
		}
		if d.comm != tracing.World {
			all |= t.use(digests.trace, r, d)
		} else if d.collective != 0 {
			worldHash = hash.Mix(worldHash + uint64(d.collective))
		}
		if d.traits&begins != 0 && all&(begins|finalizes) != 0 {
			all |= misplacesInit
		}
		all |= d.traits
		misused |= d.posts&pending | d.takes&^pending
		pending = pending&^d.takes | d.posts
	}
	if pending|misused != 0 {
		all |= tangled
	}
	t.balance += sent*sourceFactor(r) - received*destinationFactor(r)

	for _, comm := range t.used {
		if use := t.uses[comm]; use.isMember && use.hash != 0 {
			t.comms[comm].add(commTally{hash: use.hash, callers: 1})
		}
		t.uses[comm] = commUse{}
	}
	t.used = t.used[:0]
	return all, worldHash
}

// use notes an action of a rank on a communicator other than World, and returns the traits that this gives the rank.
func (t *tally) use(trace *tracing.Trace, r tracing.Rank, d *digest) traits {
	use := &t.uses[d.comm]
	if !use.isUsed {
		*use = commUse{isUsed: true, isMember: trace.RankIn(d.comm, r) != tracing.NoRank}
		t.used = append(t.used, d.comm)
	}
	if d.collective != 0 {
		use.hash = hash.Mix(use.hash + uint64(d.collective))
	}
	if use.isMember {
		return 0
	}
	return doubtful
}

// sizesAgree is a second pass, for a trace in which some receive is smaller than some send. It reports whether
// the n-th receive of each envelope has just the size of the n-th send, as in a recording. For that the fingerprints
// also take in the size and the n. It leaves out the messages to ranks that have a wildcard.
func (s *survey) sizesAgree(digests *digests) bool {
	var balance uint64
	for _, part := range cores.InParts(digests.trace, func(from, to tracing.Rank) (balance uint64) {
		var sends, receives request.Table[uint64]
		for r := from; r < to; r++ {
			var sent, received uint64
			sends.Clear()
			receives.Clear()
			at := digests.trace.Cursor(r)
			for at.NextCall() {
				d := digests.at(&at)
				if h := &d.send; h.factor != 0 && s.traits[h.peer]&takesAny == 0 {
					sent += h.numbered(d.comm, at.Offsets(), &sends)
				}
				if h := &d.receive; h.factor != 0 && s.traits[r]&takesAny == 0 {
					received += h.numbered(d.comm, at.Offsets(), &receives)
				}
			}
			balance += sent*sourceFactor(r) - received*destinationFactor(r)
		}
		return balance
	}) {
		balance += part
	}
	return balance == 0
}

// numbered returns the factors of a half, times one for its size and its place among those of its peer and its group of tags.
func (h *halfDigest) numbered(comm tracing.CommID, offsets tracing.Offsets, counts *request.Table[uint64]) uint64 {
	tag := h.tag + offsets.Tag
	n := counts.At(request.Name{Src: h.peer, Tag: tag % tagGroups, Comm: comm})
	*n++
	return h.factor * tagFactor(tag) * hash.Mix(hash.Mix(*n)+uint64(h.size(offsets)))
}

// isWildcard reports whether a receive takes any source or any tag.
func isWildcard(receive tracing.Envelope) bool { return match.PatternOf(receive) != match.Exact }
