package check_test

import (
	"fmt"
	"log"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/check"
)

// One rank broadcasts while the other is in a barrier.
func ExampleTrace() {
	bcast := tracing.NewAction(tracing.Bcast)
	bcast.Root, bcast.SendCount, bcast.SendType = 0, 100, tracing.Double
	written, err := tracing.FromActions("example", [][]tracing.Action{{bcast}, {tracing.NewAction(tracing.Barrier)}})
	if err != nil {
		log.Fatal(err)
	}
	_, findings := check.Trace(written, check.Options{})
	for _, f := range findings {
		fmt.Println(f.Position, f.Severity, f.Code)
	}
	// Output:
	// example:2 error collective-mismatch
}
