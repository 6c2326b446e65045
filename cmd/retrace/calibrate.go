package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/cmd/retrace/internal/output"
	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/measure/calibrate"
)

var calibrateCommand = command{
	name:     "calibrate",
	operands: "[FILE]",
	summary:  "measure a real machine, and write it as a platform",
	about: `Measures the hosts that the launcher gives it, in two minutes at most, and writes the platform FILE.
Beside it goes a page of plots, with .html in place of its extension. Use several hosts with several
ranks on each, and the launcher's options of your real runs.`,
	example: "mpirun -np 16 retrace calibrate machine.xml\nretrace replay run/trace.txt --platform machine.xml",
	setup: func(flags *pflag.FlagSet) action {
		mpicc := flags.String("mpicc", "mpicc", "the `COMMAND` that compiles C for the launcher's MPI library")
		buildOnly := flags.Bool("build", false, "only compile the MPI program, for compute nodes that have no compiler")
		noProgress := flags.Bool("no-progress", false, "draw no progress bar")
		return func(ctx context.Context, term *terminal, operands []string) error {
			switch {
			case *buildOnly && len(operands) > 0:
				return usagef("--build measures nothing, but is given %q", operands[0])
			case *buildOnly:
				_, err := calibrate.Build(ctx, *mpicc)
				return err
			case len(operands) == 0:
				return usagef("FILE is missing")
			}
			// A launcher puts a pipe between a rank and the person who watches.
			term.interactive, term.noProgress = true, *noProgress
			err := runCalibration(ctx, term, *mpicc, operands[0])
			if err != nil && ctx.Err() == nil {
				calibrate.Complain(term.stderr, err)
				return errReported
			}
			return err
		}
	},
}

// pageBeside returns the path of the page that goes with a platform file.
func pageBeside(path string) string {
	if page := strings.TrimSuffix(path, filepath.Ext(path)) + ".html"; page != path {
		return page
	}
	return path + ".html"
}

func runCalibration(ctx context.Context, term *terminal, mpicc, path string) error {
	set := output.New()
	defer set.Discard()
	var file, page io.Writer
	update, wipe := term.progress("calibrating")
	result, err := calibrate.Run(ctx, calibrate.Options{MPICC: mpicc, Stderr: term.stderr, Progress: update,
		Begin: func() (err error) {
			if file, err = set.File(ctx, path); err == nil {
				page, err = set.File(ctx, pageBeside(path))
			}
			return err
		}})
	wipe()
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
