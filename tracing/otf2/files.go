package otf2

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A fileHandle is a handle of MPI-IO.
type fileHandle struct {
	name string
	// on is the communicator that opens it.
	on *comm
}

// openings makes a communicator of each opening of a file. A recorder may give each rank a handle of its
// own, so the handles do not say which belong together; but the n-th openings on a communicator do.
type openings struct {
	sync.Mutex
	files map[opening]*comm
}

type opening struct {
	on commInstance
	n  int
}

// rankFiles are the files of one rank.
type rankFiles struct {
	// open lists them in the order of their opening, and opened counts the openings on each communicator.
	open   []openedFile
	opened map[*comm]int
}

type openedFile struct {
	handle *fileHandle
	file   *comm
}

// A fileOperation is a read or a write whose completion may still correct its size.
type fileOperation struct {
	step   int
	action tracing.Action
}

func (a *archive) resolveFiles(defs *wire.Definitions) {
	a.openings.files = map[opening]*comm{}
	for _, def := range defs.Files {
		if on := a.comms.get(def.Comm); on.hasOneGroup() {
			a.handles.set(def.ID, &fileHandle{cmp.Or(def.Name, fmt.Sprintf("File %d", def.ID)), on})
		}
	}
}

// accessFile handles an event of I/O. Within a call of MPI, those of other paradigms are
// how the library does its work: their time and their bytes are the call's already.
func (r *rankReader) accessFile(e *wire.Event) {
	var h *fileHandle
	if e.Type.HasHandle() {
		h = r.handles.get(e.Ref)
	}
	switch c := &r.call; {
	case h == nil && !c.open && (e.Type == wire.FileOpen || e.Type == wire.IOBegin):
		r.lose(fileIO, r.number, "an operation outside MPI")
	case h == nil:
	case e.Type == wire.IOComplete || e.Type == wire.IOCancelled:
		r.endFileOperation(e)
	case c.kind.IsOnFile() && !c.described && describesFileCall(e, c.kind):
		if file := r.fileOf(h, e); file != nil {
			r.addFileCall(file, e)
		}
	case e.Type == wire.IOBegin && e.Mode != wire.Flush:
		r.lose(unrecordedFile, r.number, "an operation of MPI-IO")
	}
}

func describesFileCall(e *wire.Event, kind tracing.Kind) bool {
	switch {
	case kind.ReadsFile() || kind.WritesFile():
		return e.Type == wire.IOBegin && e.Mode != wire.Flush && e.Bytes != wire.Undefined64
	case kind == tracing.FileOpen:
		return e.Type == wire.FileOpen
	case kind == tracing.FileClose:
		return e.Type == wire.FileClose
	}
	return kind != tracing.FileDelete
}

// fileOf returns the file that an event opens, closes or uses, or nil if its opening is not recorded.
func (r *rankReader) fileOf(h *fileHandle, e *wire.Event) *comm {
	if _, isMember := h.on.find(r.rank, r.rank); !isMember {
		r.fail("rank %d uses the file %q of the communicator %q, of which it is no member", r.rank, h.name, h.on.name)
		return nil
	}
	if r.recorder == retrace { // which has a communicator for each file
		return h.on
	}
	if e.Type == wire.FileOpen {
		r.files.open = append(r.files.open, openedFile{h, r.nextOpening(h)})
	}
	for i, open := range slices.Backward(r.files.open) {
		if open.handle != h {
			continue
		}
		if e.Type == wire.FileClose {
			r.files.open = slices.Delete(r.files.open, i, i+1)
		}
		return open.file
	}
	return nil
}

// nextOpening returns the file that the rank opens next on the communicator of a handle.
func (r *rankReader) nextOpening(h *fileHandle) *comm {
	key := opening{h.on.instance(r.rank), r.files.opened[h.on]}
	r.files.opened[h.on]++
	r.openings.Lock()
	defer r.openings.Unlock()
	file := r.openings.files[key]
	if file == nil {
		file = r.define(&comm{name: h.name, group: h.on.group})
		r.openings.files[key] = file
	}
	file.name = min(file.name, h.name) // whichever rank comes first
	return file
}

// addFileCall appends the action of the current call. Only a read or a write needs its event.
func (r *rankReader) addFileCall(file *comm, e *wire.Event) {
	c := &r.call
	c.described = true
	r.noteCommunication()
	a := tracing.NewAction(c.kind)
	a.Comm = file.id
	if c.kind.IsCollective() {
		a.Extra = &tracing.Extra{Began: r.seconds(c.began - min(r.start+r.meter.skipped, c.began))}
	}
	if !c.kind.ReadsFile() && !c.kind.WritesFile() {
		r.add(&a)
		return
	}
	setFileBytes(&a, r.count(e.Bytes))
	if c.kind.IsNonBlocking() {
		q := r.describe(r.postAccess(e), a)
		a.Handle = q.handle
		q.operation = &fileOperation{q.step, a}
	} else {
		r.add(&a)
		c.operation = &fileOperation{c.step, a}
	}
}

func setFileBytes(a *tracing.Action, bytes int64) {
	if a.Kind.ReadsFile() {
		a.RecvCount, a.RecvType = bytes, tracing.Byte
	} else {
		a.SendCount, a.SendType = bytes, tracing.Byte
	}
}

// endFileOperation completes or cancels a read or a write. It may have moved
// less than it asked for, as a read does that meets the end of its file.
func (r *rankReader) endFileOperation(e *wire.Event) {
	operation, q := r.call.operation, r.takeAccess(e)
	if q != nil {
		operation = q.operation
	}
	switch {
	case operation == nil:
		return
	case e.Type == wire.IOCancelled && q != nil:
		r.steps.set(q.step, &tracing.Action{})
		r.requests.release(q)
		return
	case e.Type == wire.IOComplete && e.Bytes < uint64(operation.action.FileBytes()):
		setFileBytes(&operation.action, int64(e.Bytes))
		r.steps.set(operation.step, &operation.action)
	}
	if q != nil {
		r.complete(q)
	}
}

// endFileCall settles a call on a file that no event has described.
func (r *rankReader) endFileCall() {
	c := &r.call
	if c.described {
		c.region.noteEvents()
		return
	}
	if c.kind == tracing.FileDelete {
		a := tracing.NewAction(c.kind)
		r.add(&a)
		return
	}
	if file := r.impliedFile(); file != nil {
		r.addFileCall(file, nil)
		return
	}
	lost := unrecordedFile
	if c.kind == tracing.FileOpen {
		lost = silentOpen
	}
	r.lose(lost, c.event, c.name())
	r.sleep(r.seconds(r.meter.now - c.began))
}

// impliedFile returns the file of a call that syncs one or sets something of it, for which Score-P has no
// event. If one communicator has opened all the rank's files, the same ranks meet whichever it is.
func (r *rankReader) impliedFile() *comm {
	open := r.files.open
	switch {
	case r.call.kind != tracing.FileSync && r.call.kind != tracing.FileSet:
		return nil
	case r.recorder == retrace:
		if file, _, ok := r.communicator(wire.Ref(r.amount(wire.FileCommAttribute))); ok {
			return file
		}
		return nil
	case len(open) == 0 || slices.ContainsFunc(open, func(f openedFile) bool { return f.handle.on != open[0].handle.on }):
		return nil
	}
	return open[len(open)-1].file
}
