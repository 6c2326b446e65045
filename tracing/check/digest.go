package check

import (
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/hash"
)

// The fingerprint of an envelope is a product of four odd numbers, for its source, its destination, its communicator
// and its tag. So the part that many lines share is worked out once, and the factor of a rank is applied to its whole sum.

func fingerprint(e tracing.Envelope) uint64 {
	return sourceFactor(e.Src) * destinationFactor(e.Dst) * commFactor(e.Comm) * tagFactor(e.Tag)
}

func sourceFactor(r tracing.Rank) uint64      { return hash.Mix(hash.Pack(1, int32(r))) | 1 }
func destinationFactor(r tracing.Rank) uint64 { return hash.Mix(hash.Pack(2, int32(r))) | 1 }
func commFactor(comm tracing.CommID) uint64   { return hash.Mix(hash.Pack(3, int32(comm))) | 1 }

func tagFactor(tag tracing.Tag) uint64 {
	if uint(tag) < uint(len(smallTagFactors)) {
		return smallTagFactors[tag]
	}
	return hash.Mix(hash.Pack(4, int32(tag))) | 1
}

var smallTagFactors = func() (factors [1 << 10]uint64) {
	for tag := range factors {
		factors[tag] = hash.Mix(hash.Pack(4, int32(tag))) | 1
	}
	return factors
}()

// A digest is what the survey needs of an action, whichever rank does it.
type digest struct {
	send, receive halfDigest
	comm          tracing.CommID
	// collective is a hash of what the members must agree on, or 0 for an action that is none.
	collective uint32
	traits     traits
	// posts and takes have a bit for each handle whose request it posts or completes.
	posts, takes uint64
}

// A halfDigest has a factor of 0 where there is no such half.
type halfDigest struct {
	// factor is that of its peer, which is a rank of World, times that of its communicator.
	factor uint64
	peer   tracing.Rank
	tag    tracing.Tag
	// bytes is negative if it is not known. Each count in the offsets adds elementSize.
	bytes, elementSize int64
}

func (h *halfDigest) size(offsets tracing.Offsets) int64 {
	return h.bytes + int64(offsets.Count)*h.elementSize
}

// digests holds the digest of each shared action.
type digests struct {
	*checker
	shared []digest
}

func (c *checker) newDigests() *digests {
	actions := c.trace.Contents().Actions
	d := &digests{checker: c, shared: make([]digest, len(actions))}
	for id := range actions {
		d.shared[id] = c.digest(&actions[id])
	}
	return d
}

// at returns the digest of the action that a cursor is at.
func (d *digests) at(c *tracing.Cursor) *digest {
	if id, shared := c.Shared(); shared {
		return &d.shared[id]
	}
	return d.rareAt(c)
}

func (d *digests) rareAt(c *tracing.Cursor) *digest {
	a := c.Action()
	return new(d.digest(&a))
}

func (c *checker) digest(a *tracing.Action) digest {
	d := digest{comm: a.Comm, traits: c.traitsOf(a)}
	if a.Kind.IsCollective() {
		d.collective = uint32(hash.Mix(hash.Mix(hash.Pack(int32(a.Kind), int32(a.Root)))+uint64(c.commonBytes(a)))) | 1
	}
	if e, ok := c.trace.SendEnvelope(tracing.NoRank, a); ok {
		d.send = halfDigest{factor: destinationFactor(e.Dst) * commFactor(e.Comm), peer: e.Dst, tag: e.Tag, bytes: c.payload(a)}
		if d.send.bytes >= 0 {
			d.send.elementSize = a.SendType.Size()
		}
	}
	if e, ok := c.trace.RecvEnvelope(tracing.NoRank, a); ok {
		d.receive = halfDigest{factor: sourceFactor(e.Src) * commFactor(e.Comm), peer: e.Src, tag: e.Tag, bytes: c.capacity(a)}
		if d.receive.bytes >= 0 {
			d.receive.elementSize = a.RecvType.Size()
		}
		if isWildcard(e) {
			d.traits |= takesAny
		}
	}
	d.digestRequests(a)
	return d
}

// digestRequests sets the bits of the handles. Requests that have none, or one that no bit stands for, need a closer look.
func (d *digest) digestRequests(a *tracing.Action) {
	bitOf := func(h tracing.Handle) uint64 { return 1 << uint32(h-1) } // 0 if h is not from 1 to 64
	switch {
	case a.Kind.IsNonBlocking():
		if d.posts = bitOf(a.Handle); d.posts == 0 {
			d.traits |= tangled
		}
	case a.Target == tracing.ByHandle:
		for h := range a.Requests {
			if bitOf(h)&^d.takes == 0 {
				d.traits |= tangled
			}
			d.takes |= bitOf(h)
		}
	case a.Kind.IsCompletion():
		d.traits |= tangled
	}
}

func (c *checker) traitsOf(a *tracing.Action) (t traits) {
	switch {
	case a.Kind == tracing.Init:
		t = begins
	case a.Kind == tracing.Finalize:
		t = finalizes
	case a.Kind.IsNonBlocking():
		t = postsRequest
	case a.Kind == tracing.Wait, a.Kind == tracing.Test, a.Target == tracing.ByHandle:
		t = namesRequest
	}
	if a.Kind.IsOnWindow() {
		t |= usesWindow
	}
	if opensGroup(a.Kind) {
		t |= namesGroup
	}
	_, _, wrong := c.outOfRange(a)
	if wrong || c.trace.Boundary(a.Comm) > 0 || a.Kind == tracing.Gap || isUnsized(a.SendType) || isUnsized(a.RecvType) {
		t |= doubtful
	}
	return t
}

// payload returns the bytes that a sends, or a negative number if they are not known.
func (c *checker) payload(a *tracing.Action) int64 { return c.known(a.SendBytes(), a.Kind, a.SendType) }

// capacity is like payload for the bytes that a receive has room for.
func (c *checker) capacity(a *tracing.Action) int64 {
	return c.known(a.RecvBytes(), a.Kind, a.RecvType)
}

// known returns the bytes of an action if the trace itself, and not the user, gives the size of its datatype; or else -1.
func (c *checker) known(bytes int64, kind tracing.Kind, t tracing.Datatype) int64 {
	if !t.IsDerived() || c.recordsSizes && t.Size() > 0 || kind == tracing.Start {
		return bytes
	}
	return -1
}
