package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/cmd/retrace/internal/sweep"
	"github.com/retrace-mpi/retrace/replay"
)

// declareLibrary declares the flags that say how collectives become messages.
func declareLibrary(flags *pflag.FlagSet, options *replay.Options) {
	flags.Func("mpi", "the `LIBRARY` whose collectives are run: openmpi, mpich or simgrid (default: the platform's, else the recording's, else simgrid)",
		func(value string) (err error) {
			options.MPI, err = sweep.ParseLibrary(value)
			return err
		})
	flags.Func("algorithm", "force one of the library's algorithms, as `COLLECTIVE=NAME`; may be repeated", func(value string) error {
		collective, names, err := sweep.ParseAlgorithms(value)
		if err != nil {
			return err
		}
		if earlier, twice := options.Algorithms[collective]; twice && earlier != names[0] || len(names) > 1 || names[0] == sweep.AllAlgorithms {
			return fmt.Errorf("one replay takes one algorithm for %s; 'retrace sweep' tries several", collective)
		}
		if options.Algorithms == nil {
			options.Algorithms = map[string]string{}
		}
		options.Algorithms[collective] = names[0]
		return nil
	})
}

// libraries names the libraries that served, with commas between them.
func libraries(result *replay.Result) string {
	var names []string
	for _, job := range result.Jobs {
		if !slices.Contains(names, string(job.MPI)) {
			names = append(names, string(job.MPI))
		}
	}
	return strings.Join(names, ",")
}
