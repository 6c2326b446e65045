package analysis

import (
	"fmt"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
)

// resumeFromFile classifies the time for which a call on a file has blocked a rank: a wait for the last member, and then io.
func (a *Analyzer) resumeFromFile(r *rankState, e *tracing.ResumeEvent) {
	t := &e.Transfer
	r.classify(piece{e.Since, tracing.NoRank, tracing.NoLink, Transfer})
	if t.Src.Rank != e.Rank {
		r.classify(piece{t.Started, t.Src.Rank, tracing.NoLink, WaitInCollective})
	}
	io := piece{e.Time, tracing.NoRank, tracing.NoLink, IO}
	r.classify(io)
	r.chain = a.flights.get(t.ID).chain
	a.extend(r, io, 0)
}

// SetTimeWithoutIO splits the efficiency of MPI-IO from that of serialisation, given the simulated
// time on an ideal network where files take no time either. A part of a run is left as it is.
func (r *Report) SetTimeWithoutIO(seconds float64) {
	if r.IdealTime <= 0 {
		return
	}
	// A wildcard may match otherwise, and so make that replay the longer one.
	r.IdealTimeWithoutIO = min(seconds, r.IdealTime)
	e := &r.Efficiency
	e.IO = r.IdealTimeWithoutIO / r.IdealTime
	if e.IO > 0 {
		e.Serialisation /= e.IO
	} else {
		e.Serialisation = 1 // nothing computes
	}
}

// byIO is the verdict on a run whose critical path is mostly in files.
func (r *Report) byIO() Verdict {
	p := &r.CriticalPath
	return verdict(ByIO, "Reading and writing files bounds the run",
		fmt.Sprintf("it is %s of the critical path", human.Percent(p.IO/p.Length())),
		"write less or less often, in fewer and larger calls; overlap it with computation; or use a faster file system, if the links of the hosts keep up")
}
