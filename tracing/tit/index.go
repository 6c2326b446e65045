package tit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

const (
	// maxPathLength is that of Linux, in bytes.
	maxPathLength = 4096
	// probeInterval is how many entries are read on trust. A large file that is
	// no index must not be kept in memory whole before any of it is looked for.
	probeInterval = 4096
)

// An entry is a line of an index.
type entry struct {
	name string
	line int
	// missing is set once its file has been looked for in vain.
	missing bool
}

// readIndex reads the entries of an index. It stops at the first that is unfit.
func (r *reader) readIndex(ctx context.Context, source *syntax.Source) error {
	lines := map[string]int{}
	return source.Entries(ctx, func(number int, name []byte) bool {
		if fault := r.addEntry(name, number, lines); fault != nil {
			r.fail(syntax.Place{Line: number}, fault)
			return false
		}
		return len(r.entries)%probeInterval != 0 || r.exists(string(name))
	})
}

// exists reports whether the file of an entry can be opened. One that cannot is reported when its turn comes.
func (r *reader) exists(name string) bool {
	var probe syntax.Source
	_, err := r.open(name, &probe)
	if err == nil {
		probe.Close()
	}
	return err == nil
}

// addEntry adds an entry. lines holds the line of each earlier one.
func (r *reader) addEntry(name []byte, line int, lines map[string]int) *syntax.Fault {
	switch {
	case len(r.entries) == 0 && (bytes.HasPrefix(name, []byte("<?xml")) || bytes.HasPrefix(name, []byte("<platform"))):
		return &syntax.Fault{Code: codeBadEntry, Cause: "this is XML, not a trace", Remedy: "name the trace, and give the platform with --platform"}
	case len(r.entries) == 0 && bytes.HasPrefix(name, []byte("%EventDef ")):
		return &syntax.Fault{Code: codeBadEntry, Cause: "this is a Paje file, which cannot be replayed", Remedy: "record with smpirun -trace-ti in place of -trace"}
	case len(name) > maxPathLength:
		return &syntax.Fault{Code: codeBadEntry, Cause: "the line is too long to be the path of a file", Remedy: indexRemedy}
	case len(r.entries) == tracing.MaxRanks:
		return &syntax.Fault{Code: syntax.TooManyRanks, Cause: fmt.Sprintf("the index lists more files than the limit of %d ranks", tracing.MaxRanks),
			Remedy: "list one file for each rank"}
	}
	e := entry{name: string(name), line: line}
	key := filepath.Clean(e.name)
	if earlier, twice := lines[key]; twice {
		return &syntax.Fault{Code: codeBadEntry, Cause: fmt.Sprintf("the index lists this file already, on line %d", earlier), Remedy: "list each file once"}
	}
	lines[key] = line
	r.entries = append(r.entries, e)
	return nil
}

const indexRemedy = "a file whose first line does not start with a rank and an action is an index, with one path on each line; a title needs a # before it"

// candidates yields the paths where the file of an entry may be, best first.
func candidates(index, name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		folder, base := filepath.Split(index)
		if !filepath.IsAbs(name) && !yield(join(folder, name)) || !yield(name) {
			return
		}
		// A recording that was moved, and perhaps renamed, compressed or listed on Windows.
		name = strings.ReplaceAll(name, `\`, "/")
		parent, file := filepath.Split(name)
		for _, suffix := range [...]string{"", ".gz", ".zst", ".xz"} {
			for _, place := range [...]string{filepath.Join(base+"_files", file), name, filepath.Join(filepath.Base(parent), file)} {
				if !yield(join(folder, place+suffix)) {
					return
				}
			}
		}
	}
}

// join is filepath.Join for a folder that ends in a separator. It leaves ".." to the system, which knows the symbolic links.
func join(folder, name string) string {
	if strings.Contains(folder, "..") || strings.Contains(name, "..") {
		return folder + name
	}
	return filepath.Join(folder, name)
}

// open opens the first candidate that exists, and returns its path.
func (r *reader) open(name string, source *syntax.Source) (path string, err error) {
	for path = range candidates(r.files[0], name) {
		err = source.Open(path, false)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return path, err
		}
	}
	return name, fs.ErrNotExist
}

// openEntry opens a file of the index, or reports why it cannot.
func (r *reader) openEntry(file int32, source *syntax.Source) bool {
	e := &r.entries[file-1]
	path, err := r.open(e.name, source)
	r.files[file] = path
	fault := syntax.Fault{Code: codeBadEntry, Remedy: "list the files that hold the actions, one on each line"}
	switch {
	case err == nil && filepath.Clean(path) != filepath.Clean(r.files[0]):
		return true
	case err == nil:
		source.Close()
		fault.Cause = "the index lists itself"
	case errors.Is(err, fs.ErrNotExist):
		e.missing = true // which leaves a recording only partial
		return false
	default:
		fault.Cause = fmt.Sprintf("the file cannot be read: %v", errors.Unwrap(err))
	}
	r.fail(syntax.Place{Line: e.line}, &fault)
	return false
}

func (r *reader) reportMissingFiles() {
	for i, e := range r.entries {
		if !e.missing {
			continue
		}
		fault := syntax.Fault{Code: codeMissingFile, Remedy: "correct the path, or keep the recording's folder beside its index",
			Cause: fmt.Sprintf("there is no such file beside the index, in the working directory or in %s_files", filepath.Base(r.files[0]))}
		if i == 0 {
			fault.Remedy += "; " + indexRemedy
		}
		r.fail(syntax.Place{Line: e.line}, &fault)
	}
}
