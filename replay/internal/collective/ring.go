package collective

// This file holds the shapes that take a round for each rank.

// shifts trades with the ranks that are 1, 2, 3 … places away.
func shifts(c view, bytes sizes) {
	for i := range c.offsets {
		c.sendrecv(c.shift(i), bytes(c.shift(i)), c.shift(-i))
	}
}

// pairs meets each rank in turn by exclusive or, or by shifts where that is not defined.
func pairs(c view, bytes sizes) {
	if !isPow2(c.size) {
		shifts(c, bytes)
		return
	}
	for i := range c.offsets {
		c.exchange(c.rank^i, bytes(c.rank^i))
	}
}

func shiftMessage(c view) { shifts(c, c.message) }
func pairMessage(c view)  { pairs(c, c.message) }

// sparseShifts is shifts without the empty blocks. It passes over the offsets that sparse lists leave empty.
func sparseShifts(c view) {
	sends, recvs, entries := c.sparseLists()
	done := &c.schedule.cursors[0].index // the last offset dealt with
	for range rounds(&c, entries) {
		i := *done + 1
		if i < c.size {
			i += min(c.gap(sends, c.shift(i), 1), c.gap(recvs, c.shift(-i), -1))
		}
		*done = min(i, c.size)
		if i < c.size {
			to, from := c.shift(i), c.shift(-i)
			c.sendrecvIfAny(to, c.sentIfAny(to), from, c.receivedIfAny(from))
		}
	}
}

// shiftShares sends each rank its share, and reduces what the others have for the caller's.
func shiftShares(c view) {
	shares := c.received()
	for i := range c.offsets {
		c.sendrecv(c.shift(i), shares.bytes(c.shift(i)), c.shift(-i))
		c.reduce(shares.bytes(c.rank))
	}
}

// ringForward hands the blocks first, first−1 … to the next rank.
func ringForward(c view, b blocks, first rank) {
	for k := range rounds(&c, c.size-1) {
		c.sendrecv(c.shift(1), b.bytes(c.wrap(first-k)), c.shift(-1))
	}
}

func ringAllgather(c view) { ringForward(c, c.received(), c.rank) }

// ringReduce is like ringForward, but reduces each block before it hands it on, with the next
// receive already posted. It goes round once for each of so many phases, with one piece of each block.
func ringReduce(c view, b blocks, first rank, phases int64) {
	turn := int64(c.size - 1)
	for i := range rounds(&c, phases*turn) {
		phase, k := i/turn, i%turn
		piece := func(k int64) int64 {
			return (b.count(c.wrap(first-rank(k)), 1) + phases - 1 - phase) / phases * b.unit
		}
		bytes := piece(k)
		c.irecv(c.shift(-1))
		if k > 0 {
			c.wait(2)
			c.reduce(bytes)
		}
		c.send(c.shift(1), bytes)
		if k == turn-1 {
			c.waitall()
			c.reduce(piece(turn))
		}
	}
}

func ringReduceScatter(c view) { ringReduce(c, c.received(), c.shift(-1), 1) }

func ringAllreduce(c view, phases int64) {
	ringReduce(c, c.cut(c.size), c.rank, phases)
	ringForward(c, c.cut(c.size), c.shift(1))
}

// piecewiseRing is ringAllgather in segments of limit bytes. An empty block takes a round, but no message.
func piecewiseRing(c view, limit int64) {
	b := c.received()
	// next returns the size of the piece at a cursor, in the blocks from first down, and moves on.
	next := func(at *cursor, first rank) int64 {
		if at.index == c.size-1 {
			return absent
		}
		block := segment(b.count(c.wrap(first-at.index), 1), b.unit, limit)
		bytes := block.bytes(int64(at.piece))
		at.piece++
		if int64(at.piece) == block.n {
			*at = cursor{index: at.index + 1}
		}
		if block.total == 0 {
			return absent
		}
		return bytes
	}
	out, in := &c.schedule.cursors[0], &c.schedule.cursors[1]
	for range rounds(&c, segment(b.total, b.unit, limit).n+int64(c.size)) { // no fewer than there are pieces
		if min(out.index, in.index) == c.size-1 {
			break
		}
		c.sendrecvIfAny(c.shift(1), next(out, c.rank), c.shift(-1), next(in, c.shift(-1)))
	}
}

// ringOfLargePieces is piecewiseRing with a limit that is no less than the smallest block.
func ringOfLargePieces(c view, limit int64) {
	b := c.received()
	least, _ := b.extremes()
	piecewiseRing(c, max(limit, least*b.unit))
}

// neighborExchange has an even number of ranks trade pairs of blocks with their two neighbours in turn.
func neighborExchange(c view) {
	b, side := c.received(), 1-2*(c.rank%2)
	for i := range rounds(&c, c.size/2) {
		switch {
		case i == 0:
			c.exchange(c.shift(side), b.bytes(c.rank))
		case i%2 == 1:
			c.exchange(c.shift(-side), b.group(c.shift(side*(i-1)), 2))
		default:
			c.exchange(c.shift(side), b.group(c.shift(-side*i), 2))
		}
	}
}

// chainScan hands the result so far from each rank to the next.
func chainScan(c view) {
	if c.rank > 0 {
		c.recv(c.rank - 1)
		c.allocate(c.bytes())
		c.reduce(c.bytes())
	}
	if c.rank+1 < c.size {
		c.send(c.rank+1, c.bytes())
	}
}

// chainExscan receives a rank's result, and reduces only what it hands on.
func chainExscan(c view) {
	if c.rank == 0 || c.rank == c.size-1 {
		descend(c, chain, c.message)
		return
	}
	c.duplicate(c.bytes())
	c.recv(c.rank - 1)
	c.reduce(c.bytes())
	c.send(c.rank+1, c.bytes())
}
