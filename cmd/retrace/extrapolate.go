package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/cmd/retrace/internal/output"
	"github.com/retrace-mpi/retrace/cmd/retrace/internal/sweep"
	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

var extrapolateCommand = command{
	name:     "extrapolate",
	operands: "TRACE...",
	summary:  "write a trace for more ranks than were recorded",
	about: `The traces are recordings of one program on three or more numbers of ranks, with a fixed problem or
one that grows. Several of one size are repeats. The result, DIR/trace.txt, is an ordinary trace. As a
test, the largest recording is first predicted from the others. What cannot be followed is refused.`,
	example: "retrace extrapolate run-*/trace.txt --ranks 4096 --out big",
	setup: func(flags *pflag.FlagSet) action {
		f := new(extrapolateFlags)
		flags.Func("ranks", "the `N` of ranks to write", func(value string) (err error) {
			f.options.Ranks, err = sweep.ParseCount(value)
			return err
		})
		flags.StringVar(&f.out, "out", "", "write the trace into `DIR`")
		flags.Func("grid", "the `SIDES` of the grid of ranks, such as 32x16x8 (default: as the recordings chose theirs)", f.setGrid)
		flags.StringVar(&f.platform, "platform", "", "replay the test on this platform `FILE` (default: the built-in cluster)")
		f.trace.declareReaders(flags)
		return f.run
	},
}

type extrapolateFlags struct {
	trace         traceFlags
	options       retrace.ExtrapolateOptions
	out, platform string
}

func (f *extrapolateFlags) setGrid(value string) error {
	f.options.Grid = nil
	for word := range strings.SplitSeq(strings.ToLower(value), "x") {
		side, err := sweep.ParseCount(word)
		if err != nil {
			return errors.New("want sides with x between them, such as 32x16x8")
		}
		f.options.Grid = append(f.options.Grid, side)
	}
	return nil
}

func (f *extrapolateFlags) run(ctx context.Context, term *terminal, paths []string) error {
	const name = "trace.txt"
	switch {
	case f.options.Ranks == 0:
		return usagef("--ranks is missing")
	case f.out == "":
		return usagef("--out is missing")
	}
	recordings, inputs, err := loadRecordings(ctx, term, &f.trace, paths)
	if err != nil {
		return err
	}
	if f.platform != "" {
		if f.options.Test.Platform, err = platform.Load(f.platform); err != nil {
			return err
		}
		inputs = append(inputs, f.options.Test.Platform.Files()...)
	}
	set := output.New(inputs...)
	defer set.Discard()
	dir, err := set.Dir(f.out, name)
	if err != nil {
		return err
	}
	result, err := retrace.Extrapolate(ctx, recordings, f.options)
	if err != nil {
		return err
	}
	if _, err := tit.Write(ctx, result.Trace, dir, tit.WriteOptions{Lossless: true}); err != nil {
		return set.Reword(err)
	}
	if err := set.Commit(ctx); err != nil {
		return err
	}

	var b strings.Builder
	writeRow(&b, "Wrote", fmt.Sprintf("%s: %s, %s", human.Name(filepath.Join(f.out, name)),
		human.Count(result.Trace.Ranks(), "rank"), human.Count(result.Trace.Len(), "action")))
	if result.Grid != nil {
		writeRow(&b, "Extrapolated", fmt.Sprintf("from %d ranks, to a grid of %v", result.From, result.Grid))
	} else {
		writeRow(&b, "Extrapolated", fmt.Sprintf("from %d ranks, which form no grid", result.From))
	}
	writeRow(&b, "Test", result.Test.String())
	for _, note := range result.Notes {
		writeRow(&b, "Note", note)
	}
	_, err = io.WriteString(term.stdout, b.String())
	return err
}

// loadRecordings also returns all their files. It lets a partial one through, since there is more to say of that than to offer --partial.
func loadRecordings(ctx context.Context, term *terminal, f *traceFlags, paths []string) (recordings []*tracing.Trace, files []string, err error) {
	options := f.options()
	options.Partial = true
	var seen []os.FileInfo
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			if slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
				return nil, nil, usagef("%s is given twice, and would pass for a repeat of itself", path)
			}
			seen = append(seen, info)
		}
		f.warnUnused(term, path)
		trace, err := untilDone(ctx, func() (*tracing.Trace, error) {
			trace, findings, err := retrace.Load(ctx, path, options)
			term.warn(findings)
			return trace, err
		})
		if err != nil {
			return nil, nil, err
		}
		recordings = append(recordings, trace)
		files = append(files, trace.Contents().Files...)
	}
	return recordings, files, nil
}
