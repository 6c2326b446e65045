package collective

// This file holds the work that a rank's core does between its messages.

// work adds an op of local work, if the selector was asked for those.
func (c *part) work(opcode Opcode, bytes int64) {
	if s := c.schedule; s.selector.localWork && bytes > 0 && s.step() {
		s.ops = append(s.ops, Op{Bytes: bytes, Opcode: opcode})
	}
}

func (c *part) reduce(bytes int64)   { c.work(Reduce, bytes) }
func (c *part) copy(bytes int64)     { c.work(Copy, bytes) }
func (c *part) allocate(bytes int64) { c.work(Allocate, bytes) }

// recvAndReduce receives so many bytes, and combines them with the rank's own.
func (c *part) recvAndReduce(from rank, bytes int64) {
	if from >= 0 {
		c.recv(from)
		c.reduce(bytes)
	}
}
