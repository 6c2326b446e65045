package collective

import (
	"math/bits"

	"github.com/retrace-mpi/retrace/tracing"
)

// maxChildren is what the root of a 4-nomial tree can have.
const maxChildren = 3 * 16

// A treeNode is where a rank stands in a tree. The root's parent is no rank, so that posts to it do nothing.
type treeNode struct {
	parent   rank
	n        rank
	children [maxChildren]rank
}

// A tree gives the node of x among so many ranks. Its root is 0, but for inOrder.
type tree func(x, size rank) treeNode

// adopt adds a child, if it is one of the ranks.
func (p *treeNode) adopt(child, size rank) {
	if child < size {
		p.children[p.n] = child
		p.n++
	}
}

// under returns the node of x, with no children yet.
func under(parent, x rank) treeNode {
	if x == 0 {
		return treeNode{parent: tracing.NoRank}
	}
	return treeNode{parent: parent}
}

func chain(x, size rank) treeNode { return chains(x, size, 1) }

// chains hangs n chains of nearly equal lengths from the root.
func chains(x, size, n rank) treeNode {
	length, longer := (size-1)/n, (size-1)%n
	isHead := func(x rank) bool {
		if short := x - 1 - longer*(length+1); short >= 0 {
			return short%length == 0
		}
		return (x-1)%(length+1) == 0
	}
	p := under(x-1, x)
	if x == 0 {
		for i := range n {
			p.adopt(1+i*length+min(i, longer), size)
		}
		return p
	}
	if isHead(x) {
		p.parent = 0
	}
	if !isHead(x + 1) {
		p.adopt(x+1, size)
	}
	return p
}

// binary puts the children of a level of w ranks w and 2w further on.
func binary(x, size rank) treeNode {
	w := floorPow2(x + 1)
	p := under(x-w/2, x)
	if x+1-w >= w/2 && x > 0 {
		p.parent = x - w
	}
	p.adopt(x+w, size)
	p.adopt(x+2*w, size)
	return p
}

func heap(x, size rank) treeNode {
	p := under((x-1)/2, x)
	p.adopt(2*x+1, size)
	p.adopt(2*x+2, size)
	return p
}

// lowBinomial gives x the children x+1, x+2, x+4 … below its lowest set bit.
func lowBinomial(x, size rank) treeNode {
	p := under(x&(x-1), x)
	for d, reach := rank(1), subtree(x, size); d < reach; d *= 2 {
		p.adopt(x+d, size)
	}
	return p
}

// subtree returns how many ranks lowBinomial has from x down. They are x and those that follow it.
func subtree(x, size rank) rank {
	if x == 0 {
		return size
	}
	return min(x&-x, size-x)
}

// highBinomial gives x the children x+d for the powers of two above it.
func highBinomial(x, size rank) treeNode {
	above := rank(1) << bits.Len32(uint32(x))
	p := under(x-above/2, x)
	for d := above; x+d < size; d *= 2 {
		p.adopt(x+d, size)
	}
	return p
}

// fourNomial gives x three children for each power of four d, descending, such that 4d divides x.
func fourNomial(x, size rank) treeNode {
	reach := rank(1) << ((ceilLog2(size) + 1) &^ 1)
	if x > 0 {
		reach = 1 << (bits.TrailingZeros32(uint32(x)) &^ 1)
	}
	p := under(x&^(3*reach), x)
	for d := reach / 4; d > 0; d /= 4 {
		p.adopt(x+d, size)
		p.adopt(x+2*d, size)
		p.adopt(x+3*d, size)
	}
	return p
}

// inOrder roots each run of ranks at its last, above the upper and the lower half of the rest.
func inOrder(x, size rank) treeNode {
	p := treeNode{parent: tracing.NoRank}
	first, last := rank(0), size-1
	for {
		upper := first + (last-first+1)/2
		if x == last {
			if upper < last {
				p.adopt(last-1, size)
			}
			if first < upper {
				p.adopt(upper-1, size)
			}
			return p
		}
		p.parent = last
		if x < upper {
			last = upper - 1
		} else {
			first, last = upper, last-1
		}
	}
}

// descend receives from the parent, and sends to each child in turn.
func descend(c view, t tree, bytes sizes) {
	p := t(c.rank, c.size)
	c.post(Recv, p.parent, bytes(c.rank))
	for i := range rounds(&c, p.n) {
		c.send(p.children[i], bytes(p.children[i]))
	}
}

// descendBinomial is descend on the low binomial tree, by the given opcode, the farthest child first.
func descendBinomial(c *view, send Opcode, bytes sizes) {
	if x := c.rank; x > 0 {
		c.post(Recv, x&(x-1), bytes(x))
	}
	for d := range c.halvings(subtree(c.rank, c.size)) {
		c.post(send, c.rank+d, bytes(c.rank+d))
	}
}

// ascend receives from each child of the low binomial tree in turn, and sends to the
// parent by the given opcode. arrived, if not nil, is the local work for each child.
func ascend(c view, send Opcode, bytes int64, arrived func(c view, child rank)) {
	for d := range c.doublings(subtree(c.rank, c.size)) {
		c.recv(c.rank + d)
		if arrived != nil && c.schedule.localWork {
			arrived(c, c.rank+d)
		}
	}
	if x := c.rank; x > 0 {
		c.post(send, x&(x-1), bytes)
	}
}

