package otf2

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// The locations of a rank that call MPI are read together, in the order of time, and each is a thread of the trace.
// The events inside a call count at its end, so that the steps come in the order in which the calls returned.
//
// A thread is idle before its first event, in a barrier or a join, and between two parallel regions. When it goes on, it
// follows all that the others have done. Idle time after the last of that was spent on something else, and stays computation.

// A thread is the part of a rankReader that is about one location.
type thread struct {
	number uint32 // of the latest event
	meter  meter
	outer  []call // those that call is nested in
	call   call
	// computingSince is the event with which the computation in hand began.
	computingSince uint32
	polling        polling
	stack          callStack
	// lastCall is the state at the end of the latest call, where the rank ends if it never calls MPI_Finalize.
	lastCall checkpoint
}

// A feed is a location on its way into a thread.
type feed struct {
	thread
	program *program
	id      tracing.Thread
	pull    func() (*wire.Event, bool)
	stop    func()
	// batch holds its next events, which are none at its end. err is why they have ended.
	batch []wire.Event
	err   error

	isIdle bool
	// reached is the tick at which its last step has ended, or at which it fell idle.
	reached uint64
	// lastCallStep is its last step as of the end of a call.
	lastCallStep int
	// followed has, for each other thread, the last step that it has followed.
	followed map[tracing.Thread]int
}

// A team reads the threads of one rank.
type team struct {
	*rankReader
	// feeds is indexed by thread. One that has ended stays until another takes its number.
	feeds []*feed
	// later are the locations that have yet to begin, in the order in which they do.
	later []*program
}

// teams returns, by rank, the other locations that call MPI, given their surveys. It reports those that have no rank.
func (a *archive) teams(programs []program) map[tracing.Rank][]*program {
	rankOf := map[wire.Ref]tracing.Rank{}
	for rank, l := range a.locations[:a.ranks] {
		if _, isShared := rankOf[l.Process]; isShared {
			rank = int(tracing.NoRank)
		}
		rankOf[l.Process] = tracing.Rank(rank)
	}
	teams := map[tracing.Rank][]*program{}
	for i := a.ranks; i < len(programs); i++ {
		p, l := &programs[i], &a.locations[i]
		switch rank, known := rankOf[l.Process]; {
		case p.firstMPI == 0:
			p.lose(otherThread, 0, strconv.FormatUint(l.ID, 10))
		case !known || rank == tracing.NoRank || l.Type != wire.CPUThread || a.recorder == ezTrace:
			a.loseThread(p)
		default:
			teams[rank] = append(teams[rank], p)
		}
	}
	return teams
}

func (a *archive) loseThread(p *program) {
	p.lose(threadMPI, p.firstMPI, strconv.FormatUint(a.locations[p.location].ID, 10))
}

// readTeam reads the events of a rank's master thread and of some others.
func (r *rankReader) readTeam(ctx context.Context, others []*program) error {
	master := r.program
	t := &team{rankReader: r, later: slices.SortedStableFunc(slices.Values(others), func(x, y *program) int { return cmp.Compare(x.start, y.start) })}
	defer func() {
		for _, f := range t.feeds {
			f.stop()
		}
	}()
	t.open(ctx, &master)
	t.feeds[0].isIdle = false
	for f := t.earliest(); r.err == nil && (f != nil || len(t.later) > 0); f = t.earliest() {
		if len(t.later) > 0 && (f == nil || t.later[0].start <= f.due()) {
			t.open(ctx, t.later[0])
			t.later = t.later[1:]
			continue
		}
		t.take(f)
	}
	t.turnTo(t.feeds[0])
	r.localFile = master.localFile
	// The steps since the master's last call may be those of others, so none is taken back.
	r.lastCall.steps = r.steps.len()
	r.lastCall.stack = r.stack
	return r.err
}

var errStopped = errors.New("no more events are wanted")

// open begins to read a location. It takes the number of one that has ended only if there are many.
func (t *team) open(ctx context.Context, p *program) {
	const many = 64
	id := slices.IndexFunc(t.feeds, func(f *feed) bool { return f.id > 0 && len(f.batch) == 0 })
	if id < 0 || len(t.feeds) < many {
		id = len(t.feeds)
	}
	if id == tracing.MaxThreads {
		t.loseThread(p)
		return
	}
	f := &feed{program: p, id: tracing.Thread(id), isIdle: true, reached: p.start, followed: map[tracing.Thread]int{}}
	f.pull, f.stop = iter.Pull(func(yield func(*wire.Event) bool) {
		p.localFile, f.err = t.readEvents(ctx, &wire.Reader{Anchor: &t.anchor}, &t.locations[p.location], func(e *wire.Event) error {
			if !yield(e) {
				return errStopped
			}
			return nil
		})
	})
	if id == len(t.feeds) {
		t.feeds = append(t.feeds, nil)
	}
	t.feeds[id] = f
	t.refill(f)
}

