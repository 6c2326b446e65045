package tracing

// An Action is one thing that a rank does, in no particular dialect. Start
// from [NewAction], which marks every field as not applying. Ranks are those
// of Comm, and counts are elements.
//
//	sends              Dst, Tag, SendCount, SendType
//	receives           Src, Tag, RecvCount (negative: unknown), RecvType
//	SendRecv           both; the receive's tag is RecvTag
//	Start              as a send or, when Dst is NoRank, as a receive; but counts
//	                   are bytes, and the receive takes any source, Src being
//	                   only the one by which its wait names it
//	Wait, Test         Target; for a Named one Src, Dst and Tag
//	Waitall, Waitany   Number
//	Compute, Sleep     Amount
//	Location           Extra.Site
//	Bcast              SendCount, SendType, Root
//	reductions, scans  SendCount, SendType, Amount; Root for Reduce
//	ReduceScatter      Extra.RecvCounts, RecvType, Amount
//	other collectives  both counts, per peer, and both types; Root if they have one
//
// A vector collective has a list in Extra in place of a count. Without the
// list, the count holds for every peer.
type Action struct {
	Kind   Kind
	Target Target
	// Spared marks a request that a later Wait names, and that Waitall,
	// Waitany and their tests therefore leave alone.
	Spared bool
	// InSeconds says that the Amount of a Compute is a measured duration, which
	// it keeps on a host of any speed.
	InSeconds bool
	Comm      CommID

	Src, Dst, Root Rank
	Tag, RecvTag   Tag
	// Handle names the request of a non-blocking action, or the one that a
	// Wait or Test takes, in traces that record requests. It is 0 in TIT.
	Handle Handle

	SendType, RecvType   Datatype
	SendCount, RecvCount int64
	// Amount is flops, or seconds for a Sleep and where InSeconds is set.
	Amount float64
	// Number is how many requests the recorded call was given, or -1. It has no effect.
	Number int64
	Extra  *Extra
}

// Extra holds the parts of an action that few actions have. It is shared and must not be changed.
type Extra struct {
	// SendCounts and RecvCounts have one count for each rank of the communicator.
	SendCounts, RecvCounts []int64
	// Handles are the requests of a Waitall whose Target is [ByHandle].
	Handles []Handle
	// Site is the place in the program's source that a Location gives.
	Site Position
}

// A Handle names a request among those that its rank has pending. It is positive.
type Handle int32

// A Target says how an action picks the requests that it completes.
type Target uint8

// The ways to pick a request.
const (
	Named            Target = iota // the oldest with this source, destination and tag
	Latest                         // the rank's latest pending request
	OldestCollective               // the rank's oldest non-blocking collective
	ByHandle                       // Handle, or Extra.Handles for a Waitall
)

// NewAction returns an action of the given kind, none of whose fields apply yet.
func NewAction(kind Kind) Action {
	return Action{Kind: kind, Src: NoRank, Dst: NoRank, Root: NoRank, Tag: NoTag, RecvTag: NoTag, Number: -1}
}

// SendBytes returns the size of the block that a sends, to each peer if it
// has several. It does not look at the lists of a vector collective.
func (a *Action) SendBytes() int64 { return a.bytes(a.SendCount, a.SendType) }

// RecvBytes is like SendBytes for what a receives. It is negative when the count is unknown.
func (a *Action) RecvBytes() int64 {
	if a.RecvCount < 0 {
		return -1
	}
	return a.bytes(a.RecvCount, a.RecvType)
}

// SendBytesTo returns the size of the block that a collective has for peer.
func (a *Action) SendBytesTo(peer Rank) int64 {
	if a.Extra != nil && a.Extra.SendCounts != nil {
		return a.Extra.SendCounts[peer] * a.SendType.Size()
	}
	return a.SendBytes()
}

// RecvBytesFrom returns the size of the block that a collective expects from
// peer or, for ReduceScatter, the size of peer's share.
func (a *Action) RecvBytesFrom(peer Rank) int64 {
	if a.Extra != nil && a.Extra.RecvCounts != nil {
		return a.Extra.RecvCounts[peer] * a.RecvType.Size()
	}
	return a.RecvBytes()
}

func (a *Action) bytes(count int64, datatype Datatype) int64 {
	if a.Kind == Start {
		return count
	}
	return count * datatype.Size()
}
