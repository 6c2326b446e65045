package check

import (
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// A dryRun performs a plan without time. Every send waits for its receive, and
// every collective for all members, which is the worst that a platform can do.
// When no rank can go on, it gives up on one operation: that whose loss is least.
type dryRun struct {
	*plan
	walkers []walker
	ready   []tracing.Rank
	// sends and receives hold the posted ones by envelope, oldest first. Those that are settled leave when they come first.
	sends, receives request.Table[[]operationID]
	meetings        request.Table[[]operationID]
	// blocking holds the operations that ranks have come to wait for, by the cost of giving up on them.
	blocking [costs][]operationID
}

// A walker is a rank in a dry run.
type walker struct {
	// surplus is the number of messages to the rank, less its receives. hasWildcards is about the latter.
	surplus      int
	hasWildcards bool
	// pool holds its requests that a waitAny may take, and ended those of them that are done. Some may be taken.
	pool, ended []operationID
}

type cost uint8

const (
	buffer       cost = iota // a small send goes on without its receive
	dropSurplus              // more of this side are posted to the rank than of the other
	dropOther                // its counterpart comes too late
	leaveMeeting             // a collective need not wait for all
	costs
)

func (p *plan) dryRun() {
	d := &dryRun{plan: p, walkers: make([]walker, p.ranks())}
	d.dropSurplus()
	for r := range p.ranks() {
		d.ready = append(d.ready, r)
	}
	for len(d.ready) > 0 || d.giveUp() {
		r := d.ready[0]
		d.ready = d.ready[1:]
		for len(p.moves[r]) > 0 && d.perform(r, p.moves[r][0]) {
			p.moves[r] = p.moves[r][1:]
		}
	}
	for i := range p.operations {
		if op := &p.operations[i]; op.role == probing && op.partner != noOperation {
			op.kept = p.operations[op.partner].kept
		}
	}
}

func (op *operation) key(p pattern) request.Name {
	name := op.widen(p).key()
	name.Dst = op.inbox
	return name
}

// dropSurplus gives up on the last sends and receives of each envelope, where the other side has too few.
func (d *dryRun) dropSurplus() {
	var totals, seen request.Table[[probing]int]
	for i := range d.operations {
		if op := &d.operations[i]; op.role != meeting && !op.done {
			d.walkers[op.inbox].hasWildcards = d.walkers[op.inbox].hasWildcards || op.pattern() != 0
			if op.role != probing {
				totals.At(op.key(0))[op.role]++
			}
		}
	}
	for i := range d.operations {
		op := &d.operations[i]
		if op.role >= probing || op.done {
			continue
		}
		count := &seen.At(op.key(0))[op.role]
		*count++
		if op.role == receiving {
			op.done = op.pattern() == 0 && *count > totals.At(op.key(0))[sending]
		} else {
			takers := 0
			for p := range d.patternsAt(op.inbox) {
				takers += totals.At(op.key(p))[receiving]
			}
			op.done = *count > takers
		}
		if !op.done {
			d.walkers[op.inbox].surplus += [...]int{sending: 1, receiving: -1}[op.role]
		}
	}
}

// patternsAt returns how many patterns, from the exact one on, the receives of a rank may have.
func (d *dryRun) patternsAt(r tracing.Rank) pattern {
	if d.walkers[r].hasWildcards {
		return patterns
	}
	return 1
}

// perform reports whether the move is over. If not, it is tried again when an operation of the rank is done.
func (d *dryRun) perform(r tracing.Rank, m move) bool {
	switch m.opcode {
	case post:
		d.post(m.op)
		return true
	case awaitAny:
		return d.awaitAny(place{r, int32(m.op)})
	}
	d.operations[m.op].pooled = false
	return m.opcode == release || d.await(m.op)
}

func (d *dryRun) await(id operationID) bool {
	op := &d.operations[id]
	if op.done || op.awaited {
		return op.done
	}
	op.awaited = true
	price := dropOther
	switch surplus := d.walkers[op.inbox].surplus; {
	case op.role == meeting:
		price = leaveMeeting
	case op.small:
		price = buffer
	case op.role == sending && surplus > 0, op.pattern() != 0 && surplus < 0, op.role == probing:
		price = dropSurplus
	}
	d.blocking[price] = append(d.blocking[price], id)
	return false
}

func (d *dryRun) awaitAny(at place) bool {
	w := &d.walkers[at.rank]
	isPooled := func(op *operation) bool { return op.pooled }
	if id := d.first(&w.ended, isPooled); id != noOperation {
		d.operations[id].pooled = false
		d.mentions = append(d.mentions, mention{at, []operationID{id}})
		return true
	}
	id := d.first(&w.pool, isPooled)
	return id == noOperation || d.await(id)
}

// first returns the first operation of a queue that is still wanted, and drops those before it.
func (d *dryRun) first(queue *[]operationID, wanted func(*operation) bool) operationID {
	for ; len(*queue) > 0; *queue = (*queue)[1:] {
		if id := (*queue)[0]; wanted(&d.operations[id]) {
			return id
		}
	}
	return noOperation
}

// isOpen reports whether an operation can still be matched. A send that is buffered is done, yet open.
func isOpen(op *operation) bool { return op.partner == noOperation && (!op.done || op.buffered) }

func (d *dryRun) post(id operationID) {
	op := &d.operations[id]
	if op.pooled {
		d.walkers[op.rank].pool = append(d.walkers[op.rank].pool, id)
	}
	switch {
	case op.done:
		d.noteDone(id)
	case op.role == meeting:
		d.meet(id)
	case op.role == sending:
		d.send(id)
	default:
		if send := d.first(d.sends.At(op.key(0)), isOpen); send != noOperation {
			d.match(send, id)
		} else {
			enqueue(d.receives.At(op.key(0)), id)
		}
	}
}

func enqueue(queue *[]operationID, id operationID) { *queue = append(*queue, id) }

func (d *dryRun) send(id operationID) {
	op := &d.operations[id]
	for op.partner == noOperation {
		oldest := noOperation
		for p := range d.patternsAt(op.inbox) {
			if receive := d.first(d.receives.At(op.key(p)), isOpen); uint32(receive) < uint32(oldest) {
				oldest = receive
			}
		}
		if oldest == noOperation {
			break
		}
		d.match(id, oldest)
	}
	if op.partner == noOperation {
		for p := range d.patternsAt(op.inbox) {
			enqueue(d.sends.At(op.key(p)), id)
		}
	}
	if op.buffered {
		d.finish(id)
	}
}

// match pairs a send with a receive, or shows it to a probe.
func (d *dryRun) match(send, receive operationID) {
	d.operations[receive].partner = send
	d.keep(receive)
	if d.operations[receive].role == receiving {
		d.operations[send].partner = receive
		d.keep(send)
	}
}

func (d *dryRun) meet(id operationID) {
	op := &d.operations[id]
	arrived := d.meetings.At(request.Name{Tag: tracing.Tag(op.number), Comm: op.comm})
	enqueue(arrived, id)
	if len(*arrived) == d.trace.Size(op.comm) {
		for _, member := range *arrived {
			d.keep(member)
		}
		*arrived = nil
	}
}

func (d *dryRun) keep(id operationID) {
	d.operations[id].kept = true
	d.finish(id)
}

func (d *dryRun) finish(id operationID) {
	if op := &d.operations[id]; !op.done {
		op.done = true
		d.noteDone(id)
		d.ready = append(d.ready, op.rank)
	}
}

func (d *dryRun) noteDone(id operationID) {
	if op := &d.operations[id]; op.pooled {
		enqueue(&d.walkers[op.rank].ended, id)
	}
}

// giveUp lets a blocked rank go on, and reports whether there was one.
func (d *dryRun) giveUp() bool {
	for price := range costs {
		if id := d.first(&d.blocking[price], func(op *operation) bool { return !op.done }); id != noOperation {
			d.operations[id].buffered = price == buffer
			d.finish(id)
			return true
		}
	}
	return false
}
