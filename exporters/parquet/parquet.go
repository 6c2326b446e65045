// Package parquet writes a replay as Parquet tables, for pandas or DuckDB:
// events.parquet has a row for each action, messages.parquet for each message
// and ranks.parquet for each rank. An analysis adds columns to events.parquet,
// and the tables links.parquet and critical_path.parquet.
package parquet

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/exporters/internal/pipeline"
	"github.com/retrace-mpi/retrace/internal/parquetfile"
	"github.com/retrace-mpi/retrace/internal/version"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// Options say what the tables hold besides the replay.
type Options struct {
	// Analyzer adds each action's classes and culprits to events.parquet. It
	// must come before the Writer among the tracers of the replay.
	Analyzer *analysis.Analyzer
}

// A Writer is a [tracing.Tracer] that writes one replay as tables.
type Writer struct {
	dir     string
	options Options
	roster  export.Roster
	ranks   []rank // by slot

	// Between Begin and Close each of the two large tables is its pipe's own.
	events      *events
	messages    *messages
	eventPipe   *pipeline.Pipe[event]
	messagePipe *pipeline.Pipe[message]
	// explainedPipe replaces eventPipe when there is an Analyzer.
	explainedPipe *pipeline.Pipe[explainedEvent]

	err error
}

// A rank holds what a process is doing, and in the end when it ended.
type rank struct {
	current event
	end     float64
	ended   bool
}

// New returns a Writer into a folder, which it makes if need be. The files are complete after [Writer.Close].
func New(dir string, options Options) *Writer {
	w := &Writer{dir: dir, options: options}
	w.eventPipe = pipeline.New(func(batch []event) error { return w.events.add(batch) })
	w.explainedPipe = pipeline.New(func(batch []explainedEvent) error { return w.events.addExplained(batch) })
	w.messagePipe = pipeline.New(func(batch []message) error { return w.messages.add(batch) })
	return w
}

// Begin creates the files.
func (w *Writer) Begin(run *tracing.Run) error {
	if w.roster.Run != nil {
		return export.ErrUsed
	}
	w.roster = export.NewRoster(run)
	w.ranks = make([]rank, w.roster.Len())
	if err := os.MkdirAll(w.dir, 0o777); err != nil {
		return err
	}
	eventFile, err := w.create("events")
	if err != nil {
		return err
	}
	messageFile, err := w.create("messages")
	if err != nil {
		return errors.Join(err, eventFile.file.Close())
	}
	w.events = newEvents(eventFile, &w.roster, w.options.Analyzer != nil)
	w.messages = newMessages(messageFile, &w.roster)
	return nil
}

// CommIn notes an action.
func (w *Writer) CommIn(e *tracing.CommInEvent) {
	slot := w.roster.Slot(e.Process)
	c := &w.ranks[slot].current
	c.slot, c.kind, c.flops = slot, e.Action.Kind, e.Action.Amount
	c.start, c.step, c.line = e.Time, int64(e.Index), uint32(e.Position.Line)
	w.roster.Summarize(&c.Summary, e)
}

// CommOut adds the action's row.
func (w *Writer) CommOut(e *tracing.CommOutEvent) {
	r := &w.ranks[w.roster.Slot(e.Process)]
	r.end, r.ended = e.Time, e.Last
	if w.options.Analyzer == nil {
		row := w.eventPipe.Next()
		*row = r.current
		row.end = e.Time
		return
	}
	times := w.options.Analyzer.Last()
	if times.Process != e.Process || times.Index != e.Index {
		w.err = errAnalyzerOrder
		return
	}
	row := w.explainedPipe.Next()
	row.event, row.times, row.culprit, row.link = r.current, times.Times, times.Culprit, times.Link
	row.end = e.Time
}

var errAnalyzerOrder = errors.New("the Parquet writer's Analyzer has not seen the action: list it before the writer among the tracers")

// Send notes a message.
func (w *Writer) Send(e *tracing.SendEvent) {
	m := w.messagePipe.Next()
	m.id, m.time, m.step, m.received = e.ID, e.Time, int64(e.SendIndex), false
	m.job, m.src, m.dst, m.comm = e.Src.Job, e.Src.Rank, e.Dst.Rank, e.Comm
	m.tag, m.bytes, m.collective = e.Tag, e.Bytes, e.Collective
}

// Recv adds the message's row.
func (w *Writer) Recv(e *tracing.RecvEvent) {
	m := w.messagePipe.Next()
	m.id, m.time, m.step, m.received = e.ID, e.Time, int64(e.RecvIndex), true
}

// Err returns the error of a write that has failed so far.
func (w *Writer) Err() error {
	return cmp.Or(w.err, w.eventPipe.Err(), w.explainedPipe.Err(), w.messagePipe.Err())
}

// Close adds the messages that nobody received, and completes the three tables.
func (w *Writer) Close() error {
	w.err = cmp.Or(w.err, w.eventPipe.Close(), w.explainedPipe.Close(), w.messagePipe.Close())
	if w.events != nil {
		w.messages.addUnreceived()
		w.err = cmp.Or(w.err, w.finish(w.events.table), w.finish(w.messages.table), w.writeRanks())
		w.events, w.messages, w.ranks = nil, nil, nil
	}
	return w.err
}

// A table is a file that is being written.
type table struct {
	*parquetfile.Table
	file *os.File
}

func (w *Writer) create(name string) (table, error) {
	file, err := os.Create(filepath.Join(w.dir, name+".parquet"))
	if err != nil {
		return table{}, err
	}
	return table{parquetfile.New(file), file}, nil
}

// finish completes a table, with a record of what made it.
func (w *Writer) finish(t table) error {
	var traces []string
	for _, job := range w.roster.Jobs {
		traces = append(traces, job.Trace.Path())
	}
	maker, caveats := version.String(), w.roster.Caveats()
	warnings, _ := json.Marshal(caveats.Warnings) // findings always have a form
	err := t.Close("retrace version "+maker, map[string]string{
		"retrace.trace":    strings.Join(traces, "\n"),
		"retrace.platform": w.roster.Platform,
		"retrace.options":  strings.Join(w.roster.Options, "\n"),
		"retrace.version":  maker,
		"retrace.partial":  strconv.FormatBool(caveats.Partial),
		"retrace.warnings": string(warnings),
	})
	return cmp.Or(err, t.file.Close())
}
