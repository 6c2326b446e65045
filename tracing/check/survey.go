package check

import (
	"github.com/retrace-mpi/retrace/tracing"
)

// A class is a set of properties of an action, or of any action of a rank.
type class uint8

const (
	postsRequest    class = 1 << iota
	namesRequest          // a Wait or Test, or any completion with handles
	takesAny              // a receive with a wildcard
	mayBeTooSmall         // a receive smaller than some send that has its tag
	doubtful              // checkLines may have something to say
	inSubCollective       // a collective outside World
)

// A survey is one quick pass over all steps, which shows where the exact checks need to look.
//
// Messages are counted by fingerprint: each adds the product of a number for
// its source, one for its destination and one for its tag, and each receive
// takes that away. The product lets an action's own part be worked out once.
type survey struct {
	// classes and collectives are indexed by rank; the latter holds a
	// fingerprint of the rank's sequence of collectives in World.
	classes     []class
	collectives []uint64
	all         class
	// balanced says that sends and receives pair up without any wildcard.
	balanced bool
}

// A digest is what the survey needs of an action.
type digest struct {
	send, receive uint64
	collective    uint32
	class         class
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

func tagFactor(h half) uint64 { return mix(^pack(int32(h.comm), int32(h.tag))) | 1 }

func newSurvey(d *draft) *survey {
	digests := digestActions(d)
	s := &survey{classes: make([]class, d.ranks()), collectives: make([]uint64, d.ranks())}
	type total struct {
		balance uint64
		class   class
	}
	var balance uint64
	for _, part := range inParts(d, func(from, to tracing.Rank) (t total) {
		for r := from; r < to; r++ {
			sent, received, sequence, class := sumDigests(d.Programs[r].Steps, digests)
			t.balance += sent*sourceFactor(r) - received*destinationFactor(r)
			t.class |= class
			s.classes[r], s.collectives[r] = class, sequence
		}
		return t
	}) {
		balance += part.balance
		s.all |= part.class
	}
	s.balanced = balance == 0 && s.all&takesAny == 0
	return s
}

// sumDigests is kept out of its caller, where its sums would not stay in registers.
//
//go:noinline
func sumDigests(steps []tracing.Step, digests []digest) (sent, received, sequence uint64, all class) {
	for _, step := range steps {
		id, ok := step.Action()
		if !ok {
			continue
		}
		d := &digests[id]
		sent += d.send
		received += d.receive
		all |= d.class
		if d.collective != 0 {
			sequence = mix(sequence + uint64(d.collective))
		}
	}
	return sent, received, sequence, all
}

func digestActions(d *draft) []digest {
	// largest holds the size of the largest send for each remainder of a tag.
	var largest [1024]int64
	var largestOfAll int64
	digests := make([]digest, len(d.Actions))
	for id := range d.Actions {
		a := &d.Actions[id]
		if h, ok := d.sendHalf(a); ok {
			digests[id].send = destinationFactor(h.peer) * tagFactor(h)
			size := &largest[uint(h.tag)%uint(len(largest))]
			*size, largestOfAll = max(*size, a.SendBytes()), max(largestOfAll, a.SendBytes())
		}
	}
	for id := range d.Actions {
		a, digest := &d.Actions[id], &digests[id]
		digest.class = d.classify(a)
		if a.Kind.IsCollective() && a.Comm == tracing.World {
			digest.collective = uint32(mix(mix(pack(int32(a.Kind), int32(a.Root)))+uint64(commonBytes(a)))) | 1
		}
		h, ok := d.receiveHalf(a)
		if !ok {
			continue
		}
		digest.receive = sourceFactor(h.peer) * tagFactor(h)
		limit := largest[uint(h.tag)%uint(len(largest))]
		if h.isWild() {
			digest.class |= takesAny
			limit = largestOfAll
		}
		if room := capacity(a); room >= 0 && room < limit {
			digest.class |= mayBeTooSmall
		}
	}
	return digests
}

func (d *draft) classify(a *tracing.Action) (c class) {
	if a.Kind.IsNonBlocking() {
		c |= postsRequest
	}
	if a.Kind == tracing.Wait || a.Kind == tracing.Test || a.Target == tracing.ByHandle {
		c |= namesRequest
	}
	if a.Kind.IsCollective() && a.Comm != tracing.World {
		c |= inSubCollective
	}
	if _, _, wrong := d.outOfRange(a); wrong || a.Comm != tracing.World || isUnsized(a.SendType) || isUnsized(a.RecvType) {
		c |= doubtful
	}
	return c
}

// A half is one end of a message. Its peer is a rank of World, or AnySource.
type half struct {
	peer tracing.Rank
	tag  tracing.Tag
	comm tracing.CommID
}

func (h half) isWild() bool { return h.peer == tracing.AnySource || h.tag == tracing.AnyTag }

func isStartReceive(a *tracing.Action) bool {
	return a.Kind == tracing.Start && a.Dst == tracing.NoRank
}

func isReceive(a *tracing.Action) bool {
	return a.Kind == tracing.Recv || a.Kind == tracing.Irecv || isStartReceive(a)
}

func (d *draft) inRange(comm tracing.CommID, r tracing.Rank) bool {
	return r >= 0 && int(r) < d.trace.Size(comm)
}

// sendHalf returns the message that a sends, if it sends one to a rank that exists.
func (d *draft) sendHalf(a *tracing.Action) (half, bool) {
	if !a.Kind.IsPointToPoint() || isReceive(a) || !d.inRange(a.Comm, a.Dst) {
		return half{}, false
	}
	return half{d.trace.WorldRank(a.Comm, a.Dst), a.Tag, a.Comm}, true
}

// receiveHalf is like sendHalf for what a receives.
func (d *draft) receiveHalf(a *tracing.Action) (half, bool) {
	tag := a.Tag
	switch {
	case isStartReceive(a):
		return half{tracing.AnySource, tag, a.Comm}, true
	case a.Kind == tracing.SendRecv:
		tag = a.RecvTag
	case !isReceive(a):
		return half{}, false
	}
	if a.Src != tracing.AnySource && !d.inRange(a.Comm, a.Src) {
		return half{}, false
	}
	return half{d.trace.WorldRank(a.Comm, a.Src), tag, a.Comm}, true
}

// capacity returns the bytes that a receive has room for, or a negative number if that is not known.
func capacity(a *tracing.Action) int64 {
	if a.RecvType.IsDerived() && a.Kind != tracing.Start {
		return -1
	}
	return a.RecvBytes()
}
