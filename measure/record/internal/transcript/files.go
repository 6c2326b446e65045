package transcript

import (
	"slices"
	"time"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/tracing"
)

// An openFile is one of the program's. It has a communicator of its own, which is named after its parent: file1, or self3.file1.
type openFile struct {
	*comm
	// isClosed says that the next file of its parent may take its name.
	isClosed bool
	// split is the split collective that has begun, if its id is not 0.
	split operation
}

// addFileFunctions gives the table the calls of MPI-IO.
func addFileFunctions(add func(func(*Transcript, call), tracing.Kind, string)) {
	add((*Transcript).openFile, tracing.FileOpen, "File_open")
	add((*Transcript).closeFile, tracing.FileClose, "File_close")
	add((*Transcript).deleteFile, tracing.FileDelete, "File_delete")
	add((*Transcript).onFile, tracing.FileSync, "File_sync")
	add((*Transcript).onFile, tracing.FileSet, "File_set_view File_set_size File_preallocate File_set_info File_set_atomicity File_seek_shared")
	add((*Transcript).onFile, tracing.FileRead, "File_get_size File_get_position_shared")
	add((*Transcript).local, 0, "File_seek")

	addForms := func(verb string, alone, together tracing.Kind) {
		for _, form := range []string{"", "_at", "_shared"} {
			add((*Transcript).onFile, alone, "File_"+verb+form)
			add((*Transcript).onFile, alone.NonBlocking(), "File_i"+verb+form)
		}
		for _, form := range []string{"_all", "_at_all", "_ordered"} {
			add((*Transcript).onFile, together, "File_"+verb+form)
			add((*Transcript).onFile, together.NonBlocking(), "File_i"+verb+form)
			add((*Transcript).beginSplit, together.NonBlocking(), "File_"+verb+form+"_begin")
			add((*Transcript).endSplit, tracing.Wait, "File_"+verb+form+"_end")
		}
	}
	addForms("read", tracing.FileRead, tracing.FileReadAll)
	addForms("write", tracing.FileWrite, tracing.FileWriteAll)
}

// openFile gives a file the first name of its parent's that is free, so that a loop over files defines only one.
func (t *Transcript) openFile(c call) {
	parent := t.commOf(c)
	if parent == nil {
		return
	}
	i := slices.IndexFunc(parent.files, func(f *openFile) bool { return f.isClosed })
	if i < 0 {
		i = len(parent.files)
		parent.files = append(parent.files, &openFile{comm: parent.twin("file")})
	}
	file := parent.files[i]
	t.add(t.fileLine(c, file))
	file.isClosed = c.Object == 0
	if file.isClosed { // the call has failed
		closing := t.lineOf(c, tracing.FileClose)
		closing.comm = file.comm
		closing.took = 0
		t.add(&closing)
		return
	}
	t.files[c.Object] = file
}

func (t *Transcript) closeFile(c call) {
	if file := t.fileOf(c); file != nil {
		t.add(t.fileLine(c, file))
		file.isClosed = true
		delete(t.files, c.Comm)
	}
}

func (t *Transcript) deleteFile(c call) { t.add(new(t.lineOf(c, c.kind))) }

// fileOf returns the file of a call, or leaves a gap and returns nil.
func (t *Transcript) fileOf(c call) *openFile {
	file := t.files[c.Comm]
	if file == nil {
		t.gapFor(c, "on a file that is not open, or was opened by another gap")
	}
	return file
}

// fileLine gives sizes in bytes, and a collective call the date by which the replay tells how long it has waited.
func (t *Transcript) fileLine(c call, file *openFile) *line {
	l := t.lineOf(c, c.kind)
	l.comm = file.comm
	l.took = max(l.took, 10*time.Nanosecond) // which is not rounded to none
	switch {
	case c.kind.WritesFile():
		l.SendCount, l.SendType = c.Send.Count, tracing.Byte
	case c.kind.ReadsFile():
		l.RecvCount, l.RecvType = c.Send.Count, tracing.Byte
	}
	if c.kind.IsCollective() {
		began := time.Duration(c.Recv.Count) - t.began
		l.Extra = &tracing.Extra{Began: seconds(max(rounded(began), 0))}
	}
	return &l
}

func (t *Transcript) onFile(c call) {
	if file := t.fileOf(c); file != nil {
		t.perform(c, t.fileLine(c, file))
	}
}

// beginSplit writes the first half of a split collective as a non-blocking call, and endSplit the second as its wait.
func (t *Transcript) beginSplit(c call) {
	if file := t.fileOf(c); file != nil {
		file.split = t.post(t.fileLine(c, file))
	}
}

func (t *Transcript) endSplit(c call) {
	file := t.fileOf(c)
	if file == nil {
		return
	}
	if file.split.id == 0 {
		t.gapFor(c, "after a beginning that was a gap")
		return
	}
	if l := file.split.line; l != nil {
		l.learnBytes(c.Send)
		t.file.settle(l)
	}
	t.writeCompletion(c, c.kind, []tracing.Handle{file.split.id})
	file.split = operation{}
}

// learnBytes shortens a read to the bytes of its status, if it has one.
func (l *line) learnBytes(status ring.Side) {
	if status.Size > 0 && status.Count >= 0 {
		l.RecvCount = min(l.RecvCount, status.Count)
	}
}
