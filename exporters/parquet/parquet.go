// Package parquet writes a replay as Parquet tables, for pandas or DuckDB:
// events.parquet has a row for each action, messages.parquet for each message
// and ranks.parquet for each rank. An analysis adds columns to events.parquet,
// and the tables profile.parquet, links.parquet and critical_path.parquet. [Read] reads a profile back.
//
// The hooks of a [Writer] only note compact records, which other cores turn into
// rows. A table's columns are the fields of its row type. A folder holds the tables of one run.
package parquet

import (
	"cmp"
	"errors"
	"io"

	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/internal/inflight"
	"github.com/retrace-mpi/retrace/internal/pipeline"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// Options say what the tables hold besides the replay.
type Options struct {
	// Analyzer adds each action's classes and culprits to events.parquet. It
	// must be among the tracers of the replay too.
	Analyzer *analysis.Analyzer
}

// A Writer is a [tracing.Tracer] that writes one replay as tables.
type Writer struct {
	dir     string
	options Options
	roster  export.Roster
	ranks   []rank // by slot
	// restriction is that of the report, in words.
	restriction string

	processes []processTexts // by slot

	// From Begin to Close, the two large tables, scopes and inFlight are their pipes' own.
	scopes   [][]*scopeColumns // by job and Scope.ID
	events   io.Closer
	messages *table[messageRow]
	inFlight inflight.Table[tracing.MessageID, message]

	eventPipe   *pipeline.Pipe[event]
	messagePipe *pipeline.Pipe[message]
	// explainedPipe serves in place of eventPipe when there is an Analyzer.
	explainedPipe *pipeline.Pipe[explainedEvent]

	err error
}

// A rank holds the action that a process is in, or has left last.
type rank struct {
	current event
	ended   bool
}

// New returns a Writer into a folder, which it makes if need be. The files are complete after [Writer.Close].
func New(dir string, options Options) *Writer {
	return &Writer{dir: dir, options: options,
		eventPipe: new(pipeline.Pipe[event]), messagePipe: new(pipeline.Pipe[message]), explainedPipe: new(pipeline.Pipe[explainedEvent])}
}

// Begin removes the [Tables] of an earlier run, and creates the files.
func (w *Writer) Begin(run *tracing.Run) error {
	if w.roster.Run != nil {
		return export.ErrUsed
	}
	w.roster = export.NewRoster(run)
	w.ranks = make([]rank, w.roster.Len())
	w.processes = make([]processTexts, w.roster.Len())
	for slot, p := range w.roster.All() {
		w.processes[slot] = processTexts{w.processColumns(p), validText(run.Jobs[p.Job].Trace.File(p.Rank))}
	}
	w.scopes = make([][]*scopeColumns, len(run.Jobs))
	if err := clearFolder(w.dir); err != nil {
		return err
	}
	messages, err := create[messageRow](w, messagesTable)
	if err != nil {
		return err
	}
	if err := w.createEvents(); err != nil {
		return errors.Join(err, messages.Close())
	}
	w.messages = messages
	w.messagePipe = pipeTo(messages, w.fillMessage)
	return nil
}

func (w *Writer) createEvents() error {
	if w.options.Analyzer != nil {
		events, err := create[explainedRow](w, eventsTable)
		w.events = events
		w.explainedPipe = pipeTo(events, w.fillExplained)
		return err
	}
	events, err := create[eventRow](w, eventsTable)
	w.events = events
	w.eventPipe = pipeTo(events, w.fillEvent)
	return err
}

// CommIn notes an action.
func (w *Writer) CommIn(e *tracing.CommInEvent) {
	current := &w.ranks[w.roster.Slot(e.Process)].current
	*current = event{
		start:     e.Time,
		amount:    e.Action.Amount,
		step:      int64(e.Index),
		line:      int64(e.Position.Line),
		algorithm: e.Algorithm,
		process:   e.Process,
		scope:     e.Scope,
		measured:  e.Measured(),
		kind:      e.Action.Kind,
		inSeconds: e.Action.InSeconds || e.Action.Kind == tracing.Sleep,
	}
	w.roster.Summarize(&current.Summary, e)
}

// CommOut adds the action's row.
func (w *Writer) CommOut(e *tracing.CommOutEvent) {
	r := &w.ranks[w.roster.Slot(e.Process)]
	r.current.end = e.Time
	if e.Last {
		rank := &w.ranks[w.roster.RankSlot(e.Process)]
		rank.ended = true
		rank.current.end = e.Time
	}
	if w.options.Analyzer == nil {
		*w.eventPipe.Next() = r.current
		return
	}
	classes := w.options.Analyzer.Classes(e)
	if classes == nil {
		w.err = errNoAnalyzer
		return
	}
	*w.explainedPipe.Next() = explainedEvent{r.current, classes.Times, classes.Culprit, classes.Link}
}

var errNoAnalyzer = errors.New("the Parquet writer's Analyzer has not seen the action: list it among the tracers")

// Send notes a message.
func (w *Writer) Send(e *tracing.SendEvent) {
	*w.messagePipe.Next() = message{
		id: e.ID, sent: e.Time, sendStep: int64(e.SendIndex), recvStep: -1, bytes: e.Bytes,
		job: e.Src.Job, src: e.Src.Rank, dst: e.Dst.Rank, comm: e.Comm, tag: e.Tag, collective: e.Collective,
		oneSided: e.OneSided, role: e.Role,
	}
}

// Recv adds the message's row.
func (w *Writer) Recv(e *tracing.RecvEvent) {
	*w.messagePipe.Next() = message{id: e.ID, isReceived: true, received: e.Time, recvStep: int64(e.RecvIndex)}
}

// Err returns the error of a write that has failed so far.
func (w *Writer) Err() error {
	return cmp.Or(w.err, w.eventPipe.Err(), w.explainedPipe.Err(), w.messagePipe.Err())
}

// Close adds the messages that nobody received, and completes the three tables.
func (w *Writer) Close() error {
	w.err = cmp.Or(w.err, w.eventPipe.Close(), w.explainedPipe.Close(), w.messagePipe.Close())
	if w.messages != nil {
		w.err = cmp.Or(w.err, w.events.Close(), w.messages.add(w.unreceived), w.messages.Close(), writeTable(w, ranksTable, w.rankRows))
		w.messages = nil
		w.events = nil
		w.ranks = nil
	}
	return w.err
}
