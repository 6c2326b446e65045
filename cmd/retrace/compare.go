package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/cmd/retrace/internal/output"
	"github.com/retrace-mpi/retrace/exporters/html"
	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

var compareCommand = command{
	name:     "compare",
	operands: "A [B]...",
	summary:  "say which functions, ranks and classes make the difference between two runs",
	about: `A and B are recordings, which are replayed as the flags say, or folders that replay --explain --parquet has written.
They may be of two versions of a program, two machines or two libraries. For repeats, write A1 A2 ... vs B1 B2 ...
A alone is compared with the times that its trace has measured.`,
	example: "retrace compare main-* vs branch-* --platform cluster.xml --fail-above 10%\nretrace compare ethernet infiniband --html difference.html",
	setup: func(flags *pflag.FlagSet) action {
		f := &compareFlags{limit: math.Inf(1), replaying: pflag.NewFlagSet("", pflag.ContinueOnError)}
		flags.BoolVar(&f.json, "json", false, "print every difference as JSON")
		flags.StringVar(&f.page, "html", "", "write the comparison as a page to `FILE`")
		flags.Func("fail-above", "end with status 1 if B is slower than A by more than `PERCENT%`, or if a prediction is off by that", f.setLimit)
		f.replaying.SortFlags = false
		f.workload.declareForOneTrace(f.replaying)
		flags.AddFlagSet(f.replaying)
		return f.run
	},
}

type compareFlags struct {
	json bool
	page string
	// limit is a fraction of A's time.
	limit    float64
	workload workloadFlags
	// replaying holds the flags of workload.
	replaying *pflag.FlagSet
}

func (f *compareFlags) setLimit(value string) error {
	number, isPercent := strings.CutSuffix(strings.TrimSpace(value), "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if !isPercent || err != nil || !(percent >= 0) || math.IsInf(percent, 0) {
		return errors.New("write a percentage with its sign, such as 10%")
	}
	f.limit = percent / 100
	return nil
}

func (f *compareFlags) run(ctx context.Context, term *terminal, operands []string) error {
	sides, err := splitSides(operands)
	if err != nil {
		return err
	}
	runs, err := f.loadRuns(ctx, term, slices.Concat(sides...))
	if err != nil {
		return err
	}
	c, err := compareRuns(runs[:len(sides[0])], runs[len(sides[0]):])
	if err != nil {
		return err
	}
	if f.page != "" {
		if err := writeComparisonPage(ctx, f.page, runs, c); err != nil {
			return err
		}
	}
	if f.json {
		err = printJSON(term.stdout, c)
	} else {
		err = writeComparisonSummary(term.stdout, c)
	}
	return errors.Join(err, checkLimit(c, f.limit))
}

// splitSides returns the runs of A and, unless it is alone, those of B.
func splitSides(operands []string) ([][]string, error) {
	const between = "vs"
	switch i := slices.Index(operands, between); {
	case i < 0 && len(operands) <= 2:
		return slices.Collect(slices.Chunk(operands, 1)), nil
	case i <= 0 || i == len(operands)-1 || slices.Contains(operands[i+1:], between):
		return nil, usagef("write the word %s once, between the runs of one side and those of the other", between)
	default:
		return [][]string{operands[:i], operands[i+1:]}, nil
	}
}

// checkLimit returns the error of a comparison that fails.
func checkLimit(c *analysis.Comparison, limit float64) error {
	gap := c.Time.Gap()
	switch {
	case math.IsInf(limit, 1):
		return nil
	case c.Time.Unknown:
		return errors.New("the trace does not say how long all its ranks ran, so --fail-above has nothing to go by")
	case c.Measured && math.Abs(gap) > limit*c.Time.A:
		return fmt.Errorf("the prediction is off by more than %g%%: %s", 100*limit, c.Change())
	case c.Measured || gap <= limit*c.Time.A:
		return nil
	}
	message := fmt.Sprintf("%s is slower than %s by more than %g%%: %s", human.Name(c.B), human.Name(c.A), 100*limit, c.Change())
	if c.Cause != nil {
		message += "\n  the cause is " + causeInWords(c.Cause)
	}
	if c.Time.WithinNoise() {
		message += "\n  that is within the noise of the repeats; record more of them, on a quiet machine"
	}
	return errors.New(message)
}

func causeInWords(cause *analysis.Difference) string {
	return fmt.Sprintf("%s, with %s on the critical path", human.Name(cause.Name), cause.Change())
}

func writeComparisonSummary(w io.Writer, c *analysis.Comparison) error {
	var b strings.Builder
	inA, inB := c.Time.InWords()
	writeRow(&b, "Time", fmt.Sprintf("%s in %s, %s in %s: %s", inA, human.Name(c.A), inB, human.Name(c.B), c.Change()))
	switch {
	case c.Time.WithinNoise():
		writeRow(&b, "Noise", "±"+human.Seconds(c.Time.Noise)+" among the repeats, so the difference may be chance")
	case c.Time.Noise > 0:
		writeRow(&b, "Noise", "±"+human.Seconds(c.Time.Noise)+" among the repeats, so the difference is real")
	}
	if c.Cause != nil && !c.Time.WithinNoise() {
		writeRow(&b, "Cause", causeInWords(c.Cause))
	}
	if c.PlatformA != "" && c.PlatformA != c.PlatformB {
		writeRow(&b, "Platforms", human.Name(c.PlatformA)+", and then "+human.Name(c.PlatformB))
	} else {
		writeRow(&b, "Platform", human.Name(c.PlatformB))
	}
	if c.Note != "" {
		writeRow(&b, "Note", c.Note)
	}
	if c.Restriction != "" {
		writeRow(&b, "Note", "sites, calls and classes cover only the time "+c.Restriction+"; ranks cover the whole run")
	}
	writeCaveats(&b, c.Caveats)
	fmt.Fprintln(w, b.String())
	const shown = 5
	return c.WriteSummary(w, shown)
}

func writeComparisonPage(ctx context.Context, path string, runs []comparedRun, c *analysis.Comparison) error {
	var inputs []string
	for _, r := range runs {
		inputs = append(inputs, r.files...)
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
