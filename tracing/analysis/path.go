package analysis

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A span is a piece of a given action.
type span struct {
	piece
	index int32
	kind  tracing.Kind
}

// A step is a link in a chain of causes. Steps never change and chains share
// them, so the garbage collector drops those that no rank or message goes back to.
type step struct {
	before *step
	span
	rank tracing.Rank
	// delay is the part of a transfer that passes before its bytes flow.
	delay float64
}

// extend adds p, if it takes any time, to the rank's chain.
func (r *rankState) extend(self tracing.Rank, p piece, delay float64) {
	before := r.chain
	if before != nil && p.end <= before.end {
		return
	}
	// The overheads of a batch are one step, however many messages it posts.
	if before != nil && before.rank == self && before.index == r.index && before.kind == r.kind &&
		before.class == p.class && before.peer == tracing.NoRank && p.peer == tracing.NoRank {
		before = before.before
	}
	r.chain = &step{before, span{p, r.index, r.kind}, self, delay}
}

// A CriticalPath is the chain of computations and messages that leads, without
// a gap, from date 0 to the end of the last rank. Nobody waits on it: it goes
// through the rank that is waited for.
type CriticalPath struct {
	// These add up to the simulated time. Latency, Bandwidth and Overhead are the class [Transfer].
	NotStarted float64 `json:"not_started"`
	Compute    float64 `json:"compute"`
	Latency    float64 `json:"latency"`
	Bandwidth  float64 `json:"bandwidth"`
	Overhead   float64 `json:"overhead"`
	Contention float64 `json:"contention"`

	// Job is the one that ends last, to which all the path belongs.
	Job tracing.JobID `json:"job"`
	// Messages counts the transfers on the path.
	Messages int `json:"messages"`
	// Lines holds the ten trace lines that cost most on the path or, where the
	// trace has locations, the ten places in the source. Actions has the cost of each kind of action.
	Lines   []Cost `json:"lines"`
	Actions []Cost `json:"actions"`

	run   *tracing.Run
	sites bool
	steps []*step
}

// A Cost is the time that some actions of one kind take on the critical path.
type Cost struct {
	// Position is the costliest of them in the trace, and Rank its rank.
	tracing.Position
	Rank tracing.Rank `json:"rank"`
	// Start and End are when the path enters and leaves that one.
	Start float64 `json:"start"`
	End   float64 `json:"end"`
	// Site is the place in the source that they share, if that is what groups them.
	Site   tracing.Position `json:"site,omitzero"`
	Action string           `json:"action"`
	Count  int              `json:"count"`
	Time   float64          `json:"time"`

	longest float64 // the time of the one at Position
}

const costliestLines = 10

// Segments yields the path in time order. A message is on it from the start of
// its transfer, and counts for the action that it releases.
func (p *CriticalPath) Segments() iter.Seq[Segment] {
	return func(yield func(Segment) bool) {
		if p.run == nil {
			return
		}
		l := newLocator(p.run, p.Job, p.sites)
		if p.NotStarted > 0 {
			rank := tracing.Rank(0)
			if len(p.steps) > 0 {
				rank = p.steps[0].rank
			}
			idle := piece{p.NotStarted, tracing.NoRank, tracing.NoLink, NotStarted}
			if !yield(l.segment(rank, 0, span{idle, -1, tracing.Init})) {
				return
			}
		}
		start := p.NotStarted
		for _, s := range p.steps {
			if !yield(l.segment(s.rank, start, s.span)) {
				return
			}
			start = s.end
		}
	}
}

// newCriticalPath follows the chain of the rank that ends last. It also
// returns the contention on the path by link.
func newCriticalPath(run *tracing.Run, job tracing.JobID, last *step) (CriticalPath, map[tracing.LinkID]float64) {
	p := CriticalPath{Job: job, NotStarted: run.Jobs[job].Start, run: run, sites: hasSites(run.Jobs[job].Trace)}
	for s := last; s != nil && s.end > p.NotStarted; s = s.before {
		p.steps = append(p.steps, s)
	}
	slices.Reverse(p.steps)
	jams := map[tracing.LinkID]float64{}
	start := p.NotStarted
	for _, s := range p.steps {
		switch length := s.end - start; {
		case s.class == Compute:
			p.Compute += length
		case s.class == Contention:
			p.Contention += length
			jams[s.link] += length
		case s.peer == tracing.NoRank:
			p.Overhead += length
		default:
			p.Messages++
			p.Latency += s.delay
			p.Bandwidth += length - s.delay
		}
		start = s.end
	}
	p.price()
	return p, jams
}

// A visit is the time that the path spends in one action, between start and end.
type visit struct {
	Place
	start, end, time float64
}

// visits yields each action on the path once. The path may come back to a
// collective through other ranks, so a visit is open until its rank is seen in another action.
func (p *CriticalPath) visits(yield func(visit) bool) {
	open := map[tracing.Rank]visit{}
	for s := range p.Segments() {
		if s.Class == NotStarted {
			continue
		}
		v, seen := open[s.Rank]
		if !seen || v.Place != s.Place {
			if seen && !yield(v) {
				return
			}
			v = visit{Place: s.Place, start: s.Start}
		}
		v.end, v.time = s.End, v.time+(s.End-s.Start)
		open[s.Rank] = v
	}
	for _, rank := range slices.Sorted(maps.Keys(open)) {
		if !yield(open[rank]) {
			return
		}
	}
}

// price fills in Lines and Actions.
func (p *CriticalPath) price() {
	type group struct {
		site tracing.Position
		kind tracing.Kind
	}
	bySite, byKind := map[group]Cost{}, map[group]Cost{}
	lines := []Cost{}
	for v := range p.visits {
		kind := group{kind: v.Kind}
		byKind[kind] = byKind[kind].with(v)
		if v.Site.File != "" {
			site := group{v.Site, v.Kind}
			cost := bySite[site].with(v)
			cost.Site = v.Site
			bySite[site] = cost
		} else if lines = append(lines, Cost{}.with(v)); len(lines) > 4*costliestLines {
			lines = costliest(lines, costliestLines)
		}
	}
	p.Lines = costliest(slices.AppendSeq(lines, maps.Values(bySite)), costliestLines)
	p.Actions = costliest(slices.AppendSeq([]Cost{}, maps.Values(byKind)), len(byKind))
}

func (c Cost) with(v visit) Cost {
	if v.time > c.longest {
		c.Position, c.Rank, c.Action = v.Position, v.Rank, v.Kind.String()
		c.Start, c.End, c.longest = v.start, v.end, v.time
	}
	c.Count++
	c.Time += v.time
	return c
}

func costliest(costs []Cost, n int) []Cost {
	slices.SortFunc(costs, func(a, b Cost) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Action, b.Action))
	})
	return costs[:min(n, len(costs))]
}
