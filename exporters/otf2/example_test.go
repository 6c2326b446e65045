package otf2_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/exporters/otf2"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

func Example() {
	ctx := context.Background()
	trace, _, err := retrace.Load(ctx, "../../testdata/stencil/trace.txt", retrace.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "archive")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	writer := otf2.New(dir)
	_, err = replay.Run(ctx, trace, replay.Options{Tracers: []tracing.Tracer{writer}})
	if err := errors.Join(err, writer.Close()); err != nil {
		log.Fatal(err)
	}

	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		fmt.Println(entry.Name())
	}
	// Output:
	// traces
	// traces.def
	// traces.otf2
}
