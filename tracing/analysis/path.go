package analysis

import (
	"iter"

	"github.com/retrace-mpi/retrace/tracing"
)

// extend adds p, if it takes any time, to the rank's chain.
func (a *Analyzer) extend(r *rankState, p piece, delay float64) {
	before := r.chain
	if before != noActivity {
		last := a.chains.at(before)
		if p.end <= last.end {
			return
		}
		// The overheads of a batch are one activity, however many messages it posts.
		if last.rank == r.rank && last.action == r.action && last.class == p.class && last.peer == tracing.NoRank && p.peer == tracing.NoRank {
			before = last.before
		}
	}
	r.chain = a.chains.add(activity{before, p, r.action, r.rank, delay})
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
	IO         float64 `json:"io"`

	// Job is the one that ends last, to which all the path belongs.
	Job tracing.JobID `json:"job"`
	// Messages counts the transfers on the path.
	Messages int `json:"messages"`
	// Lines holds the ten trace lines that cost most on the path or, where the
	// trace has sites or regions, the ten places in the program. Actions has the cost of each kind of action.
	Lines   []Cost `json:"lines"`
	Actions []Cost `json:"actions"`

	profiler *Profiler
	chain    *finishedChain
}

// A stretch is an activity on the critical path, or the part of it that the analysis is restricted to.
type stretch struct {
	start float64
	activity
}

// pathParts are seconds on the critical path.
type pathParts struct{ compute, latency, bandwidth, overhead, contention, io float64 }

func (s *stretch) parts() pathParts {
	switch length := s.end - s.start; {
	case s.class == Compute:
		return pathParts{compute: length}
	case s.class == Contention:
		return pathParts{contention: length}
	case s.class == IO:
		return pathParts{io: length}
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
	case ByIO:
		return p.io
	}
	return p.compute
}

// Length returns the sum of the parts.
func (p *CriticalPath) Length() float64 { return p.NotStarted + p.Compute + p.communication() + p.IO }

func (p *CriticalPath) communication() float64 {
	return p.Latency + p.Bandwidth + p.Overhead + p.Contention
}

// Segments yields the path in time order. A message is on it from the start of
// its transfer, and counts for the action that it releases. The path of a long
// run is read from a temporary file, so look at [CriticalPath.Err] afterwards.
func (p *CriticalPath) Segments() iter.Seq[Segment] {
	return func(yield func(Segment) bool) {
		if p.NotStarted > 0 && !yield(p.beforeStart()) {
			return
		}
		for s := range p.stretches {
			if !yield(p.profiler.segment(s.rank, s.start, span{blockedPiece{piece: s.piece}, s.action})) {
				return
			}
		}
	}
}

// Err says why [CriticalPath.Segments] has ended early, if it has.
func (p *CriticalPath) Err() error {
	if p.chain == nil {
		return nil
	}
	return p.chain.failure()
}

// beforeStart returns the segment in which the job has not begun. It counts for the first rank on the path.
func (p *CriticalPath) beforeStart() Segment {
	rank := tracing.Rank(0)
	for s := range p.stretches {
		rank = s.rank
		break
	}
	job, from := &p.profiler.run.Jobs[p.Job], p.profiler.restriction.From
	instance := Instance{Process: tracing.Process{Job: p.Job, Rank: rank, PID: job.PIDs[rank]}, Kind: tracing.Init,
		Index: -1, Position: position(job, rank, 0), Scope: new(tracing.Scope)}
	return Segment{Start: from, End: from + p.NotStarted, Class: NotStarted, Instance: instance, Peer: tracing.NoRank}
}

// stretches yields what the restriction leaves of the path, in time order. The value is reused.
func (p *CriticalPath) stretches(yield func(*stretch) bool) {
	if p.chain == nil {
		return
	}
	window := &p.profiler.restriction
	reached := p.profiler.run.Jobs[p.Job].Start
	var s stretch
	for a := range p.chain.all {
		start := reached
		reached = max(reached, a.end)
		weight := p.profiler.accounts[a.action.account].weight(a.class)
		if window.overlap(start, a.end) == 0 || weight == 0 {
			continue
		}
		s = stretch{max(start, window.From), *a}
		if s.start > start || a.end > window.end() {
			s.end = min(a.end, window.end())
			s.delay = window.overlap(start, start+a.delay)
		}
		if weight < 1 { // samples do not say when in a computation a function ran, only for how long
			s.end = s.start + weight*(s.end-s.start)
		}
		if !yield(&s) {
			return
		}
	}
}

// sumPath makes the report's critical path of the chain of the rank that ends last, and books its
// time to ranks and accounts. It returns the contention on the path by link.
func (a *Analyzer) sumPath(report *Report, last row) map[tracing.LinkID]float64 {
	p := &report.CriticalPath
	*p = CriticalPath{Job: report.Ranks[last].Job, profiler: &a.profiler, chain: a.chains.finish(a.ranks[last].chain)}
	if a.options.Region == "" {
		p.NotStarted = a.options.overlap(0, a.run.Jobs[p.Job].Start)
	}
	for i := range a.profiler.accounts {
		a.profiler.accounts[i].Critical = 0
		a.profiler.accounts[i].criticalWork = 0
	}
	ranks := report.Ranks[a.profiler.first[p.Job]:]
	jams := map[tracing.LinkID]float64{}
	for s := range p.stretches {
		parts := s.parts()
		p.Compute += parts.compute
		p.Latency += parts.latency
		p.Bandwidth += parts.bandwidth
		p.Overhead += parts.overhead
		p.Contention += parts.contention
		p.IO += parts.io
		if s.class == Contention {
			jams[s.link] += parts.contention
		} else if s.class != Compute && s.peer != tracing.NoRank {
			p.Messages++
		}
		ranks[s.rank].Critical += s.end - s.start
		account := &a.profiler.accounts[s.action.account]
		account.Critical += (s.end - s.start) / account.weight(s.class)
		account.criticalWork += parts.compute / account.weight(s.class)
	}
	return jams
}
