package replay_test

import (
	"context"
	"fmt"
	"log"

	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// Two ranks compute for one and two seconds, and meet at a barrier, on
// processors of the built-in speed and on faster ones.
func ExampleRun() {
	rank := func(flops float64) []tracing.Action {
		compute := tracing.NewAction(tracing.Compute)
		compute.Amount = flops
		return []tracing.Action{compute, tracing.NewAction(tracing.Barrier)}
	}
	trace, err := tracing.FromActions("example", [][]tracing.Action{rank(1e10), rank(2e10)})
	if err != nil {
		log.Fatal(err)
	}
	for _, speed := range []float64{1, 4} {
		result, err := replay.Run(context.Background(), trace, replay.Options{Scale: replay.Scale{Speed: speed}})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.6f s\n", result.SimulatedTime)
	}
	// Output:
	// 2.000008 s
	// 0.500008 s
}
