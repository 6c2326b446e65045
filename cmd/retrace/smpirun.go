package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/cmd/retrace/internal/smpirun"
	"github.com/retrace-mpi/retrace/internal/human"
)

var smpirunCommand = command{
	name:     "smpirun",
	operands: "ARGUMENT...",
	summary:  "take the place of SimGrid's smpirun -replay",
	about: `Takes the arguments of SimGrid's smpirun and prints its log lines. A link to retrace that is named
smpirun does the same.

  -replay TRACE                      the trace to replay
  -platform FILE                     the platform
  -hostfile FILE, -machinefile FILE  the hosts of the ranks
  -np N                              the number of ranks, which is checked against the trace
  -map                               log the host of each rank
  -analyze                           log how long the simulation took
  -trace                             write Paje, by default to smpi_simgrid.trace
  -trace-ti                          write a re-trace, by default to smpi_simgrid.txt
  -trace-file FILE                   the name of either
  -trace-grouped, -trace-resource    in Paje, group the ranks by host; add the load of links
  -trace-comment TEXT, -trace-comment-file FILE
                                     put a comment at the top of the Paje file
  --cfg=KEY:VALUE                    settings of the model and of tracing
  --log=CATEGORY.KEY:VALUE           thresholds, layouts and appenders of the log

-no-privatize, -keep-temps, -tmpdir DIR, -foreground and -quiet have no bearing on a replay.
The flags below are retrace's own.`,
	example: "retrace smpirun -platform cluster.xml -hostfile hosts -replay trace.txt --log=smpi_replay.thresh:verbose",
	setup: func(flags *pflag.FlagSet) action {
		var f workloadFlags
		declareLibrary(flags, &f.options)
		f.trace.declare(flags)
		return func(ctx context.Context, term *terminal, args []string) error {
			args, err := takeFlags(flags, args)
			if err != nil {
				return usageError{err}
			}
			return runSmpirun(ctx, term, &f, args)
		}
	},
	ownSyntax: true,
}

// takeFlags sets retrace's own flags among the arguments, and returns those that are for smpirun.
func takeFlags(flags *pflag.FlagSet, args []string) (rest []string, err error) {
	var own []string
	for i := 0; i < len(args); i++ {
		name, isLong := strings.CutPrefix(args[i], "--")
		name, _, joined := strings.Cut(name, "=")
		flag := flags.Lookup(name)
		if !isLong || flag == nil {
			rest = append(rest, args[i])
			continue
		}
		own = append(own, args[i])
		if !joined && flag.NoOptDefVal == "" && i+1 < len(args) {
			i++
			own = append(own, args[i])
		}
	}
	return rest, flags.Parse(own)
}

func runSmpirun(ctx context.Context, term *terminal, flags *workloadFlags, args []string) error {
	c, err := smpirun.Parse(args)
	switch {
	case err != nil:
		return usageError{err}
	case c.Help:
		return pflag.ErrHelp
	case c.Version:
		return printVersion(ctx, term, nil)
	}
	term.quiet = !c.Log.WantsWarnings()
	term.noProgress = term.quiet || c.Log.WantsActions()
	flags.machine = platformFlags{c.Platform, c.Hostfile, c.Config}
	w, err := flags.load(ctx, term, []string{c.Trace})
	if err != nil {
		return err
	}
	if err := checkPlacement(term, c, w); err != nil {
		return err
	}
	output, notes, err := c.Output(w.options.Platform.Config())
	if err != nil {
		return err
	}
	if machine := w.options.Platform; c.WantsEnergy(machine.Config()) && !machine.HasWattages() {
		notes = append(notes, "no host has the property wattage_per_state, so all use 0 J")
	}
	for _, note := range append(c.Notes, notes...) {
		term.warnf("%s", note)
	}
	if output != nil {
		w.files = append(w.files, output.CommentFile)
	}
	out := newOutputs(w)
	defer out.discard()
	if output != nil {
		if err := openSimGridOutput(ctx, term, output, out); err != nil {
			return err
		}
	}
	return replayLogged(ctx, term, c, w, out)
}

// checkPlacement compares the ranks that SimGrid would start with those of the trace.
func checkPlacement(term *terminal, c *smpirun.Command, w *workload) error {
	if w.builtIn {
		term.warnf("there is no -platform, so this one serves: %s", w.options.Platform.Name())
	}
	ranks, hosts := w.ranks(), w.hostEntries()
	switch {
	case c.Ranks > ranks:
		term.warnf("-np %d: the trace has %s, and only those run", c.Ranks, human.Count(ranks, "rank"))
	case c.Ranks > 0 && c.Ranks < ranks:
		return fmt.Errorf("-np %d: %s has %s, and a part of a trace cannot be replayed; leave -np out", c.Ranks, c.Trace, human.Count(ranks, "rank"))
	case c.Ranks == 0 && hosts < ranks:
		term.warnf("SimGrid would start %s, one for each entry of the host list; all %d of the trace run, as with -np %[2]d",
			human.Count(hosts, "rank"), ranks)
	}
	return nil
}

func openSimGridOutput(ctx context.Context, term *terminal, output *smpirun.Output, out *outputs) error {
	file, err := out.file(ctx, "trace", output.Path)
	if err != nil {
		return err
	}
	if !output.TI {
		writer, err := output.NewPaje(file)
		if err == nil {
			out.attach(writer)
		}
		return err
	}
	dir, err := out.dir("trace", output.Folder())
	if err != nil {
		return err
	}
	retrace := output.NewRetrace(file, dir)
	out.tracers = append(out.tracers, retrace)
	out.onSuccess = append(out.onSuccess, func() error {
		findings, err := retrace.Write(ctx)
		term.warn(findings)
		return err
	})
	return nil
}

func replayLogged(ctx context.Context, term *terminal, c *smpirun.Command, w *workload, out *outputs) error {
	log, machine := c.Log, w.options.Platform
	err := log.Open(term.stdout, term.stderr, func(path string) (io.Writer, error) { return out.file(ctx, "log", path) })
	if err != nil {
		return err
	}
	log.PrintWrap(w.ranks(), w.hostEntries())
	if c.Map {
		out.tracers = append(out.tracers, log.Map())
	}
	if log.WantsActions() {
		tracer, err := log.Actions(ctx, w.jobs[0].Trace)
		if err != nil {
			return err
		}
		out.tracers = append(out.tracers, tracer)
	}
	start := time.Now()
	run, err := w.run(ctx, term, out.tracers, nil)
	if err == nil {
		err = out.finish() // no time is logged for a run whose output has failed
	}
	if err == nil {
		log.PrintEnd(run.Result, c.InitDelay(machine.Config()))
		if c.WantsEnergy(machine.Config()) {
			log.PrintEnergy(run.Result)
		}
		if c.Timing {
			log.PrintTiming(run.SimulatedTime, time.Since(start))
		}
	}
	if err := cmp.Or(err, log.Flush()); err != nil {
		return out.set.Reword(err)
	}
	return out.set.Commit(ctx)
}

// hostEntries returns the length of the host list.
func (w *workload) hostEntries() int {
	return cmp.Or(len(w.options.Hosts), w.options.Platform.NumHosts())
}
