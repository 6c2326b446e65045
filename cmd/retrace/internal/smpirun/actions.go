package smpirun

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// WantsActions reports whether the log has a line for each action.
func (l *Log) WantsActions() bool { return l.wants(actionOrigin.category, actionOrigin.priority) }

// Actions returns a tracer that logs each action of a trace as it ends, in the words of its line.
func (l *Log) Actions(ctx context.Context, trace *tracing.Trace) (tracing.Tracer, error) {
	contents := trace.Contents()
	a := &actionLogger{log: l, trace: trace, lines: make([][]string, len(contents.Files))}
	if wire.IsAnchor(trace.Path()) {
		return a, nil
	}
	var source syntax.Source
	var buffer []byte
	for _, program := range contents.Programs {
		if a.lines[program.File] != nil {
			continue
		}
		path, lines := contents.Files[program.File], []string{}
		err := source.EachLine(ctx, path, &buffer, func(line []byte) {
			lines = append(lines, string(bytes.Join(bytes.Fields(line), []byte(" "))))
		})
		if err != nil && !errors.Is(err, syntax.ErrNotRegular) {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		a.lines[program.File] = lines
	}
	return a, nil
}

type actionLogger struct {
	tracing.NopTracer
	log   *Log
	trace *tracing.Trace
	// lines is indexed by file and line. It is empty for an archive, and for a pipe, which cannot be read again.
	lines [][]string
	hosts []string
	// cursors follow the ranks.
	cursors []tracing.Cursor
}

func (a *actionLogger) Begin(run *tracing.Run) error {
	a.hosts = run.Jobs[0].Hosts
	for r := range tracing.Rank(a.trace.Ranks()) {
		a.cursors = append(a.cursors, a.trace.Cursor(r))
	}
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
	at := &a.cursors[r]
	at.SkipTo(index)
	if lines := a.lines[program.File]; at.Line() <= len(lines) {
		return lines[at.Line()-1]
	}
	action := at.Action()
	names := syntax.Names{Ranks: a.trace.Size(action.Comm)}
	if action.Comm != tracing.World {
		names.Comm = a.trace.Contents().Comms[action.Comm].Name
	}
	if action.Region != 0 {
		names.Region = a.trace.Contents().Regions[action.Region]
	}
	return strings.TrimSpace(string(syntax.AppendNamed(nil, r, &action, tracing.Call{}, names)))
}
