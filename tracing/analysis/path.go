package analysis

import (
	"iter"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A span is a piece of a given action.
type span struct {
	note
	index   int32
	account accountID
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
	if before != nil && before.rank == self && before.index == r.index && before.account == r.account &&
		before.class == p.class && before.peer == tracing.NoRank && p.peer == tracing.NoRank {
		before = before.before
	}
	r.chain = &step{before, span{note{piece: p}, r.index, r.account}, self, delay}
}

// A CriticalPath is the chain of computations and messages that leads, without
// a gap, from date 0 to the end of the last rank. Nobody waits on it: it goes
// through the rank that is waited for.
type CriticalPath struct {
	// These add up to the simulated time, or to the part of it that the analysis is restricted to.
	// Latency, Bandwidth and Overhead are the class [Transfer].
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
	// trace has sites or regions, the ten places in the program. Actions has the cost of each kind of action.
	Lines   []Cost `json:"lines"`
	Actions []Cost `json:"actions"`

	profiler *Profiler
	// stretches are the steps, or those parts of them that the analysis is restricted to.
	stretches []stretch
}

// A stretch is a step, or a part of one.
type stretch struct {
	start float64
	span
	rank  tracing.Rank
	delay float64
}

// pathParts are seconds on the critical path.
type pathParts struct{ compute, latency, bandwidth, overhead, contention float64 }

func (s *stretch) parts() pathParts {
	switch length := s.end - s.start; {
	case s.class == Compute:
		return pathParts{compute: length}
	case s.class == Contention:
		return pathParts{contention: length}
	case s.peer == tracing.NoRank:
		return pathParts{overhead: length}
	default:
		return pathParts{latency: s.delay, bandwidth: length - s.delay}
	}
}

// of returns the part that a bound is about.
func (p pathParts) of(bound Bound) float64 {
	switch bound {
	case ByLatency:
		return p.latency
	case ByBandwidth:
		return p.bandwidth
	case ByOverhead:
		return p.overhead
	case ByContention:
		return p.contention
	}
	return p.compute
}

// Length returns the sum of the parts.
func (p *CriticalPath) Length() float64 { return p.NotStarted + p.Compute + p.communication() }

func (p *CriticalPath) communication() float64 {
	return p.Latency + p.Bandwidth + p.Overhead + p.Contention
}

// Segments yields the path in time order. A message is on it from the start of
// its transfer, and counts for the action that it releases.
func (p *CriticalPath) Segments() iter.Seq[Segment] {
	return func(yield func(Segment) bool) {
		if p.NotStarted > 0 {
			job, rank := &p.profiler.run.Jobs[p.Job], tracing.Rank(0)
			if len(p.stretches) > 0 {
				rank = p.stretches[0].rank
			}
			from := p.profiler.restriction.From
			place := Place{Process: tracing.Process{Job: p.Job, Rank: rank, PID: job.PIDs[rank]}, Kind: tracing.Init,
				Index: -1, Position: job.Trace.Position(rank, -1)}
			if !yield(Segment{Start: from, End: from + p.NotStarted, Class: NotStarted, Place: place, Peer: tracing.NoRank}) {
				return
			}
		}
		for _, s := range p.stretches {
			if !yield(p.profiler.segment(s.rank, s.start, s.span)) {
				return
			}
		}
	}
}

// newCriticalPath follows the chain of the rank that ends last. It also
// returns the contention on the path by link.
func newCriticalPath(profiler *Profiler, job tracing.JobID, last *step) (CriticalPath, map[tracing.LinkID]float64) {
	p := CriticalPath{Job: job, profiler: profiler}
	window, begin := &profiler.restriction, profiler.run.Jobs[job].Start
	if window.Region == "" {
		p.NotStarted = window.overlap(0, begin)
	}
	for s := last; s != nil && s.end > begin; s = s.before {
		start := begin
		if s.before != nil {
			start = max(begin, s.before.end)
		}
		if window.overlap(start, s.end) == 0 || !profiler.accounts[s.account].counts {
			continue
		}
		part := stretch{max(start, window.From), s.span, s.rank, s.delay}
		if part.start > start || s.end > window.end() {
			part.end, part.delay = min(s.end, window.end()), window.overlap(start, start+s.delay)
		}
		p.stretches = append(p.stretches, part)
	}
	slices.Reverse(p.stretches)
	jams := map[tracing.LinkID]float64{}
	for _, s := range p.stretches {
		parts := s.parts()
		p.Compute += parts.compute
		p.Latency += parts.latency
		p.Bandwidth += parts.bandwidth
		p.Overhead += parts.overhead
		p.Contention += parts.contention
		if s.class == Contention {
			jams[s.link] += parts.contention
		} else if s.class != Compute && s.peer != tracing.NoRank {
			p.Messages++
		}
	}
	return p, jams
}
