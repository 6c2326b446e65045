package html_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/exporters/html"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

func ExampleWrite() {
	ctx := context.Background()
	trace, _, err := retrace.Load(ctx, "../../testdata/stencil/trace.txt", retrace.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	analyzer := analysis.New(analysis.Options{Timeline: true})
	if _, err := replay.Run(ctx, trace, replay.Options{Tracers: []tracing.Tracer{analyzer}}); err != nil {
		log.Fatal(err)
	}
	ideal, err := replay.Run(ctx, trace, replay.Options{IdealNetwork: true})
	if err != nil {
		log.Fatal(err)
	}

	var page strings.Builder
	if err := html.Write(&page, analyzer.Report(ideal.SimulatedTime)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Contains(page.String(), "<h1>Load imbalance bounds the run</h1>"))
	// Output: true
}
