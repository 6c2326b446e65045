package collective

import "github.com/retrace-mpi/retrace/tracing"

// A view is how a rank sees the collective that it is in, or one that is
// nested in it. Its ranks are those of the view; ops name the communicator's.
type view struct {
	schedule *Schedule
	// group, unless it is nil, lists the ranks of the communicator that take part.
	group []rank
	// count elements of unit bytes make the message: in a gather, a scatter and
	// the like, one block; in a reduce-scatter, all the shares.
	count, unit      int64
	rank, size, root rank
	// origin is the rank that the view numbers 0. The others follow it round
	// the ring or, if swapped is set, keep their numbers, but for rank 0.
	origin  rank
	swapped bool
	// inPlace says that the collective has MPI_IN_PLACE: at its root, if it has one.
	inPlace bool
	// kind is the collective, and the channel of its messages.
	kind  tracing.Kind
	style style
}

// A style is a library's way to send and receive at once.
type style uint8

const (
	sendFirst    style = iota // isend, irecv, wait for both
	recvFirst                 // irecv, isend, wait for both
	blockingSend              // irecv, send, wait
)

// absent, as the size of a message, says that there is no such message.
const absent = -1

// ifAny returns the size of count elements, which is absent if there are none.
// Elements of an unrecorded size make a message all the same, and so does an unknown count.
func ifAny(count, unit int64) int64 {
	if count == 0 {
		return absent
	}
	return max(count, 0) * unit
}

func (c *view) action() *tracing.Action { return c.schedule.action }

func (c *view) bytes() int64 { return c.count * c.unit }

// as returns the view of a nested collective of count elements, rooted at rank 0.
func (c view) as(kind tracing.Kind, count int64) view {
	c.kind, c.count = kind, count
	c.root = 0
	return c
}

// ofBytes returns the view of the same collective on n single bytes.
func (c view) ofBytes(n int64) view {
	c.count, c.unit = n, 1
	return c
}

func (c view) rootedAt(root rank) view {
	c.root = root
	return c
}

// among returns the view of the same collective in a group, of which the caller is number me.
func (c view) among(group []rank, me rank) view {
	c.group, c.size = group, rank(len(group))
	c.rank, c.root = me, 0
	return c
}

// fromRoot returns the view in which ranks count from the root, round the ring.
func (c view) fromRoot() view {
	c.rank = c.shift(-c.root)
	c.origin, c.root = c.root, 0
	return c
}

// swapRoot returns the view in which the root and rank 0 change places.
func (c view) swapRoot() view {
	c.origin, c.root = c.root, 0
	c.swapped = true
	c.rank = c.swap(c.rank)
	return c
}

func (c *view) swap(r rank) rank {
	switch r {
	case 0:
		return c.origin
	case c.origin:
		return 0
	}
	return r
}

// wrap takes r, which is at most one turn off, modulo the size.
func (c *view) wrap(r rank) rank {
	switch {
	case r < 0:
		return r + c.size
	case r >= c.size:
		return r - c.size
	}
	return r
}

// shift returns the rank that is i places after the caller's, round the ring.
func (c *view) shift(i rank) rank { return c.wrap(c.rank + i) }

// inCommunicator translates a rank of the view.
func (c *view) inCommunicator(r rank) rank {
	if c.swapped {
		r = c.swap(r)
	} else {
		r = c.wrap(r + c.origin)
	}
	if c.group != nil {
		return c.group[r]
	}
	return r
}

// post posts a send or a receive, unless its peer is no rank or its size is absent.
func (c *view) post(opcode Opcode, peer rank, bytes int64) {
	s := c.schedule
	if peer < 0 || bytes == absent || !s.step() {
		return
	}
	if opcode == Isend || opcode == Irecv || opcode == PacedSend {
		s.posted++
	}
	if opcode == Recv || opcode == Irecv || opcode == Expect {
		bytes = 0
	}
	s.ops = append(s.ops, Op{Bytes: bytes, Peer: c.inCommunicator(peer), Opcode: opcode, Channel: c.kind})
}

func (c *view) send(to rank, bytes int64)  { c.post(Send, to, bytes) }
func (c *view) recv(from rank)             { c.post(Recv, from, 0) }
func (c *view) isend(to rank, bytes int64) { c.post(Isend, to, bytes) }
func (c *view) irecv(from rank)            { c.post(Irecv, from, 0) }

// wait waits for the request that was posted ago posts ago: 1 is the latest.
func (c *view) wait(ago int64) {
	if s := c.schedule; s.step() {
		s.ops = append(s.ops, Op{Peer: rank(int64(s.posted) - ago), Opcode: Wait})
	}
}

func (c *view) waitall() {
	if s := c.schedule; s.step() && s.posted > 0 {
		s.ops = append(s.ops, Op{Opcode: Waitall})
		s.posted = 0
	}
}

// fork starts the view's collective, which is a non-blocking one. It must be in a round, and so must its join.
func (c *view) fork() {
	s := c.schedule
	s.ops = append(s.ops, Op{Opcode: Fork, Peer: rank(len(s.forks)), Channel: c.kind})
	s.forks = append(s.forks, *c)
	s.forked = true
}

func (c *view) join() {
	if s := c.schedule; s.forked {
		s.ops = append(s.ops, Op{Opcode: Join})
		s.forked = false
	}
}

// sendrecv sends to one rank while it receives from another.
func (c *view) sendrecv(to rank, bytes int64, from rank) {
	switch c.style {
	case sendFirst:
		c.isend(to, bytes)
		c.irecv(from)
	case recvFirst:
		c.irecv(from)
		c.isend(to, bytes)
	case blockingSend:
		c.irecv(from)
		c.send(to, bytes)
	}
	c.waitall()
}

// exchange is a sendrecv with one peer.
func (c *view) exchange(peer rank, bytes int64) { c.sendrecv(peer, bytes, peer) }

// sendrecvIfAny is a sendrecv of which either half may be absent.
func (c *view) sendrecvIfAny(to rank, out int64, from rank, in int64) {
	if out != absent && in != absent {
		c.sendrecv(to, out, from)
		return
	}
	c.post(Send, to, out)
	c.post(Recv, from, in)
}

// pass has one rank send the message to another, unless they are the same.
func (c *view) pass(from, to rank, bytes int64) {
	switch {
	case from == to:
	case c.rank == from:
		c.send(to, bytes)
	case c.rank == to:
		c.recv(from)
	}
}
