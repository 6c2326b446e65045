package collective

import (
	"cmp"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// blocks is a buffer cut into n runs of elements, of which any range adds up in constant time.
type blocks struct {
	// list holds the counts. Without one, a block has each elements, or one
	// more if it is among the first longer; the last takes what is left, and
	// none goes beyond the total.
	list         *list
	each, longer int64
	total, unit  int64
	n            rank
}

// cut returns n blocks of the message, whose counts differ by one at most.
func (c *view) cut(n rank) blocks {
	return blocks{each: c.count / int64(n), longer: c.count % int64(n), total: c.count, unit: c.unit, n: n}
}

// cutDown returns n equal blocks of the message, of which the last also takes the remainder.
func (c *view) cutDown(n rank) blocks {
	return blocks{each: c.count / int64(n), total: c.count, unit: c.unit, n: n}
}

// cutUp returns a block of the message for each rank. They are equal, but the last may be short or empty.
func (c *view) cutUp() blocks {
	return blocks{each: ceilDiv(c.count, int64(c.size)), total: c.count, unit: c.unit, n: c.size}
}

func (c *view) repeated(count, unit int64) blocks {
	return blocks{each: count, total: count * int64(c.size), unit: unit, n: c.size}
}

// received returns the blocks of an allgather, or the shares of a reduce-scatter.
func (c *view) received() blocks {
	if c.group != nil { // an allgather between hosts
		return c.repeated(c.count, c.unit)
	}
	a := c.schedule.receiver
	if l := c.schedule.list; l != nil {
		return blocks{list: l, total: l.sums[len(l.sums)-1], unit: a.RecvType.Size(), n: c.size}
	}
	if a.RecvCount < 0 { // unknown
		return c.repeated(a.SendCount, a.SendType.Size())
	}
	return c.repeated(a.RecvCount, a.RecvType.Size())
}

// before returns the count of the blocks below i.
func (b *blocks) before(i rank) int64 {
	switch {
	case i >= b.n:
		return b.total
	case b.list == nil:
		return min(b.each*int64(i)+min(int64(i), b.longer), b.total)
	case b.list.sparse != nil:
		return b.list.sums[search(b.list.sparse, i)]
	}
	return b.list.sums[i]
}

// count returns the elements of the n blocks from first on, as far as there are any.
func (b *blocks) count(first, n rank) int64 { return b.before(first+n) - b.before(first) }

func (b *blocks) bytes(i rank) int64 { return b.count(i, 1) * b.unit }

// group returns the size of the aligned run of d blocks that holds block i. d is a power of two.
func (b *blocks) group(i, d rank) int64 { return b.count(i&^(d-1), d) * b.unit }

// extremes returns the least and the greatest count of the blocks that were received.
func (b *blocks) extremes() (least, most int64) {
	if b.list == nil {
		return b.each, b.each
	}
	return b.list.least, b.list.most
}

// A list holds the receive counts of a vector collective as running sums.
type list struct {
	// sums[i] adds up the first i entries: those of sparse or, if it is nil, one for each rank.
	sums        []int64
	sparse      []tracing.Block
	least, most int64
}

func newList(a *tracing.Action, size rank) *list {
	l := &list{sparse: a.Extra.Recvs, least: a.RecvCountFrom(0)}
	l.sums = make([]int64, 1, 1+len(a.Extra.RecvCounts)+len(l.sparse))
	for _, count := range a.RecvBlocks(int(size)) {
		l.sums = append(l.sums, l.sums[len(l.sums)-1]+count)
		l.least, l.most = min(l.least, count), max(l.most, count)
	}
	if len(l.sums) <= int(size) {
		l.least = 0
	}
	return l
}

// search returns how many entries of a sparse list are for ranks below r.
func search(sparse []tracing.Block, r rank) int {
	i, _ := slices.BinarySearchFunc(sparse, r, func(b tracing.Block, r rank) int { return cmp.Compare(b.Peer, r) })
	return i
}

// segments is a message cut into n runs of each elements, but for a shorter last one.
type segments struct {
	n, each, total, unit int64
}

// unsegmented is a size of segment that no message exceeds.
const unsegmented = 1<<63 - 1

// segment cuts count elements into segments of at most limit bytes, or of one element. There is always one.
func segment(count, unit, limit int64) segments {
	if count*unit <= limit {
		return segments{1, count, count, unit}
	}
	each := max(limit/unit, 1)
	return segments{ceilDiv(count, each), each, count, unit}
}

func (s segments) count(i int64) int64 { return min(s.each, s.total-i*s.each) }
func (s segments) bytes(i int64) int64 { return s.count(i) * s.unit }

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
