// Package perfetto writes a replay in Chrome's JSON trace format, which
// Perfetto opens: a process for each job, a track for each rank or thread, an arrow for
// each message that is received, and a counter for each link that is used.
//
// A [Writer]'s hooks pass records to the tracks on another core, which give
// slices and arrows ticks that Perfetto cannot misread; a file spells them.
// The tests check the file against those rules, and do not load it in Perfetto itself.
package perfetto

import (
	"cmp"
	"io"

	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/internal/pipeline"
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
	loads   export.LoadFilter
	tracks  *tracks // the pipe's own between Begin and Close
	pipe    *pipeline.Pipe[record]
	err     error
}

type operation uint8

const (
	enter operation = iota
	leave
	enterRegion
	leaveRegion
	send
	receive
	load
)

// A record is one hook on its way to the tracks.
type record struct {
	time float64
	// id is that of the message, the link or the region, or the line of the action.
	id int64
	// amount is flops, seconds, or a load.
	amount    float64
	summary   export.Summary
	slot      export.Slot
	operation operation
	// kind is that of the action, or of the collective or the call on a window that a message is part of.
	kind      tracing.Kind
	role      tracing.Role
	inSeconds bool
	algorithm string
	site      tracing.SiteID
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
	w.loads = export.NewLoadFilter(run)
	w.tracks = &tracks{file: newFile(w.out, w.options, w.roster), tracks: make([]track, w.roster.Len()), regions: export.OpenRegions[region]{}}
	return nil
}

func (w *Writer) next(operation operation, time float64) *record {
	r := w.pipe.Next()
	r.operation = operation
	r.time = time
	return r
}

// CommIn starts a slice.
func (w *Writer) CommIn(e *tracing.CommInEvent) {
	if export.OrdersThreads(&e.Action) {
		return
	}
	if export.CrossesRegion(&e.Action) {
		operation := enterRegion
		if e.Action.Kind == tracing.Leave {
			operation = leaveRegion
		}
		w.cross(operation, e.Time, e.Process, e.Action.Region)
		return
	}
	r := w.next(enter, e.Time)
	r.slot = w.roster.Slot(e.Process)
	r.id = int64(e.Position.Line)
	r.kind = e.Action.Kind
	r.amount = e.Action.Amount
	r.site = e.Call.Site
	r.inSeconds = e.Action.InSeconds
	r.algorithm = e.Algorithm
	w.roster.Summarize(&r.summary, e)
}

func (w *Writer) cross(operation operation, time float64, p tracing.Process, region tracing.RegionID) {
	r := w.next(operation, time)
	r.slot = w.roster.Slot(p)
	r.id = int64(region)
}

// CommOut ends a slice and, when the process ends, the regions that it is in.
func (w *Writer) CommOut(e *tracing.CommOutEvent) {
	w.next(leave, e.Time).slot = w.roster.Slot(e.Process)
	if e.Last {
		w.cross(leaveRegion, e.Time, e.Process, tracing.NoRegion)
	}
}

// Send notes where an arrow starts.
func (w *Writer) Send(e *tracing.SendEvent) {
	w.loads.CountMessage()
	r := w.next(send, e.Time)
	r.slot = w.roster.Slot(e.Src)
	r.id = int64(e.ID)
}

// Recv draws an arrow.
func (w *Writer) Recv(e *tracing.RecvEvent) {
	r := w.next(receive, e.Time)
	r.slot = w.roster.Slot(e.Dst)
	r.id = int64(e.ID)
	r.kind = cmp.Or(e.OneSided, e.Collective)
	r.role = e.Role
}

// WantsLinkLoad returns true.
func (w *Writer) WantsLinkLoad() bool { return true }

// LinkLoad sets a link's counter.
func (w *Writer) LinkLoad(e *tracing.LinkLoadEvent) {
	if w.loads.Keeps(e) {
		r := w.next(load, e.Time)
		r.id = int64(e.Link)
		r.amount = e.Load
	}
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
