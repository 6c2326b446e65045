package retrace

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/check"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

// Diff compares the traces at two paths as they are written, with nothing
// repaired, so options.Check plays no part. The differences quote both lines.
// It fails if a trace cannot be read or has lines that do not parse.
func Diff(ctx context.Context, path, other string, options LoadOptions) (*check.Comparison, error) {
	var traces [2]*tracing.Trace
	for i, name := range []string{path, other} {
		trace, findings, err := read(ctx, name, options)
		if err := cmp.Or(err, joinErrors(findings)); err != nil {
			return nil, err
		}
		traces[i] = trace
	}
	var diffOptions check.DiffOptions
	texts := lineHashes{seed: maphash.MakeSeed(), files: map[string][]uint64{}}
	if !isOTF2(path) && !isOTF2(other) {
		diffOptions.Respelled = func(a, b tracing.Position) bool { return texts.at(a) != texts.at(b) }
	}
	comparison := check.Diff(traces[0], traces[1], diffOptions)
	if err := cmp.Or(ctx.Err(), texts.err); err != nil {
		return nil, err
	}
	var excerpts []*check.Excerpt
	for i := range comparison.Differences {
		if e := &comparison.Differences[i].Trace; !e.Absent && !isOTF2(path) {
			excerpts = append(excerpts, e)
		}
		if e := &comparison.Differences[i].Other; !e.Absent && !isOTF2(other) {
			excerpts = append(excerpts, e)
		}
	}
	quote(excerpts)
	return comparison, nil
}

func quote(excerpts []*check.Excerpt) {
	lines := make([]tracing.Finding, len(excerpts))
	for i, e := range excerpts {
		lines[i].Position = e.Position
	}
	tit.Quote(lines)
	for i, e := range excerpts {
		e.Text = lines[i].Text
	}
}

// lineHashes holds a hash of each line of the files that it is asked about.
type lineHashes struct {
	seed  maphash.Seed
	files map[string][]uint64
	err   error
}

func (h *lineHashes) at(p tracing.Position) uint64 {
	lines, known := h.files[p.File]
	if !known {
		var err error
		if lines, err = h.read(p.File); err != nil && h.err == nil {
			h.err = fmt.Errorf("%s: reading the spelling of its lines: %w", p.File, err)
		}
		h.files[p.File] = lines
	}
	if p.Line < 1 || p.Line > len(lines) {
		return 0
	}
	return lines[p.Line-1]
}

func (h *lineHashes) read(path string) ([]uint64, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, errors.New("a pipe cannot be read twice; save it to a file first"))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	buffered := bufio.NewReader(file)
	text := io.Reader(buffered)
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if text, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	var lines []uint64
	scanner := bufio.NewScanner(text)
	scanner.Buffer(nil, 1<<30) // the reader has already refused lines that are too long
	for scanner.Scan() {
		lines = append(lines, maphash.Bytes(h.seed, scanner.Bytes()))
	}
	return lines, scanner.Err()
}
