package replay

import (
	"slices"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/tracing"
)

// BuiltIn returns the cluster that serves when [Options.Platform] is nil. It has a host for each rank, with
// the cores that the fullest host needs. For SimGrid's traces it has SimGrid's model. For recordings and
// archives it has the real protocol with typical figures, unless a setting asks for SimGrid's.
// It has a file system only if some read or write has no measured time to keep.
func BuiltIn(jobs []Job, options Options) *platform.Platform {
	cluster := builtInCluster(jobs, options)
	for _, j := range jobs {
		if _, kind := firstUnmeasured(j.Trace); kind != 0 {
			return cluster.WithFileSystem(platform.FileSystem{Bandwidth: 1e9, Latency: 1e-3})
		}
	}
	return cluster
}

func builtInCluster(jobs []Job, options Options) *platform.Platform {
	ranks, cores := 0, 1
	for _, j := range jobs {
		ranks += j.Trace.Ranks()
		cores = max(cores, coresOfFullestHost(j.Trace, options))
	}
	if slices.ContainsFunc(jobs, func(j Job) bool { return j.Trace.Contents().Exact }) {
		typical := platform.BuiltIn(ranks, cores, true)
		if _, err := configure(options.Config, typical.Config()); err == nil {
			return typical
		}
	}
	return platform.BuiltIn(ranks, cores, false)
}

// coresOfFullestHost returns how many cores a host needs so that the ranks which the options put together each have theirs.
func coresOfFullestHost(trace *tracing.Trace, options Options) (most int) {
	recorded := trace.Contents().Hosts
	groups := map[string]int{}
	for r := range tracing.Rank(trace.Ranks()) {
		cores := max(trace.Cores(r), trace.Threads(r))
		if options.KeepGrouping && recorded != nil {
			groups[recorded[r]] += cores
			cores = groups[recorded[r]]
		}
		most = max(most, cores)
	}
	return most * min(max(options.RanksPerNode, 1), trace.Ranks())
}

// CaveatsOf returns the caveats of a replay of some traces on a platform: their own, and the platform's warnings.
func CaveatsOf(p *platform.Platform, traces ...*tracing.Trace) tracing.Caveats {
	caveats := tracing.CaveatsOf(traces...)
	caveats.Warnings = append(caveats.Warnings, warningsOf(p)...)
	return caveats
}

func warningsOf(p *platform.Platform) (findings []tracing.Finding) {
	for _, w := range p.Warnings() {
		findings = append(findings, tracing.Finding{
			Code: "platform", Severity: tracing.Warning, Position: tracing.Position{File: w.File, Line: w.Line}, Cause: w.Text,
		})
	}
	return findings
}
