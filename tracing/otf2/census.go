package otf2

import (
	"maps"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A census is what the ranks' messages say about the calls that have no events.
type census struct {
	// surplus is the number of sends less that of receives.
	surplus int
	// recorded holds the functions of which some call has events.
	recorded map[string]bool
	// ends are kept only for EZTrace.
	ends []messageEnd
}

// settle says what a loss means, now that all ranks are read. A call without
// events had MPI_PROC_NULL for its peer if the recorder gives that function
// events otherwise, and no message lacks an end.
func (c *census) settle(t tally, by recorder) loss {
	switch {
	case t.loss == silentCall && c.recorded[t.detail] && c.surplus == 0:
		return noLoss
	case t.loss == silentCall:
		return unrecordedCall
	case t.loss == openReceive && c.surplus <= 0 && by != ezTrace:
		return unusedReceive
	case t.loss == openReceive:
		return unfinishedRequest
	}
	return t.loss
}

// findings gathers the losses of all locations.
func (a *archive) findings(programs []program) ([]tracing.Finding, error) {
	whole := census{recorded: map[string]bool{}}
	for i := range programs {
		whole.surplus += programs[i].census.surplus
		maps.Copy(whole.recorded, programs[i].census.recorded)
	}
	var all tallies
	for i := range programs {
		for _, t := range programs[i].tallies {
			t.loss = whole.settle(t, a.recorder)
			if t.loss != noLoss {
				all.add(t)
			}
		}
	}
	if !slices.ContainsFunc(all, func(t tally) bool { return t.loss == unfinishedRequest }) {
		findUnmatched(programs, &all)
	}
	general, err := a.recorderFindings()
	return append(all.findings(), general...), err
}

// An envelope is what a send and its receive have in common.
type envelope struct {
	comm     *comm
	src, dst tracing.Rank
	tag      uint32
}

// A messageEnd is a send, which counts 1, or a receive, which counts -1.
type messageEnd struct {
	envelope
	count int
	event uint32
}

// countEnd adds a send or a receive to the census.
func (r *rankReader) countEnd(c *comm, peer tracing.Rank, count int) {
	r.census.surplus += count
	if r.recorder != ezTrace {
		return
	}
	me, _ := c.find(r.rank, r.rank)
	e := envelope{c, me, peer, r.event.Tag}
	if count < 0 {
		e.src, e.dst = peer, me
	}
	r.census.ends = append(r.census.ends, messageEnd{e, count, r.number})
}

// findUnmatched tallies the first message that lacks its other end. EZTrace
// hides some receives, and gives persistent ones the wrong sender.
func findUnmatched(programs []program, all *tallies) {
	surplus := map[envelope]int{}
	for i := range programs {
		for _, end := range programs[i].census.ends {
			surplus[end.envelope] += end.count
		}
	}
	for i := range programs {
		for _, end := range programs[i].census.ends {
			if surplus[end.envelope]*end.count > 0 {
				all.add(tally{unmatchedEnd, programs[i].position(end.event), tracing.Rank(i).String(), 1})
				return
			}
		}
	}
}
