package analysis_test

import (
	"path/filepath"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing/analysis"
	"github.com/retrace-mpi/retrace/tracing/check"
)

// explainFiles explains the trace of one folder on the platform of another.
func explainFiles(t *testing.T, traceFolder, platformFile string) *analysis.Report {
	t.Helper()
	p, err := platform.Load(platformFile)
	if err != nil {
		t.Fatal(err)
	}
	hosts, err := p.LoadHostfile(filepath.Join(filepath.Dir(platformFile), "hostfile"))
	if err != nil {
		t.Fatal(err)
	}
	trace, _, err := retrace.Load(t.Context(), filepath.Join(traceFolder, "trace.txt"), retrace.LoadOptions{Check: check.Options{EmptyDerived: true}})
	if err != nil {
		t.Fatal(err)
	}
	return explain(t, []replay.Job{{Trace: trace}}, replay.Options{Platform: p, Hosts: hosts})
}

// Each recorded program was written to have one bottleneck.
func TestRecordedPrograms(t *testing.T) {
	recorded := func(name string) *analysis.Report {
		return explainFiles(t, testenv.Root("testdata", name), testenv.Root("testdata", "cluster.xml"))
	}
	if r := recorded("stencil"); r.Verdict.Bound != analysis.ByImbalance || r.Ranks[5].Critical < r.SimulatedTime/2 {
		t.Errorf("rank 5 has three times the work, but\n%s", summarize(t, r))
	}
	if r := recorded("pipeline"); r.Ranks[5].Culprit.Rank != 4 || r.Ranks[4].Critical < r.SimulatedTime/2 {
		t.Errorf("rank 4 is the slow stage, but\n%s", summarize(t, r))
	}
	if r := recorded("transpose"); r.Verdict.Bound != analysis.ByContention || r.Links[0].Name != "cluster_backbone" {
		t.Errorf("the backbone is too narrow, but\n%s", summarize(t, r))
	}
}

func TestApplicationsAddUp(t *testing.T) {
	platforms, err := filepath.Glob(filepath.Join(testenv.Shared(t, "cases", "apps"), "*", "platform.xml"))
	if err != nil || len(platforms) == 0 {
		t.Fatal("no applications", err)
	}
	for _, file := range platforms {
		t.Run(filepath.Base(filepath.Dir(file)), func(t *testing.T) { explainFiles(t, filepath.Dir(file), file) })
	}
}
