package tracing

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
)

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
//	other completions  Number; Target and Extra.Handles
//	RequestFree        Handle
//	Probe              Src, Tag
//	BufferFlush        Number
//	Poll               Number, Amount
//	Enter, Leave       Region
//	Gap                Extra.Call
//	SwitchThread       Thread
//	Follow             Thread, Number
//	Compute, Sleep     Amount
//	Location           Extra.Site
//	Bcast              SendCount, SendType, Root
//	reductions, scans  SendCount, SendType, Amount; Root for Reduce
//	ReduceScatter      Extra.RecvCounts, RecvType, Amount
//	other collectives  both counts, per peer, and both types; Root if they have one
//	one-sided          Dst, the target; SendCount and SendType for what goes
//	                   there, RecvCount and RecvType for what comes back
//	WinPost, WinStart  Extra.Group
//	locks, flushes     Dst, unless they are for all targets
//	writes to a file   SendCount, SendType
//	reads from a file  RecvCount, RecvType
//
// The Comm of a call on a window is the window, and that of a call on a file is the file.
//
// On an inter-communicator, the Root is ProcNull at the other members of the root's group.
//
// A vector collective has a list in Extra in place of a count. Without the
// list, the count holds for every peer; but a neighbourhood collective has
// no peers other than those of its Extra.Sends and Extra.Recvs.
type Action struct {
	Kind   Kind
	Target Target
	// Spared marks a request that a later Wait names, and that Waitall,
	// Waitany and their tests therefore leave alone.
	Spared bool
	// Unmet marks a receive that no send meets and whose request is freed. It ends at once.
	Unmet bool
	// InSeconds says that the Amount of a Compute or a Poll is a measured duration, which
	// it keeps on a host of any speed.
	InSeconds bool
	// InPlace says that a collective was given MPI_IN_PLACE. Its counts are the true ones all the same.
	InPlace bool
	// UserDefined says that the operation of a reduction is the program's own, and
	// NonCommutative that it must be applied in the order of the ranks.
	UserDefined, NonCommutative bool
	// Wildcard says that a receive or a probe was posted for any source. Src is the one that it got, and the replay follows that.
	Wildcard bool
	// Idle says that only sleep or a [ShortSpin] followed each call of a Poll, until one of them succeeded.
	Idle bool
	// Waits marks a Poll that package check has found to be a wait. It takes no time, and the call after it blocks.
	Waits bool
	// Spins says that a Poll stands for a loop that has waited for a value in a window. It keeps its length.
	Spins bool
	// Exclusive says that a WinLock keeps all other locks out. NoCheck says that a
	// lock, a WinPost or a WinStart was given MPI_MODE_NOCHECK, and so needs no message.
	Exclusive, NoCheck bool

	Thread Thread
	Comm   CommID
	Region RegionID

	Src, Dst, Root Rank
	Tag, RecvTag   Tag
	// Handle names the request of a non-blocking action, or the one that a
	// Wait or Test takes, in traces that record requests. It is 0 in others.
	Handle Handle

	SendType, RecvType   Datatype
	SendCount, RecvCount int64
	// Amount is flops, or seconds for a Sleep and where InSeconds is set.
	Amount float64
	// Number is how many requests the recorded call was given, or how many calls
	// a Poll stands for, or -1. It has no effect, but in a BufferFlush:
	// that leaves out so many of the rank's latest buffered sends. A Follow
	// leaves out so many of the other thread's latest actions.
	Number int64
	Extra  *Extra
}

// ShortSpin is the most seconds between two polls that need not be work.
const ShortSpin = 3e-6

// StarvedThreads is the Extra.Call of the Gap of a rank whose threads have waited for cores.
const StarvedThreads = "threads"

// TooManyThreads is that of the Gap of a rank that had more than [MaxThreads] at once.
const TooManyThreads = "too many threads"

// Extra holds the parts of an action that few actions have. It is shared and must not be changed.
type Extra struct {
	// SendCounts and RecvCounts have one count for each rank of the communicator.
	SendCounts, RecvCounts []int64
	// Sends and Recvs stand in for them where most counts are 0: they list the
	// other peers, in rising order. Those of a neighbourhood collective are
	// in the order of its topology, and may name a peer twice.
	Sends, Recvs []Block
	// Handles are the requests of a completion, other than a Wait or a Test, whose Target is [ByHandle].
	Handles []Handle
	// Group holds the ranks of the window that a WinPost or a WinStart names, in rising order.
	Group []Rank
	// Site is the place in the program's source that a Location gives.
	Site Position
	// Call is the function that a Gap stands for.
	Call string
	// Began is when a collective call on a file was entered in the recorded run, in seconds after
	// its rank's [Program.Start], or 0 if the measured times of the actions before it add up to that.
	Began float64
}

