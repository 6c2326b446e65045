package transcript

import (
	"slices"
	"time"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/tracing"
)

// A stream is a thread of the trace. Threads of the program that come one after the other share one.
// Unless several call MPI under MPI_THREAD_MULTIPLE, a rank has only the first and those of workers.
type stream struct {
	number tracing.Thread
	// computed is the computation since the last line or poll, and slept the part of it spent asleep.
	// It is negative if some has been written before its stretch has ended.
	computed, slept time.Duration
	polls           polls
	spin            spin
	looks           looks
	// offCore is the record of that type that has come since the last call, if any.
	offCore ring.Record
	// interrupted is the time in a call before its callback made another. It goes to that one.
	interrupted time.Duration
	// run is the line into which gaps at one site are being folded. Its kind is 0 if there is none.
	run line

	// owed is what its stretches have added to the computation before its next call, and total all that they have.
	// The wait for a worker makes it negative.
	owed, total time.Duration
	// latest is the end of its last line, and meeting is where it has last left a meeting of OpenMP, of that number.
	latest, meeting point
	meetingNumber   ring.Handle
	// followed holds how many lines of the other streams it is known to come after.
	followed map[*stream]int
	// forks are those whose computation is still to be written.
	forks []*fork
	// isVacant says that its thread has ended, and isNew that its thread has had no stretch yet.
	isVacant, isNew bool
	// vacated is the date from which another thread may have it, and firstJoin that of its first join since its last call, or 0.
	vacated, firstJoin time.Duration
}

// A point lies after so many lines of a stream, at a date of the recorder's clock.
type point struct {
	stream *stream
	lines  int
	date   time.Duration
}

// A fork is where a thread was started. That matters only if it comes to call MPI, or is a worker.
type fork struct {
	point
	// after is the computation between the last line or poll of the stream and the fork, until that is written.
	after time.Duration
}

// streams are those of a rank, and what is known of the threads behind them.
type streams struct {
	all []*stream
	// areSeveral says that a second thread has made a call. From then on, date is that of the records.
	areSeveral bool
	date       time.Duration
	// ofThread and forked are keyed by the recorder's numbers, and exits and workers by the handles with which threads are joined.
	ofThread map[ring.Handle]*stream
	forked   map[ring.Handle]*fork
	exits    map[ring.Handle]point
	workers  map[ring.Handle]worker
	// joined is the record of that type that has come since the last stretch, if any.
	joined ring.Record
	crowd  crowd
}

func newStreams() streams {
	main := &stream{followed: map[*stream]int{}}
	return streams{all: []*stream{main}, ofThread: map[ring.Handle]*stream{0: main},
		forked: map[ring.Handle]*fork{}, exits: map[ring.Handle]point{}, workers: map[ring.Handle]worker{}}
}

// switchTo makes s the stream of the lines to come.
func (t *Transcript) switchTo(s *stream) {
	t.stream = s
	t.file.thread = s.number
}

// here returns the point after the lines that the current stream has.
func (t *Transcript) here(date time.Duration) point {
	return point{t.stream, t.file.linesOf(t.number), date}
}

// turn takes the record that says whose the next ones are.
func (t *Transcript) turn(r *ring.Record) {
	all := &t.streams
	all.date = time.Duration(r.Where)
	if !all.areSeveral {
		all.areSeveral = true
		t.endSpin()
		t.latest = t.here(all.date)
	}
	if all.ofThread[r.Object] == nil {
		t.beginThread(r.Object)
	}
	t.switchTo(all.ofThread[r.Object])
}

