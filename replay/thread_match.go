package replay

import (
	"iter"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/replay/internal/protocol"
	"github.com/retrace-mpi/retrace/tracing"
)

// If several threads of a rank send or receive with one envelope, each post must meet the one that it met when it was recorded:
// a thread that took another's message might never send the answer that is waited for. So the posts at both ends are
// numbered, and the number goes into the key that they are matched by. Those of several threads count in the order of their
// lines, whenever they are posted.
//
// There is one exception. The line of a blocking call stands where it has returned, which may be far below its post:
//
//	0 thread 1
//	0 irecv 1 7 8 0 req=1    number 2, since it is still pending when the next has its message
//	0 thread 0
//	0 recv 1 7 8 0           number 1
//
// So it goes before the non-blocking posts that are still pending, and have come since the last call of its own thread.

// An endpoint is one end of the messages that have an envelope.
type endpoint struct {
	envelope match.Envelope
	end      match.End
}

// A contest is about an envelope that several threads use at one end, or at both. Its arrays are indexed by end.
type contest struct {
	isShared [2]bool
	// posts counts those at an end that is not shared.
	posts [2]int
	// All messages up to sent have been sent, and so have those in sentEarly.
	sent      int
	sentEarly map[int]bool
}

// A postLine is an end of the action at an index of a rank's stream.
type postLine struct {
	index int
	end   match.End
}

// endpoints yields where an action of a rank posts or probes, given the offset of its tags.
func (p *process) endpoints(o *op, tag tracing.Tag) iter.Seq[endpoint] {
	return func(yield func(endpoint) bool) {
		if p.isSelfExchange(o) {
			return
		}
		if o.sends() && o.dst != nullPID && !yield(endpoint{p.sentBy(o, tag), match.Sender}) {
			return
		}
		if (o.receives() && !o.unmet || o.opcode == doProbe) && o.src != nullPID {
			yield(endpoint{p.wantedBy(o, tag), match.Receiver})
		}
	}
}

func (p *process) sentBy(o *op, tag tracing.Tag) match.Envelope {
	return match.Envelope{Src: p.pid, Dst: o.dst, Channel: match.Channel(o.sendTag + tag), Comm: o.comm}
}

func (p *process) isSelfExchange(o *op) bool {
	return o.opcode == doSendRecv && o.src == p.pid && o.dst == p.pid
}

// findContests finds those of a job that has not begun. A wildcard would not match a number, so its rank receives without.
func (e *engine) findContests(j *job) {
	hasWildcard := map[tracing.PID]bool{}
	for _, pid := range j.pids {
		p := &e.processes[pid]
		if p.thread == nil {
			continue
		}
		for _, at := range p.sharedEndpoints() {
			receiver := at.envelope.Dst
			if _, isKnown := hasWildcard[receiver]; !isKnown {
				hasWildcard[receiver] = e.processes[receiver].hasWildcard()
			}
			if !hasWildcard[receiver] {
				e.contest(at)
			}
		}
		if len(e.contests) > 0 {
			p.thread.shifts = e.findShifts(p)
		}
	}
}

func (e *engine) contest(at endpoint) {
	if e.contests == nil {
		e.contests = map[match.Envelope]*contest{}
	}
	if e.contests[at.envelope] == nil {
		e.contests[at.envelope] = &contest{sentEarly: map[int]bool{}}
	}
	e.contests[at.envelope].isShared[at.end] = true
}

func (e *engine) isContested(at endpoint) bool {
	c := e.contests[at.envelope]
	return c != nil && c.isShared[at.end]
}

// sharedEndpoints returns those that several threads of a rank use.
func (p *process) sharedEndpoints() (shared []endpoint) {
	const several tracing.Thread = -1
	users := map[endpoint]tracing.Thread{}
	var turn tracing.Thread
	for c := p.cursor.Clone(); c.NextCall(); {
		turn = c.ThreadAfter(turn)
		for at := range p.endpoints(p.job.opAt(&c), c.Offsets().Tag) {
			switch user, isKnown := users[at]; {
			case !isKnown:
				users[at] = turn
			case user != turn && user != several:
				users[at] = several
				shared = append(shared, at)
			}
		}
	}
	return shared
}

