package simgrid_test

import (
	"fmt"
	"log"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/diff"
	"github.com/retrace-mpi/retrace/tracing/tit/simgrid"
)

// Two ranks broadcast from "rank 2", which can only be the pid of rank 1.
func ExampleMend() {
	bcast := tracing.NewAction(tracing.Bcast)
	bcast.Root, bcast.SendCount, bcast.SendType = 2, 100, tracing.Double
	written, err := tracing.FromActions("example", [][]tracing.Action{{bcast}, {bcast}})
	if err != nil {
		log.Fatal(err)
	}
	repaired, findings, err := simgrid.Mend(written, simgrid.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range findings {
		fmt.Println(f.Position, f.Severity, f.Code)
	}
	fmt.Println(diff.Traces(written, repaired, diff.Options{}).Differences[0])
	// Output:
	// example:1 warning pid-in-root
	// pid: in bcast, the first trace has pids (rank + 1) in place of ranks (2 times)
	//   example:1
	//   example:1
}
