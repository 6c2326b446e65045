package otf2

import (
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// isOperation reports whether a call on a file has a begin and a completion in OTF2.
func isOperation(kind tracing.Kind) bool {
	return kind.ReadsFile() || kind.WritesFile() || kind == tracing.FileSync
}

// beginFileCall writes the start of a read, a write or a sync.
func (w *Writer) beginFileCall(l *location, j *job) {
	a := &l.action
	if !isOperation(a.Kind) {
		return
	}
	e := w.fileEvent(wire.IOBegin, j, a, l.index)
	switch {
	case a.Kind.ReadsFile():
		e.Mode = wire.Read
	case a.Kind.WritesFile():
		e.Mode = wire.Write
	default:
		e.Mode = wire.Flush
	}
	if a.Kind.IsCollective() {
		e.Flags |= wire.CollectiveIO
	}
	if a.Kind.IsNonBlocking() {
		e.Flags |= wire.NonBlockingIO
		l.await(new(*a))
	}
	w.emit(l, &e)
}

// endFileCall writes the event at the end of a call on a file.
func (w *Writer) endFileCall(l *location, j *job) {
	a, id := &l.action, wire.IOComplete
	switch {
	case a.Kind == tracing.FileDelete: // a trace does not say which
		return
	case a.Kind == tracing.FileSet:
		w.attach(wire.FileCommAttribute, float64(j.comm(a.Comm)))
		return
	case a.Kind == tracing.FileOpen:
		id = wire.FileOpen
	case a.Kind == tracing.FileClose:
		id = wire.FileClose
	case a.Kind.IsNonBlocking():
		id = wire.IOIssued
	}
	e := w.fileEvent(id, j, a, l.index)
	e.Mode = wire.ReadWrite // of an opening
	w.emit(l, &e)
}

// fileEvent returns an event of the call on a file that is a process's action of that index.
func (w *Writer) fileEvent(id wire.RecordID, j *job, a *tracing.Action, index int) wire.Event {
	return wire.Event{Type: id, Ref: w.files.of(j.comm(a.Comm)), Bytes: uint64(a.FileBytes()), Request: requestID(index)}
}

// defineFiles adds the files in use, after the communicators.
func (w *Writer) defineFiles(d *wire.Definitions) {
	for id, comm := range w.files.keys {
		d.Files = append(d.Files, wire.FileHandle{ID: wire.Ref(id), Comm: comm, Name: d.Comms[comm].Name})
	}
}
