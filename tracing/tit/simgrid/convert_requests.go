package simgrid

import (
	"cmp"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// collectives is the one name that all non-blocking collectives have in the output.
var collectives = request.Collectives

// A posting is a pending request of the output.
type posting struct {
	// id and name are those that it has in the output.
	id   request.ID
	name request.Name
	// given is its name in the trace, and index that of the action which posted it.
	given           request.Name
	index           int
	receive, tested bool
	// isOnFile says that it stands for a read or a write.
	isOnFile bool
	// flops are those of a reduction, which the rank computes once it has waited for it.
	flops float64
}

// requests follows the requests of a rank, as far as they do not depend on the platform.
type requests struct {
	trace *tracing.Trace
	rank  tracing.Rank
	// given reads the trace, and written the output.
	given, written request.Resolver
	// postings is keyed by the ids of given, and latest is the last id of written.
	postings map[request.ID]*posting
	latest   request.ID

	// A request that the trace frees stays pending in the output until the rank ends.
	// freed counts them, and firstFreed holds the index of the first of each name.
	freed      int
	firstFreed map[request.Name]int
	// takenByAny counts the pending requests that a waitAny has taken, nobody knows which.
	takenByAny int
}

func (r *requests) reset(trace *tracing.Trace, rank tracing.Rank) {
	*r = requests{trace: trace, rank: rank, postings: map[request.ID]*posting{}, firstFreed: map[request.Name]int{}}
	r.given.Reset(trace, rank)
	r.written.Reset(trace, rank)
}

func (r *requests) nameOf(a *tracing.Action) request.Name { return request.Posted(r.trace, r.rank, a) }

// add makes a request that only the output has.
func (r *requests) add(name request.Name, receive bool, index int) *posting {
	r.latest = r.written.PostAs(name, index, false)
	return &posting{id: r.latest, name: name, index: index, receive: receive}
}

// post makes a request of the trace, with its names there and in the output.
func (r *requests) post(given, written request.Name, receive bool, index int, spared bool) *posting {
	p := r.add(written, receive, index)
	p.given = given
	r.postings[r.given.PostAs(given, index, spared)] = p
	return p
}

// take returns the requests that a completion of the trace takes, oldest first. They are still pending in the output.
func (r *requests) take(a *tracing.Action) (taken []*posting) {
	for _, id := range r.given.Take(a) {
		taken = append(taken, r.postings[id])
		delete(r.postings, id)
	}
	return taken
}

// open returns the number of requests that the output has not yet completed.
func (r *requests) open() int {
	all, _ := r.written.Pending()
	return all + r.freed
}

// isUnpredictable reports whether the requests that a completes depend on the platform.
func isUnpredictable(a *tracing.Action) bool {
	switch a.Kind {
	case tracing.Waitany, tracing.Testall, tracing.Testany, tracing.Testsome:
		return a.Target != tracing.ByHandle
	}
	return false
}

func (t *translator) complete(a *tracing.Action) {
	if a.Target == tracing.Latest {
		t.doubtLatest(a)
	}
	switch {
	case a.Kind == tracing.Test && a.Target != tracing.ByHandle:
		t.test(t.requests.given.Find(a))
	case a.Kind == tracing.Wait, a.Kind == tracing.Test:
		// A wait that names nothing does nothing, and SimGrid would abort.
		for _, p := range t.requests.take(a) {
			t.waitFor(p)
		}
	case !isUnpredictable(a):
		t.waitall(a)
	case a.Kind == tracing.Waitany:
		t.waitAny()
		t.write(*a)
	default:
		t.write(*a)
	}
}

func (t *translator) doubtLatest(a *tracing.Action) {
	r := &t.requests
	latest := r.postings[r.given.Find(a)]
	if latest == nil {
		return
	}
	// A second test may find that the first has succeeded, and then drops the request.
	retested := a.Kind == tracing.Test && latest.tested && r.open() > 1
	if r.takenByAny > 0 || retested {
		t.note(farOff, t.at, "which request is the latest here depends on the platform, so no tagged line can name it", losslessRemedy)
	}
}

// test writes a test whose outcome the trace leaves to the platform.
func (t *translator) test(id request.ID) {
	r := &t.requests
	p := r.postings[id]
	if p == nil {
		return
	}
	t.writeNaming(tracing.Test, p)
	p.tested = true
	if p.name != collectives {
		r.given.Requeue(p.given, id)
		r.written.Requeue(p.name, p.id)
	}
}

// waitAny completes the requests once there has been a waitAny for each.
func (t *translator) waitAny() {
	r := &t.requests
	r.takenByAny++
	if all, spared := r.given.Pending(); r.takenByAny < all-spared {
		return
	}
	r.takenByAny = 0
	waitall := tracing.NewAction(tracing.Waitall)
	for _, p := range r.take(&waitall) {
		t.retire(p)
	}
}

// retire notes that the output has completed a request.
func (t *translator) retire(p *posting) {
	t.requests.written.Complete(p.id)
	if p.isOnFile {
		t.sleepAsMeasured()
	}
	t.shifts.pass(p.flops / t.speed)
	t.endShifts(p.id)
}

// waitFor writes the wait for a request that the trace has completed.
func (t *translator) waitFor(p *posting) {
	if p.name.Src == tracing.AnySource && t.requests.open() == 1 && !t.survey.unpredictable[t.rank] {
		t.writeWaitall(1) // SimGrid skips a wait that names any source
	} else {
		t.writeNaming(tracing.Wait, p)
	}
	t.retire(p)
}

func (t *translator) writeWaitall(number int64) {
	waitall := tracing.NewAction(tracing.Waitall)
	waitall.Number = number
	t.write(waitall)
}

// writeNaming writes a wait or a test of one request.
func (t *translator) writeNaming(kind tracing.Kind, p *posting) {
	line := tracing.NewAction(kind)
	line.Src = p.name.Src
	line.Dst = p.name.Dst
	line.Tag = p.name.Tag
	if p.name == collectives {
		line.Target = tracing.OldestCollective
	}
	if t.rehearsal != nil && !p.name.IsNull() {
		t.checkOldest(p)
	}
	t.write(line)
}

// checkOldest asks for other tags if a line that names p would take an older request, as it always takes the oldest of its name.
func (t *translator) checkOldest(p *posting) {
	const cause = "in TIT this takes an older request than it should, since a wildcard or a collective cannot be given a tag of its own"
	r := &t.requests
	oldest := r.written.Named(p.name)
	distance := 0
	if oldest != p.id {
		older := r.written.Step(oldest)
		distance = max(p.index-older, older-p.index, 1)
		t.beginShift(shift{t.at, cause, oldest})
	}
	if freed, found := r.firstFreed[p.name]; found && freed < p.index {
		distance = max(distance, p.index-freed)
		t.note(farOff, t.at, cause+", and the older one is freed", losslessRemedy)
	}
	if distance > 0 {
		key := envelope{p.name.Src, p.name.Dst, p.name.Tag}
		t.rehearsal.periods[key] = max(t.rehearsal.periods[key], distance+1)
	}
}

// waitall writes a completion that leaves requests pending as one wait for each
// that it takes, because SimGrid's waitall takes all.
func (t *translator) waitall(a *tracing.Action) {
	r := &t.requests
	taken := r.take(a)
	byHandle := a.Target == tracing.ByHandle
	if !byHandle {
		r.takenByAny = 0
	}
	// Where the requests are not known, a reader finds the spared ones again from the waits that follow.
	if len(taken) == r.open() || t.survey.unpredictable[t.rank] && !byHandle {
		for _, p := range taken {
			t.retire(p)
		}
		if a.Number < 0 {
			t.writeWaitall(int64(len(taken)))
		} else {
			t.writeWaitall(a.Number)
		}
		return
	}
	slices.SortStableFunc(taken, func(p, q *posting) int { return cmp.Compare(p.turn(), q.turn()) })
	for i, p := range taken {
		if last := taken[len(taken)-1]; p.flops > 0 && i < len(taken)-1 {
			t.beginShift(shift{t.at, "the flops of a reduction come before the wait for another collective, since SimGrid's waitall would take too much", last.id})
		}
		t.waitFor(p)
	}
}

// turn orders the waits that stand for one waitall. What costs time once it has
// ended comes before what merely blocks, but the flops of a reduction come last.
func (p *posting) turn() int {
	switch {
	case p.receive:
		return 0
	case p.name != collectives:
		return 1
	}
	return 2
}

func (t *translator) free(a *tracing.Action) {
	r := &t.requests
	for _, p := range r.take(a) {
		if slices.ContainsFunc(t.shifts.open, func(s shift) bool { return s.until == p.id }) {
			t.abandonShifts() // no wait will end it
		}
		r.written.Complete(p.id)
		r.freed++
		if first, known := r.firstFreed[p.name]; !known || p.index < first {
			r.firstFreed[p.name] = p.index
		}
	}
}

// end waits for the requests that a recorded rank leaves pending. A rank does that
// anyway, but without the line the output would look as if it had lost its waits.
func (t *translator) end() {
	t.abandonProbe()
	r := &t.requests
	if open := r.open(); open > 1 && t.trace.Contents().Exact {
		t.writeWaitall(int64(open))
		r.reset(t.trace, t.rank)
	}
}
