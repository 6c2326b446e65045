package replay_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// selectable are the collectives that SimGrid's settings change, by their names there.
var selectable = []struct {
	name string
	kind tracing.Kind
}{
	{"barrier", tracing.Barrier}, {"bcast", tracing.Bcast}, {"reduce", tracing.Reduce}, {"allreduce", tracing.Allreduce},
	{"reduce_scatter", tracing.ReduceScatter}, {"gather", tracing.Gather}, {"scatter", tracing.Scatter}, {"allgather", tracing.Allgather},
	{"allgatherv", tracing.Allgatherv}, {"alltoall", tracing.Alltoall}, {"alltoallv", tracing.Alltoallv},
}

// addCollective has all ranks compute for unequal times, and then call a collective of a random size.
func (x *experiment) addCollective(rng *rand.Rand, kind tracing.Kind) {
	ranks := len(x.actions)
	count, root := 1+rng.Int64N(1<<rng.IntN(17)), tracing.Rank(rng.IntN(ranks))
	datatype := []tracing.Datatype{tracing.Byte, tracing.Double}[rng.IntN(2)]
	counts := make([]int64, ranks)
	for r := range counts {
		counts[r] = rng.Int64N(2*count) * min(rng.Int64N(5), 1)
	}
	if slices.Max(counts) == 0 {
		counts[0] = 1 // SimGrid's ranks may skip an empty call, depending on the calls before it
	}
	for r := range x.actions {
		compute, a := tracing.NewAction(tracing.Compute), tracing.NewAction(kind)
		compute.Amount = float64(rng.IntN(100_000))
		a.SendCount, a.RecvCount = count, count
		a.SendType, a.RecvType = datatype, datatype
		if kind.HasRoot() {
			a.Root = root
		}
		if kind.IsVector() {
			a.SendCount, a.Extra = counts[r], &tracing.Extra{RecvCounts: counts}
		}
		if kind == tracing.Alltoallv {
			a.Extra.SendCounts = make([]int64, ranks)
			for peer := range ranks {
				a.Extra.SendCounts[peer] = counts[r]
			}
		}
		x.actions[r] = append(x.actions[r], compute, a)
	}
}

// TestSelectedEndsEqualSimGrids tries each collective once, or as many seeds as RETRACE_DIFFERENTIAL says.
func TestSelectedEndsEqualSimGrids(t *testing.T) {
	testenv.Need(t, "smpirun")
	seeds, err := strconv.Atoi(os.Getenv("RETRACE_DIFFERENTIAL"))
	if err != nil {
		seeds = len(selectable)
	}
	crashes := 0
	for seed := range seeds {
		rng, c := rand.New(rand.NewPCG(uint64(seed), 1)), selectable[seed%len(selectable)]
		names, err := replay.Algorithms(replay.SimGrid, c.name)
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, "ompi", "mpich", "ompi")
		x := experiment{
			platform: `<?xml version="1.0"?><!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd"><platform version="4.1">
				<cluster id="c" prefix="n" suffix="" radical="0-99" speed="1Gf" bw="125MBps" lat="50us"/></platform>`,
			actions: make([][]tracing.Action, 2+rng.IntN(4<<rng.IntN(4))),
			settings: []string{"smpi/" + c.name + ":" + names[rng.IntN(len(names))], "smpi/os:0:2e-5:1e-10", "smpi/ois:0:1e-5:1e-10", "smpi/or:0:3e-5:1e-9",
				"smpi/send-is-detached-thresh:" + []string{"0", "65536"}[rng.IntN(2)]},
		}
		for r := range x.actions {
			x.hosts = append(x.hosts, fmt.Sprint("n", r))
			x.actions[r] = []tracing.Action{tracing.NewAction(tracing.Init)}
		}
		for range 3 {
			x.addCollective(rng, c.kind)
		}
		for r := range x.actions {
			x.actions[r] = append(x.actions[r], tracing.NewAction(tracing.Finalize))
		}
		if err := x.compare(t); errors.Is(err, errSimGrid) {
			crashes++
		} else if err != nil {
			t.Errorf("seed %d, on %d ranks: %v", seed, len(x.hosts), err)
		}
	}
	t.Logf("SimGrid crashed on %d of %d", crashes, seeds)
	if 2*crashes > seeds {
		t.Error("too few runs were compared")
	}
}
