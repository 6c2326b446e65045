package otf2

import (
	"context"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A lockstep copies the drafts of all ranks into the trace, and sizes their collectives on the way.
//
// The n-th collectives of the members of a communicator belong together, and the size of
// one follows from the totals of all. So a rank is copied up to its next collective and
// stops there, as if it ran. The last member to arrive sizes it, and all go on.
//
// Ranks may reach the collectives of two communicators in different orders, if those do not
// block. Then all have stopped, and some read on to their next collective, holding back the
// steps in between. Only those steps are ever in memory.
type lockstep struct {
	*merger
	writer *tracing.Writer
	ranks  []rankCopy
	// meetings is indexed by the trace's communicators.
	meetings []meeting
	// ready holds the ranks that may read on.
	ready []*rankCopy
	// arrivals and members are scratch for size.
	arrivals []arrival
	members  []*contribution
}

// A rankCopy is a rank on its way from its draft into the trace.
type rankCopy struct {
	*program
	rank   tracing.Rank
	cursor tracing.Cursor
	stream *tracing.Stream
	// held are the steps from its first collective without a size on, and released counts those that were held before.
	held     []heldStep
	released int
	// unsized counts the collectives without a size among held.
	unsized          int
	isReady, isEnded bool
}

type heldStep struct {
	step
	isUnsized bool
}

// A meeting holds the collectives of one communicator that some members have reached.
type meeting struct {
	// queues has the arrivals of each member, the oldest first. present counts those that are not empty.
	queues  [][]arrival
	present int
}

// An arrival is a collective that is the step of number held among those that a rank has held.
type arrival struct {
	contribution
	rank *rankCopy
	held int
}

// copyRanks returns the stream of each rank.
func (m *merger) copyRanks(ctx context.Context, programs []program, drafts, final *tracing.Builder) ([]rankCopy, error) {
	l := &lockstep{merger: m, writer: final.NewWriter(), ranks: make([]rankCopy, len(programs)), meetings: make([]meeting, len(m.contents.Comms))}
	for i := range programs {
		r := &l.ranks[i]
		*r = rankCopy{program: &programs[i], rank: tracing.Rank(i), cursor: drafts.Cursor(programs[i].draft.stream), stream: new(tracing.Stream)}
		l.wake(r)
	}
	for turn := 0; len(l.ready) > 0 || l.unblock(); turn++ {
		if turn%cancelEvery == 0 {
			if err := firstError(ctx, drafts, final); err != nil {
				return nil, err
			}
		}
		if last := len(l.ready) - 1; last >= 0 {
			r := l.ready[last]
			l.ready = l.ready[:last]
			r.isReady = false
			l.advance(r)
		}
	}
	l.writer.Flush()
	return l.ranks, firstError(ctx, drafts, final)
}

func (l *lockstep) wake(r *rankCopy) {
	if !r.isReady && !r.isEnded {
		r.isReady = true
		l.ready = append(l.ready, r)
	}
}

// advance copies a rank up to its next collective.
func (l *lockstep) advance(r *rankCopy) {
	l.writer.Select(r.stream)
	var s step
	for r.draft.next(&r.cursor, &s) {
		defined := s.action.Comm
		s.action.Comm = l.numberOf(defined, r.rank)
		switch {
		case needsSize(s.action.Kind):
			l.arrive(r, &s, l.definedComms[defined])
			return
		case len(r.held) > 0:
			r.held = append(r.held, heldStep{step: s})
		default:
			l.writer.Append(&s.action, int(s.event), s.call)
		}
	}
	r.isEnded = true
}

// needsSize reports whether the size of an action follows from the totals of its communicator's members.
func needsSize(kind tracing.Kind) bool {
	return kind.IsCollective() && !kind.IsOnWindow() && !kind.IsOnFile()
}

// arrive holds a rank's collective, and sizes it if the other members are there.
func (l *lockstep) arrive(r *rankCopy, s *step, c *comm) {
	m := &l.meetings[s.action.Comm]
	if m.queues == nil {
		m.queues = make([][]arrival, c.size())
	}
	a := arrival{contributionOf(&s.action, c, r.rank), r, r.released + len(r.held)}
	r.held = append(r.held, heldStep{*s, true})
	r.unsized++
	if len(m.queues[a.me]) == 0 {
		m.present++
	}
	m.queues[a.me] = append(m.queues[a.me], a)
	if m.present == len(m.queues) {
		l.size(m)
	}
}

// size settles the oldest collective of a meeting, among the members that have reached it.
func (l *lockstep) size(m *meeting) {
	l.arrivals = l.arrivals[:0]
	for i, queue := range m.queues {
		if len(queue) == 0 {
			continue
		}
		l.arrivals = append(l.arrivals, queue[0])
		m.queues[i] = dropFirst(queue, 1)
		if len(queue) == 1 {
			m.present--
		}
	}
	l.members = l.members[:0]
	for i := range l.arrivals {
		l.members = append(l.members, &l.arrivals[i].contribution)
	}
	first := &l.arrivals[0]
	whole := len(l.members) == len(m.queues) && shareRoot(l.members) &&
		!slices.ContainsFunc(l.members, func(other *contribution) bool { return other.kind != first.kind })
	sizes := l.sizer.size(l.members, whole)
	if doubt := l.sizer.doubt; doubt != noLoss && len(m.queues) > 1 {
		first.rank.lose(doubt, first.step().event, wire.RegionName(first.kind))
	}
	for i := range l.arrivals {
		a := &l.arrivals[i]
		held := a.step()
		sizeAction(&held.action, sizes[i])
		held.isUnsized = false
		a.rank.unsized--
		l.release(a.rank)
	}
}

func (a *arrival) step() *heldStep { return &a.rank.held[a.held-a.rank.released] }

// release copies the steps that a rank need hold no longer.
func (l *lockstep) release(r *rankCopy) {
	l.writer.Select(r.stream)
	count := 0
	for ; count < len(r.held) && !r.held[count].isUnsized; count++ {
		s := &r.held[count]
		l.writer.Append(&s.action, int(s.event), s.call)
	}
	r.released += count
	r.held = dropFirst(r.held, count)
	if len(r.held) == 0 {
		l.wake(r)
	}
}

// dropFirst keeps the room of a queue that becomes empty.
func dropFirst[T any](queue []T, count int) []T {
	if count == len(queue) {
		return queue[:0]
	}
	return queue[count:]
}

// unblock makes some progress when every rank has stopped. It reports false once all are copied.
func (l *lockstep) unblock() bool {
	// A collective that only ranks without further events lack will never be whole.
	seen, sized := map[tracing.CommID]bool{}, false
	for i := range l.ranks {
		held := l.ranks[i].held
		if len(held) == 0 || seen[held[0].action.Comm] {
			continue
		}
		comm := held[0].action.Comm
		seen[comm] = true
		if !l.awaitsAny(comm) {
			l.size(&l.meetings[comm])
			sized = true
		}
	}
	if sized {
		return true
	}

	// Let those read on that are least ahead, so that none runs away from the others.
	least := math.MaxInt
	for i := range l.ranks {
		if r := &l.ranks[i]; !r.isEnded {
			least = min(least, r.unsized)
		}
	}
	for i := range l.ranks {
		if r := &l.ranks[i]; r.unsized == least {
			l.wake(r)
		}
	}
	return len(l.ready) > 0
}

// awaitsAny reports whether a member of a communicator may still reach its oldest collective.
func (l *lockstep) awaitsAny(comm tracing.CommID) bool {
	for i, queue := range l.meetings[comm].queues {
		rank := tracing.Rank(i)
		if comm != tracing.World {
			rank = l.contents.Comms[comm].Members[i]
		}
		if len(queue) == 0 && !l.ranks[rank].isEnded {
			return true
		}
	}
	return false
}
