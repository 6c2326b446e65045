// Package perfetto writes a replay in Chrome's JSON trace format, which
// Perfetto opens: a process for each job, a track for each rank, an arrow for
// each message that is received, and a counter for each link that is used.
package perfetto

import (
	"io"

	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/exporters/internal/pipeline"
	"github.com/retrace-mpi/retrace/tracing"
)

// Options say how to write.
type Options struct {
	// Gzip compresses the file. Perfetto opens it either way.
	Gzip bool
}

// A Writer is a [tracing.Tracer] that writes one replay for Perfetto.
type Writer struct {
	options Options
	out     io.Writer
	roster  export.Roster
	tracks  *tracks // the pipe's own between Begin and Close
	pipe    *pipeline.Pipe[record]
	err     error
}

type operation uint8

const (
	enter operation = iota
	leave
	send
	receive
	load
)

// A record is one hook on its way to the tracks.
type record struct {
	time float64
	// id is that of the message or of the link, or the line of the action.
	id int64
	// amount is flops, or a load.
	amount    float64
	summary   export.Summary
	slot      export.Slot
	operation operation
	// kind is that of the action, or of the collective that a message is part of.
	kind tracing.Kind
}

// New returns a Writer to w, which it buffers. The file is complete after [Writer.Close].
func New(w io.Writer, options Options) *Writer {
	writer := &Writer{options: options, out: w}
	writer.pipe = pipeline.New(func(batch []record) error { return writer.tracks.add(batch) })
	return writer
}

// Begin notes the jobs and the platform.
func (w *Writer) Begin(run *tracing.Run) error {
	if w.roster.Run != nil {
		return export.ErrUsed
	}
	w.roster = export.NewRoster(run)
	w.tracks = &tracks{file: newFile(w.out, w.options, w.roster), tracks: make([]track, w.roster.Len())}
	return nil
}

// CommIn starts a slice.
func (w *Writer) CommIn(e *tracing.CommInEvent) {
	r := w.pipe.Next()
	r.operation, r.time, r.slot = enter, e.Time, w.roster.Slot(e.Process)
	r.kind, r.amount, r.id = e.Action.Kind, e.Action.Amount, int64(e.Position.Line)
	w.roster.Summarize(&r.summary, e)
}

// CommOut ends a slice.
func (w *Writer) CommOut(e *tracing.CommOutEvent) {
	r := w.pipe.Next()
	r.operation, r.time, r.slot = leave, e.Time, w.roster.Slot(e.Process)
}

// Send notes where an arrow starts.
func (w *Writer) Send(e *tracing.SendEvent) {
	r := w.pipe.Next()
	r.operation, r.time, r.slot, r.id = send, e.Time, w.roster.Slot(e.Src), int64(e.ID)
}

// Recv draws an arrow.
func (w *Writer) Recv(e *tracing.RecvEvent) {
	r := w.pipe.Next()
	r.operation, r.time, r.slot, r.id, r.kind = receive, e.Time, w.roster.Slot(e.Dst), int64(e.ID), e.Collective
}

// WantsLinkLoad returns true.
func (w *Writer) WantsLinkLoad() bool { return true }

// LinkLoad sets a link's counter.
func (w *Writer) LinkLoad(e *tracing.LinkLoadEvent) {
	r := w.pipe.Next()
	r.operation, r.time, r.id, r.amount = load, e.Time, int64(e.Link), e.Load
}

// Err returns the error of a write that has failed so far.
func (w *Writer) Err() error { return w.pipe.Err() }

// Close writes what is left. It does not close the underlying writer.
func (w *Writer) Close() error {
	if err := w.pipe.Close(); err != nil {
		return err
	}
	if w.tracks != nil {
		w.err = w.tracks.finish()
		w.tracks = nil
	}
	return w.err
}
