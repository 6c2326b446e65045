package collective

// pacedAlltoall is linearAlltoall for many ranks and eager messages, in memory that follows the ranks and not their square.
//
// The library posts all its messages at once, and they then share the links for the whole call. A few dozen from each
// rank keep the links just as busy, so a rank sends the next only when the one a window before it has arrived. That takes
// nothing of the receiver, since the messages are eager: a late rank holds up nobody, as in the library. Likewise a
// receive need not be posted early, and is taken as soon as its message is there.
//
// In the order of the ranks, a window would go to a few neighbouring hosts, and leave the other routes idle. So the
// peers are taken in strides of the golden ratio of their number, which spread any run of them evenly round the ring.
func pacedAlltoall(c view) {
	window, stride := c.schedule.window, goldenStride(c.size)
	c.post(Prepost, c.shift(c.size/2), c.bytes())
	for i := range c.offsets {
		offset := rank(int64(i) * stride % int64(c.size))
		if i > window {
			c.wait(int64(window))
		}
		c.post(Expect, c.shift(offset), 0)
		// Nothing follows the last window, so its sends return as the library's do.
		if i < c.size-window {
			c.post(PacedSend, c.shift(-offset), c.bytes())
		} else {
			c.isend(c.shift(-offset), c.bytes())
		}
	}
	c.waitall()
	c.post(Drain, c.rank, 0)
}

// goldenStride returns a number near n/φ whose multiples reach every remainder of n.
func goldenStride(n rank) int64 {
	for stride := int64(float64(n) * 0.618034); ; stride++ {
		a, b := stride, int64(n)
		for b != 0 {
			a, b = b, a%b
		}
		if a == 1 {
			return stride
		}
	}
}
