package tracegen

import "github.com/retrace-mpi/retrace/tracing"

// collective and vector add one blocking collective.
func (g *generator) collective() { g.everyone(g.uniform()) }

func (g *generator) vector() {
	for r, a := range g.uneven() {
		g.add(tracing.Rank(r), a)
	}
}

// nonBlockingCollectives overlaps one or two with a computation.
func (g *generator) nonBlockingCollectives() {
	count := 1 + g.IntN(2)
	for range count {
		pick(g.Rand, g.collective, g.collective, g.vector)()
		for _, actions := range g.programs {
			last := &actions[len(actions)-1]
			last.Kind = last.Kind.NonBlocking()
		}
	}
	if !g.options.Lockstep {
		g.everyone(g.compute())
	}
	wait := tracing.NewAction(tracing.Wait)
	wait.Target = tracing.OldestCollective
	for range count {
		g.everyone(wait)
	}
}

// uniform returns a collective that all ranks write alike.
func (g *generator) uniform() tracing.Action {
	a := tracing.NewAction(pick(g.Rand, tracing.Barrier, tracing.Bcast, tracing.Reduce, tracing.Allreduce, tracing.Scan,
		tracing.Exscan, tracing.Gather, tracing.Scatter, tracing.Allgather, tracing.Alltoall))
	if a.Kind == tracing.Barrier {
		return a
	}
	a.SendCount, a.SendType = g.payload(2e5)
	if a.Kind.HasRoot() {
		a.Root = g.rank()
	}
	switch {
	case a.Kind == tracing.Alltoall && g.options.SimGridOnly:
		// SimGrid may crash on the schedules for smaller and for larger blocks.
		a.SendCount, a.SendType = 2048+g.Int64N(2000), tracing.Byte
	case !g.options.SimGridOnly && g.IntN(8) == 0:
		a.SendCount = 0
	}
	switch a.Kind {
	case tracing.Reduce, tracing.Allreduce, tracing.Scan, tracing.Exscan:
		a.Amount = pick(g.Rand, 0, 50000.0)
	case tracing.Gather, tracing.Scatter, tracing.Allgather, tracing.Alltoall:
		a.RecvCount, a.RecvType = a.SendCount, a.SendType
	}
	return a
}

// uneven returns each rank's action in a vector collective.
func (g *generator) uneven() []tracing.Action {
	ranks := len(g.programs)
	sent, received := make([][]int64, ranks), make([][]int64, ranks)
	for from := range ranks {
		for to := range ranks {
			n := g.count(2e5)
			sent[from], received[to] = append(sent[from], n), append(received[to], n)
		}
	}
	common := tracing.NewAction(pick(g.Rand, tracing.Gatherv, tracing.Scatterv, tracing.Allgatherv, tracing.Alltoallv, tracing.ReduceScatter))
	common.SendType, common.RecvType = tracing.Byte, tracing.Byte
	if common.Kind.HasRoot() {
		common.Root = g.rank()
	}
	shares, actions := sent[0], make([]tracing.Action, ranks)
	for r := range actions {
		a := common
		switch a.Kind {
		case tracing.Gatherv, tracing.Allgatherv:
			a.SendCount, a.Extra = shares[r], &tracing.Extra{RecvCounts: shares}
		case tracing.Scatterv:
			a.RecvCount, a.Extra = shares[r], &tracing.Extra{SendCounts: shares}
		case tracing.Alltoallv:
			a.Extra = &tracing.Extra{SendCounts: sent[r], RecvCounts: received[r]}
		default:
			a.SendType, a.Extra = 0, &tracing.Extra{RecvCounts: shares}
		}
		actions[r] = a
	}
	return actions
}
