package replay

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/replay/internal/protocol"
	"github.com/retrace-mpi/retrace/tracing"
)

// A DeadlockError says that some ranks wait for ever.
type DeadlockError struct {
	// Time is the date of the last thing that happened.
	Time float64
	// Blocked and Ranks count the ranks that wait, and all.
	Blocked, Ranks int
	// Cycle is the length of a cycle of ranks that wait for each other, or 0.
	Cycle int
	// Waits describes a few: that cycle first, then the ranks whose peer has ended.
	Waits []Wait
	// onWindow says that one of those is for a lock or an epoch.
	onWindow bool
}

// A Wait is one rank's part in a deadlock.
type Wait struct {
	tracing.Process
	Position tracing.Position
	// Site is where the program has made the call, if the trace says.
	Site tracing.Lead
	// Cause says whom it waits for, and Hint what comes nearest to what it needs, if anything does.
	Cause, Hint string
}

// Error gives the date, each of the Waits at its position, and a remedy.
func (e *DeadlockError) Error() string {
	var b strings.Builder
	fmt.Fprintf(&b, "deadlock at %.9g s: %d of %d ranks blocked for ever", e.Time, e.Blocked, e.Ranks)
	if e.Cycle > 0 {
		fmt.Fprintf(&b, ", %d of them in a cycle", e.Cycle)
	}
	for _, w := range e.Waits {
		fmt.Fprintf(&b, "\n%v: %s", w.Position, w.Cause)
		if site := w.Site.String(); site != "" {
			fmt.Fprintf(&b, "\n  called at %s", human.Name(site))
		}
		if w.Hint != "" {
			fmt.Fprintf(&b, "\n  %s", w.Hint)
		}
	}
	if rest := e.Blocked - len(e.Waits); rest > 0 {
		fmt.Fprintf(&b, "\nand %d more", rest)
	}
	if e.onWindow {
		b.WriteString("\nTake locks in one order and give them back before waiting for others; give each win_post a win_start and a win_complete at the ranks of its group.")
		return b.String()
	}
	b.WriteString("\nGive each send a receive with the same peers and tag, and order the calls or make them non-blocking; retrace check lists unmatched messages.")
	return b.String()
}

// shownWaits keeps the report short, however many ranks there are.
const shownWaits = 8

func (e *engine) deadlock() *DeadlockError {
	stuck := e.stuckSides()
	peerOf := func(pid tracing.PID) tracing.PID {
		s := stuck[pid]
		if s == 0 {
			return match.AnySource
		}
		return e.awaitedRank(s)
	}
	cycle := e.findCycle(peerOf)
	report := &DeadlockError{Time: e.network.Now, Blocked: e.running, Cycle: len(cycle)}
	shown := slices.Clone(cycle[:min(len(cycle), shownWaits)])
	for _, rootCauses := range []bool{true, false} {
		for p := range e.eachProcess {
			if len(shown) == shownWaits {
				break
			}
			peer := peerOf(p.id)
			if stuck[p.id] != 0 && rootCauses == (peer < 0 || e.processes[peer].state == exited) && !slices.Contains(shown, p.id) {
				shown = append(shown, p.id)
			}
		}
	}
	for _, pid := range shown {
		report.Waits = append(report.Waits, e.describeWait(&e.processes[pid], stuck[pid]))
		report.onWindow = report.onWindow || e.windowCause(&e.processes[pid], stuck[pid]) != ""
	}
	for p := range e.eachProcess {
		if p.state == probing && len(report.Waits) < shownWaits {
			v := p.wanted()
			cause := fmt.Sprintf("%s probes for %s to send tag %v", p.name(), e.rankName(v.Src), tracing.Tag(v.Channel))
			report.Waits = append(report.Waits, p.waitFor(cause))
		}
	}
	e.describeFileWaits(report)
	for j := range e.jobs {
		report.Ranks += len(e.jobs[j].pids)
	}
	return report
}

