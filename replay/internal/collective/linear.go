package collective

import "github.com/retrace-mpi/retrace/tracing"

// This file holds the shapes in which a rank talks to each of its peers directly.

// sizes gives the size of the message for a peer, or from it. It may be absent.
type sizes func(peer rank) int64

// message is the sizes of a collective in which every peer has the same.
func (c *view) message(rank) int64 { return c.bytes() }

func (c *view) sentIfAny(peer rank) int64 {
	return ifAny(c.action().SendCountTo(peer), c.action().SendType.Size())
}

func (c *view) receivedIfAny(peer rank) int64 {
	return ifAny(c.action().RecvCountFrom(peer), c.action().RecvType.Size())
}

// fanIn has every rank send to the root, by the given opcodes.
func fanIn(c view, send, recv Opcode, bytes sizes) {
	if c.rank != c.root {
		c.post(send, c.root, bytes(c.rank))
	} else {
		for peer := range c.others {
			c.post(recv, peer, bytes(peer))
		}
	}
	c.waitall()
}

// fanOut has the root send to every rank, by the given opcode.
func fanOut(c view, send Opcode, bytes sizes) {
	if c.rank != c.root {
		c.post(Recv, c.root, bytes(c.rank))
		return
	}
	for peer := range c.others {
		c.post(send, peer, bytes(peer))
	}
	c.waitall()
}

func batchGather(c view)   { fanIn(c, Isend, Irecv, c.message) }
func serialGather(c view)  { fanIn(c, Send, Recv, c.message) }
func batchScatter(c view)  { fanOut(c, Isend, c.message) }
func serialScatter(c view) { fanOut(c, Send, c.message) }

func batchScatterv(c view) {
	if c.rank != c.root {
		c.recv(c.root)
		return
	}
	fanOut(c, Isend, c.action().SendBytesTo)
}

// sparseGather is a gatherv, or the first half of an allgatherv, that leaves out empty blocks.
func sparseGather(c view, send, recv Opcode) {
	if c.rank == c.root {
		fanIn(c, send, recv, c.receivedIfAny)
	} else {
		c.post(send, c.root, ifAny(c.count, c.unit))
	}
}

// sparseScatter is a scatterv that leaves out empty blocks.
func sparseScatter(c view, send Opcode) {
	if c.rank == c.root {
		fanOut(c, send, c.sentIfAny)
	} else {
		c.post(Recv, c.root, ifAny(c.action().RecvCount, 0))
	}
}

// batchReduce reduces at the root, once all messages are there.
func batchReduce(c view) {
	batchGather(c)
	if c.rank == c.root {
		reduceOthers(c)
	}
}

// reduceOthers reduces a message from each other rank.
func reduceOthers(c view) { c.reduce(int64(c.size-1) * c.bytes()) }

// descendingReduce has the root take the last rank's data for its result, and reduce that of each lower rank into it.
func descendingReduce(c view) {
	if c.rank != c.root {
		c.send(c.root, c.bytes())
		return
	}
	if c.inPlace { // the result must not overwrite the root's operand
		c.allocate(c.bytes())
	}
	if c.size > 2 || c.root != 0 {
		c.allocate(c.bytes())
	}
	for i := range rounds(&c, c.size) {
		if peer := c.size - 1 - i; peer != c.rank {
			c.recv(peer)
		} else if i == 0 {
			c.copy(c.bytes())
		}
		if i > 0 {
			c.reduce(c.bytes())
		}
	}
	if c.inPlace {
		c.copy(c.bytes())
	}
}

// syncGather has the root ask each rank for its block, which comes as a head of so many bytes and a tail.
func syncGather(c view, head int64) {
	if c.rank != c.root {
		head = min(head, c.bytes())
		c.recv(c.root)
		c.send(c.root, head)
		c.send(c.root, c.bytes()-head)
		return
	}
	for peer := range c.others {
		c.irecv(peer)
		c.send(peer, 0)
		c.irecv(peer)
		c.wait(2)
	}
	c.waitall()
}

// linearBarrier has rank 0 hear from every rank, and then release them by the given opcode.
func linearBarrier(c view, release Opcode) {
	fanIn(c, Send, Irecv, c.message)
	fanOut(c, release, c.message)
}

// sendsAndRecvs posts a send and then a receive for each other rank.
func sendsAndRecvs(c view, bytes sizes) {
	for peer := range c.others {
		c.isend(peer, bytes(peer))
		c.irecv(peer)
	}
	c.waitall()
}

// recvsAndSends posts a receive and then a send for each other rank.
func recvsAndSends(c view, bytes int64) {
	for peer := range c.others {
		c.irecv(peer)
		c.isend(peer, bytes)
	}
	c.waitall()
}

