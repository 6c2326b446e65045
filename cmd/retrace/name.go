package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/cmd/retrace/internal/output"
	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/measure/record"
)

var nameCommand = command{
	name:     "name",
	operands: "TRACE DIR DEBUG-FILE...",
	summary:  "name the functions in the recording of a stripped program",
	about: `Copies the recording TRACE to DIR, with the functions, files and lines that a stripped program or
library did not have when it ran. A DEBUG-FILE is that same build before strip, or its separate
debug file.`,
	example: "retrace name run/trace.txt named pw.x.debug",
	setup: func(*pflag.FlagSet) action {
		return func(ctx context.Context, term *terminal, operands []string) error {
			return nameSites(ctx, term, operands[0], operands[1], operands[2:])
		}
	},
}

func nameSites(ctx context.Context, term *terminal, trace, to string, debugFiles []string) error {
	const index = "trace.txt"
	if _, err := os.Stat(trace); err != nil {
		return err
	}
	if filepath.Base(trace) != index {
		return usagef("%q is not the index of a recording, which is DIR/%s", trace, index)
	}
	set := output.New(append(debugFiles, trace)...)
	defer set.Discard()
	dir, err := set.Dir(to, index)
	if err != nil {
		return err
	}
	named, err := record.Name(ctx, filepath.Dir(trace), dir, debugFiles)
	if err != nil {
		return set.Reword(err)
	}
	if err := set.Commit(ctx); err != nil {
		return err
	}
	_, err = fmt.Fprintf(term.stdout, "Wrote %s: named %s.\n", human.Name(filepath.Join(to, index)), human.Count(named, "site"))
	return err
}
