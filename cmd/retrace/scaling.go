package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/cmd/retrace/internal/output"
	"github.com/retrace-mpi/retrace/cmd/retrace/internal/sweep"
	"github.com/retrace-mpi/retrace/exporters/html"
	"github.com/retrace-mpi/retrace/exporters/parquet"
	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

var scalingCommand = command{
	name:     "scaling",
	operands: "TRACE...",
	summary:  "say how a program scales, and where it stops, from a few small recordings",
	about: `The traces are recordings of one program on three or more numbers of ranks, with a fixed problem or
one that grows. Several of one size are repeats. Each recorded size and each of --ranks gets its time,
speed-up and efficiencies; those that were not recorded are extrapolated, and have a range. A platform
that retrace has written grows to fit the ranks.`,
	example: "retrace scaling run-*/trace.txt --ranks 128..16384 --platform machine.xml --html scaling.html",
	setup: func(flags *pflag.FlagSet) action {
		f := new(scalingFlags)
		flags.Func("ranks", "a `LIST` of sizes, such as 216,1000 or 128..16384, which doubles; may be repeated", f.addRanks)
		flags.StringArrayVar(&f.platforms, "platform", nil, "platform `FILE`; may be repeated, to set several side by side (default: the built-in cluster)")
		flags.Func("problem", "the `KIND` of scaling: fixed (strong) or growing (weak) (default: told from the computation)", func(value string) (err error) {
			f.options.Problem, err = choose(value, []string{"fixed", "growing"}, analysis.FixedProblem, analysis.GrowingProblem)
			return err
		})
		declareMapping(flags, &f.options.Replay)
		declareLibrary(flags, &f.options.Replay)
		flags.StringArrayVar(&f.options.Replay.Config, "cfg", nil, "a setting of the model, as `KEY:VALUE`; may be repeated")
		flags.Func("speed", "a `FACTOR` on the speed of all computations", func(value string) (err error) {
			f.options.Replay.Scale.Speed, err = sweep.ParseFactor(value)
			return err
		})
		flags.BoolVar(&f.json, "json", false, "print the result as JSON")
		flags.StringVar(&f.html, "html", "", "write a page with the plot and the tables to `FILE`")
		flags.StringVar(&f.svg, "svg", "", "write the plot to `FILE`")
		flags.StringVar(&f.parquet, "parquet", "", "write the table as `DIR`/"+parquet.ScalingTable)
		f.trace.declareReaders(flags)
		return f.run
	},
}

type scalingFlags struct {
	trace              traceFlags
	options            retrace.ScalingOptions
	platforms          []string
	json               bool
	html, svg, parquet string
}

func (f *scalingFlags) addRanks(list string) error {
	wrong := errors.New("want whole numbers, as in 216,1000, or a range such as 128..16384")
	var sizes sweep.Factors
	if sizes.Set(list) != nil {
		return wrong
	}
	for _, size := range sizes {
		if size != math.Trunc(size) {
			return wrong
		}
		f.options.Ranks = append(f.options.Ranks, int(size))
	}
	return nil
}

func (f *scalingFlags) run(ctx context.Context, term *terminal, paths []string) error {
	if err := replay.CheckConfig(f.options.Replay.Config); err != nil {
		return err
	}
	recordings, inputs, err := loadRecordings(ctx, term, &f.trace, paths)
	if err != nil {
		return err
	}
	for _, path := range f.platforms {
		p, err := platform.Load(path)
		if err != nil {
			return err
		}
		f.options.Platforms = append(f.options.Platforms, p)
		inputs = append(inputs, p.Files()...)
	}
	set := output.New(inputs...)
	defer set.Discard()
	writers, err := f.openOutputs(ctx, set)
	if err != nil {
		return err
	}

	progress, wipe := term.progress("replaying")
	f.options.Progress = progress
	result, err := retrace.Scaling(ctx, recordings, f.options)
	wipe()
	if err != nil {
		return err
	}
	for _, write := range writers {
		if err := write(result); err != nil {
			return set.Reword(err)
		}
	}
	if err := set.Commit(ctx); err != nil {
		return err
	}
	if f.json {
		return printJSON(term.stdout, result)
	}
	return writeScaling(term.stdout, result)
}

// openOutputs refuses an output that cannot be written before the work is done.
func (f *scalingFlags) openOutputs(ctx context.Context, set *output.Set) (writers []func(*analysis.Scaling) error, _ error) {
	for _, page := range []struct {
		path  string
		write func(io.Writer, *analysis.Scaling) error
	}{{f.html, html.WriteScaling}, {f.svg, html.WriteScalingPlot}} {
		switch page.path {
		case "":
			continue
		case "-":
			return nil, usagef("standard output has the table; give --html and --svg a file")
		}
		file, err := set.File(ctx, page.path)
		if err != nil {
			return nil, err
		}
		writers = append(writers, func(s *analysis.Scaling) error { return page.write(file, s) })
	}
	if f.parquet != "" {
		dir, err := set.Dir(f.parquet, parquet.ScalingTable)
		if err != nil {
			return nil, err
		}
		writers = append(writers, func(s *analysis.Scaling) error { return parquet.WriteScaling(dir, s) })
	}
	return writers, nil
}

func writeScaling(w io.Writer, s *analysis.Scaling) error {
	var b strings.Builder
	fmt.Fprintln(&b, s.Basis())
	for _, note := range s.Notes {
		writeRow(&b, "Note", note)
	}
	writeCaveats(&b, s.Caveats)
	for _, curve := range s.Curves {
		b.WriteByte('\n')
		writeRow(&b, "Platform", human.Name(curve.Platform))
		writeRow(&b, "Test", curve.Test.String())
		b.WriteByte('\n')
		table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', tabwriter.AlignRight)
		hasIO := slices.ContainsFunc(curve.Points, func(p analysis.ScalingPoint) bool { return p.POP.IO < 1 })
		ioCell := func(text string) string {
			if hasIO {
				return text + "\t"
			}
			return ""
		}
		fmt.Fprintln(table, "Ranks\tNodes\tTime\tRange\tSpeed-up\tEfficiency\tBalance\tSerialisation\tTransfer\t"+ioCell("IO"))
		for _, p := range curve.Points {
			span, source := "", "recorded"
			if p.Low < p.High {
				span = human.Seconds(p.Low) + " to " + human.Seconds(p.High)
			}
			if p.Recordings == 0 {
				source = "extrapolated"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%.1f\t%s\t%s\t%s\t%s\t%s  %s\n", humanize.Comma(int64(p.Ranks)), humanize.Comma(int64(p.Nodes)),
				human.Seconds(p.Time), span, p.Speedup, human.Percent(p.Efficiency),
				human.Percent(p.POP.LoadBalance), human.Percent(p.POP.Serialisation), human.Percent(p.POP.Transfer), ioCell(human.Percent(p.POP.IO)), source)
		}
		_ = table.Flush() // a Builder does not fail
		fmt.Fprintf(&b, "\n%s\n", strings.TrimSpace(curve.Verdict+"\n"+curve.Why))
	}
	_, err := io.WriteString(w, b.String())
	return err
}
