package retrace_test

import (
	"context"
	"fmt"
	"log"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// A volume is a tracer that adds up the bytes that each rank sends.
type volume struct {
	tracing.NopTracer
	bytes []int64
}

func (v volume) Send(e *tracing.SendEvent) { v.bytes[e.Src.Rank] += e.Bytes }

// Load a trace, and replay it on the built-in cluster with a tracer of your own.
func Example() {
	ctx := context.Background()
	trace, warnings, err := retrace.Load(ctx, "tracing/check/testdata/ring.txt", retrace.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	sent := volume{bytes: make([]int64, trace.Ranks())}
	result, err := replay.Run(ctx, trace, replay.Options{Tracers: []tracing.Tracer{sent}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d warnings, %.2f s, bytes sent: %v\n", len(warnings), result.SimulatedTime, sent.bytes)
	// Output: 0 warnings, 0.60 s, bytes sent: [8000 16000 24000]
}

// Replay a trace, and say what bounds it.
func ExampleExplain() {
	ctx := context.Background()
	trace, _, err := retrace.Load(ctx, "testdata/transpose/trace.txt", retrace.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	cluster, err := platform.Load("testdata/cluster.xml")
	if err != nil {
		log.Fatal(err)
	}
	options := retrace.ExplainOptions{Options: replay.Options{Platform: cluster}}
	run, err := retrace.Explain(ctx, []replay.Job{{Trace: trace}}, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f s on %d hosts, %.4f s on an ideal network\n", run.SimulatedTime, retrace.PlacementOf(run.Result).Hosts, run.Report.IdealTime)
	fmt.Println(run.Report.Verdict.Headline)
	// Output:
	// 0.0326 s on 8 hosts, 0.0090 s on an ideal network
	// Network contention bounds the run
}
