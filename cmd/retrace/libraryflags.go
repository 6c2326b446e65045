package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/cmd/retrace/internal/sweep"
	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/replay"
)

// declareLibrary declares the flags that say how collectives become messages.
func declareLibrary(flags *pflag.FlagSet, options *replay.Options) {
	flags.Func("mpi", "the `LIBRARY` whose collectives are run: openmpi, mpich or simgrid, or a release such as openmpi@5 (default: the platform's, else the recording's, else simgrid)",
		func(value string) (err error) {
			options.MPI, err = replay.ParseLibrary(value)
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

// ofJobs joins with commas what describe says of each job, each text once.
func ofJobs(result *replay.Result, describe func(*replay.JobResult) string) string {
	var texts []string
	for i := range result.Jobs {
		if text := describe(&result.Jobs[i]); text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, ",")
}

func replayedName(job *replay.JobResult) string    { return string(job.MPI) }
func replayedRelease(job *replay.JobResult) string { return job.Release }
func recordedLibrary(job *replay.JobResult) string { return job.Recorded }

// libraries says whose collectives ran, and with which library the traces were recorded.
func libraries(result *replay.Result) string {
	text := ofJobs(result, func(job *replay.JobResult) string { return strings.TrimSpace(string(job.MPI) + " " + job.Release) })
	if recorded := ofJobs(result, recordedLibrary); recorded != "" {
		text += " (recorded with " + human.Name(recorded) + ")"
	}
	return text
}
