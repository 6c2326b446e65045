package collective

import "github.com/retrace-mpi/retrace/tracing"

func allgather(c *Call, _ int, s *Stage) {
	for peer := range c.others {
		s.send(peer, c.Action.SendBytes())
		s.recv(peer)
	}
}

func alltoallv(c *Call, _ int, s *Stage) {
	for peer := range c.others {
		s.recv(peer)
	}
	for peer := range c.others {
		s.send(peer, c.Action.SendBytesTo(peer))
	}
}

func scan(c *Call, _ int, s *Stage) {
	s.Mode = InOrder
	for peer := range c.others {
		if peer < c.Rank {
			s.recv(peer)
		} else {
			s.send(peer, c.Action.SendBytes())
		}
	}
}

func linearAlltoall(c *Call, _ int, s *Stage) {
	for i := tracing.Rank(1); i < c.Size; i++ {
		s.recv(c.shift(i))
	}
	for i := tracing.Rank(1); i < c.Size; i++ {
		s.send(c.shift(-i), c.Action.SendBytes())
	}
}

// pairwiseAlltoall pairs ranks by exclusive or. Where that is not defined, on
// which SimGrid aborts, it goes round the ring.
func pairwiseAlltoall(c *Call, n int, s *Stage) {
	i := tracing.Rank(n + 1)
	if s.Last = i+1 >= c.Size; i >= c.Size {
		return
	}
	to, from := c.Rank^i, c.Rank^i
	if c.Size&(c.Size-1) != 0 {
		to, from = c.shift(i), c.shift(-i)
	}
	s.send(to, c.Action.SendBytes())
	s.recv(from)
}

func bruckAlltoall(c *Call, n int, s *Stage) {
	d := tracing.Rank(1) << n
	s.Last = 2*d >= c.Size
	blocks := c.Size/(2*d)*d + max(c.Size%(2*d)-d, 0) // the ranks that have bit d set
	s.send(c.shift(d), int64(blocks)*c.Action.SendCount*c.Action.RecvType.Size())
	s.recv(c.shift(-d))
}