// forward receives from the parent, and sends to all children at once.
func forward(c view, t tree) {
	p := t(c.rank, c.size)
	c.irecv(p.parent)
	c.waitall()
	for i := range rounds(&c, p.n) {
		c.isend(p.children[i], c.bytes())
	}
	c.waitall()
}

// receiveAhead makes n receives with the next one always posted, and takes a step after each.
func receiveAhead(c *view, n int64, from func(i int64) rank, step func(i int64)) {
	s := c.schedule
	latest := &s.cursors[0].piece // the number of the receive that was posted last
	for i := range rounds(c, n) {
		if i == 0 {
			*latest = s.posted
			c.irecv(from(0))
		}
		due := *latest
		if i+1 < n {
			*latest = s.posted
			c.irecv(from(i + 1))
		}
		c.wait(int64(s.posted - due))
		step(i)
	}
}

// pipelinedReduce reduces up a tree in segments of limit bytes.
func pipelinedReduce(c view, p treeNode, limit int64) {
	message, children := segment(c.count, c.unit, limit), int64(p.n)
	if children == 0 {
		for i := range rounds(&c, message.n) {
			c.send(p.parent, message.bytes(i))
		}
		return
	}
	// The first messages each land in a work buffer that is new. The very first lands in the
	// result, unless that begins as the rank's operand; only the root has a buffer for its result.
	isRoot := c.rank == c.root && p.parent == tracing.NoRank
	firstNew, lastNew := int64(0), int64(2)
	switch {
	case isRoot && c.inPlace:
		lastNew = 1
	case !c.commutes() && isRoot:
		lastNew = 1
		c.copy(c.bytes())
	case !c.commutes():
		lastNew = 1
		c.duplicate(c.bytes())
	case isRoot:
		firstNew = 1
	}

	child := func(i int64) rank { return p.children[i%children] }
	receiveAhead(&c, message.n*children, child, func(i int64) {
		bytes := message.bytes(i / children)
		if firstNew <= i && i <= lastNew {
			c.allocate(bytes)
		}
		c.reduce(bytes)
		if i%children == children-1 {
			c.send(p.parent, bytes)
		}
	})
}

// reduceUp reduces up a tree that is rooted at the root.
func reduceUp(c view, t tree, limit int64) {
	c = c.fromRoot()
	pipelinedReduce(c, t(c.rank, c.size), limit)
}

func inOrderReduce(c view) {
	if c.isInPlace() && c.root != c.size-1 { // the result will overwrite its operand
		c.duplicate(c.bytes())
	}
	pipelinedReduce(c, inOrder(c.rank, c.size), unsegmented)
	c.pass(c.size-1, c.root, c.bytes())
}

func binomialBcast(c view) {
	c = c.fromRoot()
	descendBinomial(&c, Send, c.message)
}

func binomialReduce(c view) {
	ascend(c.fromRoot(), Send, c.bytes(), func(c view, _ rank) { c.reduce(c.bytes()) })
}

func binomialGather(c view) {
	c = c.fromRoot()
	ascend(c, Send, c.subtreeBytes(c.rank), nil)
}

func binomialScatter(c view) {
	c = c.fromRoot()
	descendBinomial(&c, Send, c.subtreeBytes)
}

// subtreeBytes returns the size of a block for each rank from x down.
func (c *view) subtreeBytes(x rank) int64 { return int64(subtree(x, c.size)) * c.bytes() }

func treeBarrier(c view) {
	binomialReduce(c)
	binomialBcast(c)
}

// splitBcast sends one half of the message down each side of the binary tree,
// in segments of limit bytes. The two sides then trade their halves.
func splitBcast(c view, limit int64) {
	c = c.fromRoot()
	p := binary(c.rank, c.size)
	first, second := segment(c.count-c.count/2, c.unit, limit), segment(c.count/2, c.unit, limit)
	halfOf := func(x rank) segments { return [2]segments{second, first}[x%2] }
	handOn := func(i int64) {
		for _, child := range p.children[:p.n] {
			if half := halfOf(child); i < half.n {
				c.send(child, half.bytes(i))
			}
		}
	}
	own := halfOf(c.rank)
	switch {
	case c.rank == 0:
		for i := range rounds(&c, first.n) {
			handOn(i)
		}
	case p.n == 0:
		for range rounds(&c, own.n) {
			c.recv(p.parent)
		}
	default:
		receiveAhead(&c, own.n, func(int64) rank { return p.parent }, handOn)
	}
	if partner := ((c.rank - 1) ^ 1) + 1; c.rank > 0 && partner < c.size {
		c.exchange(partner, own.total*c.unit)
	}
	if c.size%2 == 0 {
		c.pass(0, c.size-1, second.total*c.unit)
	}
}

// scatterBlocks scatters the message down the binomial tree, and returns the view from the root and each rank's block.
func scatterBlocks(c view) (view, blocks) {
	c = c.fromRoot()
	owned := c.cutUp()
	descendBinomial(&c, Send, func(x rank) int64 { return ifAny(owned.count(x, subtree(x, c.size)), c.unit) })
	return c, owned
}

func scatterDoublingBcast(c view) {
	fromRoot, owned := scatterBlocks(c)
	doubling(fromRoot, owned.group, false)
}

// scatterRingBcast cuts the message into bytes, not elements.
func scatterRingBcast(c view) {
	fromRoot, owned := scatterBlocks(c.ofBytes(c.bytes()))
	ringForward(fromRoot, owned, fromRoot.rank)
}
