package collective

// This file holds the shapes that take a round for each rank.

// shifts trades with the ranks that are 1, 2, 3 … places away.
func shifts(c part, bytes sizes) {
	for i := range c.offsets {
		c.trade(c.shift(i), bytes(c.shift(i)), c.shift(-i))
	}
}

// pairs meets each rank in turn by exclusive or, or by shifts where that is not defined.
func pairs(c part, bytes sizes) {
	if !isPow2(c.size) {
		shifts(c, bytes)
		return
	}
	for i := range c.offsets {
		c.exchange(c.rank^i, bytes(c.rank^i))
	}
}

func shiftMessage(c part) { shifts(c, c.message) }
func pairMessage(c part)  { pairs(c, c.message) }

func shiftShares(c part) {
	shares := c.received()
	shifts(c, shares.bytes)
}

// ringSpread hands the blocks first, first−1 … to the next rank.
func ringSpread(c part, b blocks, first rank) {
	for k := range rounds(&c, c.size-1) {
		c.trade(c.shift(1), b.bytes(c.wrap(first-k)), c.shift(-1))
	}
}

func ringAllgather(c part) { ringSpread(c, c.received(), c.rank) }

// ringPass is like ringSpread, but keeps a receive ahead. It goes round once for
// each of so many phases, with one piece of each block.
func ringPass(c part, b blocks, first rank, phases int64) {
	turn := int64(c.size - 1)
	for i := range rounds(&c, phases*turn) {
		phase, k := i/turn, i%turn
		c.irecv(c.shift(-1))
		if k > 0 {
			c.wait(2)
		}
		count := b.count(c.wrap(first-rank(k)), 1)
		c.send(c.shift(1), (count+phases-1-phase)/phases*b.unit)
		if k == turn-1 {
			c.waitall()
		}
	}
}

func ringReduceScatter(c part) { ringPass(c, c.received(), c.shift(-1), 1) }

func ringAllreduce(c part, phases int64) {
	ringPass(c, c.cut(c.size), c.rank, phases)
	ringSpread(c, c.cut(c.size), c.shift(1))
}

// piecewiseRing is ringAllgather in segments of limit bytes. An empty block takes a round, but no message.
func piecewiseRing(c part, limit int64) {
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
		c.tradeAny(c.shift(1), next(out, c.rank), c.shift(-1), next(in, c.shift(-1)))
	}
}

// neighborExchange has an even number of ranks trade pairs of blocks with their two neighbours in turn.
func neighborExchange(c part) {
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

// chainScan hands the message from each rank to the next.
func chainScan(c part) { descend(c, chain, c.message) }
