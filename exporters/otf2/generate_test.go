package otf2_test

import (
	"math/rand/v2"
	"slices"

	"github.com/retrace-mpi/retrace/internal/testkit/exporttest"
	"github.com/retrace-mpi/retrace/tracing"
)

// A generator makes traces with what TIT recordings rarely or never have:
// sub-communicators, all modes of send and all ways to complete a request.
// Each round ends what it starts, so the trace cannot deadlock.
type generator struct {
	*rand.Rand
	ranks       [][]tracing.Action
	sharedCores bool
	// The current round takes place in comm, and its messages have tag.
	comm    tracing.CommID
	members []tracing.Rank
	tag     tracing.Tag
}

func generate(seed uint64, sharedCores bool) (*tracing.Trace, error) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 6)), sharedCores: sharedCores}
	g.ranks = make([][]tracing.Action, 2+g.IntN(6))
	world := make([]tracing.Rank, len(g.ranks))
	for r := range world {
		world[r] = tracing.Rank(r)
	}
	comms := []tracing.Comm{{Members: world}}
	for range 2 {
		members := slices.Clone(world)
		g.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		comms = append(comms, tracing.Comm{Name: "part", Members: members[:1+g.IntN(len(members))]})
	}
	frame := func(kind tracing.Kind) {
		for r := range g.ranks {
			if seed%2 == 0 {
				g.ranks[r] = append(g.ranks[r], tracing.NewAction(kind))
			}
		}
	}
	frame(tracing.Init)
	for g.tag = range 12 {
		g.comm = tracing.CommID(g.IntN(len(comms)))
		g.members = comms[g.comm].Members
		pick(g, g.work, g.ring, g.ring, g.exchange, g.funnel, g.collective, g.collective)()
	}
	frame(tracing.Finalize)
	return tracing.FromActions("generated", g.ranks, comms[1:]...)
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) add(me int, actions ...tracing.Action) {
	for _, a := range actions {
		if a.Kind.IsPointToPoint() || a.Kind.IsCollective() {
			a.Comm = g.comm
		}
		g.ranks[g.members[me]] = append(g.ranks[g.members[me]], a)
	}
}

func (g *generator) size() int64 { return pick[int64](g, 0, 1, 100, 5000, 20000, 200000) }

func (g *generator) peer(me, offset int) tracing.Rank {
	return tracing.Rank((me + offset + len(g.members)) % len(g.members))
}

func amount(kind tracing.Kind, v float64) tracing.Action {
	a := tracing.NewAction(kind)
	a.Amount = v
	return a
}

func completion(kind tracing.Kind, target tracing.Target) tracing.Action {
	a := tracing.NewAction(kind)
	a.Target = target
	return a
}

func (g *generator) pause() tracing.Action {
	return pick(g, amount(tracing.Compute, g.Float64()*1e7), amount(tracing.Sleep, g.Float64()*1e-3), amount(tracing.Compute, 0))
}

func (g *generator) work() {
	for me := range g.members {
		g.add(me, g.pause(), pick(g, g.pause(), tracing.NewAction(tracing.CommDup)))
	}
}

func (g *generator) ring() {
	for me := range g.members {
		for _, offset := range []int{-1, 1} {
			g.add(me, exporttest.Recv(tracing.Irecv, g.peer(me, offset), g.tag, -1))
		}
		g.add(me, exporttest.Recv(tracing.Irecv, tracing.ProcNull, g.tag, -1), exporttest.Send(tracing.Isend, tracing.ProcNull, g.tag, 1))
		for _, offset := range []int{1, -1} {
			mode := pick(g, tracing.Isend, tracing.Issend, tracing.Ibsend, tracing.Send, tracing.Ssend, tracing.Bsend, tracing.Start)
			g.add(me, exporttest.Send(mode, g.peer(me, offset), g.tag, g.size()))
		}
		for range g.IntN(4) {
			g.add(me, g.pause(), pick(g, completion(tracing.Test, tracing.Latest), tracing.NewAction(tracing.Waitany),
				tracing.NewAction(tracing.Testall), tracing.NewAction(tracing.Testany), tracing.NewAction(tracing.Testsome)))
		}
		g.add(me, tracing.NewAction(tracing.Waitall))
	}
}

// exchange shifts along a line, whose ends have no peer.
func (g *generator) exchange() {
	for me := range g.members {
		a := exporttest.Send(tracing.SendRecv, g.peer(me, 1), g.tag, g.size())
		a.Src, a.RecvTag, a.RecvCount, a.RecvType = g.peer(me, -1), g.tag, -1, tracing.Double
		if me == 0 {
			a.Src = tracing.ProcNull
		}
		if me == len(g.members)-1 {
			a.Dst = tracing.ProcNull
		}
		g.add(me, a)
	}
}

// funnel sends to wildcards. One of their requests is spared by a waitall.
func (g *generator) funnel() {
	for me := 1; me < len(g.members); me++ {
		g.add(me, g.pause(), exporttest.Send(tracing.Send, 0, g.tag, g.size()))
		if me > 1 {
			g.add(0, exporttest.Recv(tracing.Recv, tracing.AnySource, g.tag, -1))
			continue
		}
		spared := exporttest.Recv(tracing.Irecv, tracing.AnySource, g.tag, -1)
		spared.Spared = true
		g.add(0, spared, tracing.NewAction(tracing.Waitall))
	}
	if len(g.members) > 1 {
		g.add(0, completion(tracing.Wait, tracing.Latest))
	}
}

// collective leaves out those that come back spread evenly, unless their sizes are even.
func (g *generator) collective() {
	kind := tracing.Barrier + tracing.Kind(g.IntN(int(tracing.IreduceScatter-tracing.Barrier)+1))
	a := tracing.NewAction(kind)
	if kind.HasRoot() {
		a.Root = tracing.Rank(g.IntN(len(g.members)))
	}
	size := g.size()
	even := slices.Repeat([]int64{size}, len(g.members))
	switch kind.Blocking() {
	case tracing.Barrier:
	case tracing.Bcast:
		a.SendCount, a.SendType = size, tracing.Double
	case tracing.Reduce, tracing.Allreduce, tracing.Scan, tracing.Exscan:
		a.SendCount, a.SendType, a.Amount = size, tracing.Double, pick(g, 0, 3e6)
	case tracing.ReduceScatter:
		a.Extra, a.RecvType, a.Amount = &tracing.Extra{RecvCounts: even}, tracing.Double, pick(g, 0, 3e6)
	default:
		a.SendCount, a.SendType, a.RecvCount, a.RecvType = size, tracing.Double, size, tracing.Double
		if kind.Blocking() == tracing.Alltoallv {
			a.SendCount, a.RecvCount, a.Extra = 0, 0, &tracing.Extra{SendCounts: even, RecvCounts: even}
		}
	}
	for me := range g.members {
		g.add(me, a)
		if kind.IsNonBlocking() {
			g.add(me, g.pause())
			// Flops that a test sets off come back as a sleep, which is the same only on a core of one's own.
			if g.IntN(2) == 0 && (a.Amount == 0 || !g.sharedCores) {
				g.add(me, completion(tracing.Test, tracing.OldestCollective))
			}
			g.add(me, pick(g, completion(tracing.Wait, tracing.OldestCollective), tracing.NewAction(tracing.Waitall)))
		}
	}
}
