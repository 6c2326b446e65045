package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/cmd/retrace/internal/slurm"
	"github.com/retrace-mpi/retrace/cmd/retrace/internal/sweep"
	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

var sweepCommand = command{
	name:     "sweep",
	operands: "TRACE",
	summary:  "replay a trace on a grid of what-ifs, here or on Slurm",
	about: "Replays the trace at every combination of the values given. It prints a table, draws the curves,\n" +
		"and keeps a row for each point in a Parquet dataset. Run again, it replays only what is missing.\n" +
		"FACTORS is a list such as 0.5,1,3, in which 1..8 stands for 1,2,4,8.",
	example: "retrace sweep trace.txt --platform cluster.xml --bandwidth 1..16 --latency 0.5,1 --out faster\n" +
		"retrace sweep trace.txt --mpi openmpi,mpich --algorithm allreduce=all\n" +
		"retrace sweep trace.txt --platform torus.xml --platform tree.xml --slurm --sbatch=--time=10",
	setup: func(flags *pflag.FlagSet) action {
		f := &sweepFlags{all: flags, reading: pflag.NewFlagSet("", pflag.ContinueOnError)}
		f.declare()
		return f.run
	},
}

type sweepFlags struct {
	// reading holds the flags of trace, which are part of each point's identity.
	all, reading                  *pflag.FlagSet
	trace                         traceFlags
	grid                          sweep.Grid
	libraries, algorithms         []string
	regions, pstates              []string
	ranksPerNode, mappings        []string
	fileBandwidths, fileLatencies []string
	out, plot                     string
	json                          bool
	workers                       int
	onSlurm                       bool
	slurm                         sweep.SlurmOptions
	task                          string
}

func (f *sweepFlags) declare() {
	flags := f.all
	flags.Var(&f.grid.Bandwidth, "bandwidth", "`FACTORS` on the bandwidth between hosts")
	flags.Var(&f.grid.Latency, "latency", "`FACTORS` on the latency between hosts")
	flags.Var(&f.grid.Speed, "speed", "`FACTORS` on the speed of all computations")
	flags.StringSliceVar(&f.fileBandwidths, "file-bandwidth", nil, "the `BANDWIDTHS` of the file system, such as 1GBps,10GBps, or factors on the platform's")
	flags.StringSliceVar(&f.fileLatencies, "file-latency", nil, "the `LATENCIES` of a call on a file, such as 100us,1ms, or factors on the platform's")
	flags.StringArrayVar(&f.regions, "scale", nil, "factors on the computations of a region, function or file:line, as `REGION=FACTORS`; may be repeated")
	flags.StringSliceVar(&f.pstates, "pstate", nil, "the power `STATES` to put all hosts in, such as 0,1,2")
	flags.StringArrayVar(&f.grid.Platforms, "platform", nil, "a SimGrid platform `FILE`; repeat it to try several (default: a built-in cluster)")
	flags.StringArrayVar(&f.grid.Hostfiles, "hostfile", nil, "a `FILE` that lists the hosts of the ranks; repeat it to try several")
	flags.StringSliceVar(&f.ranksPerNode, "ranks-per-node", nil, "the `NUMBERS` of ranks to put on each node, such as 1..32")
	flags.StringSliceVar(&f.mappings, "map-by", nil, "the `ORDERS` of the ranks, out of core,node")
	declareKeepGrouping(flags, &f.grid.KeepGrouping)
	flags.StringArrayVar(&f.grid.Settings, "cfg", nil, "a setting of the model, as `KEY:VALUE`; repeat a key to try several values")
	flags.StringSliceVar(&f.libraries, "mpi", nil, "the `LIBRARIES` whose collectives are run, out of openmpi,mpich,simgrid")
	flags.StringArrayVar(&f.algorithms, "algorithm", nil, "the algorithms to try, as `COLLECTIVE=NAME,...` or COLLECTIVE=all; may be repeated")
	flags.StringVar(&f.out, "out", "sweep", "keep the dataset in `DIR`")
	flags.StringVar(&f.plot, "plot", "", "draw the curves in `FILE`, .svg or .png (default: _plot.svg in the dataset)")
	flags.BoolVar(&f.json, "json", false, "print the table as JSON, at full precision")
	flags.IntVar(&f.workers, "workers", 0, "replay `N` points at a time (default: one for each core)")
	flags.BoolVar(&f.onSlurm, "slurm", false, "replay in a Slurm job array, and wait for it")
	flags.StringArrayVar(&f.slurm.Sbatch, "sbatch", nil, "pass an `OPTION` to sbatch, as in --sbatch=--partition=short; may be repeated")
	flags.IntVar(&f.slurm.Tasks, "tasks", 100, "give the array at most `N` tasks")
	flags.BoolVar(&f.slurm.NoWait, "no-wait", false, "return once the array is submitted")
	flags.StringVar(&f.task, sweep.TaskFlag, "", "be one task of an array")
	flags.Lookup(sweep.TaskFlag).Hidden = true
	f.reading.SortFlags = false
	f.trace.declare(f.reading)
	f.reading.VisitAll(func(flag *pflag.Flag) { flag.Value = &rememberedValue{flag.Value, flag.DefValue} })
	flags.AddFlagSet(f.reading)
}