// refill reads the next event of a feed or, within a call, all up to its end.
func (t *team) refill(f *feed) {
	f.batch = f.batch[:0]
	for e, ok := f.pull(); ok; e, ok = f.pull() {
		kept := *e
		kept.Samples = slices.Clone(e.Samples)
		kept.Values = slices.Clone(e.Values)
		f.batch = append(f.batch, kept)
		const longest = 1 << 16 // in a call that is never left
		if f.call.region == nil || isLeave(e) && t.regionOf(e) == f.call.region || len(f.batch) == longest {
			return
		}
	}
	t.err = cmp.Or(t.err, f.err)
}

func isEnter(e *wire.Event) bool { return e.Type == wire.Enter || e.Type == wire.ContextEnter }
func isLeave(e *wire.Event) bool { return e.Type == wire.Leave || e.Type == wire.ContextLeave }

func (f *feed) due() uint64 { return f.batch[len(f.batch)-1].Time }

// earliest returns the feed whose batch is due first, or nil if all have ended.
func (t *team) earliest() (first *feed) {
	for _, f := range t.feeds {
		if len(f.batch) > 0 && (first == nil || f.due() < first.due()) {
			first = f
		}
	}
	return first
}

func (t *team) turnTo(f *feed) {
	t.thread = &f.thread
	t.file = f.program.file
	t.steps.thread = f.id
}

// take deals with the batch of a feed. What other threads do before the run starts, or after it has ended, is no part of it.
func (t *team) take(f *feed) {
	t.turnTo(f)
	for i := 0; i < len(f.batch) && t.err == nil; i++ {
		if f.id == 0 || t.hasBegun() && !t.finalized {
			t.takeEvent(f, &f.batch[i])
		} else {
			f.number++
		}
	}
	t.refill(f)
	if len(f.batch) == 0 && f.id > 0 {
		t.endThread(f)
	}
}

// hasBegun reports whether the master has made a call, and is not in MPI_Init, which starts the run anew.
func (t *team) hasBegun() bool {
	return t.recorder == retrace || t.started && t.feeds[0].call.kind != tracing.Init
}

func (t *team) takeEvent(f *feed, e *wire.Event) {
	if f.isIdle && (isEnter(e) || isLeave(e) || e.Type.IsMPI()) {
		t.wake(f, e.Time)
	}
	if f.id == 0 && isLeave(e) && f.call.kind == tracing.Finalize {
		for _, other := range t.feeds[1:] {
			t.endThread(other)
		}
		t.turnTo(f)
	}
	wasInCall, wasInFunction := f.call.open, f.stack.top != nil
	if t.handle(e) != nil || f.call.open {
		return
	}
	if wasInCall && t.steps.lastOf(f.id) > f.lastCallStep {
		f.reached = e.Time
		f.lastCallStep = t.steps.lastOf(f.id)
	}
	switch {
	case !t.started || t.finalized:
	case t.recorder == retrace && wasInCall, isEnter(e) && t.regionOf(e).waitsForThreads, f.id > 0 && wasInFunction && f.stack.top == nil:
		t.compute()
		f.meter.running = false
		f.isIdle = true
		f.reached = e.Time
	}
}

// wake ends the idle time of a thread at a tick.
func (t *team) wake(f *feed, now uint64) {
	f.isIdle = false
	last := f.reached
	// An archive of retrace has a region for each computation, and a tick of its own for each event.
	const sameInstant = 100
	if t.recorder == retrace && now < last+sameInstant && t.steps.lastOf(f.id) > 0 {
		return
	}
	for _, other := range t.feeds {
		if other == f {
			continue
		}
		t.flush(other, now)
		if step := t.steps.lastOf(other.id); step > f.followed[other.id] {
			f.followed[other.id] = step
			last = max(last, other.reached)
			t.turnTo(f)
			a := tracing.NewAction(tracing.Follow)
			a.Thread = other.id
			t.steps.set(t.steps.add(f.number+1, tracing.Call{}), &a)
		}
	}
	t.turnTo(f)
	f.meter.advance(now)
	if t.recorder != retrace {
		f.meter.ticks += now - min(last, now)
		f.meter.running = true
	}
	f.computingSince = f.number + 1
}

// flush appends what a thread has computed up to a tick.
func (t *team) flush(f *feed, now uint64) {
	if f.isIdle || f.polling.tests > 0 || t.recorder == retrace {
		return
	}
	t.turnTo(f)
	if f.call.open {
		now = f.call.began
	}
	f.meter.advance(now)
	t.compute()
	f.computingSince = f.number
	f.reached = now
}

// endThread closes what a thread other than the master leaves open.
func (t *team) endThread(f *feed) {
	t.turnTo(f)
	t.event = new(wire.Event)
	t.interrupt()
	t.compute()
	t.hideFrames(nil)
	if !f.isIdle {
		f.reached = f.meter.now
	}
	f.meter.running = false
	f.isIdle = true
}
