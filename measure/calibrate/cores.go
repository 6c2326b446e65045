package calibrate

// measureLocalWork times what a collective does between its messages, on one core while the others wait.
func (b *bench) measureLocalWork() {
	// Two buffers of the largest size are beyond any core's share of the caches.
	const least, growth = 8 << 10, 4
	c := &b.model.cores
	c.copy, c.reduction = nil, nil
	for bytes := int64(least); bytes <= largestMessage; bytes *= growth {
		// A rate serves from halfway, on a logarithmic scale, between its two buffers and the smaller ones before.
		above := bytes
		if bytes == least {
			above = 0
		}
		c.copy = append(c.copy, point{above, b.timePerByte(opCopy, bytes)})
		c.reduction = append(c.reduction, point{above, b.timePerByte(opReduceLocal, bytes)})
	}
	c.freshPages = b.timePerByte(opFresh, 2*largestMessage)
	b.model.show("mpi/copy", "mpi/reduction", "mpi/fresh-pages")
}

func (b *bench) timePerByte(op opcode, bytes int64) float64 {
	rounds := int(min(max(largestMessage/bytes, 5), 31))
	steps := pattern{0: {{opcode: op, amount: bytes}}}.repeated(rounds)
	return median(b.perform(steps).lengths(0, 0, 0, 1)) / float64(bytes)
}

// measurePoll takes one more reading of a poll that fails. A program can have millions, and a machine's pace
// drifts, so the readings are spread over the whole calibration. Each poll looks at all the transports of the job.
func (b *bench) measurePoll() {
	const polls, rounds = 500, 5
	steps := pattern{0: {{opcode: opPoll, amount: polls}}}.repeated(rounds)
	b.polls = append(b.polls, median(b.perform(steps).lengths(0, 0, 0, 1))/polls)
	for _, t := range []*transport{&b.model.network, &b.model.host} {
		if t.measured {
			t.poll = median(b.polls)
		}
	}
}

// measureCalls times the calls that move nothing: the post of a receive, and a wait for no request.
func (b *bench) measureCalls(t *transport) {
	const rounds = 31
	from, to := t.pair.from, t.pair.to
	round := pattern{
		from: {recv(to, 0), send(to, 0)},
		to:   {irecv(from, 0), send(from, 0), waitall, waitall},
	}
	timed := b.perform(round.repeated(rounds))
	c := &b.model.cores
	c.post = median(timed.lengths(to, 0, 0, 4))
	c.call = median(timed.lengths(to, 3, 3, 4))
	// The receive overhead was timed with its post.
	t.recv.fixed = max(t.recv.fixed-c.post, 0)
	b.model.show("mpi/call", "mpi/post")
}