func (f *sweepFlags) check() error {
	for _, name := range []string{"sbatch", "tasks", "no-wait"} {
		if f.all.Changed(name) && !f.onSlurm {
			return fmt.Errorf("--%s needs --slurm", name)
		}
	}
	switch {
	case f.all.Changed("workers") && f.workers < 1:
		return errors.New("--workers must be 1 or more")
	case f.slurm.Tasks < 1:
		return errors.New("--tasks must be 1 or more")
	case slices.Contains(f.grid.Platforms, "") || slices.Contains(f.grid.Hostfiles, ""):
		return errors.New("a --platform or a --hostfile has an empty value")
	case f.slurm.NoWait && f.json:
		return errors.New("--no-wait leaves no table for --json; run the sweep again without it, to wait and print one")
	}
	for _, option := range f.slurm.Sbatch {
		if err := slurm.CheckOption(option); err != nil {
			return err
		}
	}
	_, err := sweep.PlotFormat(f.plot)
	return cmp.Or(err, sweep.Dataset(f.out).Admits(f.plot), f.grid.CheckSize())
}

func (f *sweepFlags) run(ctx context.Context, term *terminal, operands []string) error {
	path := operands[0]
	f.plot = cmp.Or(f.plot, sweep.Dataset(f.out).Plot())
	if err := cmp.Or(f.grid.AddLibraries(f.libraries), f.grid.AddAlgorithms(f.algorithms), f.grid.AddFileSystem(f.fileBandwidths, f.fileLatencies),
		f.grid.AddRegions(f.regions), f.grid.AddPStates(f.pstates), f.grid.AddPlacements(f.ranksPerNode, f.mappings), f.check()); err != nil {
		return usageError{err}
	}
	notef := func(format string, args ...any) { fmt.Fprintf(term.stderr, format+"\n", args...) }
	progress, wipe := term.progress("sweeping")
	s, err := sweep.Load(ctx, sweep.Options{
		Trace: path, Reading: strings.Join(spell(f.reading), " "), Version: retrace.Version(),
		LoadTrace: func(ctx context.Context) (*tracing.Trace, error) { return f.trace.load(ctx, term, path) },
		Grid:      f.grid, Dataset: sweep.Dataset(f.out), Workers: cmp.Or(f.workers, runtime.GOMAXPROCS(0)),
		Warnf: term.warnf, Notef: notef, Progress: progress,
	})
	if err != nil {
		return err
	}
	if f.task != "" {
		return s.RunTask(ctx, f.task)
	}
	if err := s.CheckPlot(ctx, f.plot); err != nil {
		return err
	}
	if err := s.CheckNetwork(ctx); err != nil {
		return err
	}
	complete, err := f.replay(ctx, s, path)
	wipe()
	if err != nil {
		return err
	}
	if !complete {
		notef("the same command without --no-wait waits for the points and prints the table")
		return nil
	}
	if err := s.CheckPlatforms(ctx); err != nil {
		return err
	}
	if f.json {
		err = printJSON(term.stdout, s.Report())
	} else {
		err = writeSweep(ctx, term.stdout, s)
	}
	if err := errors.Join(err, s.Plot(f.plot)); err != nil {
		return errors.Join(err, s.Failures())
	}
	notef("%s, and the plot %s", s.Summary(), f.plot)
	return s.Failures()
}

// writeSweep prints the table, and under it what holds for all its rows.
func writeSweep(ctx context.Context, w io.Writer, s *sweep.Sweep) error {
	var b strings.Builder
	if err := s.WriteTable(&b); err != nil {
		return err
	}
	var notes strings.Builder
	if libraries := strings.Join(s.Libraries(), ","); libraries != string(replay.SimGrid) {
		writeRow(&notes, "Collectives", libraries)
	}
	report := s.Report()
	for _, cause := range report.Skipped {
		cause, _, _ = strings.Cut(cause, "\n")
		writeRow(&notes, "Skipped", human.Name(cause))
	}
	for _, note := range report.Notes {
		writeRow(&notes, "Note", note)
	}
	writeCaveats(&notes, report.Caveats)
	if notes.Len() > 0 {
		b.WriteString("\n" + notes.String())
	}
	_, err := io.WriteString(w, b.String())
	return cmp.Or(err, s.WriteAdvice(ctx, w))
}

func (f *sweepFlags) replay(ctx context.Context, s *sweep.Sweep, path string) (complete bool, err error) {
	if !f.onSlurm {
		return true, s.Run(ctx)
	}
	program, err := os.Executable()
	if err != nil {
		return false, err
	}
	f.slurm.Command = slices.Concat([]string{program, "sweep"}, spell(f.all), []string{"--", path})
	return s.Submit(ctx, f.slurm)
}

// spell returns arguments that set the flags as they now are, in one order and without those at their default.
func spell(flags *pflag.FlagSet) (args []string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Value.String() == flag.DefValue {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			args = append(args, "--"+flag.Name+"="+value)
		}
	})
	return args
}

// A rememberedValue gives back the text that it was set to, which a flag that only calls a function does not.
type rememberedValue struct {
	pflag.Value
	text string
}

func (v *rememberedValue) String() string { return v.text }

func (v *rememberedValue) Set(text string) error {
	v.text = text
	return v.Value.Set(text)
}
