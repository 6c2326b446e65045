package collective

import "github.com/retrace-mpi/retrace/tracing"

func reduceThenScatter(c *Call, n int, s *Stage) {
	if s.Last = n == 1; s.Last {
		s.Channel = tracing.Scatterv
		fanOut(c, s, func(r tracing.Rank) int64 { return share(c, r) })
	} else {
		s.Channel = tracing.Reduce
		fanIn(c, s, int64(c.Size)*share(c, 0))
	}
}

func share(c *Call, r tracing.Rank) int64 { return max(c.Action.RecvBytesFrom(r), 0) }

func directReduceScatter(c *Call, _ int, s *Stage) {
	for peer := range c.others {
		s.send(peer, share(c, peer))
		s.recv(peer)
	}
}

func ringReduceScatter(c *Call, n int, s *Stage) {
	i := tracing.Rank(n + 1)
	s.Last = i+1 >= c.Size
	s.send(c.shift(i), share(c, c.shift(i)))
	s.recv(c.shift(-i))
}

// doublingReduceScatter has, for each block size d = 1, 2, 4…, one stage that
// swaps with the partner block and then one for each relay distance e = d/2…1.
func doublingReduceScatter(c *Call, n int, s *Stage) {
	d := tracing.Rank(1)
	for stages := 1; n >= stages; stages++ {
		n, d = n-stages, 2*d
	}
	e, r, partner := d>>n, c.Rank, c.Rank^d
	s.Last = 2*d >= c.Size && e == 1
	low := func(x tracing.Rank) tracing.Rank { return x &^ (d - 1) }
	// rest is the bytes of all shares outside the block of x.
	rest := func(x tracing.Rank) (bytes int64) {
		for i := range c.Size {
			if low(i) != low(x) {
				bytes += share(c, i)
			}
		}
		return bytes
	}
	if n == 0 {
		if partner < c.Size {
			s.send(partner, rest(r))
			s.recv(partner)
		}
		return
	}
	// Where the partner block is short, the ranks that had a partner relay to the others.
	served := c.Size - low(r) - d
	if low(partner)+d <= c.Size || served <= 0 {
		return
	}
	s.Mode = Blocking
	switch peer, edge := r^e, served+r&^(2*e-1); {
	case r < edge && edge <= peer:
		s.send(peer, rest(partner))
	case peer < edge && edge <= r:
		s.recv(peer)
	}
}
