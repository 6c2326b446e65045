package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/cmd/retrace/internal/output"
	"github.com/retrace-mpi/retrace/exporters/html"
	"github.com/retrace-mpi/retrace/exporters/parquet"
	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

var compareCommand = command{
	name:     "compare",
	operands: "A [B]",
	summary:  "say which sites, ranks and classes make the difference between two runs",
	about: `A and B are folders that replay --explain --parquet has written, for two machines, two libraries
or two versions of a program. A alone is compared with the times that its trace has measured.`,
	example: "retrace compare ethernet infiniband --html difference.html",
	setup: func(flags *pflag.FlagSet) action {
		asJSON := flags.Bool("json", false, "print every difference as JSON")
		page := flags.String("html", "", "write the comparison as a page to `FILE`")
		return func(ctx context.Context, term *terminal, dirs []string) error {
			c, err := compareFolders(dirs)
			if err == nil && *page != "" {
				err = writeComparisonPage(ctx, *page, dirs, c)
			}
			if err != nil {
				return err
			}
			if *asJSON {
				return printJSON(term.stdout, c)
			}
			var b strings.Builder
			writeRow(&b, "Time", fmt.Sprintf("%s in %s, %s in %s: %s",
				c.Time.First(), human.Name(c.A), human.Seconds(c.Time.B), human.Name(c.B), c.Change()))
			if c.Note != "" {
				writeRow(&b, "Note", c.Note)
			}
			if c.Restriction != "" {
				writeRow(&b, "Note", "sites, calls and classes cover only the time "+c.Restriction+"; ranks cover the whole run")
			}
			writeCaveats(&b, c.Caveats)
			fmt.Fprintln(term.stdout, b.String())
			const shown = 5
			return c.WriteSummary(term.stdout, shown)
		}
	},
}

func compareFolders(dirs []string) (*analysis.Comparison, error) {
	var folders []*parquet.Folder
	for _, dir := range dirs {
		folder, err := parquet.Read(dir)
		if err != nil {
			return nil, err
		}
		folders = append(folders, folder)
	}
	a, b := folders[0], folders[len(folders)-1]
	var c *analysis.Comparison
	switch {
	case a.Restriction != b.Restriction || len(dirs) == 1 && a.Restriction != "":
		return nil, fmt.Errorf("the runs do not cover the same: one is explained only %s\n  write the folders with the same --window and --region, or with neither",
			max(a.Restriction, b.Restriction))
	case len(dirs) == 2:
		c = analysis.Compare(dirs[0], &a.Profile, dirs[1], &b.Profile)
	default:
		c = a.BesideMeasured()
	}
	if c == nil {
		return nil, fmt.Errorf("the trace of %s has no measured times\n  name a second folder, or replay a trace of retrace record", dirs[0])
	}
	c.Restriction = a.Restriction
	c.Partial, c.Warnings = a.Partial || b.Partial, a.Warnings
	for _, finding := range b.Warnings {
		if !slices.Contains(c.Warnings, finding) {
			c.Warnings = append(c.Warnings, finding)
		}
	}
	return c, nil
}

func writeComparisonPage(ctx context.Context, path string, dirs []string, c *analysis.Comparison) error {
	var inputs []string
	for _, dir := range dirs {
		for _, table := range parquet.Tables(dir) {
			inputs = append(inputs, filepath.Join(dir, table))
		}
	}
	set := output.New(inputs...)
	defer set.Discard()
	file, err := set.File(ctx, path)
	if err != nil {
		return err
	}
	if err := html.WriteComparison(file, c); err != nil {
		return set.Reword(err)
	}
	return set.Commit(ctx)
}
