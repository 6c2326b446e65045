package tit

import (
	"fmt"
	"path/filepath"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/simgrid"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// The codes of what makes a trace partial.
const (
	codeUnreadRanks  tracing.Code = "unread-ranks"
	codeEmptyFile    tracing.Code = "empty-file"
	codeAbsentRanks  tracing.Code = "absent-ranks"
	codeConvertedGap tracing.Code = "converted-gap"
)

const recordWhole = "record with `mpirun -np N retrace record DIR -- PROGRAM`"

var (
	emptyFileFault = &syntax.Fault{Code: codeEmptyFile, Cause: "this file holds no action: the run was stopped early, or the file was cut",
		Remedy: "copy the file again, or let the program run to its end and " + recordWhole + "; if it is no rank's, remove the line"}
	longListFault = &syntax.Fault{Code: codeAbsentRanks, Cause: "the lists of this collective do not fit the ranks that are left in the file, which is cut short",
		Remedy: "copy the file again, or " + recordWhole}
)

func (r *reader) reportConvertedGaps(gaps []syntax.Place) {
	for _, at := range gaps {
		r.report.add(at, &syntax.Fault{Code: codeConvertedGap, Cause: "this trace was converted from a partial one",
			Remedy: "convert a whole recording, or " + recordWhole})
	}
}

// unreadRanks reports the files of the same recording that are not read. If there are any, it returns the number of all.
func (r *reader) unreadRanks() int {
	read := r.files[min(len(r.entries), 1):]
	folder := filepath.Dir(read[0])
	recorded := simgrid.RecordedFiles(read[0])
	if recorded <= len(read) {
		return 0
	}
	fault := &syntax.Fault{Code: codeUnreadRanks,
		Cause:  fmt.Sprintf("the index lists %d of the %d files that its recording has in %s", len(read), recorded, folder),
		Remedy: "list them all, or " + recordWhole}
	if len(r.entries) == 0 {
		fault.Cause = fmt.Sprintf("this is the file of one rank, and its recording has %d in %s", recorded, folder)
		fault.Remedy = "give the index that lists them all, which lies beside that folder"
	}
	r.report.add(syntax.Place{}, fault)
	return recorded
}

// dropCutEntry drops the last entry of the recorder's index if it is only the start of a name.
func (r *reader) dropCutEntry() {
	if len(r.entries) < 2 {
		return
	}
	last := r.entries[len(r.entries)-1]
	if !simgrid.IsRecorded(r.entries[0].name) || simgrid.IsRecorded(last.name) || r.exists(last.name) {
		return
	}
	r.entries = r.entries[:len(r.entries)-1]
	r.report.add(syntax.Place{Line: last.line}, &syntax.Fault{Code: codeUnreadRanks, Cause: "the index is cut short in this line, which names no file",
		Remedy: "list every file of the recording, or " + recordWhole})
}