// unmatched yields the side of each message that only one process has posted.
func (e *engine) unmatched(yield func(side) bool) {
	for id := range protocol.MessageID(len(e.messages)) {
		for _, end := range []match.End{match.Sender, match.Receiver} {
			sides := &e.messages[id].sides
			if sides[end].stage >= inFlight && sides[end.Other()].stage < inFlight && !yield(sideOf(id, end)) {
				return
			}
		}
	}
}

// precedes orders the posts of a job by what the trace says of them, not by the ids of their messages.
func (e *engine) precedes(a, b side) bool {
	order := func(s side) []int32 {
		m, end := &e.messages[s.message()], s.end()
		return []int32{int32(e.rankOf(tracing.World, m.owner(end))), m.sides[end].index, int32(e.rankOf(tracing.World, m.owner(end.Other()))), int32(end)}
	}
	return slices.Compare(order(a), order(b)) < 0
}

// stuckSides returns, by id, the earliest post that each blocked process waits for.
func (e *engine) stuckSides() []side {
	stuck := make([]side, len(e.processes))
	for s := range e.unmatched {
		owner, state := e.messages[s.message()].owner(s.end()), e.state(s)
		needed := state.stage == awaited || state.stage == expected
		p := &e.processes[owner]
		if needed {
			p = e.threadOf(owner, state.thread)
		}
		if r := &e.requests[state.request]; state.request != 0 && state.stage == inFlight {
			p = e.threadOf(owner, r.thread)
			needed = r.serial == 0 || p.state == blockedAny && !r.spared
		}
		if needed && (stuck[p.id] == 0 || e.precedes(s, stuck[p.id])) {
			stuck[p.id] = s
		}
	}
	return stuck
}

// findCycle returns processes of which each waits for the next, and the last for the first.
func (e *engine) findCycle(peerOf func(tracing.PID) tracing.PID) []tracing.PID {
	walk := make([]tracing.PID, len(e.processes)) // where the walk that first passed began
	for p := range e.eachProcess {
		pid := p.id
		for ; pid > 0 && walk[pid] == 0; pid = peerOf(pid) {
			walk[pid] = p.id
		}
		if pid > 0 && walk[pid] == p.id {
			cycle := []tracing.PID{pid}
			for next := peerOf(pid); next != pid; next = peerOf(next) {
				cycle = append(cycle, next)
			}
			return cycle
		}
	}
	return nil
}

func (e *engine) rankName(pid tracing.PID) string {
	if pid < 0 {
		return "any rank"
	}
	return fmt.Sprintf("rank %d", e.processes[pid].rank)
}

func (e *engine) describeWait(p *process, s side) Wait {
	m := &e.messages[s.message()]
	peer := e.awaitedRank(s)
	var b strings.Builder
	if len(e.jobs) > 1 {
		fmt.Fprintf(&b, "job %q: ", p.job.Name)
	}
	fmt.Fprintf(&b, "%s waits in %v for ", p.name(), p.op.action.Kind)
	act := fmt.Sprintf("%s to %s", e.rankName(peer), [2]string{"receive", "send"}[s.end()])
	switch onWindow := e.windowCause(p, s); {
	case onWindow != "":
		b.WriteString(onWindow)
	case m.Channel.IsPrivate():
		b.WriteString(act + " its part")
	case m.Channel == match.AnyTag:
		b.WriteString(act + " any tag")
	default:
		fmt.Fprintf(&b, "%s tag %d", act, m.Channel)
	}
	if index := m.sides[s.end()].index; index != p.index {
		fmt.Fprintf(&b, " (posted at %v)", p.positionOf(index))
	}
	if peer > 0 && e.processes[peer].state == exited {
		fmt.Fprintf(&b, ", but %s has ended", e.rankName(peer))
	}
	wait := p.waitFor(b.String())
	wait.Hint = e.hint(p, s)
	return wait
}

// waitFor returns the wait of a process in its present call.
func (p *process) waitFor(cause string) Wait {
	wait := Wait{Process: p.identity(), Position: p.position(), Cause: cause}
	if path := p.job.trace.Frame(p.cursor.Call().Site); path != nil {
		wait.Site = path.CallLead()
	}
	return wait
}