// beginThread gives a stream to a thread at its first call, and has that follow the fork, or else MPI_Init.
func (t *Transcript) beginThread(thread ring.Handle) {
	all := &t.streams
	origin := &fork{point: point{stream: all.all[0], lines: 1}}
	if all.forked[thread] != nil {
		origin = all.forked[thread]
		delete(all.forked, thread)
		t.switchTo(origin.stream)
		t.writeForks()
	}
	s := all.streamFor(origin)
	if s == nil {
		s = all.all[len(all.all)-1]
		t.switchTo(s)
		gap := line{Action: tracing.NewAction(tracing.Gap)}
		gap.Extra = &tracing.Extra{Call: tracing.TooManyThreads}
		t.add(&gap)
	}
	s.isVacant = false
	s.isNew = true
	all.ofThread[thread] = s
	t.switchTo(s)
	t.follow(origin.point)
}

// streamFor returns the stream for a new thread, or nil if there can be no more.
//
// To use one again puts the thread after the one that had it. That does no harm if its creator has
// waited for that one. Else it may, so it is done only for programs that would need very many.
func (all *streams) streamFor(origin *fork) *stream {
	const many = 64
	var oldest *stream
	for _, s := range all.all {
		if !s.isVacant {
			continue
		}
		if s.vacated <= origin.date && origin.stream.followed[s] >= s.latest.lines {
			return s
		}
		if oldest == nil || s.vacated < oldest.vacated {
			oldest = s
		}
	}
	if oldest != nil && len(all.all) >= many || len(all.all) == tracing.MaxThreads {
		return oldest
	}
	s := &stream{number: tracing.Thread(len(all.all)), followed: map[*stream]int{}}
	all.all = append(all.all, s)
	return s
}

func (t *Transcript) fork(r *ring.Record) {
	f := &fork{point: point{stream: t.stream, date: time.Duration(r.Where)}, after: t.computed + t.owed + r.Computed}
	t.streams.forked[r.Object] = f
	t.forks = append(t.forks, f)
}

// writeForks writes the computation up to each fork, which gives that its place among the lines.
func (t *Transcript) writeForks() {
	if len(t.forks) == 0 {
		return
	}
	t.endSpin()
	t.endPolls(tracing.NoSite)
	t.endGaps()
	var written time.Duration
	for _, f := range t.forks {
		// A team that is started in one go needs no line for each.
		if f.after-written > 50*time.Microsecond {
			t.writeComputation(f.after - written)
			written = f.after
		}
		f.point = t.here(f.date)
	}
	t.computed -= written
	t.forks = nil
}

// forget spares the fork its place among the lines, and reports whether it has had none yet.
func (f *fork) forget() bool {
	i := slices.Index(f.stream.forks, f)
	if i >= 0 {
		f.stream.forks = slices.Delete(f.stream.forks, i, i+1)
	}
	return i >= 0
}

// exit takes the end of a thread that has called MPI.
func (t *Transcript) exit(r *ring.Record) {
	all := &t.streams
	delete(all.workers, r.Request)
	delete(all.ofThread, r.Object)
	t.endThread()
	t.latest = t.here(all.date)
	t.meetingNumber = 0
	t.vacated = all.date
	t.isVacant = true
	all.exits[r.Request] = t.latest
}

// endThread writes what the current stream still owes.
//
// A thread that ends in the midst of idle polls has made progress for the others until they told it to stop.
// So those polls wait for them, however long they take.
func (t *Transcript) endThread() {
	if p := &t.polls; p.first.Kind != 0 && p.idle.number > p.working.number && len(t.forks) == 0 {
		t.computed, t.slept, t.owed = 0, 0, 0
		p.idle.add(p.working)
		p.working = pollSum{}
		t.endPolls(p.first.site)
		for _, other := range t.streams.all {
			t.follow(other.latest)
		}
	}
	t.writeOwed()
}

// endStreams ends all threads but the one that has called MPI_Finalize.
func (t *Transcript) endStreams() {
	last := t.stream
	for _, s := range t.streams.all {
		if s != last {
			t.switchTo(s)
			t.endThread()
		}
	}
	t.switchTo(last)
}

// writeOwed writes all the computation that the current stream has had so far.
func (t *Transcript) writeOwed() {
	t.computed += t.owed
	t.owed = 0
	t.offCore.Computed = 0
	t.writeForks()
	t.catchUp()
}
