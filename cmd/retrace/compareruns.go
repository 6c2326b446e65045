package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/exporters/parquet"
	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// A comparedRun is one operand of compare: a folder of tables, or a trace that has been replayed.
type comparedRun struct {
	name string
	*parquet.Folder
	// files are those that were read.
	files []string
}

func (f *compareFlags) loadRuns(ctx context.Context, term *terminal, paths []string) ([]comparedRun, error) {
	runs := make([]comparedRun, len(paths))
	var unused string
	f.replaying.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			unused = flag.Name
		}
	})
	for i, path := range paths {
		var err error
		if trace, isTrace := traceAt(path); isTrace {
			runs[i], err = f.replayRun(ctx, term, trace)
			unused = ""
		} else {
			runs[i], err = readRun(path)
		}
		if err != nil {
			return nil, err
		}
		runs[i].name = path
	}
	if unused != "" {
		return nil, usagef("--%s is for recordings, and these are the tables of replays that are over; name the recordings in their place", unused)
	}
	return runs, nil
}

// traceAt returns the trace that a path names: a file, or the one in a folder without tables.
func traceAt(path string) (trace string, found bool) {
	candidates := []string{path}
	if len(parquet.Tables(path)) == 0 {
		candidates = append(candidates, filepath.Join(path, "trace.txt"), filepath.Join(path, "traces.otf2"))
	}
	for _, candidate := range candidates {
		if info, err := os.Stat(candidate); err == nil && !info.IsDir() {
			return candidate, true
		}
	}
	return "", false
}

func readRun(dir string) (r comparedRun, err error) {
	for _, table := range parquet.Tables(dir) {
		r.files = append(r.files, filepath.Join(dir, table))
	}
	r.Folder, err = parquet.Read(dir)
	return r, err
}

func (f *compareFlags) replayRun(ctx context.Context, term *terminal, trace string) (comparedRun, error) {
	w, err := f.workload.load(ctx, term, []string{trace})
	if err != nil {
		return comparedRun{}, err
	}
	run, err := w.run(ctx, term, nil, analysis.New(analysis.Options{}))
	if err != nil {
		return comparedRun{}, err
	}
	return comparedRun{Folder: &parquet.Folder{Profile: *run.Report.Whole, Caveats: w.caveats()}, files: w.inputs()}, nil
}

// compareRuns compares the repeats of two sides or, if b has none, one run with what was measured.
func compareRuns(a, b []comparedRun) (*analysis.Comparison, error) {
	all := slices.Concat(a, b)
	for _, r := range all {
		if r.Restriction != a[0].Restriction || len(b) == 0 && r.Restriction != "" {
			return nil, fmt.Errorf("the runs do not cover the same: one is explained only %s\n  write the folders with the same --window and --region, or with neither",
				max(r.Restriction, a[0].Restriction))
		}
	}
	for _, side := range [...][]comparedRun{a, b} {
		for _, r := range side {
			if first := side[0]; len(r.Ranks) != len(first.Ranks) {
				return nil, fmt.Errorf("%s has %s and %s has %d, so they are no repeats of one run\n  put only runs of one size on a side",
					human.Name(first.name), human.Count(len(first.Ranks), "rank"), human.Name(r.name), len(r.Ranks))
			}
		}
	}
	var c *analysis.Comparison
	if len(b) > 0 {
		c = analysis.Compare(sideOf(a), sideOf(b))
	} else if c = a[0].BesideMeasured(); c == nil {
		return nil, fmt.Errorf("the trace of %s has no measured times\n  name a second run, or one of retrace record", human.Name(a[0].name))
	}
	c.Restriction = a[0].Restriction
	c.Warnings = []tracing.Finding{} // so that JSON has the caveats
	for _, r := range all {
		c.Partial = c.Partial || r.Partial
		for _, finding := range r.Warnings {
			if !slices.Contains(c.Warnings, finding) {
				c.Warnings = append(c.Warnings, finding)
			}
		}
	}
	return c, nil
}

func sideOf(runs []comparedRun) analysis.Side {
	side := analysis.Side{Name: runs[0].name}
	if len(runs) > 1 {
		side.Name += fmt.Sprintf(" and %d more", len(runs)-1)
	}
	for _, r := range runs {
		side.Repeats = append(side.Repeats, &r.Profile)
	}
	return side
}
