package replay

import (
	"maps"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// What a line of a thread needs depends on all lines of its rank above it. So that not every thread reads them all,
// they share a scan: whichever wants its next line moves the scan on, and that queues the lines of the others.
//
// A queue must not grow with the trace, as it would while the main thread looks for a join at the very end. So when one is full,
// the threads that have much in theirs stay behind with a copy of the scan. A scan that comes to where another is merges with it.

const (
	fullQueue = 256
	longQueue = fullQueue / 4
)

// A scan reads the stream of a rank for some of its threads.
type scan struct {
	cursor tracing.Cursor
	// passed counts the lines of each thread up to the cursor, which is at one of turn's.
	passed []int32
	turn   tracing.Thread
	order  lineOrder
	// posts counts those at each contested endpoint up to the cursor.
	posts map[endpoint]int
}

// A threadLine is a line of a thread, with what the scan has found out about it.
type threadLine struct {
	cursor tracing.Cursor
	// ordinal counts those of its thread up to itself.
	ordinal int32
	// It waits for the needs, and completes the requests of the posts.
	needs []mark
	posts []post
	// numbers are those of its contested send and receive, indexed by end.
	numbers [2]int
}

// A lineQueue holds those that a thread has yet to take.
type lineQueue struct {
	lines []threadLine
	first int
}

func (q *lineQueue) len() int { return len(q.lines) - q.first }

func (q *lineQueue) pop() threadLine {
	next := q.lines[q.first]
	q.first++
	if q.first >= q.len() {
		q.lines = slices.Delete(q.lines, 0, q.first)
		q.first = 0
	}
	return next
}

// takeLine moves a thread to its next line. It returns false if the stream has failed.
func (e *engine) takeLine(p *process) bool {
	t := p.thread
	for t.queue.len() == 0 {
		if !e.advance(p, t.scan) {
			e.fail(p.job.trace.Err())
			return false
		}
	}
	t.line = t.queue.pop()
	p.cursor = t.line.cursor
	return true
}

// advance moves the scan of a thread on until it has queued a line for that, or has merged with another.
func (e *engine) advance(p *process, s *scan) bool {
	t := p.thread
	ahead, stop := t.scanAhead(s)
	for t.queue.len() == 0 {
		if s.cursor.Index() == stop {
			t.merge(s, ahead)
			return true
		}
		if !s.cursor.Next() {
			return false
		}
		if owner := e.scanLine(p, s); owner.scan == s && owner.queue.len() >= fullQueue {
			t.split(s)
		}
	}
	return true
}

// scanLine deals with the line that a scan has come to, and returns whose it is.
func (e *engine) scanLine(p *process, s *scan) *thread {
	o := &flopsOp
	if s.cursor.Kind() != tracing.Compute {
		o = p.job.opAt(&s.cursor)
	}
	s.turn = s.cursor.ThreadAfter(s.turn)
	s.passed[s.turn]++
	next := threadLine{ordinal: s.passed[s.turn]}
	if len(e.contests) > 0 {
		next.numbers = e.numberPosts(p, s, o)
	}
	owner := p.thread.threads[s.turn]
	if t := owner.thread; t.scan == s {
		next.cursor = s.cursor.Clone()
		next.posts = s.order.appendPosts(nil, o.action)
		next.needs = s.needsOf(owner, o.action, next.posts)
		t.queue.lines = append(t.queue.lines, next)
	}
	s.order.pass(o.action, mark{s.turn, next.ordinal})
	return owner.thread
}

// needsOf returns what other threads must have done before the action at the cursor, which is p's and completes some posts.
func (s *scan) needsOf(p *process, a *tracing.Action, posts []post) (needs []mark) {
	switch {
	case a.Kind == tracing.Follow:
		leftOut := min(max(a.Number, 0), int64(s.passed[a.Thread]))
		needs = append(needs, mark{a.Thread, s.passed[a.Thread] - int32(leftOut)})
	case s.passed[p.number] == 1 && p.number != 0 && !beginsWithFollow(&s.cursor):
		needs = append(needs, mark{0, s.passed[0]})
	case a.Kind == tracing.Finalize && s.cursor.Index() == int(p.length)-1:
		needs = p.thread.allLines()
	}
	for _, post := range posts {
		needs = append(needs, post.mark)
	}
	needs = s.order.appendEarlier(needs, a)
	return slices.DeleteFunc(needs, func(need mark) bool { return need.thread == p.number })
}

// beginsWithFollow takes a cursor at the line that first names a thread.
func beginsWithFollow(c *tracing.Cursor) bool {
	next := c.Clone()
	return next.Next() && next.Kind() == tracing.Follow
}

// scanAhead returns the nearest other scan that is not behind s, if there is one, and its index.
func (t *team) scanAhead(s *scan) (nearest *scan, index int) {
	index = math.MaxInt
	for _, other := range t.scans {
		if at := other.cursor.Index(); other != s && at >= s.cursor.Index() && at < index {
			nearest, index = other, at
		}
	}
	return nearest, index
}

// split leaves the threads with long queues behind. The one that moves s has an empty queue, and so keeps it.
func (t *team) split(s *scan) {
	behind := &scan{cursor: s.cursor.Clone(), passed: slices.Clone(s.passed), turn: s.turn, order: s.order.clone(), posts: maps.Clone(s.posts)}
	t.scans = append(t.scans, behind)
	for _, p := range t.threads {
		if p.thread.scan == s && p.thread.queue.len() >= longQueue {
			p.thread.scan = behind
		}
	}
}

// merge gives the threads of a scan to another, which is at the same line.
func (t *team) merge(s, into *scan) {
	t.scans = slices.DeleteFunc(t.scans, func(other *scan) bool { return other == s })
	for _, p := range t.threads {
		if p.thread.scan == s {
			p.thread.scan = into
		}
	}
}
