package retrace

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"os"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/diff"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// Diff compares the traces at two paths as they are written, with nothing
// repaired, so options.Check plays no part. The differences quote both lines.
// It fails if a trace cannot be read or has lines that do not parse.
func Diff(ctx context.Context, path, other string, options LoadOptions) (*diff.Comparison, error) {
	options.TIT.AsWritten = true
	var traces [2]*tracing.Trace
	for i, name := range []string{path, other} {
		trace, findings, err := read(ctx, name, options)
		if err := cmp.Or(err, refusal(findings, tracing.Error)); err != nil {
			return nil, err
		}
		traces[i] = trace
	}
	var diffOptions diff.Options
	texts := lineHashes{seed: maphash.MakeSeed(), files: map[string][]uint64{}}
	if hasLines(path) && hasLines(other) {
		diffOptions.Respelled = func(a, b tracing.Position) bool { return texts.at(ctx, a) != texts.at(ctx, b) }
	}
	comparison := diff.Traces(traces[0], traces[1], diffOptions)
	if err := cmp.Or(ctx.Err(), texts.err); err != nil {
		return nil, err
	}
	var excerpts []*diff.Excerpt
	for i := range comparison.Differences {
		if e := &comparison.Differences[i].Trace; !e.Absent && !wire.IsAnchor(path) {
			excerpts = append(excerpts, e)
		}
		if e := &comparison.Differences[i].Other; !e.Absent && !wire.IsAnchor(other) {
			excerpts = append(excerpts, e)
		}
	}
	quote(excerpts)
	return comparison, nil
}

// hasLines reports whether the trace is text that can be read a second time, which a pipe cannot.
func hasLines(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && !wire.IsAnchor(path)
}

func quote(excerpts []*diff.Excerpt) {
	lines := make([]tracing.Finding, len(excerpts))
	for i, e := range excerpts {
		lines[i].Position = e.Position
	}
	syntax.Quote(lines)
	for i, e := range excerpts {
		e.Text = lines[i].Text
	}
}

// lineHashes holds a hash of each line of the files that it is asked about.
type lineHashes struct {
	seed  maphash.Seed
	files map[string][]uint64
	err   error

	source syntax.Source
	buffer []byte
}

func (h *lineHashes) at(ctx context.Context, p tracing.Position) uint64 {
	lines, known := h.files[p.File]
	if !known {
		err := h.source.EachLine(ctx, p.File, &h.buffer, func(line []byte) { lines = append(lines, maphash.Bytes(h.seed, line)) })
		if err != nil && h.err == nil {
			h.err = fmt.Errorf("%s: reading the spelling of its lines: %w", p.File, err)
		}
		h.files[p.File] = lines
	}
	if p.Line < 1 || p.Line > len(lines) {
		return 0
	}
	return lines[p.Line-1]
}
