package transcript

import (
	"bytes"
	"path/filepath"
	"slices"
	"time"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

const (
	// frameSize is how much text is compressed at once.
	frameSize = 1 << 18
	// mostWaiting is how much text may wait behind an open line. Each open line adds waitingPerLine,
	// since a program that keeps a pool of receives posted goes through all of them before it is back at one.
	mostWaiting    = 1 << 18
	waitingPerLine = 512
	// room holds whatever a source, a tag, a count and a datatype may grow by.
	room = 48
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
	// after is the text that waits behind it, up to the next held line.
	after []byte
}

// A file is the text of one rank.
//
// An irecv stands where it was posted, but its source, tag and size are known only when it completes. So it is
// held back until then, and with it the text that follows. If too much follows, it is written as it was
// posted, uncompressed and with blanks after it, and corrected in place.
type file struct {
	store
	rank tracing.Rank
	// thread is the one whose lines are added, and lastThread that of the last one. lines counts those of each.
	thread, lastThread tracing.Thread
	lines              []int
	// text follows what the store has sealed, and shown is how much of it the store has in drafts.
	text  []byte
	shown int
	// held are the lines that follow text, each with its own text after it. The first is open.
	held queue[*line]
	// waiting counts the bytes after the held lines, and open those lines that are open.
	waiting, open int
	spare         []*line
	// changed says that the drafts are out of date.
	changed bool
}

// A queue uses its memory again.
type queue[T any] struct {
	items []T
	first int
}

func (q *queue[T]) all() []T { return q.items[q.first:] }

func (q *queue[T]) push(item T) {
	if q.first > len(q.items)/2 {
		q.items = slices.Delete(q.items, 0, q.first)
		q.first = 0
	}
	q.items = append(q.items, item)
}

func (q *queue[T]) pop() T {
	q.first++
	return q.items[q.first-1]
}

// create makes the rank's file.
func (f *file) create(folder Folder, rank tracing.Rank, recording syntax.Recording) {
	f.rank = rank
	f.store.create(filepath.Join(folder.Path, folder.nameOf(rank)), folder.Plain)
	f.define(syntax.AppendRecording(nil, rank, recording))
}

// define adds a definition. That may pass the held lines, since it only has to come before its use.
func (f *file) define(text []byte) {
	f.text = append(f.text, text...)
	f.text = append(f.text, '\n')
}

// seconds divides once, so that the result is spelled with no more digits than the nanoseconds have.
func seconds(d time.Duration) float64 { return float64(d) / float64(time.Second) }

// rounded drops the digits that are noise, and would take most of a compressed file. It keeps three, but none
// below 10 ns, which is less than it takes to read the clock, and all down to the microsecond.
func rounded(d time.Duration) time.Duration {
	switch {
	case d < 10*time.Microsecond:
		return d.Round(10 * time.Nanosecond)
	case d < 100*time.Microsecond:
		return d.Round(100 * time.Nanosecond)
	}
	return d.Round(time.Microsecond)
}

// add appends l. If that is open it returns a copy, to be changed and then given to [file.settle].
func (f *file) add(l *line) (held *line) {
	if f.thread != f.lastThread {
		f.lastThread = f.thread
		turn := line{Action: tracing.NewAction(tracing.SwitchThread)}
		turn.Thread = f.thread
		f.add(&turn)
	}
	for int(f.thread) >= len(f.lines) {
		f.lines = append(f.lines, 0)
	}
	f.lines[f.thread]++
	if c := l.comm; c != nil && !c.defined {
		c.defined = true
		f.define(syntax.AppendComm(nil, f.rank, tracing.Comm{Name: c.name, Members: slices.Collect(c.each), Boundary: c.boundary}))
	}
	f.changed = true
	switch before := f.held.all(); {
	case l.open:
		held = f.hold(l)
	case len(before) == 0:
		f.text = f.appendLine(f.text, l)
		f.sealIfFull()
	default:
		last := before[len(before)-1]
		f.waiting -= len(last.after)
		last.after = f.appendLine(last.after, l)
		f.waiting += len(last.after)
	}
	for f.waiting > mostWaiting+waitingPerLine*f.open {
		f.release()
		f.releaseSettled()
	}
	return held
}

func (f *file) linesOf(thread tracing.Thread) int {
	if int(thread) >= len(f.lines) {
		return 0
	}
	return f.lines[thread]
}

// heldLineSize is what a held line itself counts for among the bytes that wait.
const heldLineSize = 64

func (f *file) hold(l *line) *line {
	held := reuse(&f.spare)
	after := held.after[:0]
	*held = *l
	held.after = after
	f.held.push(held)
	f.waiting += heldLineSize
	f.open++
	return held
}

// settle says that an open line will change no more.
func (f *file) settle(l *line) {
	l.open = false
	if l.width > 0 {
		f.patch(l.offset, pad(f.spell(nil, l), l.width))
		return
	}
	f.open--
	f.changed = true
	f.releaseSettled()
}

func pad(text []byte, width int) []byte {
	return append(text, bytes.Repeat([]byte{' '}, width-len(text))...)
}

func (f *file) releaseSettled() {
	for len(f.held.all()) > 0 && !f.held.all()[0].open {
		f.release()
	}
}

// release writes the first held line, and the text after it.
func (f *file) release() {
	l := f.held.pop()
	if l.open {
		f.writeOpen(l)
	} else {
		f.text = f.appendLine(f.text, l)
		f.spare = append(f.spare, l)
	}
	f.text = append(f.text, l.after...)
	f.waiting -= heldLineSize + len(l.after)
	if l.open || cap(l.after) > 2*waitingPerLine {
		l.after = nil
	}
	f.sealIfFull()
}

func (f *file) writeOpen(l *line) {
	f.sealText()
	text := f.spell(nil, l)
	l.width = len(text) + room
	l.offset = f.sealVerbatim(append(pad(text, l.width), '\n'))
	f.open--
}

func (f *file) appendLine(text []byte, l *line) []byte { return append(f.spell(text, l), '\n') }

func (f *file) spell(text []byte, l *line) []byte {
	names := syntax.Names{Region: l.region}
	if l.comm != nil {
		names.Comm, names.Ranks = l.comm.name, int(l.comm.size)
	}
	if l.Kind == tracing.Compute || l.Kind == tracing.Poll {
		l.Amount, l.InSeconds = seconds(rounded(l.computed)), true
	}
	return syntax.AppendNamed(text, f.rank, &l.Action, tracing.Call{Site: l.site, Took: seconds(rounded(l.took))}, names)
}

func (f *file) sealIfFull() {
	if len(f.text) >= frameSize {
		f.sealText()
	}
}

func (f *file) sealText() {
	f.seal(f.text)
	f.text = f.text[:0]
	f.shown = 0
}

// flush brings the drafts up to date. The open lines are there as they were posted.
func (f *file) flush() {
	if !f.changed {
		return
	}
	f.changed = false
	var unsettled []byte
	for _, l := range f.held.all() {
		unsettled = f.appendLine(unsettled, l)
		unsettled = append(unsettled, l.after...)
	}
	f.draft(f.text[f.shown:], unsettled)
	f.shown = len(f.text)
}

// releaseAll writes the lines that are still open as they were posted.
func (f *file) releaseAll() {
	for len(f.held.all()) > 0 {
		f.settle(f.held.all()[0])
	}
}

func (f *file) close() {
	f.sealText()
	f.store.close()
}
