package replay

import (
	"cmp"
	"container/heap"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/platform"
)

// A round of a task farm is scheduled twice by one simple model, in which the master serves one worker at
// a time and hands out the tasks in their recorded order. The frozen schedule gives each task to its
// recorded worker, and the adapted one to the worker whose answer comes first. What the model leaves out
// is in neither, so their ratio is applied to the time that the round took in the replay.
type round struct {
	// workers is a heap, by their next answer in the adapted schedule. demand counts their cores on each host.
	workers []*worker
	demand  map[platform.HostID]int
	// tasks are done, and not yet scheduled.
	tasks []task
	// begin is the date of the first dispatch, and end that at which the master took the last answer.
	begin, end float64
	// servedAtEnd is the master's service until end, and servedAtLast until the last dispatch that is scheduled.
	servedAtEnd, servedAtLast float64
	frozen, adapted           schedule
	// asking counts the workers whose answer the master has taken and not answered, the first in its action of that index.
	asking, firstAsked int32
	// started says that a task is scheduled, movable that one could have gone to any worker, and entangled that one involved other ranks.
	started, movable, entangled bool
}

// A schedule holds the dates of its last dispatch and of its last answer.
type schedule struct{ dispatched, answered float64 }

// A dispatch is the master's side of a task.
type dispatch struct {
	// date is when it was sent. served is the master's service until then, and preparation the part since it last took an answer.
	date, served, preparation float64
	// pinned says that the worker had not asked for it.
	pinned bool
}

type task struct {
	dispatch
	worker *worker
	// seconds and flops are its computation, which took computed in the replay. overhead is the worker's time in calls, when not blocked.
	seconds, flops, computed, overhead float64
	// bytes count both ways, and taken is when the worker had the first.
	bytes, taken float64
}

// A mean is a ratio of two sums.
type mean struct{ sum, count float64 }

func (m *mean) add(sum, count float64) {
	m.sum += sum
	m.count += count
}

func (m mean) value() float64 { return m.sum / cmp.Or(m.count, 1) }

type worker struct {
	rank             *farmRank
	host             platform.HostID
	cores, hostCores int
	speed, declared  float64
	// delay and perByte are those of its messages, and slowdown is that of its computations, beside a free core.
	delay, perByte, slowdown mean
	hasWorked                bool

	// round is the one that it has last joined, and place its index in the heap.
	round *round
	place int
	// frozen and adapted are the dates at which its next answer reaches the master.
	frozen, adapted float64
	asking          bool

	// task is the one under way, if its worker is set, and answered is that task as it was at its last answer.
	task, answered task
	// computed and active are its rank's time of computing and of not being blocked, when the task began.
	computed, active float64
	entangled        bool
}

// never is the date of the answer of a worker that has not asked for a task, nor been given one.
var never = math.Inf(1)

func newRound() *round { return &round{demand: map[platform.HostID]int{}} }

// join adds a worker, unless the round has it. Its first answer comes at the given date.
func (r *round) join(w *worker, date float64) {
	if w.round != r {
		w.round, w.asking = r, false
		w.task, w.answered = task{}, task{}
		w.frozen, w.adapted = date, date
		r.demand[w.host] += w.cores
		heap.Push(r, w)
	}
}

// dispatch notes a message of the master, which has served for so long.
func (r *round) dispatch(w *worker, date, served float64) dispatch {
	r.join(w, never)
	d := dispatch{date: date, served: served, preparation: served - r.servedAtEnd, pinned: !w.asking}
	if w.asking {
		w.asking = false
		r.asking--
	}
	return d
}

// collect notes that the master has taken an answer, in its action of an index. It reports whether that ends the round.
func (r *round) collect(w *worker, date, served float64, index int32) (over bool) {
	r.join(w, date)
	r.end, r.servedAtEnd = date, served
	if !w.asking {
		if r.asking == 0 {
			r.firstAsked = index
		}
		w.asking = true
		r.asking++
	}
	// One call may take the answers of all by chance, and so may the first requests come before any is served.
	return int(r.asking) == len(r.workers) && r.asking > 1 && index != r.firstAsked && w.answered.worker != nil
}

// take gives a worker a message of its master. It begins a task, unless the one under way has no answer yet.
func (w *worker) take(r *round, d dispatch, date float64, bytes int64) {
	if w.answered.worker != nil {
		r.add(w.taskUntil(date))
		w.task, w.answered = task{}, task{}
	}
	if w.task.worker == nil {
		w.task = task{dispatch: d, worker: w, taken: date}
		w.computed, w.active = w.rank.computed, date-w.rank.blocked
		w.entangled = false
	}
	w.task.bytes += float64(bytes)
}

