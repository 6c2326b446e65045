package retrace_test

import (
	"context"
	"fmt"
	"log"

	"github.com/retrace-mpi/retrace"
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
