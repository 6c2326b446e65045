package replay_test

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// unevenJob has ranks that each compute for longer than the one before.
func unevenJob(t rapid.TB, ranks int) replay.Job {
	programs := make([][]tracing.Action, ranks)
	for r := range programs {
		compute := tracing.NewAction(tracing.Compute)
		compute.Amount = 1e9 * float64(r+1)
		programs[r] = []tracing.Action{compute}
	}
	trace, err := tracing.FromActions("uneven", programs)
	if err != nil {
		t.Fatal(err)
	}
	return replay.Job{Trace: trace}
}

func TestRanksPerNodeFillsAsFewNodesAsItCan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		jobs := []replay.Job{unevenJob(t, rapid.IntRange(1, 20).Draw(t, "first")), unevenJob(t, rapid.IntRange(1, 20).Draw(t, "second"))}
		perNode := rapid.IntRange(1, 8).Draw(t, "per node")
		mapping := rapid.SampledFrom([]replay.Mapping{"", replay.ByCore, replay.ByNode}).Draw(t, "mapping")
		result, err := replay.RunJobs(t.Context(), jobs, replay.Options{RanksPerNode: perNode, MapBy: mapping})
		if err != nil {
			t.Fatal(err)
		}
		first := 0
		for _, job := range result.Jobs {
			nodes := (len(job.Ranks) + perNode - 1) / perNode
			for r, rank := range job.Ranks {
				want := first + r/perNode
				if mapping == replay.ByNode {
					want = first + r%nodes
				}
				// The built-in hosts have a core for each, so none is slowed.
				if int(rank.Host) != want || rank.End != float64(r+1)/10 {
					t.Fatalf("rank %d ends at %g on host %d, and should be on %d", r, rank.End, rank.Host, want)
				}
			}
			first += nodes
		}
	})
}

func TestAJobAloneKeepsTheHostsOfItsMapping(t *testing.T) {
	jobs := []replay.Job{unevenJob(t, 6)}
	options := replay.Options{Platform: platform.Default(2), MapBy: replay.ByCore}
	result, err := replay.RunJobs(t.Context(), jobs, options)
	if err != nil {
		t.Fatal(err)
	}
	ranks := map[platform.HostID]int{}
	for _, rank := range result.Jobs[0].Ranks {
		ranks[rank.Host]++
	}
	slowdowns, err := replay.Slowdowns(t.Context(), jobs, options, result)
	if err != nil || !slices.Equal(slowdowns, []float64{1}) || !maps.Equal(ranks, map[platform.HostID]int{0: 3, 1: 3}) {
		t.Errorf("the hosts have %v ranks, and the slowdowns are %v, %v", ranks, slowdowns, err)
	}
}
