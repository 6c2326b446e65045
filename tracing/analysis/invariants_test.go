package analysis_test

import (
	"context"
	"math"

	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
	Context() context.Context
}

// explain replays twice, and holds the report to everything that is true of any run.
func explain(t tester, jobs []replay.Job, options replay.Options) *analysis.Report {
	t.Helper()
	analyzer := analysis.New(analysis.Options{Timeline: true})
	w := &witness{analyzer: analyzer, meetings: map[meeting][]attendance{}, met: map[tracing.PID]int{}, hasThreads: jobs[0].Trace.HasThreads()}
	options.Tracers = []tracing.Tracer{w, analyzer}
	result, err := replay.RunJobs(t.Context(), jobs, options)
	if err != nil {
		t.Fatal(err)
	}
	options.Tracers, options.IdealNetwork = nil, true
	ideal, err := replay.RunJobs(t.Context(), jobs, options)
	if err != nil {
		t.Fatal(err)
	}
	report := analyzer.Report(ideal.SimulatedTime)
	c := checker{t, report, 1e-9 * result.SimulatedTime, w.hasThreads}
	c.equal("simulated time", report.SimulatedTime, result.SimulatedTime)
	c.equal("an action's classes less its length", w.worst, 0)
	c.ranks(result)
	c.path()
	c.meetings(w)
	c.timeline()
	return report
}

// A witness works out by itself what the analyzer must find in each action.
type witness struct {
	tracing.NopTracer
	analyzer *analysis.Analyzer
	// worst is the largest gap between an action's classes and its length.
	worst float64
	// meetings holds the collectives in which every rank needs all others; met counts them by process.
	meetings   map[meeting][]attendance
	met        map[tracing.PID]int
	hasThreads bool
}

type meeting struct {
	job tracing.JobID
	nth int
}

type attendance struct{ entered, waited float64 }

func (w *witness) CommOut(e *tracing.CommOutEvent) {
	last := w.analyzer.Classes(e)
	w.worst = max(w.worst, math.Abs(last.Total()-(e.Time-e.Entered)), math.Abs(last.Compute-e.Busy))
	switch e.Kind {
	case tracing.Barrier, tracing.Allreduce, tracing.Allgather, tracing.Allgatherv, tracing.Alltoall, tracing.Alltoallv, tracing.ReduceScatter:
		if w.hasThreads { // whose collectives come in no one order
			return
		}
		m := meeting{e.Job, w.met[e.PID]}
		w.meetings[m] = append(w.meetings[m], attendance{e.Entered, last.WaitInCollective})
		w.met[e.PID]++
	}
}

type checker struct {
	tester
	*analysis.Report
	tolerance  float64
	hasThreads bool
}

func (c checker) equal(what string, got, want float64) {
	if !(math.Abs(got-want) <= c.tolerance) {
		c.Helper()
		c.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (c checker) ranks(result *replay.Result) {
	var caused, critical, jams float64
	for _, r := range c.Ranks {
		job := &result.Jobs[r.Job]
		c.equal("a rank's end", r.End, job.Ranks[r.Rank].End)
		c.equal("the sum of a rank's classes", job.Start+r.Total(), job.Ranks[r.Rank].End)
		caused, critical = caused+r.Caused, critical+r.Critical
	}
	for _, l := range c.Links {
		if l.Busy < 0 || l.Busy > c.SimulatedTime+c.tolerance {
			c.Fatalf("link %+v in a run of %v s", l, c.SimulatedTime)
		}
		jams += l.Contention
	}
	c.equal("the waiting that has a culprit", caused, c.Times.LateSender+c.Times.LateReceiver+c.Times.WaitInCollective+c.Times.NoProgress)
	c.equal("the contention that has a culprit", jams, c.Times.Contention)
	c.equal("the ranks' parts of the critical path", c.CriticalPath.NotStarted+critical, c.SimulatedTime)

	var messages, bytes int64
	for _, cell := range c.Traffic.Cells {
		messages, bytes = messages+cell.Messages, bytes+cell.Bytes
	}
	for _, job := range result.Jobs {
		messages, bytes = messages-job.Messages, bytes-job.Bytes
	}
	if messages != 0 || bytes != 0 {
		c.Fatalf("the traffic is off by %d messages and %d bytes", messages, bytes)
	}
}

func (c checker) path() {
	p := &c.CriticalPath
	end := 0.0
	for s := range p.Segments() {
		waits := s.Class == analysis.LateSender || s.Class == analysis.LateReceiver || s.Class == analysis.WaitInCollective || s.Class == analysis.NoProgress
		if s.Start != end || s.End <= s.Start || waits {
			c.Fatalf("after %v the critical path has %+v", end, s)
		}
		if s.Class == analysis.Compute && !c.computes(s) {
			c.Fatalf("the critical path has %+v, when that rank does not compute", s)
		}
		end = s.End
	}
	c.equal("the end of the critical path", end, c.SimulatedTime)
	c.equal("the parts of the critical path", p.NotStarted+p.Compute+p.Latency+p.Bandwidth+p.Overhead+p.Contention+p.IO, c.SimulatedTime)
	actions := p.NotStarted
	for _, cost := range p.Actions {
		actions += cost.Time
	}
	c.equal("the actions on the critical path", actions, c.SimulatedTime)
	if min(p.Latency, p.Bandwidth) < -c.tolerance {
		c.Fatalf("got %+v", p)
	}
}

// computes looks a computation of the critical path up in the timeline, where that is cheap.
func (c checker) computes(s analysis.Segment) bool {
	if len(c.Jobs) > 1 || c.Jobs[0].Actions > 2000 {
		return true
	}
	// Of threads that compute at once, the timeline has only one.
	computing := 0.0
	for own := range c.Timeline.Segments(int(s.Rank)) {
		if own == s {
			return true
		}
		if own.Class == analysis.Compute {
			computing += max(min(own.End, s.End)-max(own.Start, s.Start), 0)
		}
	}
	return c.hasThreads && (computing >= s.End-s.Start-c.tolerance || s.Kind != tracing.Compute)
}

func (c checker) meetings(w *witness) {
	for _, attendances := range w.meetings {
		latest := 0.0
		for _, a := range attendances {
			latest = max(latest, a.entered)
		}
		for _, a := range attendances {
			c.equal("the wait in a collective that needs all", a.waited, latest-a.entered)
		}
	}
}

func (c checker) timeline() {
	if c.Timeline.Columns > 0 {
		return
	}
	for row, rank := range c.Ranks {
		var sums [analysis.NotStarted]float64
		for s := range c.Timeline.Segments(row) {
			sums[s.Class] += s.End - s.Start
		}
		for class := range analysis.NotStarted {
			c.equal("the timeline's "+class.String(), sums[class], rank.Of(class))
		}
	}
}
