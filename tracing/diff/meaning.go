package diff

import (
	"hash/maphash"
	"iter"
	"math"
	"math/bits"
	"strconv"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/hash"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// A meaning is what a replay makes of an action, without what is mere spelling.
type meaning struct {
	kind               tracing.Kind
	target             tracing.Target
	inSeconds, inPlace bool
	// idlePoll marks a poll that may be a wait.
	idlePoll bool
	// userDefined and nonCommutative are about the operation of a reduction.
	userDefined, nonCommutative bool
	// exclusive and noCheck are about the way in which an epoch is opened, and group is a fingerprint of its ranks.
	exclusive, noCheck bool
	group              uint64
	src, dst, root     tracing.Rank
	tag, recvTag       tracing.Tag
	// comm is a fingerprint of the communicator, and name that of a region, of the call of a gap or of a thread.
	comm, name    uint64
	send, receive size
	amount        float64
	// requests is a fingerprint of those that a completion takes by their handles, or 0 if it takes all that are pending.
	requests uint64
}

// A size is the bytes of a block, or a fingerprint of a list of blocks.
type size struct {
	value int64
	unit  unit
}

type unit uint8

const (
	inBytes unit = iota
	inDerivedElements
	asList
	unknownSize
)

// sizeOf gives a list whose blocks are all alike the size of one, as if it were no list.
func sizeOf(blocks iter.Seq2[tracing.Rank, int64], ranks int, t tracing.Datatype, ordered bool) size {
	var fingerprint uint64
	var least, most int64
	listed := 0
	for peer, count := range blocks {
		if listed == 0 {
			least = count
			most = count
		}
		listed++
		least = min(least, count)
		most = max(most, count)
		if count != 0 || ordered {
			fingerprint = hash.Mix(hash.Mix(fingerprint+1+uint64(peer)) + uint64(count*max(t.Size(), 1)))
		}
	}
	if ordered || least != most || listed < ranks && most != 0 {
		return size{int64(fingerprint), asList}
	}
	return sizeOfBlock(most, most*t.Size(), t)
}

func sizeOfBlock(count, bytes int64, t tracing.Datatype) size {
	switch {
	case count < 0:
		return size{unit: unknownSize}
	case count > 0 && bytes == 0 && t.IsDerived():
		return size{count, inDerivedElements}
	}
	return size{bytes, inBytes}
}

func meaningOfComputation(a *tracing.Action) meaning {
	return meaning{kind: a.Kind, src: a.Src, dst: a.Dst, root: a.Root, tag: a.Tag, recvTag: a.RecvTag, amount: a.Amount, inSeconds: a.InSeconds && a.Amount > 0}
}

// set makes m the meaning of an action of a rank, but for its communicator and its requests.
func (m *meaning) set(a *tracing.Action, t *tracing.Trace, rank tracing.Rank) {
	*m = meaning{
		kind: a.Kind, target: a.Target, src: a.Src, dst: a.Dst, root: a.Root,
		tag: a.Tag, recvTag: a.RecvTag, amount: a.Amount, inSeconds: a.InSeconds && a.Amount > 0, inPlace: a.InPlace,
		userDefined: a.UserDefined, nonCommutative: a.NonCommutative, idlePoll: a.Idle, exclusive: a.Exclusive, noCheck: a.NoCheck,
		send:    sizeOfBlock(a.SendCount, a.SendBytes(), a.SendType),
		receive: sizeOfBlock(a.RecvCount, a.RecvBytes(), a.RecvType),
	}
	if lists := a.Extra; lists != nil {
		ranks, ordered := t.Size(a.Comm), a.Kind.IsNeighborhood()
		if lists.SendCounts != nil || lists.Sends != nil || ordered {
			m.send = sizeOf(a.SendBlocks(ranks), ranks, a.SendType, ordered)
		}
		if lists.RecvCounts != nil || lists.Recvs != nil || ordered {
			m.receive = sizeOf(a.RecvBlocks(ranks), ranks, a.RecvType, ordered)
		}
		for _, member := range lists.Group {
			m.group = hash.Mix(m.group + 1 + uint64(member))
		}
		if lists.Call != "" {
			m.name = maphash.String(seed, lists.Call)
		}
	}
	if a.Region != tracing.NoRegion {
		m.name = maphash.String(seed, t.Contents().Regions[a.Region])
	}
	switch kind := a.Kind.Pattern(); {
	case kind == tracing.Start && a.Dst == tracing.NoRank:
		m.kind = tracing.Irecv
		m.src = tracing.AnySource
	case kind == tracing.BufferFlush: // here the number has an effect
		m.send = size{value: max(a.Number, 0)}
	case kind == tracing.SwitchThread, kind == tracing.Follow:
		m.name = hash.Pack(int32(a.Thread), int32(max(a.Number, 0)))
	case kind == tracing.Start:
		m.kind = tracing.Isend
	case a.Target == tracing.ByHandle && kind != tracing.Wait && kind != tracing.Test:
		m.target = tracing.Named
	case a.Target == tracing.OldestCollective:
		m.nameRequest(request.Collectives)
	case (kind == tracing.Gather || kind == tracing.Gatherv) && t.RankIn(a.Comm, rank) != a.Root:
		m.receive = size{}
	case (kind == tracing.Scatter || kind == tracing.Scatterv) && t.RankIn(a.Comm, rank) != a.Root:
		m.send = size{}
	}
}

// nameRequest makes m a wait or a test for the request of an envelope.
func (m *meaning) nameRequest(envelope request.Name) {
	m.src = envelope.Src
	m.dst = envelope.Dst
	m.tag = envelope.Tag
	m.target = tracing.Named
	if envelope == request.Collectives {
		m.target = tracing.OldestCollective
	}
}

func (m *meaning) namesRank() bool { return m.src >= 0 || m.dst >= 0 || m.root >= 0 }

func (m *meaning) hasRanksOf(n *meaning) bool {
	return m.src == n.src && m.dst == n.dst && m.root == n.root
}

// withPIDs returns m as a writer that confuses ranks with pids would give it.
func (m *meaning) withPIDs() *meaning {
	pidOf := func(r tracing.Rank) tracing.Rank {
		if r >= 0 {
			return r + 1
		}
		return r
	}
	shifted := *m
	shifted.src = pidOf(m.src)
	shifted.dst = pidOf(m.dst)
	shifted.root = pidOf(m.root)
	return &shifted
}

// printedDigits is how many significant digits SimGrid keeps of flops.
const printedDigits = 6

var seed = maphash.MakeSeed()

// fingerprint is the same for meanings that differ only in the rounding of their amount. It is not 0.
func (m *meaning) fingerprint() uint64 {
	var h uint64
	for _, word := range [...]uint64{
		uint64(m.kind) | uint64(m.target)<<8 | uint64(m.send.unit)<<16 | uint64(m.receive.unit)<<24, m.comm, m.name,
		hash.Pack(int32(m.src), int32(m.dst)), hash.Pack(int32(m.root), int32(m.tag)), uint64(m.recvTag), m.requests + m.group,
		uint64(m.send.value), uint64(m.receive.value), printed(m.amount),
	} {
		h = bits.RotateLeft64((h+word)*runBase, 29)
	}
	if m.inSeconds || m.inPlace || m.exclusive {
		h++
	}
	return hash.Mix(h) | 1
}

// printed returns a hash of the digits that SimGrid would print of a number.
func printed(x float64) uint64 {
	if x == 0 {
		return 0
	}
	var buffer [32]byte
	return maphash.Bytes(seed, strconv.AppendFloat(buffer[:0], x, 'e', printedDigits-1, 64))
}

func round(x float64, digits int) float64 {
	var buffer [32]byte
	rounded, _ := strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], x, 'e', digits-1, 64)), 64)
	return rounded
}

// isRounding reports whether one number is the other with fewer digits, but no fewer than SimGrid prints.
func isRounding(x, y float64) bool {
	if x == y {
		return true
	}
	if math.Abs(x-y) > 1e-5*max(x, y) { // more than the last printed digit
		return false
	}
	const float64Digits = 17
	for digits := printedDigits; digits < float64Digits; digits++ {
		roundX, roundY := round(x, digits), round(y, digits)
		if roundX == y || roundY == x {
			return true
		}
	}
	return false
}
