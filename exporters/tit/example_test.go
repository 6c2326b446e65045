package tit_test

import (
	"cmp"
	"context"
	"fmt"
	"log"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/exporters/tit"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// Compare what the engine did with a trace whose roots are pids. A Writer is used in the same way.
func Example() {
	ctx := context.Background()
	trace, _, err := retrace.Load(ctx, "testdata/pids.txt", retrace.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	comparer := tit.NewComparer(tit.Options{})
	_, err = replay.Run(ctx, trace, replay.Options{ShufflePIDs: 1, Tracers: []tracing.Tracer{comparer}})
	if err := cmp.Or(err, comparer.Close()); err != nil {
		log.Fatal(err)
	}
	for _, d := range comparer.Differences() {
		fmt.Printf("%v: %q became %q (pid: %t)\n", d.Position, d.Want, d.Got, d.PID)
	}
	// Output:
	// testdata/pids.txt:3: "0 Bcast  1e3 2" became "0 Bcast  1e3 1" (pid: true)
	// testdata/pids.txt:4: "1 Bcast  1e3 2" became "1 Bcast  1e3 1" (pid: true)
}
