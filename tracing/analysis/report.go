package analysis

import (
	"cmp"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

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
	// IdealTimeWithoutIO is that time if files took none either: see [Report.SetTimeWithoutIO].
	IdealTimeWithoutIO float64 `json:"ideal_time_without_io,omitzero"`

	// Restriction is the part of the run that all below but the timeline is about.
	Restriction Restriction `json:"restriction,omitzero"`

	Verdict    Verdict    `json:"verdict"`
	Efficiency Efficiency `json:"efficiency"`
	// Times is the sum over all ranks.
	Times Times `json:"times"`
	// CoreWork is the same for [RankTimes.CoreWork].
	CoreWork     float64      `json:"core_work,omitzero"`
	CriticalPath CriticalPath `json:"critical_path"`
	// Profile and Regions say where in the program the time goes.
	Profile []ProfileRow  `json:"profile"`
	Regions []RegionTally `json:"regions"`
	// Functions and SourceLines have the longest own time first, and CallTree the outermost functions.
	// They are nil unless a trace has call paths.
	Functions   []FunctionTally `json:"functions,omitzero"`
	SourceLines []FunctionTally `json:"-"`
	CallTree    []*CallNode     `json:"-"`
	// Whole is the Profile with the times of the ranks, as [Compare] takes it.
	Whole *Profile `json:"-"`
	// Measured is nil for a trace without measured times, and for a part of a run.
	Measured *Comparison `json:"-"`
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
	Name    string `json:"name"`
	Ranks   int    `json:"ranks"`
	Actions int    `json:"actions"`
	// MPI is the library whose collectives it runs.
	MPI   string  `json:"mpi"`
	Start float64 `json:"start"`
	End   float64 `json:"end"`
	// Slowdown is how many times longer it takes beside the others than alone, for whoever knows that to fill in.
	Slowdown float64 `json:"slowdown,omitzero"`
	// HasThreads says that several threads of a rank call MPI.
	HasThreads bool `json:"-"`
}

// RankTimes splits the life of a rank into classes, which add up to End less the start of its job.
type RankTimes struct {
	Job  tracing.JobID `json:"job"`
	Rank tracing.Rank  `json:"rank"`
	Host string        `json:"host"`
	End  float64       `json:"end"`
	// Measured is how long it ran when it was recorded, or 0.
	Measured float64 `json:"measured,omitzero"`
	Times
	// CoreWork is the part of Transfer and Contention in which its own core worked for MPI: on calls,
	// posts, failed polls, copies and reductions. No faster network shortens it.
	CoreWork float64 `json:"core_work,omitzero"`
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
	Name  string  `json:"name"`
	Label string  `json:"label,omitzero"`
	Time  float64 `json:"time"`
}

// Efficiency holds the efficiencies of the POP model, as fractions. With u the
// compute time of each rank, T the simulated time and T₀ the ideal time:
type Efficiency struct {
	// Parallel is mean(u)/T, the product of the others.
	Parallel float64 `json:"parallel"`
	// LoadBalance is mean(u)/max(u).
	LoadBalance float64 `json:"load_balance"`
	// Serialisation is max(u)/T₀.
	Serialisation float64 `json:"serialisation"`
	// Transfer is T₀/T.
	Transfer float64 `json:"transfer"`
	// IO is 1 without MPI-IO. With it, and T₁ the ideal time without it, IO is T₁/T₀ and Serialisation max(u)/T₁.
	IO float64 `json:"io"`
}

// Report returns the findings, once the replay has ended. idealTime is the
// simulated time of the same replay on an ideal network. If it is not known
// pass 0: Serialisation is then 1, and Transfer stands for both.
// The report is whole only if [Analyzer.Err] is nil afterwards.
func (a *Analyzer) Report(idealTime float64) *Report {
	if len(a.ranks) == 0 {
		return &Report{}
	}
	report := &Report{
		Platform: a.run.Platform, Options: append([]string{}, a.run.Options...), Caveats: a.run.Caveats(),
		SimulatedTime: a.end, IdealTime: idealTime, Times: a.total, Restriction: a.options.Restriction,
		Ranks: make([]RankTimes, 0, len(a.ranks)), Traffic: a.traffic.report(),
	}
	last, maxUseful := 0, 0.0
	for j, job := range a.run.Jobs {
		about := Job{Name: job.Name, Ranks: job.Trace.Ranks(), Actions: job.Trace.Len(), MPI: job.MPI, Start: job.Start, End: job.Start,
			HasThreads: job.Trace.HasThreads()}
		for rank := range about.Ranks {
			r := a.rankTimes(tracing.JobID(j), tracing.Rank(rank))
			if r.End > a.ranks[last].settled {
				last = len(report.Ranks)
			}
			about.End, maxUseful = max(about.End, r.End), max(maxUseful, r.Compute)
			report.CoreWork += r.CoreWork
			report.Ranks = append(report.Ranks, r)
		}
		report.Jobs = append(report.Jobs, about)
	}

	jams := a.sumPath(report, row(last))
	entries := a.profiler.ledger()
	profile := a.profiler.profile(entries)
	report.Whole = profile
	report.Profile, report.Regions = profile.Rows, regionsOf(entries)
	if slices.ContainsFunc(a.run.Jobs, func(j tracing.Job) bool { return j.Trace.HasPaths() }) {
		report.Functions, report.SourceLines = a.profiler.functions(entries)
		report.CallTree = a.profiler.callTree(entries)
	}
	length := a.end
	if report.Restriction == (Restriction{}) {
		report.Measured = profile.BesideMeasured()
	} else {
		// What a part of the run would take on an ideal network is not known.
		report.IdealTime = 0
		length = slices.MaxFunc(report.Ranks, func(a, b RankTimes) int { return cmp.Compare(a.Total(), b.Total()) }).Total()
	}
	report.Links = a.links.report(a.run, a.end, jams)
	report.HottestLinks = report.Links[:min(hottestLinks, len(report.Links))]
	report.Efficiency = efficiency(a.total.Compute/float64(len(a.ranks)), maxUseful, report.IdealTime, length)
	report.Verdict = report.judge()
	report.Verdict.Where = report.CriticalPath.price(report.Verdict.Bound)
	a.chains.err = cmp.Or(a.chains.err, report.CriticalPath.Err())
	if a.timeline != nil {
		report.Timeline = a.timeline.report(&a.profiler, report)
	}
	return report
}

func (a *Analyzer) rankTimes(job tracing.JobID, rank tracing.Rank) RankTimes {
	r := &a.ranks[a.row(tracing.Process{Job: job, Rank: rank})]
	program := &a.run.Jobs[job].Trace.Contents().Programs[rank]
	times := RankTimes{Job: job, Rank: rank, Host: a.run.Jobs[job].Hosts[rank], End: r.settled,
		Measured: program.End - program.Start, Times: r.times, CoreWork: r.work, Caused: r.caused}
	if top := r.culprits.top(); top.seconds > 0 {
		times.Culprit = RankCulprit{tracing.Rank(top.id), top.seconds}
	}
	if top := r.jammed.top(); top.seconds > 0 {
		link := a.run.Link(tracing.LinkID(top.id))
		times.Link = LinkCulprit{link.Name, link.Label, top.seconds}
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
	return Efficiency{ratio(meanUseful, simulated), ratio(meanUseful, maxUseful), ratio(maxUseful, ideal), ratio(ideal, simulated), 1}
}
