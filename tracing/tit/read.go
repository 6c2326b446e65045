// Package tit reads and writes SimGrid's time-independent traces: lines of
// RANK ACTION FIELD..., in one merged file or in the files that an index lists.
//
// [Read] takes every dialect that SimGrid's recorder, replayer or re-tracer has
// had, and has package simgrid mend what they get wrong or leave out. [Write]
// writes today's dialect, in which package simgrid rewrites what it cannot say,
// or else named fields that lose nothing. To replay a trace, call
// retrace.Load, which reads, checks and repairs it; docs/traces.md describes the format.
package tit

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/simgrid"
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
	// Repairs says what is known about pids and old sizes.
	Repairs simgrid.Options
	// AsWritten leaves the repairs out, for a trace that is to be compared and not replayed.
	AsWritten bool
}

// Read reads the merged trace or the index at path. Any of its files may be
// compressed with gzip, zstd or xz.
//
// The trace has been through [simgrid.Mend], but is not checked: a
// peer or a root may be no rank of the trace. The findings are the syntax
// errors, the gaps and the reader's warnings. If there are errors, the trace holds the
// lines that have none, or is nil. The error is for a path that cannot be
// read, for invalid options, for the temporary file of a long trace, and for ctx.
func Read(ctx context.Context, path string, options Options) (*tracing.Trace, []tracing.Finding, error) {
	if options.DerivedSize < 0 || options.DerivedSize > tracing.MaxElementSize {
		return nil, nil, fmt.Errorf("the size of a derived datatype must be from 0 to %d bytes, not %d", tracing.MaxElementSize, options.DerivedSize)
	}
	if options.Dialect > Untagged {
		return nil, nil, fmt.Errorf("there is no dialect %d", options.Dialect)
	}
	r := &reader{options: options, files: []string{path}}
	r.report.files = &r.files
	r.lexicon.Builder = tracing.NewBuilder()
	r.lexicon.Report = r.report.addOfRank
	if err := r.scan(ctx); err != nil {
		return nil, nil, err
	}
	contents, ok := r.interpret(r.lexicon.Finish())
	if err := r.lexicon.Builder.Err(); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	findings := r.findings()
	if err := ctx.Err(); err != nil || !ok {
		return nil, findings, err
	}
	contents.Damaged, contents.AnyDamaged = r.report.damage()
	trace, err := r.lexicon.Builder.Build(contents)
	if err != nil || options.AsWritten {
		return trace, findings, err
	}
	trace, repairs, err := simgrid.Mend(trace, options.Repairs, findings...)
	syntax.Quote(repairs)
	return trace, append(findings, repairs...), err
}

// interpret makes the contents of a trace from what its files hold. It reports false if that is too little.
func (r *reader) interpret(scan *syntax.Scan) (c tracing.Contents, ok bool) {
	declared := r.declaredRanks(scan.Recordings)
	if declared == 0 {
		r.reportMissingFiles()
	}
	if r.unreadable.Load() {
		return c, false
	}
	r.reportConvertedGaps(scan.Gaps)
	programs, ranks := r.assemble(scan.Pieces, declared)
	c = tracing.Contents{Path: r.files[0], Files: r.files, Programs: programs, Comms: r.communicators(scan.Comms, ranks)}
	c.Exact = len(scan.Recordings) > 0 || len(scan.Comms) > 0 || scan.Has(syntax.ExactLine)
	c.Extrapolated = scan.Extrapolated
	if len(scan.Regions) > 0 {
		c.Regions = append([]string{""}, scan.Regions...)
	}
	if len(scan.Recordings) > 0 {
		r.describeRun(&c, scan.Recordings)
	}
	setMeasured(&c, scan.Measured)
	dialect := simgrid.ChooseDialect(scan, r.files, syntax.Dialect(r.options.Dialect), r.report.add)
	c.Untagged = dialect == syntax.Untagged
	r.resolve(&c, scan, dialect, ranks)
	return c, len(programs) == ranks && ranks > 0
}

// findings returns what has been reported, with the text of the lines.
func (r *reader) findings() []tracing.Finding {
	findings := r.report.list()
	syntax.Quote(findings)
	return findings
}

// A reader reads one trace. It finds the files and hands each to package
// syntax. Then it joins their pieces into programs, and decides what no single line tells.
type reader struct {
	options Options
	// files holds the path that the user gave and then, for an index, one file for each entry.
	files   []string
	entries []entry
	lexicon syntax.Lexicon
	report  report
	// unreadable is set when a file cannot be read to its end, so that no trace can be made.
	unreadable atomic.Bool
}

func (r *reader) scan(ctx context.Context) error {
	var source syntax.Source
	if err := source.Open(r.files[0], true); err != nil {
		return err
	}
	defer source.Close()
	switch line, err := source.FirstLine(ctx); {
	case err != nil:
		return r.readFailed(0, &source, err)
	case line == nil:
		r.fail(syntax.Place{}, emptyFault)
		return nil
	case isAction(line):
		return r.scanShared(ctx, 0, &source)
	}
	if err := r.readIndex(ctx, &source); err != nil {
		return r.readFailed(0, &source, err)
	}
	r.dropCutEntry()
	return r.scanEntries(ctx)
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

// scanShared scans one file on all cores.
func (r *reader) scanShared(ctx context.Context, file int32, source *syntax.Source) error {
	const mostCores = 8 // one core reads the file for all, and cannot feed more
	cores := min(runtime.GOMAXPROCS(0), mostCores)
	source.Shared = cores > 1
	err := r.onScanners(cores, func(s *syntax.Scanner) error { return s.Scan(ctx, file, source) })
	return r.readFailed(file, source, err)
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
	return r.onScanners(min(runtime.GOMAXPROCS(0), len(r.entries)), func(s *syntax.Scanner) error {
		var source syntax.Source
		for file := taken.Add(1); int(file) < len(r.files) && ctx.Err() == nil; file = taken.Add(1) {
			if !r.openEntry(file, &source) {
				continue
			}
			err := s.Scan(ctx, file, &source)
			source.Close()
			if err := r.readFailed(file, &source, err); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// onScanners runs work on n scanners at once, and returns the first error.
func (r *reader) onScanners(n int, work func(*syntax.Scanner) error) error {
	scanners := make([]*syntax.Scanner, n)
	for i := range scanners {
		scanners[i] = r.lexicon.NewScanner()
	}
	var cores errgroup.Group
	for _, scanner := range scanners {
		cores.Go(func() error { return work(scanner) })
	}
	return cores.Wait()
}

// readFailed sorts out why a source has stopped. It returns err only if that is no fault of the file's content.
func (r *reader) readFailed(file int32, source *syntax.Source, err error) error {
	fault, ok := errors.AsType[*syntax.Fault](err)
	if !ok {
		return err
	}
	at := syntax.Place{File: file}
	if fault.Code == syntax.LineTooLong {
		at.Line = source.Line()
	}
	r.fail(at, fault)
	return nil
}

// fail reports a fault that leaves too little of the trace to look at.
func (r *reader) fail(at syntax.Place, fault *syntax.Fault) {
	r.unreadable.Store(true)
	r.report.add(at, fault)
}
