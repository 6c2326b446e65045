package replay

import (
	"slices"

	"github.com/retrace-mpi/retrace/replay/internal/collective"
	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/replay/internal/protocol"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
	"github.com/retrace-mpi/retrace/tracing"
)

// A call is one process's part in a collective: a schedule, and how far the process has followed it.
//
// A blocking call is the action under way. A non-blocking one belongs to a request, and goes
// in rounds, from one wait of its schedule to the next. The process posts the first at once,
// and each later one when the round before has ended and it is waiting or testing.
type call struct {
	// ops are those that the schedule has given and the process has yet to perform.
	ops []collective.Op
	// posts holds the sides of a blocking call's non-blocking posts, from number firstPost on; 0 once waited for.
	posts     []side
	firstPost int32
	// expected counts the sides in that stage.
	expected int32
	comm     tracing.CommID
	kind     tracing.Kind
	stage    opStage
	// reduces says that its reductions take the time of the real protocol.
	reduces bool
	// factorBetween corrects the costs of its messages between hosts, and factor all others.
	factor, factorBetween float32
	// touched is the bytes in its buffers.
	touched float32
	// deferred is the receive overhead that a paced all-to-all has put off until its end: lateShare of that of each message.
	deferred, lateShare float64
	// request and channel are those of a non-blocking call.
	request requestID
	channel match.Channel
	// next links the calls whose next round is due, and the free ones.
	next     *call
	schedule collective.Schedule
}

// An opStage says how far a process has got with the next op of a call, where that puts it to sleep.
type opStage uint8

const (
	unpaid   opStage = iota
	paid             // its overhead, or its work in the caches
	streamed         // its work in memory too
)

type callList struct{ first, last *call }

func (list *callList) append(c *call) {
	c.next = nil
	if list.first == nil {
		list.first = c
	} else {
		list.last.next = c
	}
	list.last = c
}

// A member is a process in one of its communicators.
type member struct {
	pid  tracing.PID
	comm tracing.CommID
}

// startCall gives the process a call with the schedule of a collective, unless it has one.
// It returns false if the replay fails.
func (e *engine) startCall(p *process, o *op) bool {
	if p.call != nil {
		return true
	}
	c := e.newCall()
	c.comm, c.kind = o.comm, o.action.Kind
	c.request = 0
	if err := e.startSchedule(&c.schedule, p, o); err != nil {
		e.fail(e.refusal(err, p.position(), o))
		return false
	}
	e.priceCall(p, c, o.action)
	p.call = c
	return true
}

// newCall returns a call that is free, with the buffers of its last use.
func (e *engine) newCall() *call {
	c := e.freeCall
	if c == nil {
		c = new(call)
	}
	e.freeCall = c.next
	return c
}

func (e *engine) endCall(c *call) {
	c.posts, c.firstPost = c.posts[:0], 0
	c.next, e.freeCall = e.freeCall, c
}

// peek returns the next op, or nil at the end of the schedule.
func (c *call) peek() *collective.Op {
	if len(c.ops) == 0 {
		c.ops = c.schedule.Next()
	}
	if len(c.ops) == 0 {
		return nil
	}
	return &c.ops[0]
}

func isWait(op *collective.Op) bool {
	return op != nil && (op.Opcode == collective.Wait || op.Opcode == collective.Waitall)
}

func isBlocking(op *collective.Op) bool {
	return op.Opcode <= collective.Recv
}

// postOp posts a send or a receive of a schedule. It returns false if the process sleeps for its overhead first.
func (e *engine) postOp(p *process, c *call, op *collective.Op) (side, bool) {
	peer := p.job.pidOf(c.comm, op.Peer)
	v := match.Envelope{Src: p.pid, Dst: peer, Channel: c.channel, Comm: c.comm}
	if c.request == 0 {
		v.Channel = match.Private(int32(op.Channel))
	}
	mode := protocol.Standard
	switch op.Opcode {
	case collective.Recv, collective.Irecv, collective.Expect:
		v.Src, v.Dst = peer, p.pid
		if op.Opcode != collective.Expect {
			e.book(p, float64(c.factor)*e.params.Real.Post)
		}
		return e.postRecv(p, v), true
	case collective.Ssend:
		mode = protocol.Synchronous
	case collective.PacedSend:
		mode = protocol.Paced
	}
	m := protocol.Message{Envelope: v, Bytes: op.Bytes, Mode: mode, Factor: c.factor, Touched: c.touched}
	if c.factorBetween != c.factor && e.hosts[peer] != e.hosts[p.pid] {
		m.Factor = c.factorBetween
	}
	if e.overheads && c.stage == unpaid && e.spend(p, e.protocol.SendOverhead(m, c.request == 0 && isBlocking(op))) {
		c.stage = paid
		return 0, false
	}
	c.stage = unpaid
	return e.postSend(p, &m), true
}

