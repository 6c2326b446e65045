package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

const (
	indexName = "trace.txt"
	rankName  = "rank-%d.txt"
)

// IsFile reports whether a recording has a file of this name.
func IsFile(name string) bool {
	isRank, _ := regexp.MatchString(`^rank-[0-9]+\.txt$`, name)
	return isRank || name == indexName
}

const (
	// mostHeld is how many lines wait behind an open one before that is written with room to be corrected.
	mostHeld = 1 << 12
	// room holds whatever a source, a tag, a count and a datatype may grow by.
	room = 48
	// flushSize is how much text is written at once.
	flushSize = 1 << 16
)

// A line is an action with all that is needed to spell it.
type line struct {
	tracing.Action
	comm   *comm
	region string
	site   tracing.SiteID
	// computed is the length of a computation, or of that within a run of polls.
	took, computed time.Duration
	// open says that the outcome of its request may still change it.
	open bool
	// offset and width are its place in the file, if it was written while open.
	offset int64
	width  int
}

// A file is the text of one rank. It only ever holds whole lines. After a failure it takes lines and writes none.
type file struct {
	rank tracing.Rank
	out  *os.File
	// text follows the written bytes, and the held lines follow text. The first of them is open.
	written int64
	text    []byte
	held    [mostHeld]*line
	// first and end are the bounds of the held lines, which wrap around.
	first, end uint
	spare      []*line
	// failure is one that has not been reported.
	failure error
}

// create makes the rank's file, and for rank 0 the index.
func (f *file) create(dir string, rank tracing.Rank, recording syntax.Recording) {
	f.rank = rank
	f.out, f.failure = createNew(filepath.Join(dir, fmt.Sprintf(rankName, rank)))
	f.define(syntax.AppendRecording(f.text, rank, recording))
	if rank == 0 {
		f.failure = errors.Join(f.failure, writeIndex(dir, recording.Ranks))
	}
}

func createNew(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func writeIndex(dir string, ranks int) error {
	var text []byte
	for rank := range ranks {
		text = fmt.Appendf(text, rankName+"\n", rank)
	}
	index, err := createNew(filepath.Join(dir, indexName))
	if err != nil {
		return err
	}
	return errors.Join(writeLines(index, text, 0), index.Close())
}

// writeLines writes text at the end of a file, and leaves no half line if it fails.
func writeLines(out *os.File, text []byte, offset int64) error {
	n, err := out.Write(text)
	if err != nil {
		_ = out.Truncate(offset + int64(bytes.LastIndexByte(text[:n], '\n')+1))
	}
	return err
}

// define takes the text with a definition appended. That may pass the held lines, since it only has to come before its use.
func (f *file) define(text []byte) { f.text = append(text, '\n') }

func (f *file) defineSite(id tracing.SiteID, site tracing.Site) {
	f.define(syntax.AppendSite(f.text, f.rank, id, site))
}

func (f *file) defineMeasured(start, end time.Duration) {
	f.define(syntax.AppendMeasured(f.text, f.rank, seconds(start), seconds(end)))
}

// seconds divides once, so that the result is spelled with no more digits than the nanoseconds have.
func seconds(d time.Duration) float64 { return float64(d) / float64(time.Second) }

// add appends a copy of l. It returns that of an open line, to be changed and then given to [file.settle].
func (f *file) add(l *line) *line {
	if c := l.comm; c != nil && !c.defined {
		c.defined = true
		f.define(syntax.AppendComm(f.text, f.rank, c.name, slices.Collect(c.each)))
	}
	if f.end-f.first == mostHeld {
		f.release()
		f.releaseSettled()
	}
	if f.first == f.end && !l.open {
		f.write(l)
		return nil
	}
	held := reuse(&f.spare)
	*held = *l
	if l.Kind.IsCompletion() && l.Extra != nil {
		held.Extra = &tracing.Extra{Handles: slices.Clone(l.Extra.Handles)}
	}
	f.held[f.end%mostHeld] = held
	f.end++
	if !l.open {
		return nil
	}
	return held
}

// settle says that an open line will change no more.
func (f *file) settle(l *line) {
	l.open = false
	if l.width == 0 {
		f.releaseSettled()
		return
	}
	text := f.spell(nil, l)
	text = append(text, bytes.Repeat([]byte{' '}, l.width-len(text))...)
	if l.offset >= f.written {
		copy(f.text[l.offset-f.written:], text)
	} else if f.out != nil {
		_, err := f.out.WriteAt(text, l.offset)
		f.check(err)
	}
}

func (f *file) releaseSettled() {
	for f.first != f.end && !f.held[f.first%mostHeld].open {
		f.release()
	}
}

// release writes the first held line.
func (f *file) release() {
	l := f.held[f.first%mostHeld]
	f.first++
	f.write(l)
	if !l.open {
		f.spare = append(f.spare, l)
	}
}

func (f *file) write(l *line) {
	start := len(f.text)
	f.text = f.spell(f.text, l)
	if l.open {
		f.text = append(f.text, bytes.Repeat([]byte{' '}, room)...)
		l.offset = f.written + int64(start)
		l.width = len(f.text) - start
	}
	f.text = append(f.text, '\n')
	if len(f.text) >= flushSize {
		f.flush()
	}
}

func (f *file) spell(text []byte, l *line) []byte {
	names := syntax.Names{Region: l.region}
	if l.comm != nil {
		names.Comm, names.Ranks = l.comm.name, int(l.comm.size)
	}
	if l.Kind == tracing.Compute || l.Kind == tracing.Poll {
		l.Amount, l.InSeconds = seconds(l.computed), true
	}
	return syntax.AppendNamed(text, f.rank, &l.Action, tracing.Call{Site: l.site, Took: seconds(l.took)}, names)
}

func (f *file) flush() {
	if f.out != nil && len(f.text) > 0 {
		f.check(writeLines(f.out, f.text, f.written))
	}
	f.written += int64(len(f.text))
	f.text = f.text[:0]
}

// releaseAll writes the lines that are still open as they were posted.
func (f *file) releaseAll() {
	for f.first != f.end {
		f.settle(f.held[f.first%mostHeld])
	}
}

func (f *file) close() {
	f.flush()
	if f.out != nil {
		f.failure = errors.Join(f.failure, f.out.Close())
		f.out = nil
	}
}

// check stops the writing if err is a failure.
func (f *file) check(err error) {
	if err != nil {
		f.failure = err
		_ = f.out.Close()
		f.out = nil
	}
}

func (f *file) newFailure() error {
	err := f.failure
	f.failure = nil
	return err
}
