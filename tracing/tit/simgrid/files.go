package simgrid

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/retrace-mpi/retrace/internal/lazy"
)

// A recordedFile is what SimGrid's recorder puts in the name of a rank's file.
type recordedFile struct {
	// date is when the file was made, in seconds. Each rank has its own.
	date   float64
	number int
}

var recordedName = lazy.Regexp(`^([0-9]+\.[0-9]+)_rank-([0-9]{1,8})\.txt(\.[a-z]+)?$`)

// recordingPause is the time, in seconds, after which a file belongs to another recording.
const recordingPause = 60

func parseRecordedName(name string) (file recordedFile, ok bool) {
	parts := recordedName().FindStringSubmatch(name)
	if parts == nil {
		return file, false
	}
	file.date, _ = strconv.ParseFloat(parts[1], 64)
	file.number, _ = strconv.Atoi(parts[2])
	return file, true
}

// IsRecorded reports whether a path has the name that SimGrid's recorder gives to the file of a rank.
func IsRecorded(path string) bool { return recordedName().MatchString(filepath.Base(path)) }

// RecordedFiles returns how many files in its folder the recording of a rank's file has, or 0 if that is not the recorder's.
func RecordedFiles(path string) int {
	member, ok := parseRecordedName(filepath.Base(path))
	if !ok {
		return 0
	}
	return len(recordingOf(filepath.Dir(path), member))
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
	start := 0
	found := false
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
