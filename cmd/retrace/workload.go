package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/cmd/retrace/internal/jobfile"
	"github.com/retrace-mpi/retrace/cmd/retrace/internal/sweep"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// workloadFlags say what is replayed, and where.
type workloadFlags struct {
	trace   traceFlags
	machine platformFlags
	jobfile string
	// options holds the flags that are options of a replay as they stand.
	options replay.Options
}

func (f *workloadFlags) declare(flags *pflag.FlagSet) {
	flags.StringVar(&f.jobfile, "jobs", "", "replay the jobs listed in `FILE` together, in place of TRACE")
	f.declareForOneTrace(flags)
}

func (f *workloadFlags) declareForOneTrace(flags *pflag.FlagSet) {
	f.machine.declare(flags)
	declareLibrary(flags, &f.options)
	declarePlacement(flags, &f.options)
	flags.Func("speed", "a `FACTOR` on the speed of all computations, those measured in seconds too", func(value string) (err error) {
		f.options.Scale.Speed, err = sweep.ParseFactor(value)
		return err
	})
	flags.Func("scale", "multiply the computations of a region, function or file:line by a factor, as `REGION=FACTOR`; may be repeated", func(value string) error {
		region, err := parseScaledRegion(value)
		f.options.Regions = append(f.options.Regions, region)
		return err
	})
	f.trace.declare(flags)
}

// A workload is all the inputs of a replay, loaded.
type workload struct {
	jobs    []replay.Job
	options replay.Options
	// listed says that the jobs come from a job file.
	listed bool
	// builtIn says that no platform was named.
	builtIn bool
	// files are those that were read, but for those of the traces.
	files []string
}

func (f *workloadFlags) load(ctx context.Context, term *terminal, operands []string) (*workload, error) {
	return untilDone(ctx, func() (*workload, error) { return f.read(ctx, term, operands) })
}

func (f *workloadFlags) read(ctx context.Context, term *terminal, operands []string) (*workload, error) {
	w := &workload{listed: f.jobfile != "", builtIn: f.machine.platform == ""}
	switch {
	case w.listed && len(operands) > 0:
		return nil, usagef("give TRACE or --jobs, not both")
	case !w.listed && len(operands) == 0:
		return nil, usagef("TRACE is missing")
	case f.options.KeepGrouping && (f.options.RanksPerNode > 0 || f.options.MapBy != ""):
		return nil, usageError{replay.ErrTwoPlacements}
	}
	for _, setting := range f.machine.config {
		if !strings.Contains(setting, ":") {
			return nil, usagef("--cfg %s: a setting is KEY:VALUE", setting)
		}
	}
	if err := replay.CheckConfig(f.machine.config); err != nil {
		return nil, err
	}
	if f.options.MPI != "" { // else the library may be the recording's
		if err := replay.CheckAlgorithms(f.options.MPI, f.options.Algorithms); err != nil {
			return nil, err
		}
	}
	awaitMachine := f.machine.startLoading()
	var listed []jobfile.Job
	var err error
	if w.listed {
		listed, w.jobs, err = f.loadJobs(ctx, term)
	} else {
		w.jobs = make([]replay.Job, 1)
		w.jobs[0].Trace, err = f.trace.load(ctx, term, operands[0])
	}
	if err != nil {
		return nil, err
	}
	w.options = f.options
	w.options.Config = f.machine.config
	m, err := awaitMachine(w.jobs, w.options)
	if err != nil {
		return nil, err
	}
	term.warn(replay.CaveatsOf(m.platform).Warnings)
	w.options.Platform = m.platform
	w.options.Hosts = m.hosts
	w.files = append([]string{f.machine.hostfile, f.jobfile}, m.platform.Files()...)
	for i, job := range listed {
		if w.jobs[i].Hosts, err = job.Hosts(m.platform, w.jobs[i].Trace.Ranks()); err != nil {
			return nil, err
		}
		w.files = append(w.files, job.Hostfile)
	}
	return w, nil
}

func (f *workloadFlags) loadJobs(ctx context.Context, term *terminal) ([]jobfile.Job, []replay.Job, error) {
	listed, err := jobfile.Load(f.jobfile)
	if err != nil {
		return nil, nil, err
	}
	traces := map[string]*tracing.Trace{}
	jobs := make([]replay.Job, len(listed))
	for i, job := range listed {
		if traces[job.Trace] == nil {
			if traces[job.Trace], err = f.trace.load(ctx, term, job.Trace); err != nil {
				return nil, nil, fmt.Errorf("%v: job %q: %w", job.Position("trace"), job.Name, err)
			}
		}
		jobs[i] = replay.Job{Name: job.Name, Trace: traces[job.Trace], Start: job.Start}
	}
	return listed, jobs, nil
}

func (w *workload) ranks() (n int) {
	for _, job := range w.jobs {
		n += job.Trace.Ranks()
	}
	return n
}

func (w *workload) caveats() tracing.Caveats {
	traces := make([]*tracing.Trace, len(w.jobs))
	for i, job := range w.jobs {
		traces[i] = job.Trace
	}
	return replay.CaveatsOf(w.options.Platform, traces...)
}

// inputs returns every file that was read.
func (w *workload) inputs() []string {
	var files []string
	for _, job := range w.jobs {
		files = append(files, job.Trace.Contents().Files...)
	}
	return append(files, w.files...)
}

// run replays the jobs together, with a progress bar if that takes long. Without an analyzer there is no report.
func (w *workload) run(ctx context.Context, term *terminal, tracers []tracing.Tracer, analyzer *analysis.Analyzer) (*retrace.Explanation, error) {
	progress, wipe := term.progress("replaying")
	defer wipe()
	options := w.options
	options.Tracers, options.Progress = tracers, progress
	if analyzer != nil {
		return retrace.Explain(ctx, w.jobs, retrace.ExplainOptions{Options: options, Analyzer: analyzer})
	}
	result, err := replay.RunJobs(ctx, w.jobs, options)
	return &retrace.Explanation{Result: result}, err
}
