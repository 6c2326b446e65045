package check

import (
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/match"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// A dryRun performs a trace without time. Every send waits for its receive, and
// every collective for all members, which is the worst that a platform can do.
// When no rank can go on, it gives up on one operation: that whose loss is least.
// Like a replay, it holds only the operations that are under way.
type dryRun struct {
	*checker
	// walkers and fates are indexed by rank.
	walkers []walker
	fates   []fate
	lost    [roles]int
	ready   []tracing.Rank
	matcher match.Matcher[*operation]
	// agreed is indexed by communicator: only so many of its collectives can meet.
	agreed   []int
	meetings map[meetingKey][]*operation
	totals   request.Table[total]
	openings openings
	courses  map[channel]*course
	// blocking holds the operations that ranks have come to wait for, by the cost of giving up on them.
	blocking [costs]queue
	action   tracing.Action
}

type meetingKey struct {
	comm   tracing.CommID
	number int
}

// A total counts the sends and the receives of one envelope, by role: all that there are, and those that are past.
type total struct{ all, past [receiving + 1]int32 }

// A walker is a rank in a dry run.
type walker struct {
	rank   tracing.Rank
	cursor tracing.Cursor
	// moves are those of the action in hand.
	moves    []move
	nextMove int
	resolver request.Resolver
	// requests is indexed by slot, and collectives counts those so far on each communicator.
	requests    []*operation
	collectives request.Table[int]
	// surplus is the number of messages to the rank, less its receives. hasWildcards is about the latter.
	surplus      int
	hasWildcards bool
	// pool holds its requests that a waitAny may take, and ended those of them that are done.
	pool, ended queue
	// offered are the requests that a waitAny may have taken. No wait names them, but a waitall takes what is left.
	offered queue
	// turns holds the handshakes of its open posts and starts.
	turns map[closing][]turn
}

type cost uint8

const (
	buffer       cost = iota // a small send goes on without its receive
	dropSurplus              // more of this side are posted to the rank than of the other
	dropOther                // its counterpart comes too late
	leaveMeeting             // a collective need not wait for all
	costs
)

// dryRun returns a run that is over: it has the fate of each rank, and how many operations are lost, by role.
func (c *checker) dryRun() *dryRun {
	d := &dryRun{checker: c, walkers: make([]walker, c.ranks()), fates: make([]fate, c.ranks()),
		agreed: c.agreedCollectives(), meetings: map[meetingKey][]*operation{},
		openings: c.countOpenings(), courses: map[channel]*course{}}
	for r := range c.ranks() {
		d.walkers[r] = walker{rank: r, cursor: c.trace.Cursor(r)}
		d.walkers[r].resolver.Reset(c.trace, r)
		d.fates[r].lost = make([]uint64, (2*c.trace.Length(r)+63)/64)
		d.ready = append(d.ready, r)
	}
	d.countMessages()
	for len(d.ready) > 0 || d.giveUp() {
		w := &d.walkers[d.ready[0]]
		d.ready = d.ready[1:]
		d.walk(w)
	}
	return d
}

// walk takes a rank on until it blocks or ends.
func (d *dryRun) walk(w *walker) {
	for more := true; more; more = d.planNext(w) {
		for ; w.nextMove < len(w.moves); w.nextMove++ {
			if !d.perform(w, w.moves[w.nextMove]) {
				return
			}
		}
	}
}

// countMessages sets the totals, and the surplus of each rank without the operations that are surplus themselves.
func (d *dryRun) countMessages() {
	var ends []match.End
	for r := range d.ranks() {
		for at, a := range d.trace.Calls(r) {
			ends = match.AppendEnds(ends[:0], d.trace, r, at, a)
			for _, end := range ends {
				if end.IsSend {
					d.totals.At(request.Name(end.Envelope)).all[sending]++
				} else {
					d.totals.At(request.Name(end.Envelope)).all[receiving]++
					d.walkers[r].hasWildcards = d.walkers[r].hasWildcards || isWildcard(end.Envelope)
				}
			}
		}
	}
	for name, t := range d.totals.Each {
		envelope := tracing.Envelope(name)
		d.walkers[envelope.Dst].surplus += int(d.matchable(envelope, t, sending) - d.matchable(envelope, t, receiving))
	}
}

// matchable returns how many of the sends or of the receives of an envelope the other side has enough for.
func (d *dryRun) matchable(envelope tracing.Envelope, t *total, role role) int32 {
	switch {
	case isWildcard(envelope):
		return t.all[role]
	case role == receiving || !d.walkers[envelope.Dst].hasWildcards:
		return min(t.all[sending], t.all[receiving])
	}
	var takers int32
	for pattern := range match.Patterns {
		if wider := d.totals.Find(request.Name(pattern.Widen(envelope))); wider != nil {
			takers += wider.all[receiving]
		}
	}
	return min(t.all[sending], takers)
}

// isSurplus counts a send or a receive, and reports whether it is one of the last of its envelope, for which the other side has too few.
func (d *dryRun) isSurplus(op *operation) bool {
	t := d.totals.At(request.Name(op.Envelope))
	t.past[op.role]++
	return t.past[op.role] > d.matchable(op.Envelope, t, op.role)
}

// perform reports whether the move is over. If not, it is tried again when an operation of the rank is done.
func (d *dryRun) perform(w *walker, m move) bool {
	switch m.opcode {
	case post:
		d.post(m.op)
		return true
	case awaitAny:
		return d.awaitAny(w, m.op)
	}
	m.op.pooled = false
	return m.opcode == release || d.await(m.op)
}

func isPooled(op *operation) bool   { return op.pooled }
func isBlocking(op *operation) bool { return !op.done }

func (d *dryRun) await(op *operation) bool {
	if op.done || op.awaited {
		return op.done
	}
	op.awaited = true
	price := dropOther
	switch surplus := d.walkers[op.Dst].surplus; {
	case op.role == meeting:
		price = leaveMeeting
	case op.role == shaking:
	case op.small, d.hasThreads(op.rank): // the lines below may be another thread's, which goes on
		price = buffer
	case op.role == sending && surplus > 0, isWildcard(op.Envelope) && surplus < 0, op.role == probing:
		price = dropSurplus
	}
	d.blocking[price].push(op, isBlocking)
	return false
}

func (d *dryRun) awaitAny(w *walker, waitAny *operation) bool {
	if taken := w.ended.first(isPooled); taken != nil {
		taken.pooled = false
		if !taken.kept {
			d.lose(waitAny)
			taken.dependents = append(taken.dependents, waitAny)
		}
		return true
	}
	oldest := w.pool.first(isPooled)
	return oldest == nil || d.await(oldest)
}

func (d *dryRun) post(op *operation) {
	if op.pooled {
		d.walkers[op.rank].pool.push(op, isPooled)
	}
	switch {
	case op.done:
		d.noteDone(op)
	case op.role == meeting:
		d.meet(op)
	case op.role == sending:
		d.send(op)
	default:
		find := d.matcher.TakeSend
		if op.role == probing {
			find = d.matcher.PeekSend
		}
		if send, found := find(op.Envelope); found {
			d.match(send, op)
		} else {
			op.post = d.matcher.AddReceive(op.Envelope, op)
		}
	}
}

// send shows a send to the probes that wait for it, until a receive takes it.
func (d *dryRun) send(op *operation) {
	for !op.kept {
		receive, found := d.matcher.TakeReceive(op.Envelope)
		if !found {
			op.post = d.matcher.AddSend(op.Envelope, op)
			break
		}
		d.match(op, receive)
	}
	if op.buffered {
		d.finish(op)
	}
}

// match pairs a send with a receive, or shows it to a probe.
func (d *dryRun) match(send, receive *operation) {
	receive.post = nil
	if receive.isPinned {
		fate := &d.fates[receive.rank]
		fate.pins = append(fate.pins, pin{int32(receive.bit / 2), d.trace.RankIn(send.Comm, send.Src), send.Tag})
	}
	if receive.role == probing {
		d.finish(receive)
		send.dependents = append(send.dependents, receive)
		return
	}
	send.post = nil
	d.keep(receive)
	d.keep(send)
}

func (d *dryRun) meet(op *operation) {
	key := meetingKey{op.Comm, op.number}
	arrived := append(d.meetings[key], op)
	if len(arrived) < d.trace.Size(op.Comm) {
		d.meetings[key] = arrived
		return
	}
	delete(d.meetings, key)
	for _, member := range arrived {
		d.keep(member)
	}
}

func (d *dryRun) lose(op *operation) {
	d.fates[op.rank].lose(op.bit)
	d.lost[op.role]++
}

func (d *dryRun) keep(op *operation) {
	op.kept = true
	for _, each := range append(op.dependents, op) {
		d.fates[each.rank].keep(each.bit)
		d.lost[each.role]--
	}
	d.finish(op)
}

func (d *dryRun) finish(op *operation) {
	if !op.done {
		op.done = true
		d.noteDone(op)
		d.ready = append(d.ready, op.rank)
	}
}

func (d *dryRun) noteDone(op *operation) {
	if op.pooled {
		d.walkers[op.rank].ended.push(op, isPooled)
	}
}

// giveUp lets a blocked rank go on, and reports whether there was one.
func (d *dryRun) giveUp() bool {
	for price := range costs {
		op := d.blocking[price].first(isBlocking)
		if op == nil {
			continue
		}
		if op.role == shaking {
			d.abandon(op)
		}
		// A small send stays where its receive can still find it.
		if price != buffer && op.post != nil {
			d.matcher.Withdraw(op.post)
			op.post = nil
		}
		d.finish(op)
		return true
	}
	return false
}
