package tit

import (
	"cmp"
	"errors"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// maxEditors keeps the open files and the decompressors few on a large machine.
const maxEditors = 16

// retrace goes through the files with actions, each on one core, and keeps the
// first differences, up to most. Unless paths is nil it writes each file to its entry there.
func (j *job) retrace(paths []string, most int) (comparison, error) {
	files := j.contents.Files
	first := min(1, len(files)-1) // which passes over an index
	spelling, readers := syntax.NewSpelling(j.Trace), make([]*reader, len(j.ranks))
	compared, errs := make([]comparison, len(files)), make([]error, len(files))
	var taken atomic.Int32
	var failed atomic.Bool
	var cores sync.WaitGroup
	taken.Store(int32(first) - 1)
	for range min(runtime.GOMAXPROCS(0), maxEditors, len(files)-first) {
		e := &editor{job: j, most: most, spelling: spelling, readers: readers}
		cores.Go(func() {
			for file := taken.Add(1); int(file) < len(files) && !failed.Load(); file = taken.Add(1) {
				switch {
				case j.Trace.Partial() && isMissing(files[file]):
				case paths == nil:
					compared[file], errs[file] = e.editFile(file, io.Discard)
				default:
					compared[file], errs[file] = e.writeFile(file, paths[file])
				}
				if errs[file] != nil {
					failed.Store(true)
				}
			}
		})
	}
	cores.Wait()
	var all comparison
	for _, t := range compared {
		all.add(t, most)
	}
	if err := cmp.Or(j.Trace.Err(), j.patches.Err(), cmp.Or(errs...)); err != nil {
		return all, err
	}
	if all.steps != j.Trace.Len() {
		return all, changedError(tracing.Position{File: j.Trace.Path()})
	}
	return all, nil
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, os.ErrNotExist)
}

func (e *editor) writeFile(file int32, path string) (found comparison, err error) {
	err = rewriteFile(e.contents.Files[file], path, &e.source, func(w io.Writer) (same bool, err error) {
		note := e.unreadNote(file)
		if _, err := io.WriteString(w, note); err != nil {
			return false, err
		}
		found, err = e.editFile(file, w)
		return found.count == 0 && note == "", err
	})
	return found, err
}

// unreadNote returns the comment that starts a file, if any. The files that were
// not read are not copied, so without it the re-trace would look whole.
func (j *job) unreadNote(file int32) string {
	for _, f := range j.Trace.Warnings() {
		if f.Code == "unread-ranks" && int(file) == len(j.contents.Files)-1 {
			return syntax.PartialComment + "the recording has ranks that were not read\n"
		}
	}
	return ""
}

// rewriteFile makes the file at path from the one at from, in the same wrapping.
// edit writes the text, and reports whether it is that of the source.
func rewriteFile(from, path string, source *syntax.Source, edit func(io.Writer) (same bool, err error)) error {
	wrapping, err := source.Sniff(from)
	if err != nil {
		return readError(from, err)
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	write := func(w io.Writer) error {
		_, err := edit(w)
		return err
	}
	// How a text is compressed is spelling too, and no compressor gives back the bytes of another.
	same := false
	if wrapping.Compression != "" {
		same, err = edit(io.Discard)
	}
	switch {
	case err != nil:
	case same:
		err = copyFile(out, from)
	default:
		err = wrapping.Write(out, write)
	}
	return cmp.Or(err, out.Close())
}

func copyFile(w io.Writer, path string) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	_, err = io.Copy(w, in)
	return err
}

// editFile writes the re-trace of one file to w.
func (e *editor) editFile(file int32, w io.Writer) (all comparison, _ error) {
	path := e.contents.Files[file]
	if err := e.source.Open(path, false); err != nil {
		return all, err
	}
	defer e.source.Close()
	defer e.closeReaders()
	for {
		chunk, err := e.source.Next(&e.in)
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return all, readError(path, err)
		}
		text, found, err := e.edit(file, chunk)
		if err != nil {
			return all, err
		}
		all.add(found, e.most)
		if _, err := w.Write(text); err != nil {
			return all, err
		}
	}
}

// readError puts a fault in a source down to a change, since the source was sound when it was loaded.
func readError(path string, err error) error {
	if _, ok := errors.AsType[*syntax.Fault](err); ok {
		return changedError(tracing.Position{File: path})
	}
	return err
}
