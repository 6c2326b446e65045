package analysis

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/internal/human"
)

const summaryLines = 3

// WriteSummary says in a dozen lines of plain text what bounds the run, what
// to try, and which lines cost most.
func (r *Report) WriteSummary(w io.Writer) error {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s.\n", r.Verdict.Headline, r.Verdict.Evidence)
	fmt.Fprintf(&b, "What to try: %s.\n", r.Verdict.Advice)
	if r.SimulatedTime > 0 {
		r.writeFigures(&b)
		r.writeCulprits(&b)
		r.writeLines(&b)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

type part struct {
	name    string
	seconds float64
}

// shares lists the parts that are not empty, the largest first.
func shares(parts ...part) string {
	total := 0.0
	for _, p := range parts {
		total += p.seconds
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.seconds, a.seconds) })
	var words []string
	for _, p := range parts {
		if p.seconds > 1e-9*total {
			words = append(words, p.name+" "+human.Percent(p.seconds/total))
		}
	}
	return cmp.Or(strings.Join(words, ", "), "none")
}

func (r *Report) writeFigures(b *strings.Builder) {
	p, e := &r.CriticalPath, &r.Efficiency
	fmt.Fprintf(b, "  critical path   %s\n", shares(part{"not started", p.NotStarted}, part{"compute", p.Compute},
		part{"latency", p.Latency}, part{"bandwidth", p.Bandwidth}, part{"overhead", p.Overhead}, part{"contention", p.Contention}))
	var parts []part
	for class := range Class(classes) {
		parts = append(parts, part{strings.ReplaceAll(class.String(), "_", " "), r.Times.Of(class)})
	}
	fmt.Fprintf(b, "  all ranks       %s\n", shares(parts...))
	fmt.Fprintf(b, "  efficiency      %s = load balance %s x serialisation %s x transfer %s\n",
		human.Percent(e.Parallel), human.Percent(e.LoadBalance), human.Percent(e.Serialisation), human.Percent(e.Transfer))
	if r.IdealTime > 0 {
		fmt.Fprintf(b, "  ideal network   %s instead of %s\n", human.Seconds(r.IdealTime), human.Seconds(r.SimulatedTime))
	}
}

func (r *Report) writeCulprits(b *strings.Builder) {
	if waiting := r.Times.waiting(); waiting > 0 {
		worst := slices.MaxFunc(r.Ranks, func(a, b RankTimes) int { return cmp.Compare(a.Caused, b.Caused) })
		fmt.Fprintf(b, "  most awaited    %s on %s, the culprit of %s of all waiting\n",
			r.rankName(&worst), human.Name(worst.Host), human.Percent(worst.Caused/waiting))
	}
	if len(r.Links) > 0 {
		link := &r.Links[0]
		fmt.Fprintf(b, "  hottest link    %s, busy for %s of the run", human.Name(link.Name), human.Percent(link.Busy/r.SimulatedTime))
		if link.Contention > 0 {
			fmt.Fprintf(b, ", the culprit of %s of all contention", human.Percent(link.Contention/r.Times.Contention))
		}
		b.WriteByte('\n')
	}
}

func (r *Report) writeLines(b *strings.Builder) {
	lines := r.CriticalPath.Lines
	if len(lines) == 0 {
		return
	}
	// In a long run no single line weighs much, so the kinds of action come first.
	var kinds []string
	for _, c := range r.CriticalPath.Actions[:min(summaryLines, len(r.CriticalPath.Actions))] {
		kinds = append(kinds, c.Action+" "+human.Percent(c.Time/r.SimulatedTime))
	}
	fmt.Fprintf(b, "Costliest on the critical path: %s in all, and these lines:\n", strings.Join(kinds, ", "))
	for _, c := range lines[:min(summaryLines, len(lines))] {
		where, who := c.Position, "on "+r.rankName(&RankTimes{Job: r.CriticalPath.Job, Rank: c.Rank})
		if c.Site.File != "" {
			where, who = c.Site, "("+human.Count(c.Count, "time")+")"
		}
		fmt.Fprintf(b, "  %5s  %8s  %s: %s %s\n",
			human.Percent(c.Time/r.SimulatedTime), human.Seconds(c.Time), human.Name(where.String()), c.Action, who)
	}
}