// eagerHint is for a send that may have returned at once on the machine where it was recorded.
func (e *engine) eagerHint(s side) string {
	m := &e.messages[s.message()]
	if !e.params.Real.On() || s.end() != match.Sender || m.Mode != protocol.Standard {
		return ""
	}
	transport := "network"
	if e.hosts[m.Src] == e.hosts[m.Dst] {
		transport = "host"
	}
	return fmt.Sprintf("; the send waits because its %d bytes are above mpi/%s/eager-limit", m.Bytes, transport)
}

// hint names the counterpart that comes nearest to an unmatched side: the
// peer's own, further down; one of another tag; or one of another rank.
func (e *engine) hint(p *process, s side) string {
	m := &e.messages[s.message()]
	peer := e.awaitedRank(s)
	if m.Channel.IsPrivate() {
		if other := &e.processes[peer]; other.state != exited && other.thread == nil {
			return fmt.Sprintf("rank %d is in %v at %v", other.rank, other.op.action.Kind, other.position())
		}
		return ""
	}
	theirs, yours := [2]string{"receives", "sends"}[s.end()], [2]string{"send", "receive"}[s.end()]
	if peer > 0 {
		if other, index := &e.processes[peer], e.laterCounterpart(s); index >= 0 && other.thread == nil {
			return fmt.Sprintf("rank %d %s it at %v, but is blocked before that, at %v",
				other.rank, theirs, other.positionOf(index), other.position()) + e.eagerHint(s)
		}
	}
	nearest, best := side(0), 0
	for candidate := range e.unmatched {
		c := &e.messages[candidate.message()]
		if candidate.end() == s.end() || c.Channel.IsPrivate() || e.processes[c.Dst].job != p.job {
			continue
		}
		if score := closeness(m.Envelope, c.Envelope); score > best || score == best && best > 0 && e.precedes(candidate, nearest) {
			nearest, best = candidate, score
		}
	}
	if nearest == 0 {
		return ""
	}
	c := &e.messages[nearest.message()]
	other := &e.processes[c.owner(nearest.end())]
	at := other.positionOf(c.sides[nearest.end()].index)
	if best == samePeers {
		return fmt.Sprintf("rank %d %s tag %v, you %s tag %v (%v)", other.rank, theirs, tracing.Tag(c.Channel), yours, tracing.Tag(m.Channel), at)
	}
	return fmt.Sprintf("rank %d %s tag %v %s %s, which nothing matches (%v)", other.rank, theirs, tracing.Tag(c.Channel),
		[2]string{"from", "to"}[s.end()], e.rankName(c.owner(s.end())), at)
}

const samePeers = 2

// closeness is samePeers for envelopes that differ in their tag, 1 for those that differ in one peer, and else 0.
func closeness(a, b match.Envelope) int {
	src, dst := a.Src == b.Src || a.Src == match.AnySource || b.Src == match.AnySource, a.Dst == b.Dst
	switch {
	case src && dst:
		return samePeers
	case (src || dst) && a.Channel == b.Channel:
		return 1
	}
	return 0
}

// laterCounterpart returns the index of the peer's first action still to come that would match a side, or -1.
func (e *engine) laterCounterpart(s side) int32 {
	m := &e.messages[s.message()]
	peer := &e.processes[m.owner(s.end().Other())]
	ahead := peer.cursor.Clone()
	for ahead.NextCall() {
		o, tag := peer.job.opAt(&ahead), ahead.Offsets().Tag
		if o.comm != m.Comm {
			continue
		}
		receives := o.receives() && peer.wantedBy(o, tag).Accepts(m.Envelope)
		sends := o.sends() && m.Accepts(match.Envelope{Src: peer.pid, Dst: o.dst, Channel: match.Channel(o.sendTag + tag), Comm: o.comm})
		if s.end() == match.Sender && receives || s.end() == match.Receiver && sends {
			return int32(ahead.Index())
		}
	}
	return -1
}