func (p *process) hasWildcard() bool {
	for c := p.cursor.Clone(); c.NextCall(); {
		if o := p.job.opAt(&c); (o.receives() || o.opcode == doProbe) && (o.anySource || o.recvTag == tracing.AnyTag) {
			return true
		}
	}
	return false
}

// findShifts returns what the exception for blocking calls adds to the numbers of a rank's posts, where it adds anything.
func (e *engine) findShifts(p *process) map[postLine]int {
	type request struct {
		endpoint
		index int
	}
	type call struct {
		index   int
		isProbe bool
	}
	shifts := map[postLine]int{}
	requests := map[tracing.Handle]request{}
	// pending holds the indexes of an endpoint's latest posts, back to one that is known to be matched.
	pending := map[endpoint][]int{}
	after := func(at endpoint, index int) []int {
		first, _ := slices.BinarySearch(pending[at], index+1)
		return pending[at][first:]
	}
	last := map[tracing.Thread]call{}
	var turn tracing.Thread
	for c := p.cursor.Clone(); c.NextCall(); {
		turn = c.ThreadAfter(turn)
		o := p.job.opAt(&c)
		for handle := range o.action.Requests {
			if r, isKnown := requests[handle]; isKnown && o.action.Target == tracing.ByHandle {
				pending[r.endpoint] = after(r.endpoint, r.index)
				delete(requests, handle)
			}
		}
		for at := range p.endpoints(o, c.Offsets().Tag) {
			switch {
			case o.opcode == doProbe || !e.isContested(at):
			case o.nonBlocking:
				pending[at] = append(pending[at], c.Index())
				requests[o.handle] = request{at, c.Index()}
			case at.end == match.Sender && !waitsForReceive(o, c.Offsets()), at.end == match.Receiver && last[turn].isProbe:
				delete(pending, at) // it has not waited for its match
			default:
				pending[at] = after(at, last[turn].index)
				for _, index := range pending[at] {
					shifts[postLine{index, at.end}]++
					shifts[postLine{c.Index(), at.end}]--
				}
			}
		}
		if _, hasBegun := last[turn]; !hasBegun || o.action.Kind != tracing.SwitchThread {
			last[turn] = call{c.Index(), o.opcode == doProbe}
		}
	}
	return shifts
}

// waitsForReceive guesses whether a blocking send did so when it was recorded.
func waitsForReceive(o *op, offsets tracing.Offsets) bool {
	const usuallyEager = 16 << 10
	return o.mode == protocol.Synchronous || o.mode != protocol.Buffered && o.bytes+int64(offsets.Count)*o.unit > usuallyEager
}

// numberPosts counts the contested posts of the line that a scan is at, and returns their numbers. A probe has that of the next receive.
func (e *engine) numberPosts(p *process, s *scan, o *op) (numbers [2]int) {
	for at := range p.endpoints(o, s.cursor.Offsets().Tag) {
		if !e.isContested(at) {
			continue
		}
		numbers[at.end] = s.posts[at] + 1 + p.thread.shifts[postLine{s.cursor.Index(), at.end}]
		if o.opcode != doProbe {
			s.posts[at]++
		}
	}
	return numbers
}

// numberOf returns that of the post which the action of a process makes at an end.
func (c *contest) numberOf(p *process, end match.End) int {
	if c.isShared[end] {
		return p.thread.line.numbers[end]
	}
	return c.posts[end] + 1
}

func (c *contest) noteSent(number int) {
	c.sentEarly[number] = true
	for c.sentEarly[c.sent+1] {
		c.sent++
		delete(c.sentEarly, c.sent)
	}
}

// keyOf returns what a post of the acting process is matched by.
func (e *engine) keyOf(v match.Envelope, end match.End) match.Envelope {
	c := e.contests[v]
	if c == nil {
		return v
	}
	number := c.numberOf(e.acting, end)
	c.posts[end]++
	if end == match.Sender {
		c.noteSent(number)
	}
	comms := len(e.acting.job.trace.Contents().Comms)
	v.Comm += tracing.CommID(number % (math.MaxInt32 / comms) * comms)
	return v
}

// hasSend reports whether the message that a process probes for has been sent.
func (e *engine) hasSend(p *process) bool {
	v := p.wanted()
	if c := e.contests[v]; c != nil {
		number := c.numberOf(p, match.Receiver)
		return number <= c.sent || c.sentEarly[number]
	}
	return e.matcher.HasSend(v)
}
