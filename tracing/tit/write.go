package tit

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/simgrid"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// traceName is that of the merged file, or of the index, that [Write] makes.
const traceName = "trace.txt"

// WriteOptions say how to write a trace. The zero value gives one merged file.
type WriteOptions struct {
	// Split gives each rank a file in trace.txt_files, and makes trace.txt their index.
	Split bool
	// Lossless keeps all that the trace holds, in named fields, which SimGrid does not read.
	Lossless bool
	// Speed is the flops that a second of measured computation becomes. 0 means those of the built-in cluster.
	Speed float64
	// Partial accepts an output whose times may be far from those of the trace. It is then marked as partial.
	Partial bool
}

// Write writes a checked and repaired trace as dir/trace.txt, in today's
// dialect and in forms that SimGrid's replayer takes, unless it is to be lossless. It replaces no file.
//
// The findings say where the meaning allows no such form. If the output would mean
// something else, as for a collective on a sub-communicator, or if its times may be far off
// and options.Partial is not set, the error holds a [*tracing.Finding] and nothing is written.
func Write(ctx context.Context, trace *tracing.Trace, dir string, options WriteOptions) ([]tracing.Finding, error) {
	gaps := partialOnes(trace.Warnings())
	if options.Lossless {
		// A call that cannot be replayed keeps its own line.
		gaps = slices.DeleteFunc(gaps, func(f tracing.Finding) bool { return f.Code == "gap" })
		return nil, layOut(ctx, trace, dir, options.Split, gaps, newLosslessWriter(trace).writeRank)
	}
	converter, findings, err := simgrid.NewConverter(ctx, trace, options.Speed)
	if err != nil {
		return nil, err
	}
	lost := partialOnes(findings)
	if len(lost) > 0 && !options.Partial {
		return nil, fmt.Errorf("%w\n  to convert it all the same, add --partial; the output will not give the time of the run", &lost[0])
	}
	writer := plainWriter{converter, trace.Ranks()}
	if err := layOut(ctx, trace, dir, options.Split, append(gaps, lost...), writer.writeRank); err != nil {
		return nil, err
	}
	return findings, nil
}

func partialOnes(findings []tracing.Finding) []tracing.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f tracing.Finding) bool { return f.Severity != tracing.Partial })
}

// A rankWriter writes the lines of one rank.
type rankWriter func(context.Context, *bufio.Writer, tracing.Rank) error

// layOut writes the files of a trace.
func layOut(ctx context.Context, trace *tracing.Trace, dir string, split bool, gaps []tracing.Finding, writeRank rankWriter) error {
	out := bufio.NewWriterSize(nil, 1<<16)
	writeRanks := func(name string, from, to tracing.Rank) error {
		return writeFile(out, filepath.Join(dir, name), func() (err error) {
			if from == 0 {
				writeOrigin(out, trace.Contents().Extrapolated)
				writeGaps(out, gaps)
			}
			for r := from; r < to && err == nil; r++ {
				err = writeRank(ctx, out, r)
			}
			return err
		})
	}
	if !split {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		return writeRanks(traceName, 0, tracing.Rank(trace.Ranks()))
	}
	const folder = traceName + "_files"
	if err := os.MkdirAll(filepath.Join(dir, folder), 0o777); err != nil {
		return err
	}
	var index []byte
	for r := range tracing.Rank(trace.Ranks()) {
		name := fmt.Sprintf("%s/rank-%d.txt", folder, r)
		index = append(append(index, name...), '\n')
		if err := writeRanks(name, r, r+1); err != nil {
			return err
		}
	}
	return writeFile(out, filepath.Join(dir, traceName), func() error {
		_, err := out.Write(index)
		return err
	})
}

// writeOrigin keeps an extrapolated trace from passing for a recording.
func writeOrigin(out *bufio.Writer, origin string) {
	if origin != "" {
		_, _ = out.WriteString(syntax.ExtrapolatedComment + strings.Join(strings.Fields(origin), " ") + "\n") // an error stays with out
	}
}

// writeGaps keeps a partial trace partial, where its lines would no longer show that.
func writeGaps(out *bufio.Writer, gaps []tracing.Finding) {
	for _, f := range gaps {
		_, _ = out.WriteString(syntax.PartialComment + strings.Join(strings.Fields(f.Brief()), " ") + "\n") // an error stays with out
	}
}

// writeFile points out at a new file while write runs.
func writeFile(out *bufio.Writer, path string, write func() error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	out.Reset(file)
	return cmp.Or(write(), out.Flush(), file.Close())
}

// A plainWriter writes a trace as SimGrid's recorder would.
type plainWriter struct {
	converter *simgrid.Converter
	ranks     int
}

func (w plainWriter) writeRank(ctx context.Context, out *bufio.Writer, rank tracing.Rank) (err error) {
	lines := 0
	emit := func(a *tracing.Action) {
		_, err = out.Write(append(syntax.AppendLine(out.AvailableBuffer(), rank, a, w.ranks), '\n')) // an error stays with out
		lines++
	}
	if err := w.converter.Translate(ctx, rank, emit); err != nil {
		return err
	}
	if lines == 0 {
		// A rank exists only through its lines.
		emit(new(tracing.NewAction(tracing.Init)))
		emit(new(tracing.NewAction(tracing.Finalize)))
	}
	return err
}
