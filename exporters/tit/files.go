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

// retrace goes through the files with actions, on all cores, and keeps the
// first differences, up to most. Unless paths is nil it writes each file to its entry there.
func (j *job) retrace(paths []string, most int) (tally, error) {
	files := j.contents.Files
	editors := make([]*editor, runtime.GOMAXPROCS(0))
	spelling := syntax.NewSpelling(j.Trace)
	for i := range editors {
		editors[i] = &editor{job: j, most: most, spelling: spelling}
	}
	tallies, errs := make([]tally, len(files)), make([]error, len(files))
	do := func(file int32, editors []*editor) bool {
		if j.Trace.Partial() && isMissing(files[file]) {
			return true
		}
		if paths == nil {
			tallies[file], errs[file] = editFile(file, editors, io.Discard)
		} else {
			tallies[file], errs[file] = writeFile(file, editors, paths[file])
		}
		return errs[file] == nil
	}
	if len(files) <= 2 {
		do(int32(len(files)-1), editors)
	} else {
		var taken atomic.Int32
		var failed atomic.Bool
		onEach(editors, func(e *editor) {
			for file := taken.Add(1); int(file) < len(files) && !failed.Load(); file = taken.Add(1) {
				if !do(file, []*editor{e}) {
					failed.Store(true)
				}
			}
		})
	}
	var all tally
	for _, t := range tallies {
		all.add(t, most)
	}
	if err := cmp.Or(errs...); err != nil {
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

func onEach(editors []*editor, work func(*editor)) {
	var others sync.WaitGroup
	for _, e := range editors[1:] {
		others.Go(func() { work(e) })
	}
	work(editors[0])
	others.Wait()
}

func writeFile(file int32, editors []*editor, path string) (found tally, err error) {
	first := editors[0]
	err = rewriteFile(first.contents.Files[file], path, &first.source, func(w io.Writer) (same bool, err error) {
		note := first.unreadNote(file)
		if _, err := io.WriteString(w, note); err != nil {
			return false, err
		}
		found, err = editFile(file, editors, w)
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

// editFile writes the re-trace of one file to w. The editors take turns to read a chunk, and write in the same order.
func editFile(file int32, editors []*editor, w io.Writer) (all tally, failure error) {
	source, path := &editors[0].source, editors[0].contents.Files[file]
	if err := source.Open(path, false); err != nil {
		return all, err
	}
	defer source.Close()
	var reading sync.Mutex
	var failed atomic.Bool
	// last is closed when the chunk that was read last has been written.
	last := make(chan struct{})
	close(last)
	onEach(editors, func(e *editor) {
		for !failed.Load() {
			reading.Lock()
			chunk, err := source.Next(&e.in)
			if errors.Is(err, io.EOF) {
				reading.Unlock()
				return
			}
			turn, written := last, make(chan struct{})
			last = written
			reading.Unlock()

			var text []byte
			var found tally
			if err == nil {
				text, found, err = e.edit(file, chunk)
			}
			<-turn
			if err == nil && failure == nil {
				all.add(found, e.most)
				_, err = w.Write(text)
			}
			failure = cmp.Or(failure, readError(path, err))
			failed.Store(failure != nil)
			close(written)
		}
	})
	return all, failure
}

// readError puts a fault in a source down to a change, since the source was sound when it was loaded.
func readError(path string, err error) error {
	if _, ok := errors.AsType[*syntax.Fault](err); ok {
		return changedError(tracing.Position{File: path})
	}
	return err
}
