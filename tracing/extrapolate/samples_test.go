package extrapolate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
	"github.com/retrace-mpi/retrace/tracing/extrapolate"
)

// amdahl is a program whose ranks share 64 s of force in each of 4 steps, and each do 1 s of table. Its first
// step comes by another path, and each run has its samples on other lines, and in functions that no other has.
func amdahl(ranks, run int) string {
	var b strings.Builder
	for r := range ranks {
		line := func(format string, arguments ...any) {
			fmt.Fprintf(&b, "%d %s\n", r, fmt.Sprintf(format, arguments...))
		}
		line("recording 1 ranks=%d", ranks)
		line("site 1 main p.c 20")
		line("site 2 main p.c 21")
		line("site 3 step p.c 9 caller=1")
		line("site 4 step p.c 9 caller=2")
		line("site 5 force p.c %d caller=2", 100+ranks+run)
		line("site 6 table p.c 5 caller=2")
		for stray := range 9 {
			line("site %d stray%d.%d caller=2", 7+stray, run, stray)
		}
		line("init")
		line("allreduce 1 0 0 site=3")
		for range 4 {
			line("compute %gs", 1+64/float64(ranks))
			line("allreduce 1 0 0 site=4")
		}
		line("samples 3 4 5:%d,6:100", 6400/ranks)
		line("samples 4 4 5:%d,6:300", 3*6400/ranks)
		line("finalize")
	}
	return b.String()
}

func TestEachFunctionKeepsItsOwnScaling(t *testing.T) {
	b := bench{t, t.TempDir()}
	model := b.model([]*tracing.Trace{b.load(amdahl(4, 0)), b.load(amdahl(8, 0)), b.load(amdahl(16, 0)), b.load(amdahl(16, 1))})
	result, err := model.Trace(t.Context(), extrapolate.Options{Ranks: 256})
	b.must(err)
	explain := func(trace *tracing.Trace) *analysis.Report {
		analyzer := analysis.New(analysis.Options{})
		_, err := replay.Run(t.Context(), trace, replay.Options{Tracers: []tracing.Tracer{analyzer}})
		b.must(err)
		return analyzer.Report(0)
	}
	large := explain(b.saved(result.Trace))
	for i, want := range []float64{4, 1} {
		b.near(large.Functions[i].Function, large.Functions[i].Own.Seconds/256, want, 0.02)
	}
	scaling := analysis.Scaling{Problem: analysis.FixedProblem, Curves: []analysis.ScalingCurve{
		{Points: []analysis.ScalingPoint{analysis.NewScalingPoint(explain(model.Recording(4))), analysis.NewScalingPoint(large)}}}}
	scaling.Conclude()
	if why := scaling.Curves[0].Why; !strings.Contains(why, "lost in computation in table (") {
		t.Errorf("got %q", why)
	}
}
