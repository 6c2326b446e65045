package parquet_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/retrace-mpi/retrace/exporters/parquet"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

func Example() {
	barrier := []tracing.Action{tracing.NewAction(tracing.Barrier)}
	trace, err := tracing.FromActions("barrier", [][]tracing.Action{barrier, barrier})
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "tables")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	// The writer asks the analyzer for each action's classes.
	analyzer := analysis.New(analysis.Options{})
	w := parquet.New(dir, parquet.Options{Analyzer: analyzer})
	_, err = replay.Run(context.Background(), trace, replay.Options{Tracers: []tracing.Tracer{analyzer, w}})
	if err = errors.Join(err, w.Close()); err != nil {
		log.Fatal(err)
	}
	if err := w.WriteReport(analyzer.Report(0)); err != nil {
		log.Fatal(err)
	}

	files, _ := os.ReadDir(dir)
	for _, file := range files {
		fmt.Println(file.Name())
	}
	// Output:
	// critical_path.parquet
	// events.parquet
	// links.parquet
	// messages.parquet
	// profile.parquet
	// ranks.parquet
}
