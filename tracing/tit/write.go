package tit

import (
	"bufio"
	"context"
	"fmt"
	"slices"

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
