package tit

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// traceName is that of the merged file, or of the index, that [Write] makes.
const traceName = "trace.txt"

// WriteOptions say how to write a trace. The zero value gives one merged file.
type WriteOptions struct {
	// Split gives each rank a file in trace.txt_files, and makes trace.txt their index.
	Split bool
}

// Write writes a checked and repaired trace as dir/trace.txt, in today's
// dialect and in forms that SimGrid's replayer takes. It replaces no file.
//
// The warnings say where the meaning allows no such form, and where TIT cannot
// name the request that a wait is for. If TIT would be wrong, as for a collective
// on a sub-communicator, the error is a [*tracing.Finding] and nothing is written.
func Write(ctx context.Context, trace *tracing.Trace, dir string, options WriteOptions) ([]tracing.Finding, error) {
	c := &converter{trace: trace}
	if err := c.plan(ctx); err != nil {
		return nil, err
	}
	out := bufio.NewWriterSize(nil, 1<<16)
	ranks := tracing.Rank(trace.Ranks())
	var err error
	if options.Split {
		err = c.writeSplit(ctx, out, dir)
	} else if err = os.MkdirAll(dir, 0o777); err == nil {
		err = writeFile(out, filepath.Join(dir, traceName), func() error { return c.writeRanks(ctx, out, 0, ranks) })
	}
	if err != nil {
		return nil, err
	}
	return c.report.findings(trace.Contents().Files), nil
}

func (c *converter) writeSplit(ctx context.Context, out *bufio.Writer, dir string) error {
	const folder = traceName + "_files"
	if err := os.MkdirAll(filepath.Join(dir, folder), 0o777); err != nil {
		return err
	}
	var index []byte
	for r := range tracing.Rank(c.trace.Ranks()) {
		name := fmt.Sprintf("%s/rank-%d.txt", folder, r)
		index = append(append(index, name...), '\n')
		if err := writeFile(out, filepath.Join(dir, name), func() error { return c.writeRanks(ctx, out, r, r+1) }); err != nil {
			return err
		}
	}
	return writeFile(out, filepath.Join(dir, traceName), func() error {
		_, err := out.Write(index)
		return err
	})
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

// writeGaps keeps what makes the trace partial in comments, which [Read] heeds. An error stays with out.
func (c *converter) writeGaps(out *bufio.Writer) {
	for _, f := range c.trace.Warnings() {
		if f.Severity == tracing.Partial {
			_, _ = out.WriteString(gapComment + strings.Join(strings.Fields(f.Brief()), " ") + "\n")
		}
	}
}

func (c *converter) writeRanks(ctx context.Context, out *bufio.Writer, from, to tracing.Rank) (err error) {
	if from == 0 {
		c.writeGaps(out)
	}
	var line []byte
	for r := from; r < to && err == nil; r++ {
		lines := 0
		emit := func(a tracing.Action) {
			line = append(syntax.AppendLine(line[:0], r, &a, c.trace.Ranks()), '\n')
			_, err = out.Write(line) // an error stays with out
			lines++
		}
		if err := c.translate(ctx, r, emit); err != nil {
			return err
		}
		if lines == 0 {
			// A rank exists only through its lines.
			emit(tracing.NewAction(tracing.Init))
			emit(tracing.NewAction(tracing.Finalize))
		}
	}
	return err
}
