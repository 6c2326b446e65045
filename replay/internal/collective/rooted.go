package collective

import (
	"math/bits"

	"github.com/retrace-mpi/retrace/tracing"
)

// fanIn has every rank send to the root.
func fanIn(c *Call, s *Stage, bytes int64) {
	if c.Rank != c.Root {
		s.send(c.Root, bytes)
		return
	}
	for peer := range c.others {
		s.recv(peer)
	}
}

// fanOut has the root send to every rank.
func fanOut(c *Call, s *Stage, bytes func(tracing.Rank) int64) {
	if c.Rank != c.Root {
		s.recv(c.Root)
		return
	}
	for peer := range c.others {
		s.send(peer, bytes(peer))
	}
}

func gather(c *Call, _ int, s *Stage) { fanIn(c, s, c.Action.SendBytes()) }

func scatter(c *Call, _ int, s *Stage) { fanOut(c, s, c.Action.SendBytesTo) }

func nothing(tracing.Rank) int64 { return 0 }

func barrier(c *Call, n int, s *Stage) {
	if c.Rank != c.Root {
		s.Mode = Blocking
	}
	if s.Last = n == 1; s.Last {
		fanOut(c, s, nothing)
	} else {
		fanIn(c, s, 0)
	}
}

func ibarrier(c *Call, _ int, s *Stage) {
	fanIn(c, s, 0)
	fanOut(c, s, nothing)
}

// bcast is a binomial tree. Stage 0 receives; each later one sends to a child, the farthest first.
func bcast(c *Call, n int, s *Stage) {
	s.Mode = Blocking
	place := c.shift(-c.Root)
	reach := place & -place
	if place == 0 {
		reach = 1 << bits.Len32(uint32(c.Size-1))
	}
	distance := reach >> n
	s.Last = distance <= 1
	switch {
	case n == 0 && place != 0:
		s.recv(c.shift(-reach))
	case n > 0 && place+distance < c.Size:
		s.send(c.shift(distance), c.Action.SendBytes())
	}
}

func allreduce(c *Call, n int, s *Stage) {
	if n == 0 {
		s.Channel, s.Last = tracing.Reduce, false
		gather(c, 0, s)
		return
	}
	s.Channel = tracing.Bcast
	bcast(c, n-1, s)
}