// collective follows the schedule of a blocking collective until the process has to wait or sleep.
func (e *engine) collective(p *process, o *op) bool {
	if !e.startCall(p, o) {
		return false
	}
	c := p.call
	for op := c.peek(); op != nil; op = c.peek() {
		// Where taking a message costs nothing, waiting for several in turn is waiting for them all.
		if p.waits() && (e.overheads && e.cores == nil || !isWait(op)) {
			return true
		}
		switch op.Opcode {
		case collective.Waitall:
			for i := range c.posts {
				e.awaitPost(p, c, int32(i))
			}
			c.posts, c.firstPost = c.posts[:0], 0
			p.outstanding += c.expected
			c.expected = 0
		case collective.Wait:
			e.awaitPost(p, c, int32(op.Peer)-c.firstPost)
		case collective.Prepost:
			e.prepost(p, c, op)
		case collective.Drain:
			e.book(p, c.deferred)
		case collective.Fork:
			e.fork(p, c, op)
			c.ops = c.ops[1:]
			return true // for its first round to be posted
		case collective.Join:
			e.join(p)
		case collective.Reduce, collective.Copy, collective.Allocate:
			if !e.workLocally(p, c, op) {
				return false
			}
		default:
			s, posted := e.postOp(p, c, op)
			switch {
			case !posted:
				return false
			case op.Opcode == collective.Expect:
				e.expect(p, s)
			case !isBlocking(op):
				c.keep(s)
			case s != 0:
				e.await(p, s)
			}
		}
		c.ops = c.ops[1:]
	}
	e.endCall(c)
	p.call, p.phase = nil, finished
	p.flops += o.action.Amount
	return true
}

// keep notes a non-blocking post. It forgets those at the front that are over, so that a long ring needs no long list.
func (c *call) keep(s side) {
	if n := len(c.posts); n == cap(c.posts) {
		over := 0
		for over < n && c.posts[over] == 0 {
			over++
		}
		if 2*over >= n {
			c.posts = slices.Delete(c.posts, 0, over)
			c.firstPost += int32(over)
		}
	}
	c.posts = slab.Grow(c.posts)
	c.posts[len(c.posts)-1] = s
}

func (e *engine) awaitPost(p *process, c *call, i int32) {
	if i >= 0 && c.posts[i] != 0 {
		e.await(p, c.posts[i])
		c.posts[i] = 0
	}
}

// icollective makes the request of a non-blocking collective, and has its first round posted.
func (e *engine) icollective(p *process) bool {
	if !e.startCall(p, p.op) {
		return false
	}
	c := p.call
	p.call = nil
	// Calls may overtake each other, so each has a channel of its own, above those of the kinds.
	const kinds, channels = 1 << 8, 1 << 30
	me := member{p.pid, c.comm}
	c.channel = match.Private(kinds + e.icollectives[me])
	e.icollectives[me] = (e.icollectives[me] + 1) % channels
	c.request = e.newRequest(p, collectiveName)
	r := &e.requests[c.request]
	r.call, r.parts = c, 1
	if flops := p.op.action.Amount; flops > 0 {
		r.reduces = true
		e.reductions[c.request] = flops
	}
	p.icalls++
	e.enqueue(p, c.request)
	p.posting, p.phase = c, finished
	return true
}

// postRound posts the round that the process has begun. It returns false if the process sleeps for an overhead.
func (e *engine) postRound(p *process) bool {
	c := p.posting
	for op := c.peek(); op != nil && !isWait(op); op = c.peek() {
		if op.Opcode.IsLocal() {
			if !e.workLocally(p, c, op) {
				return false
			}
			c.ops = c.ops[1:]
			continue
		}
		s, posted := e.postOp(p, c, op)
		if !posted {
			return false
		}
		if s != 0 {
			e.attach(c.request, s)
		}
		c.ops = c.ops[1:]
		if isBlocking(op) {
			break
		}
	}
	for isWait(c.peek()) {
		c.ops = c.ops[1:]
	}
	p.posting = nil
	if p.thread != nil {
		e.wakeFollowers(p)
	}
	r := &e.requests[c.request]
	if c.peek() != nil {
		if r.parts == 1 {
			e.endRound(p, c, 0)
		}
		return true
	}
	r.call = nil
	p.icalls--
	if r.serial == 0 { // a wait has taken it already
		p.outstanding--
		e.free(p, c.request)
	} else {
		e.finishPart(p, c.request, 0)
	}
	e.endCall(c)
	return true
}

// endRound notes that nothing of a call is in flight, since a side is done.
func (e *engine) endRound(p *process, c *call, by side) {
	if p.posting == c {
		return
	}
	if p.thread != nil && by != 0 {
		p = e.posterOf(p, c)
	}
	p.due.append(c)
	if p.isBlocked() {
		e.unblock(p, by)
	}
}

// nextRound takes the messages of the first call that is due, and begins its next round.
func (e *engine) nextRound(p *process) {
	c := p.due.first
	p.due.first, p.posting = c.next, c
	e.awaitSides(p, &e.requests[c.request])
}
