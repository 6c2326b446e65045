package analysis_test

import (
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// A short run is never pruned, so its report is the plain form of a long one's.
func TestPruningAndRetiringChangeNoReport(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		jobs := job(t, tracegen.Random(random, tracegen.Options{
			Ranks: rapid.IntRange(2, 6).Draw(t, "ranks"), Phases: rapid.IntRange(1, 40).Draw(t, "phases"), Lockstep: rapid.Bool().Draw(t, "lockstep"),
		}))
		options := replay.Options{Platform: cluster(t, shapes.Draw(t, "shape")), Config: settings.Draw(t, "settings")}
		plain := explain(t, jobs, options)
		want := slices.Collect(plain.CriticalPath.Segments())
		defer analysis.Cramp()()
		cramped := explain(t, jobs, options)
		if got := slices.Collect(cramped.CriticalPath.Segments()); !reflect.DeepEqual(got, want) {
			t.Fatalf("the path is\n%v, and not\n%v", got, want)
		}
		if !reflect.DeepEqual(cramped.Ranks, plain.Ranks) || !reflect.DeepEqual(cramped.Verdict, plain.Verdict) {
			t.Fatalf("got %+v, want %+v", cramped, plain)
		}
	})
}

// pairs has ranks that exchange with one partner only, so that their chains never merge into one.
func pairs(t *testing.T, count, rounds int) []replay.Job {
	ranks := make([][]tracing.Action, 2*count)
	for r := range tracing.Rank(len(ranks)) {
		compute := tracing.NewAction(tracing.Compute)
		compute.Amount = 1e5 * float64(r+1)
		send, _ := message(r, r^1, 8, tracing.Send, tracing.Recv)
		_, recv := message(r^1, r, 8, tracing.Send, tracing.Recv)
		ranks[r] = slices.Repeat([]tracing.Action{compute, send, recv}, rounds)
	}
	trace, err := tracing.FromActions("pairs", ranks)
	if err != nil {
		t.Fatal(err)
	}
	return []replay.Job{{Trace: trace}}
}

func TestChainsThatNeverMergeLeaveMemory(t *testing.T) {
	defer analysis.Cramp()()
	const count, rounds = 4, 2000
	analyzer := analysis.New(analysis.Options{})
	if _, err := replay.RunJobs(t.Context(), pairs(t, count, rounds), replay.Options{Tracers: []tracing.Tracer{analyzer}}); err != nil {
		t.Fatal(err)
	}
	if recent, old := analyzer.Activities(); recent > 300 || old < count*rounds*9/10 {
		t.Errorf("%d activities are in memory and %d in the file", recent, old)
	}
}

func TestNoRoomForThePathStopsTheReplay(t *testing.T) {
	defer analysis.Cramp()()
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	_, err := replay.RunJobs(t.Context(), pairs(t, 1, 100), replay.Options{Tracers: []tracing.Tracer{analysis.New(analysis.Options{})}})
	if err == nil || !strings.Contains(err.Error(), "set TMPDIR") {
		t.Errorf("got %v", err)
	}
}
