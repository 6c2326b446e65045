package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/cmd/retrace/internal/output"
	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/internal/lazy"
	"github.com/retrace-mpi/retrace/measure/calibrate"
	"github.com/retrace-mpi/retrace/replay"
)

var calibrateCommand = command{
	name:     "calibrate",
	operands: "[FILE]",
	summary:  "measure a real machine, and write it as a platform",
	about: `Measures the hosts that the launcher gives it, in two minutes at most, and writes the platform FILE.
Beside it goes a page of plots, with .html in place of its extension. Use several hosts with several
ranks on each, and the launcher's options of your real runs.

With --from it needs no MPI: it reads the output of the OSU or Intel MPI benchmarks, or a table with
the columns call, bytes and mean_us.`,
	example: "mpirun -np 16 retrace calibrate machine.xml\n" +
		"retrace calibrate offer.xml --cores 128 --mpi openmpi --from 2x1=latency.out --from 2x128=alltoall.out\n" +
		"retrace replay run/trace.txt --platform machine.xml",
	setup: func(flags *pflag.FlagSet) action {
		mpicc := flags.String("mpicc", "mpicc", "the `COMMAND` that compiles C for the launcher's MPI library")
		buildOnly := flags.Bool("build", false, "only compile the MPI program, for compute nodes that have no compiler")
		noProgress := flags.Bool("no-progress", false, "draw no progress bar")
		benchmarks := declareBenchmarks(flags)
		return func(ctx context.Context, term *terminal, operands []string) error {
			term.noProgress = *noProgress
			isFrom := len(benchmarks.Outputs) > 0
			switch {
			case isFrom && (*buildOnly || flags.Changed("mpicc")):
				return usagef("--from runs no MPI program, so --build and --mpicc have no effect with it")
			case !isFrom && (flags.Changed("cores") || flags.Changed("mpi")):
				return usagef("--cores and --mpi describe the machine of --from; without it, they are measured")
			case isFrom && benchmarks.Cores < 1:
				return usagef("--from needs --cores, the number of cores of a node")
			case *buildOnly && len(operands) > 0:
				return usagef("--build measures nothing, but is given %q", operands[0])
			case *buildOnly:
				_, err := calibrate.Build(ctx, *mpicc)
				return err
			case len(operands) == 0:
				return usagef("FILE is missing")
			case isFrom:
				return calibrateFrom(ctx, term, *benchmarks, operands[0])
			}
			// A launcher puts a pipe between a rank and the person who watches.
			term.interactive = true
			err := runCalibration(ctx, term, *mpicc, operands[0])
			if err != nil && ctx.Err() == nil {
				calibrate.Complain(term.stderr, err)
				return errReported
			}
			return err
		}
	},
}

var benchmarkJob = lazy.Regexp(`^(\d{1,7})[xX×](\d{1,7})=(.+)$`)

func declareBenchmarks(flags *pflag.FlagSet) *calibrate.Benchmarks {
	given := &calibrate.Benchmarks{Library: replay.OpenMPI}
	flags.Func("from", "read the output of a benchmark that ran on so many nodes with so many ranks each, as `NODESxRANKS=OUTPUT`; may be repeated",
		func(value string) error {
			parts := benchmarkJob().FindStringSubmatch(value)
			if parts == nil {
				return errors.New("write the nodes, the ranks on each and the file, as in 2x1=latency.out")
			}
			nodes, _ := strconv.Atoi(parts[1])
			ranks, _ := strconv.Atoi(parts[2])
			given.Outputs = append(given.Outputs, calibrate.Output{Path: parts[3], Nodes: nodes, RanksPerNode: ranks})
			return nil
		})
	flags.IntVar(&given.Cores, "cores", 0, "with --from, the `N` cores of a node")
	flags.Func("mpi", "with --from, the `LIBRARY` that the benchmarks ran under, or the one that it is built on: openmpi (default) or mpich, with @RELEASE if it is known",
		func(value string) (err error) {
			given.Library, err = replay.ParseLibrary(value)
			return err
		})
	return given
}

// pageBeside returns the path of the page that goes with a platform file.
func pageBeside(path string) string {
	if page := strings.TrimSuffix(path, filepath.Ext(path)) + ".html"; page != path {
		return page
	}
	return path + ".html"
}

func calibrateFrom(ctx context.Context, term *terminal, given calibrate.Benchmarks, path string) error {
	var inputs []string
	for _, benchmark := range given.Outputs {
		inputs = append(inputs, benchmark.Path)
	}
	if err := saveCalibration(ctx, term, nil, path, inputs...); err != nil {
		return err
	}
	var wipe func()
	given.Progress, wipe = term.progress("calibrating")
	result, unused, err := calibrate.FromBenchmarks(ctx, given)
	wipe()
	if err != nil {
		return err
	}
	term.warn(unused)
	return saveCalibration(ctx, term, result, path, inputs...)
}

func runCalibration(ctx context.Context, term *terminal, mpicc, path string) error {
	update, wipe := term.progress("calibrating")
	result, err := calibrate.Run(ctx, calibrate.Options{MPICC: mpicc, Stderr: term.stderr, Progress: update,
		Begin: func() error { return saveCalibration(ctx, term, nil, path) }})
	wipe()
	if err != nil || result == nil {
		return err
	}
	return saveCalibration(ctx, term, result, path)
}

// saveCalibration writes the platform and its page. Without a result it only finds out whether it could,
// and leaves nothing behind: a launcher that is interrupted kills its ranks with no time to clear up.
func saveCalibration(ctx context.Context, term *terminal, result *calibrate.Result, path string, inputs ...string) error {
	set := output.New(inputs...)
	defer set.Discard()
	file, err := set.File(ctx, path)
	if err != nil {
		return err
	}
	page, err := set.File(ctx, pageBeside(path))
	if err != nil || result == nil {
		return err
	}
	if err := result.WritePlatform(file); err != nil {
		return set.Reword(err)
	}
	if err := result.WritePage(page); err != nil {
		return set.Reword(err)
	}
	if err := set.Commit(ctx); err != nil {
		return err
	}
	if err := result.WriteSummary(term.stdout); err != nil {
		return err
	}
	_, err = fmt.Fprintf(term.stdout, "\nWrote %s, and plots in %s.\n", human.Name(path), human.Name(pageBeside(path)))
	return err
}
