package tit

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/retrace-mpi/retrace/tracing"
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

// A recordedFile is what SimGrid's recorder puts in the name of a rank's file.
type recordedFile struct {
	// date is when the file was made, in seconds. Each rank has its own.
	date   float64
	number int
}

var recordedName = regexp.MustCompile(`^([0-9]+\.[0-9]+)_rank-([0-9]{1,8})\.txt(\.[a-z]+)?$`)

// recordingPause is the time, in seconds, after which a file belongs to another recording.
const recordingPause = 60

func parseRecordedName(name string) (file recordedFile, ok bool) {
	parts := recordedName.FindStringSubmatch(name)
	if parts == nil {
		return file, false
	}
	file.date, _ = strconv.ParseFloat(parts[1], 64)
	file.number, _ = strconv.Atoi(parts[2])
	return file, true
}

// recordingOf returns the files in a folder that were recorded along with one
// of them. A folder may hold several recordings, each of which has each rank once.
func recordingOf(folder string, member recordedFile) []recordedFile {
	listing, _ := os.ReadDir(folder) // a folder that cannot be listed shows nothing
	var files []recordedFile
	for _, entry := range listing {
		if file, ok := parseRecordedName(entry.Name()); ok {
			files = append(files, file)
		}
	}
	slices.SortFunc(files, func(a, b recordedFile) int { return cmp.Or(cmp.Compare(a.date, b.date), a.number-b.number) })
	files = slices.Compact(files) // a file may lie beside its compressed copy
	start, found := 0, false
	latest := map[int]int{} // the index, plus one, of each number's file
	for i, file := range files {
		if latest[file.number] > start || i > 0 && file.date-files[i-1].date > recordingPause {
			if found {
				return files[start:i]
			}
			start = i
		}
		latest[file.number] = i + 1
		found = found || file == member
	}
	if !found {
		return nil
	}
	return files[start:]
}

// unreadRanks reports the files of the same recording that are not read. If there are any, it returns the number of all.
func (r *reader) unreadRanks() int {
	read := r.files[min(len(r.entries), 1):]
	first, ok := parseRecordedName(filepath.Base(read[0]))
	if !ok {
		return 0
	}
	folder := filepath.Dir(read[0])
	recording := recordingOf(folder, first)
	if len(recording) <= len(read) {
		return 0
	}
	fault := &syntax.Fault{Code: codeUnreadRanks,
		Cause:  fmt.Sprintf("the index lists %d of the %d files that its recording has in %s", len(read), len(recording), folder),
		Remedy: "list them all, or " + recordWhole}
	if len(r.entries) == 0 {
		fault.Cause = fmt.Sprintf("this is the file of one rank, and its recording has %d in %s", len(recording), folder)
		fault.Remedy = "give the index that lists them all, which lies beside that folder"
	}
	r.report.add(syntax.Place{}, fault)
	return len(recording)
}

// dropCutEntry drops the last entry of the recorder's index if it is only the start of a name.
func (r *reader) dropCutEntry() {
	if len(r.entries) < 2 {
		return
	}
	last := r.entries[len(r.entries)-1]
	_, recorded := parseRecordedName(filepath.Base(r.entries[0].name))
	if _, whole := parseRecordedName(filepath.Base(last.name)); !recorded || whole || r.exists(last.name) {
		return
	}
	r.entries = r.entries[:len(r.entries)-1]
	r.report.add(syntax.Place{Line: last.line}, &syntax.Fault{Code: codeUnreadRanks, Cause: "the index is cut short in this line, which names no file",
		Remedy: "list every file of the recording, or " + recordWhole})
}
