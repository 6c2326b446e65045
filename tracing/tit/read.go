// Package tit reads and writes SimGrid's time-independent traces: lines of
// RANK ACTION FIELD..., in one merged file or in the files that an index lists.
//
// [Read] takes every dialect that SimGrid's recorder, replayer or re-tracer has
// had, and gives the trace as it is written. Package check repairs it. [Write]
// writes today's dialect. To replay a trace, call retrace.Load, which reads,
// checks and repairs it; docs/traces.md describes the format.
package tit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// A Dialect says whether point-to-point lines have tags.
type Dialect uint8

// The dialects.
const (
	Auto     = Dialect(syntax.Either)   // as the lines show; tagged if none does
	Tagged   = Dialect(syntax.Tagged)   // since SimGrid 3.20
	Untagged = Dialect(syntax.Untagged) // no tags, and a bare wait takes the latest request
)

// Options say how to read a trace. The zero value suits most.
type Options struct {
	Dialect Dialect
	// DerivedSize is the size in bytes of an element of a derived datatype, which is not recorded.
	DerivedSize int
}

// Read reads the merged trace or the index at path. Any of its files may be
// compressed with gzip.
//
// The trace is as written: pids are not mended, no request is spared, and a
// peer or a root may be no rank of the trace. The findings are the syntax
// errors and the reader's warnings. If there are errors, the trace holds the
// lines that have none, or is nil. The error is for a path that cannot be
// read, for invalid options, and for ctx.
func Read(ctx context.Context, path string, options Options) (*tracing.Trace, []tracing.Finding, error) {
	if options.DerivedSize < 0 || options.DerivedSize > tracing.MaxElementSize {
		return nil, nil, fmt.Errorf("the size of a derived datatype must be from 0 to %d bytes, not %d", tracing.MaxElementSize, options.DerivedSize)
	}
	if options.Dialect > Untagged {
		return nil, nil, fmt.Errorf("there is no dialect %d", options.Dialect)
	}
	r := &reader{options: options, files: []string{path}}
	contents, err := r.read(ctx)
	if err == nil && (r.openEnd.Load() || r.report.hasErrors()) {
		// That a file was cut shows only once it is read, and then explains what is wrong with its lines.
		if some, last := cutRanks(&contents); some && isRegular(path) {
			r = &reader{options: options, files: []string{path}, isCut: true, mayLackRanks: last}
			contents, err = r.read(ctx)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	findings := r.findings()
	if err := ctx.Err(); err != nil || len(contents.Programs) == 0 || len(contents.Programs) < r.ranks {
		return nil, findings, err
	}
	trace, err := tracing.New(contents)
	return trace, findings, err
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (r *reader) read(ctx context.Context) (tracing.Contents, error) {
	if err := r.scan(ctx); err != nil || r.unreadable.Load() {
		return tracing.Contents{}, err
	}
	c := tracing.Contents{Path: r.files[0], Files: r.files}
	c.Programs, r.ranks = r.assemble()
	dialect := r.chooseDialect()
	c.Actions = r.resolve(c.Programs, r.ranks, dialect)
	c.Untagged = dialect == syntax.Untagged
	return c, nil
}

// findings returns what has been reported, with the text of the lines.
func (r *reader) findings() []tracing.Finding {
	findings := r.report.findings(r.files)
	syntax.Quote(findings)
	return findings
}

// A reader reads one trace. Its scanners turn the lines into steps on all
// cores, and only number the distinct texts of actions. Once the number of ranks
// and the dialect are known, each of those is parsed, once.
type reader struct {
	options Options
	// files holds the path that the user gave and then, for an index, one file for each entry.
	files    []string
	entries  []entry
	scanners []*scanner
	// shapes counts the shapes of all scanners, and so gives each its ActionID.
	shapes atomic.Uint32
	report report
	// unreadable is set when a file cannot be read to its end, so that no trace can be made.
	unreadable atomic.Bool
	// ranks is how many there should be.
	ranks int
	// openEnd is set when the last line of a file has no line end.
	openEnd atomic.Bool
	// isCut says that an earlier reading found a rank cut short, and mayLackRanks that the last one was.
	isCut, mayLackRanks bool
}

func (r *reader) scan(ctx context.Context) error {
	var source syntax.Source
	if err := source.Open(r.files[0], true); err != nil {
		return err
	}
	defer source.Close()
	first := r.newScanner()
	chunk, line, err := firstMeaningful(ctx, &source, &first.buffer)
	switch {
	case errors.Is(err, io.EOF):
		r.fail(place{}, emptyFault)
		return nil
	case err != nil:
		return r.readFailed(0, &source, err)
	case isAction(line):
		first.scan(0, chunk)
		return r.scanShared(ctx, 0, &source)
	}
	if err := r.readIndex(ctx, &source, chunk, &first.buffer); err != nil && !errors.Is(err, io.EOF) {
		return r.readFailed(0, &source, err)
	}
	r.dropCutEntry()
	return r.scanEntries(ctx)
}

// firstMeaningful returns the first line that is neither blank nor a comment, and its chunk.
func firstMeaningful(ctx context.Context, source *syntax.Source, buffer *[]byte) (syntax.Chunk, []byte, error) {
	for ctx.Err() == nil {
		chunk, err := source.Next(buffer)
		if err != nil {
			return chunk, nil, err
		}
		for _, line := range chunk.Lines() {
			if !syntax.IsIdle(line) {
				return chunk, line, nil
			}
		}
	}
	return syntax.Chunk{}, nil, ctx.Err()
}

// isAction reports whether a line starts with an integer and a word.
func isAction(line []byte) bool {
	first, rest := syntax.CutWord(line)
	if first[0] == '-' || first[0] == '+' {
		first = first[1:]
	}
	_, digits := syntax.ScanRank(first)
	return digits > 0 && digits == len(first) && len(syntax.TrimBlanks(rest)) > 0
}

// scanShared scans the rest of one file on all cores, which take turns to read a chunk.
func (r *reader) scanShared(ctx context.Context, file int32, source *syntax.Source) error {
	var turn sync.Mutex
	return r.onScanners(runtime.GOMAXPROCS(0), func(s *scanner) error {
		for ctx.Err() == nil {
			turn.Lock()
			chunk, err := source.Next(&s.buffer)
			turn.Unlock()
			if err != nil {
				return r.readFailed(file, source, err)
			}
			s.scan(file, chunk)
		}
		return ctx.Err()
	})
}

// scanEntries scans the files of an index, each on one core unless it is the only one.
func (r *reader) scanEntries(ctx context.Context) error {
	r.files = append(r.files, make([]string, len(r.entries))...)
	if len(r.entries) == 1 {
		var source syntax.Source
		if !r.openEntry(1, &source) {
			return nil
		}
		defer source.Close()
		return r.scanShared(ctx, 1, &source)
	}
	var taken atomic.Int32
	return r.onScanners(min(runtime.GOMAXPROCS(0), len(r.entries)), func(s *scanner) error {
		var source syntax.Source
		for file := taken.Add(1); int(file) < len(r.files) && ctx.Err() == nil; file = taken.Add(1) {
			if !r.openEntry(file, &source) {
				continue
			}
			chunk, err := source.Next(&s.buffer)
			for ; err == nil && ctx.Err() == nil; chunk, err = source.Next(&s.buffer) {
				s.scan(file, chunk)
			}
			source.Close()
			if err := r.readFailed(file, &source, err); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

func (r *reader) newScanner() *scanner {
	s := &scanner{reader: r}
	r.scanners = append(r.scanners, s)
	return s
}

// onScanners runs work on at least n scanners at once, and returns the first error.
func (r *reader) onScanners(n int, work func(*scanner) error) error {
	for len(r.scanners) < n {
		r.newScanner()
	}
	errs := make([]error, len(r.scanners))
	var others sync.WaitGroup
	for i, s := range r.scanners[1:] {
		others.Go(func() { errs[i+1] = work(s) })
	}
	errs[0] = work(r.scanners[0])
	others.Wait()
	return cmp.Or(errs...)
}

// readFailed sorts out why a source has stopped. It returns err only if that is no fault of the file's content.
func (r *reader) readFailed(file int32, source *syntax.Source, err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	fault, ok := errors.AsType[*syntax.Fault](err)
	if !ok {
		return err
	}
	at := place{file: file}
	if fault.Code == syntax.LineTooLong {
		at.line = source.Line()
	}
	r.fail(at, fault)
	return nil
}

// fail reports a fault that leaves too little of the trace to look at.
func (r *reader) fail(at place, fault *syntax.Fault) {
	r.unreadable.Store(true)
	r.report.add(at, fault)
}