// answer notes a message of a worker to its master. Without a task, it asks for the first.
func (w *worker) answer(r *round, date float64, bytes int64) {
	r.join(w, date)
	if w.task.worker != nil {
		w.task.bytes += float64(bytes)
		w.answered = w.taskUntil(date)
		w.hasWorked = true
		r.entangled = r.entangled || w.entangled
	}
}

func (w *worker) taskUntil(date float64) task {
	t := w.task
	t.computed = w.rank.computed - w.computed
	t.overhead = max(date-w.rank.blocked-w.active-t.computed, 0)
	return t
}

// onFreeCore returns how long a task computes on the worker's host, if it has that to itself.
func (w *worker) onFreeCore(t *task) float64 { return (t.seconds*w.declared + t.flops) / w.speed }

// mostTasks bounds the tasks that wait to be put in the order of their dispatch.
const mostTasks = 1 << 15

func (r *round) add(t task) {
	t.worker.slowdown.add(t.computed, t.worker.onFreeCore(&t))
	r.tasks = append(r.tasks, t)
	if len(r.tasks) == mostTasks {
		r.scheduleOldest(mostTasks / 2)
	}
}

func (r *round) scheduleOldest(count int) {
	slices.SortStableFunc(r.tasks, func(a, b task) int { return cmp.Compare(a.date, b.date) })
	for i := range r.tasks[:count] {
		r.schedule(&r.tasks[i])
	}
	r.tasks = slices.Delete(r.tasks, 0, count)
}

func (r *round) schedule(t *task) {
	if !r.started {
		r.started = true
		r.begin, r.servedAtLast = t.date, t.served
		r.frozen.dispatched, r.adapted.dispatched = t.date, t.date
	}
	service := max(t.served-r.servedAtLast, 0)
	r.servedAtLast += service
	r.frozen.give(t, service, t.worker, &t.worker.frozen, t.computed)

	w := t.worker
	if !t.pinned && r.workers[0].adapted != never {
		w = r.workers[0]
		r.movable = true
	}
	// In an adapted farm all workers are busy, whether or not they were in the replay.
	slowdown := max(w.slowdown.value(), float64(r.demand[w.host])/float64(w.hostCores), 1)
	r.adapted.give(t, service, w, &w.adapted, slowdown*w.onFreeCore(t))
	heap.Fix(r, w.place)
}

// give hands a task to a worker after so much service, and moves on the date of that worker's answer.
func (s *schedule) give(t *task, service float64, w *worker, answer *float64, computation float64) {
	oneWay := w.delay.value()
	var begins float64
	switch {
	case *answer == never: // it may be late for its first task
		s.dispatched += service
		begins = max(s.dispatched+oneWay, t.taken)
	case t.pinned:
		s.dispatched += service
		begins = max(s.dispatched+oneWay, *answer-oneWay)
	default:
		preparation := min(t.preparation, service)
		s.dispatched = max(s.dispatched+service-preparation, *answer) + preparation
		begins = s.dispatched + oneWay
	}
	*answer = begins + computation + t.overhead + t.bytes*w.perByte.value() + oneWay
	s.answered = max(s.answered, *answer)
}

// finish returns how much sooner the round would end if it adapted.
func (r *round) finish() (gain float64) {
	for _, w := range slices.Clone(r.workers) {
		if w.answered.worker != nil {
			r.add(w.answered)
		}
	}
	r.scheduleOldest(len(r.tasks))
	length := func(s schedule) float64 {
		return max(s.answered, s.dispatched+r.servedAtEnd-r.servedAtLast) - r.begin
	}
	if !r.movable || r.entangled || length(r.adapted) >= length(r.frozen) {
		return 0
	}
	return (r.end - r.begin) * (1 - length(r.adapted)/length(r.frozen))
}

// Len, Less, Swap, Push and Pop make the workers a heap.

func (r *round) Len() int           { return len(r.workers) }
func (r *round) Less(i, j int) bool { return r.workers[i].adapted < r.workers[j].adapted }
func (r *round) Pop() any           { panic("no worker leaves a round") }

func (r *round) Swap(i, j int) {
	r.workers[i], r.workers[j] = r.workers[j], r.workers[i]
	r.workers[i].place = i
	r.workers[j].place = j
}

func (r *round) Push(x any) {
	w := x.(*worker)
	w.place = len(r.workers)
	r.workers = append(r.workers, w)
}
