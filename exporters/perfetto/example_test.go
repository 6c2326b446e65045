package perfetto_test

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/retrace-mpi/retrace/exporters/perfetto"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

func Example() {
	work := tracing.NewAction(tracing.Compute)
	work.Amount = 1e6
	trace, err := tracing.FromActions("work", [][]tracing.Action{{work}})
	if err != nil {
		log.Fatal(err)
	}

	w := perfetto.New(os.Stdout, perfetto.Options{})
	_, err = replay.Run(context.Background(), trace, replay.Options{Tracers: []tracing.Tracer{w}})
	if err = errors.Join(err, w.Close()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {"displayTimeUnit":"ns","traceEvents":[
	// {"ph":"M","name":"process_name","pid":3,"args":{"name":"links"}},
	// {"ph":"i","s":"g","name":"collectives","ts":0,"args":{"text":"simgrid"}},
	// {"ph":"M","name":"process_name","pid":2,"args":{"name":"work"}},
	// {"ph":"M","name":"thread_name","pid":2,"tid":1,"args":{"name":"rank 0 (n0)"}},
	// {"ph":"M","name":"thread_sort_index","pid":2,"tid":1,"args":{"sort_index":0}},
	// {"ph":"X","name":"compute","pid":2,"tid":1,"ts":0.000,"dur":100.000,"args":{"line":1,"flops":1000000}}
	// ]}
}
