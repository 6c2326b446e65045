package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/internal/human"
)

// A Bound names what limits a run most.
type Bound string

// The bounds. The first three are the work of the ranks, the next four that of the network.
const (
	ByComputation   Bound = "computation"   // balanced work
	ByImbalance     Bound = "imbalance"     // some ranks have more work than others
	BySerialisation Bound = "serialisation" // ranks take turns to work
	ByLatency       Bound = "latency"
	ByBandwidth     Bound = "bandwidth"
	ByOverhead      Bound = "overhead"
	ByContention    Bound = "contention"
	ByIO            Bound = "io"      // reading and writing files
	ByStart         Bound = "start"   // the job that ends last begins late
	ByNothing       Bound = "nothing" // the run takes no time
)

// A Verdict says in words what limits a run.
type Verdict struct {
	Bound Bound `json:"bound"`
	// Headline names the bound, Evidence gives the figures behind it, and Advice says what to try.
	Headline string `json:"headline"`
	Evidence string `json:"evidence"`
	Advice   string `json:"advice"`
	// Where has the five places on the critical path that cost most of what bounds the run, sites before trace lines.
	Where []Cost `json:"where"`
}

func verdict(bound Bound, headline, evidence, advice string) Verdict {
	return Verdict{Bound: bound, Headline: headline, Evidence: evidence, Advice: advice}
}

// judge cuts the simulated time into causes, and names the largest. The
// critical path tells the network from the work; within the work, what exceeds
// the mean is imbalance up to the busiest rank's, and serialisation beyond it.
func (r *Report) judge() Verdict {
	if r.SimulatedTime == 0 {
		return verdict(ByNothing, "The run takes no time", "no rank computes, sleeps or waits", "check that the trace is the one you meant")
	}
	p := &r.CriticalPath
	if p.Length() == 0 {
		return verdict(ByNothing, "This part does not bound the run", "the critical path spends no time "+r.Restriction.String(),
			"look at the whole run to see what does")
	}
	share := func(seconds float64) string { return human.Percent(seconds / p.Length()) }
	var busiest *RankTimes
	mean := 0.0
	for i := range r.Ranks {
		if rank := &r.Ranks[i]; rank.Job == p.Job {
			mean += rank.Compute / float64(r.Jobs[p.Job].Ranks)
			if busiest == nil || rank.Compute > busiest.Compute {
				busiest = rank
			}
		}
	}
	type cause struct {
		seconds float64
		Verdict
	}
	faster := "speed up the costliest computations, or use faster hosts or more ranks"
	// An imbalance that is not the largest part may still be the cheapest to mend.
	const wellBalanced = 0.8
	if mean < wellBalanced*busiest.Compute {
		faster = fmt.Sprintf("spread the work more evenly, since %s computes %s more than the average rank; or %s",
			r.rankName(busiest), human.Percent(busiest.Compute/mean-1), faster)
	}
	work := []cause{
		{min(mean, p.Compute), verdict(ByComputation, "Computation bounds the run",
			"it is "+share(p.Compute)+" of the critical path", faster)},
		{min(busiest.Compute, p.Compute) - mean, verdict(ByImbalance, "Load imbalance bounds the run",
			fmt.Sprintf("%s computes for %s, the average rank for %s", r.rankName(busiest), human.Seconds(busiest.Compute), human.Seconds(mean)),
			"spread the work more evenly, beginning with that of "+r.rankName(busiest))},
		{p.Compute - busiest.Compute, verdict(BySerialisation, "Serialisation bounds the run",
			fmt.Sprintf("ranks take turns, so the critical path computes for %s and no rank for more than %s", human.Seconds(p.Compute), human.Seconds(busiest.Compute)),
			"send results earlier, pipeline in smaller pieces, or balance each phase by itself")},
	}
	network := []cause{
		{p.Latency, verdict(ByLatency, "Network latency bounds the run",
			fmt.Sprintf("it is %s of the critical path, over %s", share(p.Latency), human.Count(p.Messages, "message")),
			"send fewer and larger messages, synchronise less often, or place partners nearer to each other")},
		{p.Bandwidth, verdict(ByBandwidth, "Network bandwidth bounds the run",
			"moving bytes would be "+share(p.Bandwidth)+" of the critical path even on empty links",
			"send less, overlap messages with computation, or use faster links")},
		{p.Overhead, verdict(ByOverhead, "Message overheads bound the run",
			"they are "+share(p.Overhead)+" of the critical path",
			"send fewer and larger messages")},
		{p.Contention, verdict(ByContention, "Network contention bounds the run",
			"it is "+share(p.Contention)+" of the critical path"+r.worstJam(),
			"use faster links, another placement, or fewer messages at the same time")},
	}
	causes, communication := work, p.communication()
	if communication > p.Compute {
		causes = network
	}
	// A copy that a core makes looks like bandwidth on the path, but no link is to blame.
	if communication > p.Compute && r.CoreShare() > 0.5 {
		causes = []cause{{communication, verdict(ByOverhead, "The cores' work for MPI bounds the run",
			fmt.Sprintf("communication is %s of the critical path, and %s of it is calls, polls, copies and reductions", share(communication), human.Percent(r.CoreShare())),
			"send fewer messages, reduce and copy less, or poll less often; a faster network gains little")}}
	}
	if p.NotStarted > max(communication, p.Compute, p.IO) {
		return verdict(ByStart, "A late start bounds the run",
			"job "+human.Name(r.Jobs[p.Job].Name)+" begins at "+human.Seconds(r.Jobs[p.Job].Start)+" and ends last", "start it earlier")
	}
	if p.IO > max(communication, p.Compute) {
		return r.byIO()
	}
	return slices.MaxFunc(causes, func(a, b cause) int { return cmp.Compare(a.seconds, b.seconds) }).Verdict
}

// CoreShare is the fraction of all transfer and contention that is the work of cores.
func (r *Report) CoreShare() float64 {
	if r.CoreWork == 0 {
		return 0
	}
	return r.CoreWork / (r.Times.Transfer + r.Times.Contention)
}

// worstJam names the link with most contention on the critical path, as the end of a sentence.
func (r *Report) worstJam() string {
	if len(r.Links) == 0 {
		return ""
	}
	worst := slices.MaxFunc(r.Links, func(a, b Link) int { return cmp.Compare(a.Critical, b.Critical) })
	return fmt.Sprintf(", with %s on link %s", human.Percent(worst.Critical/r.CriticalPath.Length()), human.Name(worst.String()))
}

func (r *Report) rankName(rank *RankTimes) string {
	if len(r.Jobs) > 1 {
		return fmt.Sprintf("rank %d of %s", rank.Rank, human.Name(r.Jobs[rank.Job].Name))
	}
	return fmt.Sprintf("rank %d", rank.Rank)
}
