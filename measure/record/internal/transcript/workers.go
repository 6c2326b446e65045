package transcript

import (
	"time"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/measure/record/internal/stacks"
	"github.com/retrace-mpi/retrace/tracing"
)

// A worker is a thread that never calls MPI, and computes from its start to its end. If it is joined after some calls,
// it has worked beside those, and no faster network would shorten its work. So it gets a stream, at the join:
//
//	recv 1 0 8 0
//	thread 1
//	follow 0 1      at the fork
//	compute 5s
//	thread 0
//	follow 1        in place of the time in the join
type worker struct {
	ring.Life
	fork   *fork
	shares []stacks.Share
}

// endHelper takes the end of a thread that has never called MPI.
func (t *Transcript) endHelper(note *ring.Note) {
	all := &t.streams
	w := worker{Life: *note.Life(), shares: t.sites.sampler.EndHelper(note.Number)}
	w.fork = all.forked[w.Thread]
	delete(all.forked, w.Thread)
	delete(all.exits, w.Handle)
	delete(all.workers, w.Handle)
	// One that sleeps may be waiting to be given work, and then cannot simply begin with all of it.
	slept := w.Ended - w.Began - w.Ran - w.Waited
	switch {
	case w.fork == nil:
	case w.Ran > leastWork && slept < w.Ran/10+w.Waited/10:
		all.workers[w.Handle] = w
	default:
		w.fork.forget()
	}
}

// join takes the record of that type.
func (t *Transcript) join(r *ring.Record) {
	all := &t.streams
	if t.firstJoin == 0 {
		t.firstJoin = time.Duration(r.Recv.Count)
	}
	if all.areSeveral {
		all.joined = *r
	}
	w, isWorker := all.workers[r.Request]
	delete(all.workers, r.Request)
	switch {
	case !isWorker:
	case w.fork.forget() || w.wasStopped(t.firstJoin, time.Duration(r.Send.Size)):
		// It is part of the computation of the thread that has waited for it.
	case all.areSeveral:
		all.exits[r.Request] = t.writeWorker(&w, time.Duration(r.Where))
	default:
		// The stretch goes on, and the next call brings the whole of it.
		before := t.owed + r.Computed
		t.computed += before
		t.writeForks()
		t.catchUp()
		t.follow(t.writeWorker(&w, time.Duration(r.Where)))
		t.computed = -before
		t.owed -= time.Duration(r.Send.Count)
	}
}

// wasStopped reports whether it has ended just as the joins began, given their date and how long it had run by its own.
// It has then been spinning until it was told to stop.
func (w *worker) wasStopped(firstJoin, ran time.Duration) bool {
	const soon = time.Millisecond
	return w.Ended > firstJoin-soon && (ran == 0 || w.Ran < ran+soon)
}

// writeWorker gives a stream to one that is joined at a date, and returns its end.
func (t *Transcript) writeWorker(w *worker, joined time.Duration) point {
	s := t.streams.streamFor(w.fork)
	if s == nil {
		return point{}
	}
	defer t.switchTo(t.stream)
	t.switchTo(s)
	t.follow(w.fork.point)
	for _, share := range w.shares {
		t.defineSite(share.Site)
		t.file.add(&line{Action: tracing.NewAction(tracing.Compute), site: share.Site, computed: time.Duration(share.Part * float64(w.Ran))})
	}
	if len(w.shares) == 0 {
		t.writeComputation(w.Ran)
	}
	t.total += w.Ran
	t.threads.othersRan = max(t.threads.othersRan-w.Ran, 0) // a census has taken it for a helper
	t.latest = t.here(w.Ended)
	t.vacated = max(joined, w.Ended)
	t.isVacant = true
	return t.latest
}
