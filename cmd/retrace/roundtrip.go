package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/exporters/tit"
	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
)

var roundtripCommand = command{
	name:     "roundtrip",
	operands: "[TRACE]",
	summary:  "replay a trace, and check that the engine's re-trace is the same bytes",
	about: `Replays TRACE with shuffled pids, writes down what the engine did, and compares that with the
input. Nothing is written. The status is 1 if a line differs.`,
	example: "retrace roundtrip trace.txt --platform cluster.xml",
	setup: func(flags *pflag.FlagSet) action {
		var f workloadFlags
		f.declare(flags)
		return func(ctx context.Context, term *terminal, operands []string) error {
			w, err := f.load(ctx, term, operands)
			if err != nil {
				return err
			}
			comparer := tit.NewComparer(tit.Options{})
			return roundtrip(ctx, term, w, comparer, comparer)
		}
	},
}

// pidSeed is fixed, so that a difference reads the same from run to run.
const pidSeed = 1

// roundtrip replays into tracer, which feeds comparer, and reports what that finds.
func roundtrip(ctx context.Context, term *terminal, w *workload, tracer tracing.Tracer, comparer *tit.Comparer) error {
	w.options.ShufflePIDs = pidSeed
	_, err := w.run(ctx, term, []tracing.Tracer{tracer}, nil)
	if err := cmp.Or(err, comparer.Close()); err != nil {
		return err
	}
	if comparer.Count() == 0 {
		actions := 0
		for _, job := range w.jobs {
			actions += job.Trace.Len()
		}
		_, err := fmt.Fprintf(term.stdout, "The re-trace is the same, byte for byte: %s of %s.\n",
			human.Count(actions, "action"), human.Count(w.ranks(), "rank"))
		return err
	}
	var b strings.Builder
	shown := comparer.Differences()
	for _, d := range shown {
		what := "the re-trace differs"
		if d.PID {
			what += ": a pid in place of a rank"
		}
		fmt.Fprintf(&b, "%s: %s\n  trace     %s\n  re-trace  %s\n", human.Name(d.Position.String()), what, quoteLine(d.Want), quoteLine(d.Got))
	}
	b.WriteString(human.Count(comparer.Count(), "difference"))
	if len(shown) < comparer.Count() {
		fmt.Fprintf(&b, ", of which the first %d are shown", len(shown))
	}
	_, err = io.WriteString(term.stdout, b.String()+".\n")
	return cmp.Or(err, errReported)
}

func quoteLine(line string) string {
	if line == "" {
		return "(no line)"
	}
	return fmt.Sprintf("%q", line)
}