func linearAlltoall(c view) {
	if c.schedule.window > 0 {
		pacedAlltoall(c)
		return
	}
	for i := range c.offsets {
		c.irecv(c.shift(i))
	}
	for i := range c.offsets {
		c.isend(c.shift(-i), c.bytes())
	}
	c.waitall()
}

func linearAlltoallv(c view) {
	for peer := range c.others {
		c.irecv(peer)
	}
	for peer := range c.others {
		c.isend(peer, c.action().SendBytesTo(peer))
	}
	c.waitall()
}

// sparseLinearAlltoallv is linearAlltoallv without the empty blocks.
func sparseLinearAlltoallv(c view) {
	sends, recvs, _ := c.sparseLists()
	for i := range rounds(&c, c.entriesOf(recvs)) {
		if peer := entryPeer(recvs, i); peer != c.rank {
			c.post(Irecv, peer, c.receivedIfAny(peer))
		}
	}
	for i := range rounds(&c, c.entriesOf(sends)) {
		if peer := entryPeer(sends, i); peer != c.rank {
			c.isend(peer, c.sentIfAny(peer))
		}
	}
	c.waitall()
}

// entriesOf returns the length of a sparse list or, for nil, of a dense one.
func (c *view) entriesOf(sparse []tracing.Block) rank {
	if sparse == nil {
		return c.size
	}
	return rank(len(sparse))
}

func entryPeer(sparse []tracing.Block, i rank) rank {
	if sparse == nil {
		return i
	}
	return sparse[i].Peer
}

// window trades with the ranks at the offsets from first to before end, all at once.
func window(c *view, first, end rank, out, in sizes) {
	end = min(end, c.size)
	for i := first; i < end; i++ {
		c.post(Irecv, c.shift(i), in(c.shift(i)))
	}
	for i := first; i < end; i++ {
		c.isend(c.shift(-i), out(c.shift(-i)))
	}
	c.waitall()
}

// windows trades with the ranks from the offset first on, in aligned runs of width.
func windows(c view, width, first rank, out sizes) {
	for i := range rounds(&c, (c.size+width-1)/width) {
		window(&c, max(i*width, first), (i+1)*width, out, c.message)
	}
}

// sparseWindows is windows without the empty blocks. It passes over the runs
// that a sparse list leaves empty, so that its work follows its messages.
func sparseWindows(c view, width rank) {
	sends, recvs, entries := c.sparseLists()
	done := &c.schedule.cursors[0].index // the last offset dealt with
	for range rounds(&c, min(entries, c.size/width+1)) {
		if first := *done + 1; first < c.size {
			first += min(c.gap(recvs, c.shift(first), 1), c.gap(sends, c.shift(-first), -1))
			*done = first | (width - 1)
			window(&c, first, *done+1, c.sentIfAny, c.receivedIfAny)
		}
	}
}

// sparseAlltoallv is sendsAndRecvs without the empty blocks.
func sparseAlltoallv(c view) {
	sends, recvs, entries := c.sparseLists()
	next := &c.schedule.cursors[0].index
	for range rounds(&c, entries) {
		peer := *next + min(c.gap(sends, *next, 1), c.gap(recvs, *next, 1))
		*next = min(peer+1, c.size)
		if peer < c.size && peer != c.rank {
			c.isend(peer, c.sentIfAny(peer))
			c.post(Irecv, peer, c.receivedIfAny(peer))
		}
	}
	c.waitall()
}

// sparseLists returns the lists of an alltoallv, which are nil where they are
// not sparse, and a bound on the number of ranks that they name.
func (c *view) sparseLists() (sends, recvs []tracing.Block, entries rank) {
	if e := c.action().Extra; e != nil && e.Sends != nil && e.Recvs != nil {
		return e.Sends, e.Recvs, min(c.size, rank(len(e.Sends)+len(e.Recvs)))
	}
	return nil, nil, c.size
}

// gap returns how many ranks a sparse list leaves out, going round the ring from r in the direction ±1.
func (c *view) gap(sparse []tracing.Block, r, direction rank) rank {
	switch n := len(sparse); {
	case sparse == nil:
		return 0
	case n == 0:
		return c.size
	case direction > 0:
		return c.wrap(sparse[search(sparse, r)%n].Peer - r)
	default:
		return c.wrap(r - sparse[(search(sparse, r+1)+n-1)%n].Peer)
	}
}

// neighborhood trades with the neighbours in a topology, which may include the rank itself.
func neighborhood(c view) {
	lists := c.action().Extra
	if lists == nil {
		return
	}
	for i := range rounds(&c, int64(len(lists.Recvs))) {
		c.irecv(lists.Recvs[i].Peer)
	}
	for i := range rounds(&c, int64(len(lists.Sends))) {
		c.isend(lists.Sends[i].Peer, lists.Sends[i].Count*c.unit)
	}
	c.waitall()
}
