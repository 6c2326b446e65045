package paje_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/retrace-mpi/retrace/exporters/paje"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

func Example() {
	nap := tracing.NewAction(tracing.Sleep)
	nap.Amount = 3
	trace, err := tracing.FromActions("nap", [][]tracing.Action{{nap}})
	if err != nil {
		log.Fatal(err)
	}

	var file strings.Builder
	w := paje.New(&file, paje.Options{From: 1, To: 2})
	if _, err := replay.Run(context.Background(), trace, replay.Options{Tracers: []tracing.Tracer{w}}); err != nil {
		log.Fatal(err)
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}

	// After the definitions, the rank is created, sleeps through the window, and is destroyed.
	lines := strings.SplitAfter(file.String(), "\n")
	fmt.Print(strings.Join(lines[len(lines)-5:], ""))
	// Output:
	// 6 1.000000000 1 R 0 rank-0
	// 0 1.000000000 S 1 ae
	// 2 2.000000000 S 1
	// 7 2.000000000 R 1
}
