package tracing

// A Half is the sending or the receiving side of a point-to-point action. A SendRecv has both.
type Half struct {
	// Peer is a rank of the action's communicator, or ProcNull; that of a receive may be AnySource.
	Peer Rank
	Tag  Tag
	// Count and Bytes are negative for a receive of unknown size. The Count of a Start is in bytes.
	Count, Bytes int64
	Type         Datatype
}

// SendHalf returns what a sends, if it is a send, a SendRecv or the Start of a send.
func (a *Action) SendHalf() (Half, bool) {
	if !a.Kind.is(sends) || a.startsReceive() {
		return Half{}, false
	}
	return Half{Peer: a.Dst, Tag: a.Tag, Count: a.SendCount, Bytes: a.SendBytes(), Type: a.SendType}, true
}

// RecvHalf returns what a receives, if it is a receive, a SendRecv or the Start of a receive. That takes any source.
func (a *Action) RecvHalf() (Half, bool) {
	src, tag, ok := a.asksFor()
	if !ok {
		return Half{}, false
	}
	return Half{Peer: src, Tag: tag, Count: a.RecvCount, Bytes: a.RecvBytes(), Type: a.RecvType}, true
}

// asksFor returns the source and the tag that a receives, if it does.
func (a *Action) asksFor() (src Rank, tag Tag, ok bool) {
	switch a.Kind {
	case Start:
		return AnySource, a.Tag, a.startsReceive()
	case SendRecv:
		return a.Src, a.RecvTag, true
	}
	return a.Src, a.Tag, a.Kind.is(receives)
}

func (a *Action) startsReceive() bool { return a.Kind == Start && a.Dst == NoRank }

// An Envelope is what a send and a receive must agree on. Its ranks are those of [World].
// That of a receive may have AnySource and AnyTag.
type Envelope struct {
	Src, Dst Rank
	Tag      Tag
	Comm     CommID
}

// SendEnvelope returns the envelope of the message that rank r sends in a, if it sends one to a rank that exists.
func (t *Trace) SendEnvelope(r Rank, a *Action) (Envelope, bool) {
	// The Start of a receive has no destination.
	if !a.Kind.is(sends) || !t.HasRank(a.Comm, a.Dst) {
		return Envelope{}, false
	}
	return Envelope{Src: r, Dst: t.WorldRank(a.Comm, a.Dst), Tag: a.Tag, Comm: a.Comm}, true
}

// RecvEnvelope returns the envelope that rank r receives in a, if that has any source or one that exists.
func (t *Trace) RecvEnvelope(r Rank, a *Action) (Envelope, bool) {
	src, tag, ok := a.asksFor()
	if !ok {
		return Envelope{}, false
	}
	return t.envelopeFrom(src, r, tag, a.Comm)
}

// ProbeEnvelope is like RecvEnvelope for what a Probe looks for.
func (t *Trace) ProbeEnvelope(r Rank, a *Action) (Envelope, bool) {
	return t.envelopeFrom(a.Src, r, a.Tag, a.Comm)
}

func (t *Trace) envelopeFrom(src, dst Rank, tag Tag, comm CommID) (Envelope, bool) {
	if src != AnySource && !t.HasRank(comm, src) {
		return Envelope{}, false
	}
	return Envelope{Src: t.WorldRank(comm, src), Dst: dst, Tag: tag, Comm: comm}, true
}

// HasRank reports whether r is a rank of a communicator.
func (t *Trace) HasRank(comm CommID, r Rank) bool { return r >= 0 && int(r) < t.Size(comm) }

// IsSelfExchange reports whether a is a SendRecv of rank r with itself, which posts no message.
func (t *Trace) IsSelfExchange(r Rank, a *Action) bool {
	return a.Kind == SendRecv && a.Src == a.Dst && a.Src == t.RankIn(a.Comm, r)
}
