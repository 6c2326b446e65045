package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/cmd/retrace/internal/output"
	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

var convertCommand = command{
	name:     "convert",
	operands: "TRACE DIR",
	summary:  "write a trace again in today's dialect, with ranks in place of pids",
	about: `Writes TRACE, of any dialect or an OTF2 archive, as DIR/trace.txt. It uses forms that SimGrid's
replayer takes wherever the meaning allows, and warns where it does not. If the times could be far
off, it needs --partial. SimGrid's smpirun takes only an index: for it, add --split and run it in DIR.
With --lossless it keeps all that the trace holds, for retrace alone.`,
	example: "retrace convert old/trace.txt mended --split",
	setup: func(flags *pflag.FlagSet) action {
		var f traceFlags
		var options tit.WriteOptions
		flags.BoolVar(&options.Split, "split", false, "write an index and a file for each rank, in place of one merged file")
		flags.Func("host-speed", "`FLOPS` that a second of measured computation becomes (default 1e10)", func(value string) (err error) {
			options.Speed, err = parseFlops(value)
			return err
		})
		flags.BoolVar(&options.Lossless, "lossless", false, "keep communicators, requests, sites and seconds, in named fields that SimGrid does not read")
		f.declare(flags)
		return func(ctx context.Context, term *terminal, operands []string) error {
			return convert(ctx, term, &f, options, operands[0], operands[1])
		}
	},
}

func convert(ctx context.Context, term *terminal, f *traceFlags, options tit.WriteOptions, from, to string) error {
	const name = "trace.txt"
	trace, err := untilDone(ctx, func() (*tracing.Trace, error) { return f.load(ctx, term, from) })
	if err != nil {
		return err
	}
	set := output.New(trace.Contents().Files...)
	defer set.Discard()
	dir, err := set.Dir(to, name)
	if err != nil {
		return err
	}
	options.Partial = f.options().Partial
	findings, err := tit.Write(ctx, trace, dir, options)
	term.warn(findings)
	if err != nil {
		return set.Reword(err)
	}
	if err := set.Commit(ctx); err != nil {
		return err
	}
	_, err = fmt.Fprintf(term.stdout, "Wrote %s: %s.\n", human.Name(filepath.Join(to, name)), human.Count(trace.Ranks(), "rank"))
	return err
}
