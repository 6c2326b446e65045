// Package transcript turns the records of one rank into its file of a trace.
//
// A [Transcript] takes the records in order. It knows what the recorder does
// not: which communicator, request or message a handle stands for, and which
// function an address lies in. Each call becomes actions, or part of a run of
// polls, or part of the computation, or a gap. Its memory follows what the
// program has open, not how long it has run.
//
// Ranks exchange nothing, so a communicator's name follows from how it was
// made, and the numbers of sites and requests are each file's own.
package transcript

import (
	"bytes"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// A Transcript is the recording of one rank, as far as it has come.
type Transcript struct {
	folder  Folder
	command []string
	library string
	file    file
	// text and parts are the records that belong to the next call.
	text  []byte
	parts []ring.Record

	sites    sites
	comms    map[ring.Handle]*comm
	windows  map[ring.Handle]*comm
	files    map[ring.Handle]*openFile
	world    *comm
	requests requests
	// persistent holds the persistent requests, active or not.
	persistent map[ring.Handle]*persistent
	messages   messages
	buffers    buffers
	// completed serves each completion in turn.
	completed tracing.Extra

	// stream is that of the thread whose records are coming.
	*stream
	streams streams
	compute line
	threads threads
	// waited and waitedInCalls are the rank's wait for a core, between its calls and in them.
	waited, waitedInCalls time.Duration
	// finalize is the last line, once the program has called MPI_Finalize.
	finalize line
	// began and finished are on the clock that the ranks share.
	began, finished   time.Duration
	concurrent, ended bool
}

// A call is a record with what its site says.
type call struct {
	*ring.Record
	*site
}

// A MismatchError says that the recorder does not fit the program's MPI library.
// Cause is empty if that is simply another one.
type MismatchError struct{ Library, Cause string }

func (e *MismatchError) Error() string { return "the recorder does not fit " + e.Library }

// New returns the transcript of a command. It makes no file before the program has called MPI_Init.
func New(folder Folder, command []string) *Transcript {
	streams := newStreams()
	return &Transcript{
		stream:     streams.all[0],
		streams:    streams,
		folder:     folder,
		command:    command,
		compute:    line{Action: tracing.NewAction(tracing.Compute)},
		sites:      newSites(),
		comms:      map[ring.Handle]*comm{},
		windows:    map[ring.Handle]*comm{},
		files:      map[ring.Handle]*openFile{},
		requests:   requests{oldest: map[ring.Handle]*request{}, sharers: map[place]*request{}},
		persistent: map[ring.Handle]*persistent{},
		messages:   messages{matched: map[ring.Handle]*message{}},
	}
}

// Take deals with the next record. A failure to write is returned once, and nothing is written after it.
func (t *Transcript) Take(r *ring.Record) error {
	switch r.Type {
	case ring.Text:
		piece, _, ends := bytes.Cut(r.Bytes(), []byte{0})
		t.text = append(t.text, piece...)
		if ends {
			t.text = append(t.text, 0)
		}
	case ring.Call:
		r.Computed += t.owed
		t.offCore.Computed += min(t.owed, 0)
		t.owed, t.firstJoin = 0, 0
		t.takeCall(r)
		t.parts = t.parts[:0]
		if t.streams.areSeveral && t.file.linesOf(t.number) > t.latest.lines && t.computed == 0 && t.polls.first.Kind == 0 {
			t.latest = t.here(t.streams.date)
		}
	case ring.OffCore:
		t.offCore = *r
	case ring.Crowded:
		t.waitedInCalls += r.Took
	case ring.Thread:
		t.threads.census = append(t.threads.census, *r)
	case ring.Turn:
		t.turn(r)
	case ring.Stretch:
		t.endStretch(r)
	case ring.Fork:
		t.fork(r)
	case ring.Join:
		t.join(r)
	case ring.Exit:
		t.exit(r)
	case ring.End:
		t.ended = true
	case ring.Mismatch:
		t.ended = true
		return &MismatchError{t.nextText(), t.nextText()}
	case ring.Claim:
		return t.folder.claim(int(r.Send.Count))
	default:
		t.parts = append(t.parts, *r)
	}
	return t.file.newFailure()
}

// Ended reports whether the last record has been taken.
func (t *Transcript) Ended() bool { return t.ended }

// Flush writes the lines so far, so that little is lost if this process is killed.
func (t *Transcript) Flush() error {
	if t.sites.sampler.IsDue() {
		t.writeSamples()
	}
	t.file.flush()
	return t.file.newFailure()
}

// Close writes what is left. The file is whole only if the program has called MPI_Finalize.
func (t *Transcript) Close() error {
	t.endStreams()
	t.catchUp()
	t.file.releaseAll()
	t.writeSamples()
	if t.finalize.Kind != 0 {
		t.abandon()
		t.describeCores()
		t.file.add(&t.finalize)
	}
	t.file.close()
	return t.file.newFailure()
}

func (t *Transcript) nextText() string {
	text, _, _ := strings.Cut(string(t.text), "\x00")
	t.text = t.text[min(len(text)+1, len(t.text)):]
	return text
}

func (t *Transcript) call(c call) {
	computed := t.threads.count(c, t.offCore.Took, t.offCore.Computed)
	if t.streams.areSeveral {
		computed = c.Computed // a census cannot tell for which thread the others have worked
	} else {
		t.total += computed
		t.streams.crowd.doubt += (computed - c.Computed).Abs()
	}
	t.computed += computed
	t.writeForks()
	t.computed = max(t.computed, 0)
	slept := min(t.offCore.Computed, computed)
	t.slept += slept
	t.noteLook(c, computed, slept)
	t.waited += t.offCore.Took + c.Computed - computed
	t.offCore.Computed, t.offCore.Took = 0, 0
	if c.Has(ring.Concurrent) && !t.concurrent {
		t.concurrent = true
		gap := t.lineOf(c, tracing.Gap)
		gap.Extra = &tracing.Extra{Call: c.name + " while another thread was in MPI, without MPI_THREAD_MULTIPLE"}
		gap.took = 0
		t.add(&gap)
	}
	if t.slept > 0 && isIdle(t.computed, t.slept) {
		t.polls.wake(c)
	}
	c.Took += t.interrupted
	t.interrupted = 0
	switch {
	case c.Has(ring.Failed):
		t.gapFor(c, "and got an error")
	case c.Has(ring.Interrupted):
		t.interrupt(c)
		return
	default:
		c.transcribe(t, c)
	}
	c.resumed = false
}

// interrupt takes the part of a call before its callback made another. That is the callback's
// computation, unless it is the first part of a call that may have waited for other ranks.
func (t *Transcript) interrupt(c call) {
	if c.resumed || c.kind == 0 || c.kind.IsTest() {
		t.local(c)
	} else {
		t.interrupted = c.Took
	}
	c.resumed = true
}

// lineOf returns a line of the given kind with the call's site and time.
func (t *Transcript) lineOf(c call, kind tracing.Kind) line {
	id := tracing.SiteID(c.Site)
	t.defineSite(id)
	t.sites.reached = id
	return line{Action: tracing.NewAction(kind), site: id, took: c.Took}
}

// add appends a line, after what is still owed before it.
func (t *Transcript) add(l *line) *line {
	t.endPolls(l.site)
	t.catchUp()
	return t.file.add(l)
}

// catchUp writes the run that was being folded, and the computation since.
func (t *Transcript) catchUp() {
	t.endSpin()
	t.endPolls(tracing.NoSite)
	t.endGaps()
	t.writeComputation(t.computed)
	t.computed, t.slept = 0, 0
}

func (t *Transcript) endGaps() {
	if t.run.Kind != 0 {
		t.file.add(&t.run)
		t.run.Kind = 0
	}
}

func (t *Transcript) writeComputation(length time.Duration) {
	if length > 0 {
		t.compute.computed = length
		t.file.add(&t.compute)
	}
}

// local takes a call that involves no other rank for part of the computation.
func (t *Transcript) local(c call) { t.computed += c.Took }

// gap marks a call of a function that cannot be replayed.
func (t *Transcript) gap(c call) { t.gapFor(c, "") }

// gapFor marks a call that cannot be replayed, with the words that go on "the program called FUNCTION" to say why.
// A run of them at one site is one line, and the computation between them follows it.
func (t *Transcript) gapFor(c call, cause string) {
	if t.run.Kind == tracing.Gap && t.run.site == tracing.SiteID(c.Site) {
		t.run.took += c.Took
		return
	}
	t.catchUp()
	t.run = t.lineOf(c, tracing.Gap)
	t.run.Extra = &tracing.Extra{Call: strings.TrimSpace(c.name + " " + cause)}
}

func (t *Transcript) init(c call) {
	rank, ranks := tracing.Rank(c.Send.Peer), tracing.Rank(c.Send.Count)
	t.world = &comm{members: []stride{{0, ranks, 1}}, size: ranks, rank: rank, defined: true}
	t.comms[c.Comm] = t.world
	t.comms[c.Object] = newComm(fmt.Sprint("self", rank), []stride{{rank, 1, 1}}, rank)
	library := identify(t.nextText(), t.nextText())
	t.library = library.name
	t.file.create(t.folder, rank, syntax.Recording{
		Ranks:   int(ranks),
		Library: t.library,
		Release: library.release,
		Vendor:  library.vendor,
		Host:    t.nextText(),
		Command: shellescape.QuoteCommand(t.command),
	})
	t.began = time.Duration(c.Recv.Count)
	init := t.lineOf(c, tracing.Init)
	t.add(&init)
	t.file.sealText() // a frame of its own says what the file is, wherever it is cut
}

// finish keeps the line of MPI_Finalize back, for the calls that the program's callbacks make inside it.
func (t *Transcript) finish(c call) {
	t.finalize = t.lineOf(c, tracing.Finalize)
	t.finished = time.Duration(c.Recv.Count)
	t.finalize.took = 0
}

func (t *Transcript) region(c call) {
	name := t.nextText()
	if !isName(name) {
		t.local(c)
		return
	}
	kind := tracing.Enter
	if c.Send.Tag < 0 {
		kind = tracing.Leave
	}
	t.add(&line{Action: tracing.NewAction(kind), region: name})
}

// isName tells a region's name from what a stray pointer leads to.
func isName(text string) bool {
	return text != "" && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
