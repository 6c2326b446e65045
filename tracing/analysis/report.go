package analysis

import "github.com/retrace-mpi/retrace/tracing"

// A Report explains a replay. Times are seconds. Its JSON has one entry for
// each rank and is otherwise bounded: the segments of the critical path, the
// full list of links and the timeline are left out.
type Report struct {
	// Platform and Options are those of [tracing.Run].
	Platform string   `json:"platform"`
	Options  []string `json:"options"`
	Jobs     []Job    `json:"jobs"`
	// Caveats are those of the traces. The JSON of a replay has them beside the report.
	Caveats tracing.Caveats `json:"-"`

	SimulatedTime float64 `json:"simulated_time"`
	// IdealTime is the simulated time on an ideal network.
	IdealTime float64 `json:"ideal_time"`

	Verdict    Verdict    `json:"verdict"`
	Efficiency Efficiency `json:"efficiency"`
	// Times is the sum over all ranks.
	Times        Times        `json:"times"`
	CriticalPath CriticalPath `json:"critical_path"`
	// Ranks has those of all jobs, one job after the other.
	Ranks []RankTimes `json:"ranks"`
	// Links has every link that was used, by falling contention and then busy
	// time. HottestLinks is its first twenty.
	Links        []Link  `json:"-"`
	HottestLinks []Link  `json:"hottest_links"`
	Traffic      Traffic `json:"traffic"`
	// Timeline is nil without [Options.Timeline].
	Timeline *Timeline `json:"-"`
}

const hottestLinks = 20

// A Job describes one job of the replay.
type Job struct {
	Name    string  `json:"name"`
	Ranks   int     `json:"ranks"`
	Actions int     `json:"actions"`
	Start   float64 `json:"start"`
	End     float64 `json:"end"`
}

// RankTimes splits the life of a rank into classes, which add up to End less the start of its job.
type RankTimes struct {
	Job  tracing.JobID `json:"job"`
	Rank tracing.Rank  `json:"rank"`
	Host string        `json:"host"`
	End  float64       `json:"end"`
	Times
	// Critical is its time on the critical path.
	Critical float64 `json:"critical"`
	// Caused is how long the other ranks together waited for it.
	Caused float64 `json:"caused"`
	// Culprit is the rank for which it waited longest, and Link the link on
	// which it lost most. Their Time is 0 if there is none. They are exact for
	// a rank that has up to 32 culprits, and beyond that a lower bound.
	Culprit RankCulprit `json:"culprit,omitzero"`
	Link    LinkCulprit `json:"link,omitzero"`
}

// A RankCulprit is a rank of the same job, and how long it was waited for.
type RankCulprit struct {
	Rank tracing.Rank `json:"rank"`
	Time float64      `json:"time"`
}

// A LinkCulprit is a link, and the contention that it caused.
type LinkCulprit struct {
	Name string  `json:"name"`
	Time float64 `json:"time"`
}

// Efficiency holds the efficiencies of the POP model, as fractions. With u the
// compute time of each rank, T the simulated time and T₀ the ideal time:
type Efficiency struct {
	// Parallel is mean(u)/T, the product of the other three.
	Parallel float64 `json:"parallel"`
	// LoadBalance is mean(u)/max(u).
	LoadBalance float64 `json:"load_balance"`
	// Serialisation is max(u)/T₀.
	Serialisation float64 `json:"serialisation"`
	// Transfer is T₀/T.
	Transfer float64 `json:"transfer"`
}

// Report returns the findings, once the replay has ended. idealTime is the
// simulated time of the same replay on an ideal network. If it is not known
// pass 0: Serialisation is then 1, and Transfer stands for both.
func (a *Analyzer) Report(idealTime float64) *Report {
	if len(a.ranks) == 0 {
		return &Report{}
	}
	report := &Report{
		Platform: a.run.Platform, Options: append([]string{}, a.run.Options...), Caveats: a.run.Caveats(),
		SimulatedTime: a.end, IdealTime: idealTime, Times: a.total,
		Ranks: make([]RankTimes, 0, len(a.ranks)), Traffic: a.traffic.report(),
	}
	last, maxUseful := 0, 0.0
	for j, job := range a.run.Jobs {
		about := Job{job.Name, job.Trace.Ranks(), job.Trace.Len(), job.Start, job.Start}
		for rank := range about.Ranks {
			r := a.rankTimes(tracing.JobID(j), tracing.Rank(rank))
			if r.End > a.ranks[last].settled {
				last = len(report.Ranks)
			}
			about.End, maxUseful = max(about.End, r.End), max(maxUseful, r.Compute)
			report.Ranks = append(report.Ranks, r)
		}
		report.Jobs = append(report.Jobs, about)
	}

	path, jams := newCriticalPath(a.run, report.Ranks[last].Job, a.ranks[last].chain)
	start := path.NotStarted
	for _, s := range path.steps {
		report.Ranks[a.first[path.Job]+row(s.rank)].Critical += s.end - start
		start = s.end
	}
	report.CriticalPath = path
	report.Links = a.links.report(a.run, a.end, jams)
	report.HottestLinks = report.Links[:min(hottestLinks, len(report.Links))]
	report.Efficiency = efficiency(a.total.Compute/float64(len(a.ranks)), maxUseful, idealTime, a.end)
	report.Verdict = report.judge()
	if a.timeline != nil {
		report.Timeline = a.timeline.report(a.run, report)
	}
	return report
}

func (a *Analyzer) rankTimes(job tracing.JobID, rank tracing.Rank) RankTimes {
	r := &a.ranks[a.first[job]+row(rank)]
	times := RankTimes{Job: job, Rank: rank, Host: a.run.Jobs[job].Hosts[rank], End: r.settled, Times: r.times, Caused: r.caused}
	if top := r.culprits.top(); top.seconds > 0 {
		times.Culprit = RankCulprit{tracing.Rank(top.id), top.seconds}
	}
	if top := r.jammed.top(); top.seconds > 0 {
		times.Link = LinkCulprit{a.run.Link(tracing.LinkID(top.id)).Name, top.seconds}
	}
	return times
}

func efficiency(meanUseful, maxUseful, ideal, simulated float64) Efficiency {
	if ideal <= 0 {
		ideal = maxUseful
	}
	// Where there is nothing to do, nothing is lost.
	ratio := func(part, whole float64) float64 {
		if whole == 0 {
			return 1
		}
		return part / whole
	}
	return Efficiency{ratio(meanUseful, simulated), ratio(meanUseful, maxUseful), ratio(maxUseful, ideal), ratio(ideal, simulated)}
}
