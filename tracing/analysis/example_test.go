package analysis_test

import (
	"context"
	"fmt"
	"log"

	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

func Example() {
	// Rank 0 computes for a second before a barrier; the others do not.
	compute, barrier := tracing.NewAction(tracing.Compute), tracing.NewAction(tracing.Barrier)
	compute.Amount = 10e9
	trace, err := tracing.FromActions("example", [][]tracing.Action{{compute, barrier}, {barrier}, {barrier}})
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	analyzer := analysis.New(analysis.Options{})
	if _, err := replay.Run(ctx, trace, replay.Options{Tracers: []tracing.Tracer{analyzer}}); err != nil {
		log.Fatal(err)
	}
	ideal, err := replay.Run(ctx, trace, replay.Options{IdealNetwork: true})
	if err != nil {
		log.Fatal(err)
	}

	report := analyzer.Report(ideal.SimulatedTime)
	fmt.Println(report.Verdict.Headline)
	fmt.Printf("rank 2 waits %.1f s for rank %d\n", report.Ranks[2].WaitInCollective, report.Ranks[2].Culprit.Rank)
	fmt.Println("the costliest line is", report.CriticalPath.Lines[0].Position)
	// Output:
	// Load imbalance bounds the run
	// rank 2 waits 1.0 s for rank 0
	// the costliest line is example:1
}
