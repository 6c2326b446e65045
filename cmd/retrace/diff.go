package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/tracing/diff"
)

var diffCommand = command{
	name:     "diff",
	operands: "TRACE OTHER",
	summary:  "compare a trace with a re-trace, rank by rank",
	about: `Compares two traces as they are written, and sorts their differences into real ones, pids in place
of ranks, and spelling. The status is 0 if only the spelling differs. To compare two recordings of one
program, add --ignore-times.`,
	example: "retrace diff trace.txt smpi_simgrid.txt",
	setup: func(flags *pflag.FlagSet) action {
		var f traceFlags
		asJSON := flags.Bool("json", false, "print the differences as JSON")
		flags.BoolVar(&f.chosen.Diff.IgnoreTimes, "ignore-times", false, "leave out computations, sleeps and polls, so that two recordings of one program compare equal")
		f.declareText(flags)
		return func(ctx context.Context, term *terminal, operands []string) error {
			comparison, err := untilDone(ctx, func() (*diff.Comparison, error) {
				return retrace.Diff(ctx, operands[0], operands[1], f.options())
			})
			if err != nil {
				return err
			}
			if *asJSON {
				err = printJSON(term.stdout, comparison)
			} else {
				err = writeComparison(term.stdout, comparison)
			}
			if !comparison.Equivalent() {
				return cmp.Or(err, errReported)
			}
			return err
		}
	},
}

func writeComparison(w io.Writer, c *diff.Comparison) error {
	var b strings.Builder
	for _, difference := range c.Differences {
		fmt.Fprintln(&b, difference)
	}
	if len(c.Differences) == 0 {
		b.WriteString("No differences.\n")
	} else {
		fmt.Fprintf(&b, "%d real, %d pid for rank, %d of spelling.\n", c.Real, c.PID, c.Spelling)
	}
	_, err := io.WriteString(w, b.String())
	return err
}