// A Block is what a collective sends to one peer or receives from it, in elements.
type Block struct {
	Peer  Rank
	Count int64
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
	ByHandle                       // exactly those that [Action.Requests] yields
)

// NewAction returns an action of the given kind, none of whose fields apply yet.
func NewAction(kind Kind) Action {
	a := Action{Kind: kind, Src: NoRank, Dst: NoRank, Root: NoRank, Tag: NoTag, RecvTag: NoTag, Number: -1}
	if kind == CommCreate || kind == IcommCreate || kind.MakesWindow() {
		a.SendCount, a.SendType = 1, Double // the members agree on its number
	}
	return a
}

// Equal reports whether two actions agree in all fields, those of their Extra included.
func (a *Action) Equal(b *Action) bool {
	if a.Extra == b.Extra || a.Extra == nil || b.Extra == nil {
		return *a == *b
	}
	return bytes.Equal(appendAction(nil, a), appendAction(nil, b))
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

// FileBytes returns the bytes that a call on a file reads or writes.
func (a *Action) FileBytes() int64 { return a.SendBytes() + a.RecvBytes() }

// SendBytesTo returns the size of the block that a collective has for peer.
// For a neighbourhood collective, see [Action.SendBlocks].
func (a *Action) SendBytesTo(peer Rank) int64 { return a.SendCountTo(peer) * a.SendType.Size() }

// RecvBytesFrom returns the size of the block that a collective expects from
// peer or, for ReduceScatter, the size of peer's share.
func (a *Action) RecvBytesFrom(peer Rank) int64 { return a.RecvCountFrom(peer) * a.RecvType.Size() }

// SendCountTo is [Action.SendBytesTo] in elements.
func (a *Action) SendCountTo(peer Rank) int64 {
	if a.Extra == nil {
		return a.SendCount
	}
	return countOf(peer, a.SendCount, a.Extra.SendCounts, a.Extra.Sends)
}

// RecvCountFrom is [Action.RecvBytesFrom] in elements.
func (a *Action) RecvCountFrom(peer Rank) int64 {
	if a.Extra == nil {
		return a.RecvCount
	}
	return countOf(peer, a.RecvCount, a.Extra.RecvCounts, a.Extra.Recvs)
}

func countOf(peer Rank, count int64, dense []int64, sparse []Block) int64 {
	switch {
	case dense != nil:
		return dense[peer]
	case sparse == nil:
		return count
	}
	if i, found := slices.BinarySearchFunc(sparse, peer, func(b Block, peer Rank) int { return cmp.Compare(b.Peer, peer) }); found {
		return sparse[i].Count
	}
	return 0
}

// SendBlocks yields each peer and count of what a vector collective sends,
// among so many ranks. Peers that it leaves out get nothing.
func (a *Action) SendBlocks(ranks int) iter.Seq2[Rank, int64] {
	lists := cmp.Or(a.Extra, &noExtra)
	return blocksOf(ranks, a.SendCount, lists.SendCounts, lists.Sends)
}

// RecvBlocks is like [Action.SendBlocks] for what it receives.
func (a *Action) RecvBlocks(ranks int) iter.Seq2[Rank, int64] {
	lists := cmp.Or(a.Extra, &noExtra)
	return blocksOf(ranks, a.RecvCount, lists.RecvCounts, lists.Recvs)
}

var noExtra Extra

func blocksOf(ranks int, count int64, dense []int64, sparse []Block) iter.Seq2[Rank, int64] {
	return func(yield func(Rank, int64) bool) {
		if sparse != nil || dense == nil && count == 0 {
			for _, block := range sparse {
				if !yield(block.Peer, block.Count) {
					return
				}
			}
			return
		}
		for peer := range Rank(ranks) {
			if !yield(peer, countOf(peer, count, dense, nil)) {
				return
			}
		}
	}
}

// Group returns the ranks of the window that a WinPost or a WinStart names.
func (a *Action) Group() []Rank { return cmp.Or(a.Extra, &noExtra).Group }

// Requests yields the handles that a completion or a RequestFree names, if its Target is [ByHandle].
func (a *Action) Requests(yield func(Handle) bool) {
	if a.Handle != 0 && !yield(a.Handle) || a.Extra == nil {
		return
	}
	for _, handle := range a.Extra.Handles {
		if !yield(handle) {
			return
		}
	}
}

func (a *Action) bytes(count int64, datatype Datatype) int64 {
	if a.Kind == Start {
		return count
	}
	return count * datatype.Size()
}
