package analysis_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/replay"
)

func jobOfLines(t *testing.T, lines ...string) []replay.Job {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace.txt")
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o666); err != nil {
		t.Fatal(err)
	}
	trace, findings, err := retrace.Load(t.Context(), path, retrace.LoadOptions{})
	if err != nil || len(findings) > 0 {
		t.Fatal(findings, err)
	}
	return []replay.Job{{Trace: trace}}
}

func TestOneThreadStandsForItsRank(t *testing.T) {
	// Thread 1 waits for 3 s, of which the main one computes for 1 s, and then computes for 2 s, after which the main one does for 1 s.
	jobs := jobOfLines(t, "0 thread 1", "0 recv 1 0 0 6", "0 compute 2s", "0 thread 0", "0 compute 1s", "0 follow 1", "0 compute 1s",
		"1 compute 3s", "1 send 0 0 0 6")
	report := explain(t, jobs, replay.Options{IdealNetwork: true})
	c := checker{tester: t, Report: report, tolerance: 1e-9}
	c.equal("compute", report.Ranks[0].Compute, 4)
	c.equal("late sender", report.Ranks[0].LateSender, 2)
	c.equal("rank 0 on the critical path", report.Ranks[0].Critical, 3)
	c.equal("computation on the critical path", report.CriticalPath.Compute, 6)
}

func TestRandomThreadsAddUp(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		lines := tracegen.WithThreads(rng, tracegen.Recording(rng, 2+rng.IntN(4), 8))
		explain(t, jobOfLines(t, slices.Concat(lines...)...), replay.Options{ShufflePIDs: seed % 2})
	}
}
