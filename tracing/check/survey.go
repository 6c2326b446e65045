package check

import (
	"math"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// A class is a set of properties of an action, or of any action of a rank.
type class uint8

const (
	postsRequest    class = 1 << iota
	namesRequest          // a Wait or Test, or any action with handles to complete
	takesAny              // a receive with a wildcard
	doubtful              // checkLines may have something to say
	inSubCollective       // a collective outside World
	begins                // an Init
	finalizes
	misplacesInit // of a rank: an Init follows an Init or a Finalize
)

// A survey is one quick pass over all steps, which shows where the exact checks need to look.
//
// Messages are counted by fingerprint: each adds the product of a number for
// its source, one for its destination and one for its tag, and each receive
// takes that away. The product lets an action's own part be worked out once.
type survey struct {
	digests []digest
	// classes and collectives are indexed by rank; the latter holds a
	// fingerprint of the rank's sequence of collectives in World.
	classes     []class
	collectives []uint64
	all         class
	// balanced says that the receives of the ranks without a wildcard pair up with the sends to them.
	balanced bool
	// mayOverflow says that one of those receives may be too small for its message.
	mayOverflow bool
}

// A digest is what the survey needs of a shared action.
type digest struct {
	send, receive halfDigest
	collective    uint32
	class         class
}

// A halfDigest has a factor of 0 where there is no such half.
type halfDigest struct {
	factor uint64
	// bytes is negative if it is not known. Each count in a step's offset adds elementSize.
	bytes       int64
	elementSize int32
	half
}

func pack(high, low int32) uint64 { return uint64(uint32(high))<<32 | uint64(uint32(low)) }

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func sourceFactor(r tracing.Rank) uint64      { return mix(pack(1, int32(r))) | 1 }
func destinationFactor(r tracing.Rank) uint64 { return mix(pack(2, int32(r))) | 1 }

// lowTags is the number of tags that the offset of a step can hold.
const lowTags = 1 << 10

// lowTagFactors has 1 for 0, so that the low bits of a tag count alike in an action and in its step.
var lowTagFactors = func() (factors [lowTags]uint64) {
	for tag := range factors {
		factors[tag] = mix(uint64(tag)) | 1
	}
	return factors
}()

func tagFactor(h half) uint64 {
	return (mix(^pack(int32(h.comm), int32(h.tag/lowTags))) | 1) * lowTagFactors[uint(h.tag)%lowTags]
}

// A tally is the survey of some ranks.
type tally struct {
	balance uint64
	class   class
	// largest is the largest send, and smallest the smallest receive, by the low bits of the tag.
	largest  [lowTags]int64
	smallest [lowTags]uint64
}

func newSurvey(d *draft) *survey {
	s := &survey{digests: make([]digest, len(d.Actions)), classes: make([]class, d.ranks()), collectives: make([]uint64, d.ranks())}
	for id := range d.Actions {
		s.digests[id] = d.digest(&d.Actions[id])
	}
	parts := inParts(d, func(from, to tracing.Rank) *tally {
		t := &tally{}
		for tag := range t.smallest {
			t.smallest[tag] = math.MaxUint64
		}
		for r := from; r < to; r++ {
			s.classes[r], s.collectives[r] = t.add(r, d.Programs[r].Steps, s.digests)
		}
		return t
	})
	all := parts[0]
	for _, part := range parts[1:] {
		all.balance += part.balance
		all.class |= part.class
		for tag := range lowTags {
			all.largest[tag] = max(all.largest[tag], part.largest[tag])
			all.smallest[tag] = min(all.smallest[tag], part.smallest[tag])
		}
	}
	s.all = all.class
	s.balanced = all.balance == 0 && s.all&takesAny == 0
	for tag := range lowTags {
		s.mayOverflow = s.mayOverflow || all.smallest[tag] < uint64(all.largest[tag])
	}
	if (s.mayOverflow || !s.balanced) && s.sizesAgree(d) {
		s.balanced, s.mayOverflow = true, false
	}
	return s
}

// add returns the classes of a rank, and the fingerprint of its collectives.
func (t *tally) add(r tracing.Rank, steps []tracing.Step, digests []digest) (all class, collectives uint64) {
	var sent, received uint64
	for _, step := range steps {
		id, ok := step.Action()
		if !ok {
			continue
		}
		d := &digests[id]
		count, tag := step.Offsets()
		if h := &d.send; h.factor != 0 {
			sent += h.factor * lowTagFactors[uint(tag)%lowTags]
			largest := &t.largest[uint(h.tag+tag)%lowTags]
			*largest = max(*largest, h.size(count))
		}
		if h := &d.receive; h.factor != 0 {
			received += h.factor * lowTagFactors[uint(tag)%lowTags]
			smallest := &t.smallest[uint(h.tag+tag)%lowTags]
			*smallest = min(*smallest, uint64(h.size(count))) // an unknown size is huge
		}
		if d.collective != 0 {
			collectives = mix(collectives + uint64(d.collective))
		}
		if d.class&begins != 0 && all&(begins|finalizes) != 0 {
			all |= misplacesInit
		}
		all |= d.class
	}
	t.balance += sent*sourceFactor(r) - received*destinationFactor(r)
	t.class |= all
	return all, collectives
}

func (h *halfDigest) size(countOffset int64) int64 { return h.bytes + countOffset*int64(h.elementSize) }

// sizesAgree reports whether the n-th receive of each envelope has just the size of its n-th
// send, as in a recording. It leaves out the messages to ranks that have a wildcard.
func (s *survey) sizesAgree(d *draft) bool {
	var balance uint64
	for _, part := range inParts(d, func(from, to tracing.Rank) (balance uint64) {
		var sends, receives request.Table[uint64]
		for r := from; r < to; r++ {
			var sent, received uint64
			sends.Clear()
			receives.Clear()
			for _, step := range d.Programs[r].Steps {
				id, ok := step.Action()
				if !ok {
					continue
				}
				if h := &s.digests[id].send; h.factor != 0 && s.classes[h.peer]&takesAny == 0 {
					sent += h.numbered(step, &sends)
				}
				if h := &s.digests[id].receive; h.factor != 0 && s.classes[r]&takesAny == 0 {
					received += h.numbered(step, &receives)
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

// numbered returns the factor of a step's half, times one for its size and its place among those of its envelope.
func (h *halfDigest) numbered(step tracing.Step, counts *request.Table[uint64]) uint64 {
	count, tag := step.Offsets()
	n := counts.At(half{h.peer, h.tag + tag, h.comm}.key())
	*n++
	return h.factor * lowTagFactors[uint(tag)%lowTags] * mix(mix(*n)+uint64(h.size(count)))
}

func (d *draft) digest(a *tracing.Action) digest {
	result := digest{class: d.classify(a)}
	if a.Kind.IsCollective() && a.Comm == tracing.World {
		result.collective = uint32(mix(mix(pack(int32(a.Kind), int32(a.Root)))+uint64(d.commonBytes(a)))) | 1
	}
	if h, ok := d.sendHalf(a); ok {
		result.send = digestHalf(h, destinationFactor(h.peer), d.payload(a), a.SendType)
	}
	if h, ok := d.receiveHalf(a); ok {
		result.receive = digestHalf(h, sourceFactor(h.peer), d.capacity(a), a.RecvType)
		if h.pattern() != 0 {
			result.class |= takesAny
		}
	}
	return result
}

func digestHalf(h half, peerFactor uint64, bytes int64, t tracing.Datatype) halfDigest {
	result := halfDigest{factor: peerFactor * tagFactor(h), bytes: bytes, half: h}
	if bytes >= 0 {
		result.elementSize = int32(t.Size())
	}
	return result
}

func (d *draft) classify(a *tracing.Action) (c class) {
	switch {
	case a.Kind == tracing.Init:
		c = begins
	case a.Kind == tracing.Finalize:
		c = finalizes
	case a.Kind.IsNonBlocking():
		c = postsRequest
	case a.Kind == tracing.Wait, a.Kind == tracing.Test, a.Target == tracing.ByHandle:
		c = namesRequest
	}
	if a.Kind.IsCollective() && a.Comm != tracing.World {
		c |= inSubCollective
	}
	_, _, wrong := d.outOfRange(a)
	if wrong || a.Comm != tracing.World || a.Kind == tracing.Gap || isUnsized(a.SendType) || isUnsized(a.RecvType) {
		c |= doubtful
	}
	return c
}
