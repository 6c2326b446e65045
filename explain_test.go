package retrace_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/exporters/html"
	"github.com/retrace-mpi/retrace/internal/testkit/exporttest"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// Beside any other tracer, the analyzer is called by the engine itself.
func TestAnAnalyzerOnAnotherCoreGivesTheSameReport(t *testing.T) {
	traces := []*tracing.Trace{exporttest.Recording(t), exporttest.Incast(t, 20)}
	for seed := range 6 {
		traces = append(traces, exporttest.Ring(t, uint64(seed), 3+3*seed, 1+60*seed))
	}
	for i, trace := range traces {
		for _, config := range [][]string{nil, {"mpi/protocol:real"}} {
			explain := func(tracers ...tracing.Tracer) []byte {
				run, err := retrace.Explain(t.Context(), []replay.Job{{Trace: trace}}, retrace.ExplainOptions{
					Options: replay.Options{Config: config, Tracers: tracers}, Analyzer: analysis.New(analysis.Options{Timeline: true})})
				if err != nil {
					t.Fatal(err)
				}
				var all bytes.Buffer
				if err := json.NewEncoder(&all).Encode(run.Report); err != nil {
					t.Fatal(err)
				}
				if err := html.Write(&all, run.Report); err != nil {
					t.Fatal(err)
				}
				return all.Bytes()
			}
			if !bytes.Equal(explain(), explain(tracing.NopTracer{})) {
				t.Errorf("the reports of trace %d differ under %v", i, config)
			}
		}
	}
}
