package check

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
)

// checkFiles reports the calls on a file that is not open, and the opening of one that is.
// The file of the world needs no first opening, so that a typed trace may just read and write.
func (c *checker) checkFiles() {
	if c.hasGaps || !c.trace.Any(func(a *tracing.Action) bool { return a.Kind.IsOnFile() }) {
		return
	}
	for r := range c.ranks() {
		if !c.trace.HasLostLines(r) {
			c.checkFilesOf(r)
		}
	}
}

// A fileState is the latest opening or closing of a file by one rank. The zero value is before the first.
type fileState struct {
	kind tracing.Kind
	at   place
}

func (c *checker) checkFilesOf(rank tracing.Rank) {
	states := map[tracing.CommID]fileState{}
	for cursor, a := range c.trace.Calls(rank) {
		if !a.Kind.IsOnFile() || a.Kind == tracing.FileDelete {
			continue
		}
		at, kind, file := place{rank, cursor.Index()}, a.Kind, a.Comm
		report := func(f fault, explain func() (cause, remedy string)) {
			c.report.add(f, variant{int32(file)}, at, 1, explain)
		}
		switch last := states[file]; {
		case kind == tracing.FileOpen && last.kind == tracing.FileOpen:
			report(fileStillOpen, func() (string, string) {
				return fmt.Sprintf("rank %d opens the file of %s, which it has opened before (%v)", rank, c.commText(file), c.position(last.at)),
					"close it with file_close first, or give the second file a communicator of its own"
			})
		case kind == tracing.FileOpen:
		case last.kind == tracing.FileClose:
			report(fileNotOpen, func() (string, string) {
				return fmt.Sprintf("rank %d calls %v on the file of %s, which it has closed (%v)", rank, kind, c.commText(file), c.position(last.at)),
					"move the line before that file_close, or open the file again with file_open"
			})
		case last.kind == 0 && file != tracing.World:
			report(fileNotOpen, func() (string, string) {
				return fmt.Sprintf("rank %d calls %v on the file of %s, which it has not opened", rank, kind, c.commText(file)),
					"add a file_open with the same comm= before it, for each member"
			})
		}
		if kind == tracing.FileOpen || kind == tracing.FileClose {
			states[file] = fileState{kind, at}
		}
	}
}
