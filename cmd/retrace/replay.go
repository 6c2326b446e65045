package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/cmd/retrace/internal/smpirun"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

var replayCommand = command{
	name:     "replay",
	operands: "[TRACE]",
	summary:  "predict how long a trace takes on a platform, and write what happens",
	about: `Replays TRACE, which is a merged file, an index of per-rank files or an .otf2 anchor, and prints
the simulated time. Any outputs can be asked for together. They appear whole or not at all.`,
	example: "retrace replay trace.txt --platform cluster.xml --hostfile hosts --explain --paje run.paje",
	setup: func(flags *pflag.FlagSet) action {
		f := &replayFlags{level: zerolog.InfoLevel}
		f.declare(flags)
		return f.run
	},
}

type replayFlags struct {
	workload workloadFlags
	outputs  outputFlags
	json     bool
	level    zerolog.Level
}

func (f *replayFlags) declare(flags *pflag.FlagSet) {
	f.workload.declare(flags)
	flags.BoolVar(&f.json, "json", false, "print the result as JSON, with the end of each rank")
	f.outputs.declare(flags)
	flags.Func("log-level", "`LEVEL` of standard error: debug (each action), info (default), warn (no progress bar) or error", func(value string) (err error) {
		f.level, err = choose(value, []string{"debug", "info", "warn", "error"},
			zerolog.DebugLevel, zerolog.InfoLevel, zerolog.WarnLevel, zerolog.ErrorLevel)
		return err
	})
}

// An outcome is all that a replay has found and done.
type outcome struct {
	*workload
	*replay.Result
	// slowdowns has one entry for each job of a job file.
	slowdowns []float64
	// report is nil unless the run was to be explained.
	report *analysis.Report
	// comparison is nil unless the trace has measured times.
	comparison *analysis.Comparison
	written    []writtenOutput
}

func (f *replayFlags) run(ctx context.Context, term *terminal, operands []string) error {
	if err := f.outputs.paje.validate(); err != nil {
		return err
	}
	term.quiet = f.level > zerolog.WarnLevel
	term.noProgress = f.level != zerolog.InfoLevel
	w, err := f.workload.load(ctx, term, operands)
	if err != nil {
		return err
	}
	for _, setting := range w.options.Config {
		if key, _, _ := strings.Cut(setting, ":"); smpirun.IsTracingKey(key) {
			term.warnf("--cfg %s has no effect here: --paje and --tit choose the outputs", setting)
		}
	}
	out := newOutputs(w)
	defer out.discard()
	if err := f.outputs.open(ctx, w, out); err != nil {
		return err
	}
	results := term.stdout
	if out.takes(term.stdout) {
		if f.json {
			return usagef("--json and an output cannot both go to standard output")
		}
		results = term.stderr
	}
	if f.level == zerolog.DebugLevel {
		out.attach(newActionLog(term))
	}
	o, err := simulate(ctx, term, w, out)
	if err != nil {
		return err
	}
	if f.outputs.explain {
		o.report = out.report
	}
	if f.json {
		return o.writeJSON(results)
	}
	return o.writeSummary(results)
}

// simulate replays a workload into its outputs, and puts them in place.
func simulate(ctx context.Context, term *terminal, w *workload, out *outputs) (*outcome, error) {
	run, err := w.run(ctx, term, out.tracers, out.analyzer)
	if err != nil {
		return nil, out.set.Reword(err)
	}
	if run.IdealDeadlock {
		term.warnf("on an ideal network the trace deadlocks, so serialisation and transfer efficiency are not told apart")
	}
	o := &outcome{workload: w, Result: run.Result, written: out.written}
	if w.listed {
		if o.slowdowns, err = replay.Slowdowns(ctx, w.jobs, w.options, run.Result); err != nil {
			return nil, err
		}
	}
	if out.profiler != nil {
		o.comparison = out.profiler.Profile().BesideMeasured()
	} else if run.Report != nil {
		o.comparison = run.Report.Measured
	}
	out.report, out.energy = run.Report, run.Energy
	if out.report != nil {
		if from := out.report.Restriction.From; from > 0 && from >= run.SimulatedTime {
			return nil, fmt.Errorf("the window begins at %g s, but the run ends at %.9g s", from, run.SimulatedTime)
		}
		for i, slowdown := range o.slowdowns {
			out.report.Jobs[i].Slowdown = slowdown
		}
	}
	if err := out.finish(); err != nil {
		return nil, out.set.Reword(err)
	}
	return o, out.set.Commit(ctx)
}
