package smpirun

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/retrace-mpi/retrace/internal/tittext"
	"github.com/retrace-mpi/retrace/tracing"
)

// WantsActions reports whether the log has a line for each action.
func (l *Log) WantsActions() bool { return l.wants(actionOrigin.category, actionOrigin.priority) }

// Actions returns a tracer that logs each action of a trace as it ends, in the words of its line.
func (l *Log) Actions(ctx context.Context, trace *tracing.Trace) (tracing.Tracer, error) {
	contents := trace.Contents()
	a := &actionLogger{log: l, trace: trace, lines: make([][]string, len(contents.Files))}
	if strings.EqualFold(filepath.Ext(trace.Path()), ".otf2") {
		return a, nil
	}
	var reader lineReader
	for _, program := range contents.Programs {
		if path := contents.Files[program.File]; a.lines[program.File] == nil {
			var err error
			if a.lines[program.File], err = reader.read(ctx, path); err != nil && !errors.Is(err, tittext.ErrNotRegular) {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
		}
	}
	return a, nil
}

type lineReader struct {
	source tittext.Source
	buffer []byte
}

// read returns the lines of a file, with single blanks between their words.
func (r *lineReader) read(ctx context.Context, path string) ([]string, error) {
	lines := []string{}
	if err := r.source.Open(path, false); err != nil {
		return lines, err
	}
	defer r.source.Close()
	for {
		chunk, err := r.source.Next(&r.buffer)
		if errors.Is(err, io.EOF) {
			return lines, nil
		} else if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		for _, line := range chunk.Lines() {
			lines = append(lines, string(bytes.Join(bytes.Fields(line), []byte(" "))))
		}
	}
}

type actionLogger struct {
	tracing.NopTracer
	log   *Log
	trace *tracing.Trace
	// lines is indexed by file and line. It is empty for an archive, and for a pipe, which cannot be read again.
	lines [][]string
	hosts []string
}

func (a *actionLogger) Begin(run *tracing.Run) error {
	a.hosts = run.Jobs[0].Hosts
	return nil
}

func (a *actionLogger) CommOut(e *tracing.CommOutEvent) {
	if e.Kind != tracing.Init && e.Kind != tracing.Finalize {
		a.log.print(&entry{actionOrigin, actor{a.hosts[e.Rank], e.Rank, e.PID}, e.Time,
			fmt.Sprintf("%s %f", a.words(e.Rank, e.Index), e.Time-e.Entered)})
	}
}

func (a *actionLogger) words(r tracing.Rank, index int) string {
	program := a.trace.Contents().Programs[r]
	step := program.Steps[index]
	if lines := a.lines[program.File]; int(step.Line()) <= len(lines) {
		return lines[step.Line()-1]
	}
	action := a.trace.Action(step)
	return strings.TrimSpace(string(tittext.AppendLine(nil, r, &action, a.trace.Size(action.Comm))))
}
