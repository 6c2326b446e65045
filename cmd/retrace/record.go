package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/measure/record"
)

var recordCommand = command{
	name:     "record",
	operands: "[FLAG]... DIR -- PROGRAM [ARGUMENT]...",
	summary:  "run an MPI program as it is, and write its trace",
	about: `Runs PROGRAM, and writes what it does as DIR/trace.txt and a file for each rank. Put it inside the
launcher, just before the program. The program needs no rebuild, and its output, signals and status
are its own. The recorder is compiled at first use, and kept in your cache folder.`,
	example:   "mpirun -np 8 retrace record run -- lmp -in in.melt\nretrace replay run/trace.txt --platform cluster.xml --html report.html",
	ownSyntax: true,
	setup: func(flags *pflag.FlagSet) action {
		var options record.Options
		flags.StringVar(&options.MPICC, "mpicc", "mpicc", "the `COMMAND` that compiles C for the program's MPI library")
		flags.BoolVar(&options.Regions, "regions", false, `take MPI_Pcontrol(1, "name") and MPI_Pcontrol(-1, "name") for the ends of a region`)
		flags.BoolVar(&options.NoSamples, "no-samples", false, "take no samples of the computation, and so set no timer in the program")
		flags.BoolVar(&options.Plain, "plain", false, "write the ranks' files as text, and not with zstd")
		buildOnly := flags.Bool("build", false, "only compile the recorder, for compute nodes that have no compiler")
		return func(ctx context.Context, term *terminal, args []string) error {
			err := parseRecord(flags, args, &options, buildOnly)
			if errors.Is(err, pflag.ErrHelp) {
				return err
			}
			if err != nil {
				record.Complain(fmt.Errorf("%w\n  see 'retrace record --help'", err))
				return errUsageReported
			}
			if *buildOnly {
				err = buildRecorder(ctx, term, options.MPICC)
			} else {
				err = record.Run(ctx, options)
			}
			if err != nil {
				record.Complain(err)
				return errReported
			}
			return nil
		}
	},
}

// parseRecord reads the flags, the folder and the command. All that follows "--" is the program's.
func parseRecord(flags *pflag.FlagSet, args []string, options *record.Options, buildOnly *bool) error {
	if err := parseFlags(flags, args); err != nil {
		return err
	}
	operands := flags.Args()
	switch dash := flags.ArgsLenAtDash(); {
	case *buildOnly && len(operands) > 0:
		return fmt.Errorf("--build runs nothing, but is given %q", operands[0])
	case *buildOnly:
		return nil
	case len(operands) == 0 || dash == 0 || operands[0] == "":
		return errors.New("DIR is missing")
	case dash != 1:
		return errors.New("write one folder, then -- and the program: retrace record DIR -- PROGRAM")
	case len(operands) == 1 || operands[1] == "":
		return errors.New("PROGRAM is missing")
	}
	options.Dir, options.Command = operands[0], operands[1:]
	return nil
}

func buildRecorder(ctx context.Context, term *terminal, compiler string) error {
	path, err := record.Build(ctx, compiler)
	if err == nil {
		_, err = fmt.Fprintf(term.stdout, "The recorder is %s.\n", human.Name(path))
	}
	return err
}
