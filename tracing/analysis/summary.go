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

// WriteSummary says in a dozen lines of plain text what bounds the run,
// where in the program that is, and what to try.
func (r *Report) WriteSummary(w io.Writer) error {
	var b strings.Builder
	if part := r.Restriction.String(); part != "" {
		fmt.Fprintf(&b, "This explains only the time %s.\n", part)
	}
	fmt.Fprintf(&b, "%s: %s.\n", r.Verdict.Headline, r.Verdict.Evidence)
	r.writePlaces(&b)
	fmt.Fprintf(&b, "What to try: %s.\n", r.Verdict.Advice)
	if r.SimulatedTime > 0 {
		r.writeFigures(&b)
		r.writeCulprits(&b)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

type namedTime struct {
	name    string
	seconds float64
}

// shares lists the parts that are not empty, the largest first.
func shares(parts ...namedTime) string {
	total := 0.0
	for _, p := range parts {
		total += p.seconds
	}
	slices.SortStableFunc(parts, func(a, b namedTime) int { return cmp.Compare(b.seconds, a.seconds) })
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
	fmt.Fprintf(b, "  critical path   %s\n", shares(namedTime{"not started", p.NotStarted}, namedTime{"compute", p.Compute},
		namedTime{"latency", p.Latency}, namedTime{"bandwidth", p.Bandwidth}, namedTime{"overhead", p.Overhead}, namedTime{"contention", p.Contention},
		namedTime{"io", p.IO}))
	if len(p.Actions) > 0 {
		var kinds []string
		for _, c := range p.Actions[:min(summaryLines, len(p.Actions))] {
			kinds = append(kinds, c.action()+" "+human.Percent(c.Time/p.Length()))
		}
		fmt.Fprintf(b, "  by action       %s\n", strings.Join(kinds, ", "))
	}
	var parts []namedTime
	for class := range Class(classes) {
		parts = append(parts, namedTime{class.words(), r.Times.Of(class)})
	}
	fmt.Fprintf(b, "  all ranks       %s\n", shares(parts...))
	if r.CoreWork > 0 {
		fmt.Fprintf(b, "  work of cores   %s of the transfer and contention: calls, polls, copies and reductions\n", human.Percent(r.CoreShare()))
	}
	fmt.Fprintf(b, "  efficiency      %s = load balance %s x serialisation %s x transfer %s",
		human.Percent(e.Parallel), human.Percent(e.LoadBalance), human.Percent(e.Serialisation), human.Percent(e.Transfer))
	if e.IO < 1 {
		fmt.Fprintf(b, " x io %s", human.Percent(e.IO))
	}
	b.WriteByte('\n')
	if r.IdealTime > 0 {
		fmt.Fprintf(b, "  ideal network   %s instead of %s\n", human.Seconds(r.IdealTime), human.Seconds(r.SimulatedTime))
	}
	if e.IO < 1 {
		fmt.Fprintf(b, "  and ideal files %s\n", human.Seconds(r.IdealTimeWithoutIO))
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
		fmt.Fprintf(b, "  hottest link    %s, busy for %s of the %s", human.Name(link.String()), human.Percent(r.BusyShare(*link)), r.span())
		if link.Contention > 0 {
			fmt.Fprintf(b, ", the culprit of %s of all contention", human.Percent(link.Contention/r.Times.Contention))
		}
		b.WriteByte('\n')
	}
}

// writePlaces names the places that make the bound, with their shares of the critical path.
func (r *Report) writePlaces(b *strings.Builder) {
	p := &r.CriticalPath
	if len(r.Verdict.Where) > 0 {
		b.WriteString("Costliest on the critical path:\n")
	}
	for _, c := range r.Verdict.Where[:min(summaryLines, len(r.Verdict.Where))] {
		what := fmt.Sprintf("%s: %s on %s", human.Name(c.String()), c.action(), r.rankName(&RankTimes{Job: p.Job, Rank: c.Rank}))
		switch where := human.Name(c.Where()); {
		case c.Hottest != "":
			what = fmt.Sprintf("%s %s, %s of it in %s", c.action(), where, human.Percent(c.hottestShare), human.Name(c.Hottest))
		case c.Sampled && where != "":
			what = c.action() + " " + where
		case where != "":
			what = fmt.Sprintf("%s %s, %s", c.action(), where, human.Count(c.Count, "time"))
		}
		fmt.Fprintf(b, "  %5s  %8s  %s\n", human.Percent(c.Time/p.Length()), human.Seconds(c.Time), what)
	}
}

func (c Cost) action() string {
	if c.Algorithm == "" {
		return c.Action
	}
	return c.Action + " (" + c.Algorithm + ")"
}
