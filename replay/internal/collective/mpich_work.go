package collective

// This file holds what MPICH copies and allocates before and after its shapes.

func prepareFoldedReduce(c view) {
	allocateForFold(c, even, c.bytes()/2)
	copyOperand(c)
}

func prepareFoldedAllreduce(c view) {
	allocateForFold(c, odd, c.bytes()/2)
	copyOwn(c)
}

func prepareDoublingAllreduce(c view) {
	if f := c.fold(odd); !f.sitsOut() {
		c.allocate(c.bytes())
	}
	copyOwn(c)
}

func prepareDoublingScan(c view) {
	prepareDoubling(c)
	copyOwn(c)
}

func preparePairwise(c view) {
	copyOwn(c)
	c.allocate(c.share())
}

// finishPairwise moves a share that was reduced in place to the front of the buffer.
func finishPairwise(c view) {
	if c.inPlace && c.rank != 0 {
		copyShare(c)
	}
}

func copyOwnToWorkBuffer(c view) {
	b := c.received()
	c.allocate(b.total * b.unit)
	c.copy(b.bytes(c.rank))
}

func copyBlocksOut(c view) {
	b := c.received()
	c.copy(b.total * b.unit)
}

// rotateTwice ends Bruck's all-to-all: it rotates the blocks into the work buffer, and copies them back in reverse.
func rotateTwice(c view) { c.copy(2 * c.allBytes()) }

// prepareMPICHGather makes room for the blocks below a rank. A datatype joins its own block to them without a copy.
func prepareMPICHGather(c view) {
	if x := c.shift(-c.root); x > 0 {
		c.allocate(c.subtreeBytes(x) - c.bytes())
	}
	copyOwn(c)
}

func prepareMPICHScatter(c view) {
	switch x := c.shift(-c.root); {
	case x == 0 && c.root != 0:
		rotated := c.allBytes()
		if c.inPlace {
			rotated -= c.bytes()
		}
		c.allocatePartly(c.allBytes(), rotated)
		c.copy(rotated)
	case x > 0 && x%2 == 0:
		c.allocatePartly(c.allBytes()/2, c.subtreeBytes(x))
	}
}
