package replay

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// Each thread of a rank is a process. They all have the rank's pid, so they share its matching, its connections
// and the core that works for MPI. Their lines are in the rank's one stream, where
// those of the others say what must have been done before an action can begin (thread_scan.go):
//
//	0 irecv 1 7 8 0 req=1    line 1 of thread 0
//	0 thread 1               begins when thread 0 has done 1 line
//	0 wait req=1             needs that line too, since it has posted the request
//	0 thread 0
//	0 follow 1               needs 2 lines of thread 1
//
// A thread that has to wait for that is idle, between two actions. What it needs always lies above
// its own line, so threads cannot wait for each other in a circle. No process runs ahead in such a replay.

// A team is the threads of one rank.
type team struct {
	threads []*process
	// closer has the rank's last line, and ends the rank.
	closer tracing.Thread
	// inMPI counts those that make progress.
	inMPI int
	// requests holds the pending ones that have a handle, by the line that has posted them.
	requests map[mark]requestID
	scans    []*scan
	// shifts correct the numbers of some contested posts (thread_match.go).
	shifts map[postLine]int
}

// A mark stands for the first so many lines of a thread, or for the last of these.
type mark struct {
	thread tracing.Thread
	lines  int32
}

// A thread is what a process has besides, if its rank has several.
type thread struct {
	*team
	// lines counts its own in all, and done those that it has left.
	lines, done int32
	// line is its present one. The next ones are in queue, as far as scan has read.
	line  threadLine
	queue lineQueue
	scan  *scan
	// isBetween says that it has left an action and has not entered that of line.
	isBetween bool
	// isPolling says that its last call was a poll that waits, so that it makes progress while it follows.
	isPolling bool
	// followers are idle until it has got further.
	followers []*process
}

// extraThreads counts those of some jobs but the main ones.
func extraThreads(jobs []Job) (count int) {
	for _, j := range jobs {
		for r := tracing.Rank(0); j.Trace.HasThreads() && int(r) < j.Trace.Ranks(); r++ {
			count += j.Trace.Threads(r) - 1
		}
	}
	return count
}

// createThreads gives the ranks that have threads their teams, with ids from next on.
func (e *engine) createThreads(next tracing.PID) {
	for j := range e.jobs {
		trace := e.jobs[j].trace
		for r, pid := range e.jobs[j].pids {
			count := trace.Threads(tracing.Rank(r))
			if count == 1 {
				continue
			}
			main := &e.processes[pid]
			main.pending.buffer = &sendBuffer{}
			threads := []*process{main}
			for number := 1; number < count; number++ {
				p := &e.processes[next]
				*p = *main
				p.id = next
				p.number = tracing.Thread(number)
				threads = append(threads, p)
				next++
			}
			formTeam(threads)
			e.hasThreads = true
		}
	}
}

func formTeam(threads []*process) {
	shared := &scan{cursor: threads[0].cursor.Clone(), passed: make([]int32, len(threads)), order: newLineOrder(), posts: map[endpoint]int{}}
	all := &team{threads: threads, inMPI: len(threads), requests: map[mark]requestID{}, scans: []*scan{shared}}
	for _, p := range threads {
		p.thread = &thread{team: all, scan: shared}
	}
	for c := threads[0].cursor.Clone(); c.Next(); {
		all.closer = c.ThreadAfter(all.closer)
		threads[all.closer].thread.lines++
	}
}

// threadOf returns a thread of the rank of a pid.
func (e *engine) threadOf(pid tracing.PID, number tracing.Thread) *process {
	p := &e.processes[pid]
	if number == 0 {
		return p
	}
	return p.thread.threads[number]
}

// name says which process it is, in a message.
func (p *process) name() string {
	if p.thread == nil {
		return fmt.Sprintf("rank %d", p.rank)
	}
	return fmt.Sprintf("thread %d of rank %d", p.number, p.rank)
}

// isInCall reports whether a thread is in a function of MPI.
func (p *process) isInCall() bool {
	return !p.thread.isBetween && p.op != nil && p.op.action.Kind.Function() != ""
}

// nextOfThread is nextAction for a thread.
func (e *engine) nextOfThread(p *process) bool {
	t := p.thread
	if p.number == 0 && p.op == nil && !t.isBetween && e.params.Init > 0 && !p.beginsWithInit() {
		return e.cross(p, &initOp)
	}
	if !t.isBetween && !e.leaveAsThread(p) {
		return false
	}
	if other := e.awaited(t); other != nil {
		e.idle(p)
		other.thread.followers = append(other.thread.followers, p)
		return false
	}
	t.isBetween = false
	e.takeOver(p)
	if t.done == t.lines {
		p.op = nil // it has been left
		return e.cross(p, &finalizeOp)
	}
	p.index = int32(p.cursor.Index())
	return e.enterAction(p)
}

// leaveAsThread leaves the action under way and looks for the next. It returns false if there is none.
func (e *engine) leaveAsThread(p *process) bool {
	t := p.thread
	if p.op != nil && p.op.opcode == doFinalize && p.index >= p.length-1 {
		for _, other := range t.threads {
			other.state = exited
		}
		return e.cross(p, nil)
	}
	e.leaveAction(p, false)
	t.done = t.line.ordinal
	t.isBetween = true
	t.isPolling = p.op != nil && (p.op.action.Waits || t.isPolling && p.op.action.Kind == tracing.Follow)
	e.wakeFollowers(p)
	e.handOverRounds(p)
	switch {
	case t.done < t.lines:
		return e.takeLine(p)
	case p.number == t.closer:
		t.line.needs = t.allLines()
		return true
	}
	e.idle(p)
	return false
}

func (t *team) allLines() (all []mark) {
	for _, p := range t.threads {
		all = append(all, mark{p.number, p.thread.lines})
	}
	return all
}

// awaited returns a thread that the next action has to wait for, or nil.
func (e *engine) awaited(t *thread) *process {
	for s := &t.line; len(s.needs) > 0; s.needs = s.needs[:len(s.needs)-1] {
		need := s.needs[len(s.needs)-1]
		if other := t.threads[need.thread]; other.thread.done < need.lines {
			return other
		}
	}
	// A request cannot change hands in the midst of a round.
	for _, post := range t.line.posts {
		r := &e.requests[t.requests[post.mark]]
		if holder := t.threads[r.thread]; r.call != nil && holder.posting == r.call {
			return holder
		}
	}
	return nil
}

func (e *engine) idle(p *process) {
	p.state = following
	if t := p.thread; !t.isPolling || t.done == t.lines && p.number != t.closer {
		e.leaveMPI(p)
	}
}

// wakeFollowers readies the threads that no longer wait for this one.
func (e *engine) wakeFollowers(p *process) {
	p.thread.followers = slices.DeleteFunc(p.thread.followers, func(follower *process) bool {
		if e.awaited(follower.thread) == p {
			return false
		}
		follower.state = running
		e.ready = append(e.ready, follower.id)
		return true
	})
}
