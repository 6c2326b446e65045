package html

import (
	"fmt"
	"html/template"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// A view is what the template shows: the part of the page that needs no script.
type view struct {
	*analysis.Report
	Title   string
	Actions int
	// Path and AllRanks are the parts of the two bars.
	Path, AllRanks []barPart
	// Classes are those that the run has.
	Classes []class
	// First holds the number of each job's rank 0.
	First []int
	// CriticalJob names the job of the critical path, if there are several.
	CriticalJob string

	HasCalls, HasThreads         bool
	Profiles                     []profile
	JobTable, LinkTable, Awaited table
	BesideMeasured               *comparisonView
}

// A barPart is one stretch of a bar. Key names its colour in the style sheet.
type barPart struct {
	Key, Name         string
	Seconds, Fraction float64
}

type class struct {
	Class   analysis.Class `json:"key"`
	Name    string         `json:"name"`
	Meaning string         `json:"-"`
	// isWork says that its time is not lost.
	isWork bool
}

var classes = [...]class{
	{analysis.Compute, "compute", "computing or sleeping", true},
	{analysis.LateSender, "late sender", "blocked before the sender has posted, or until another rank ends its epoch or frees a lock", false},
	{analysis.LateReceiver, "late receiver", "blocked before the receiver has posted, or has opened its window", false},
	{analysis.WaitInCollective, "wait in collective", "in a collective before the last rank that it needs has entered", false},
	{analysis.Transfer, "transfer", "blocked for as long as on an empty network, overheads included", true},
	{analysis.Contention, "contention", "blocked longer, because other messages share a link", false},
	{analysis.NoProgress, "no progress", "blocked, with both sides posted, while the peer stays out of MPI", false},
	{analysis.IO, "io", "reading or writing a file through MPI", true},
}

var wording = template.FuncMap{
	"seconds": human.Seconds,
	"percent": human.Percent,
	"count":   human.Count,
	"ratio":   ratio,
	"sum":     func(a int, b tracing.Rank) int { return a + int(b) },
	"job":     func(id tracing.JobID) int { return int(id) + 1 },
	"width":   func(fraction float64) string { return strconv.FormatFloat(100*min(1, fraction), 'f', 2, 64) + "%" },
	"short":   func(p tracing.Position) string { p.File = filepath.Base(p.File); return p.String() },
	"first":   func(n int, costs []analysis.Cost) []analysis.Cost { return costs[:min(n, len(costs))] },
	"sentence": func(s string) string {
		if s == "" {
			return ""
		}
		return strings.ToUpper(s[:1]) + s[1:] + "."
	},
}

func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

func newView(r *analysis.Report) view {
	v := view{Report: r, Title: human.Count(len(r.Jobs), "job")}
	if len(r.Jobs) == 1 {
		v.Title = r.Jobs[0].Name
	}
	ranks := 0
	for _, job := range r.Jobs {
		v.Actions += job.Actions
		v.HasThreads = v.HasThreads || job.HasThreads
		v.First = append(v.First, ranks)
		ranks += job.Ranks
	}
	p := &r.CriticalPath
	v.Path = bar([]barPart{
		{Key: "not_started", Name: "not started", Seconds: p.NotStarted},
		{Key: "compute", Name: "compute", Seconds: p.Compute},
		{Key: "latency", Name: "latency", Seconds: p.Latency},
		{Key: "transfer", Name: "bandwidth", Seconds: p.Bandwidth},
		{Key: "overhead", Name: "overhead", Seconds: p.Overhead},
		{Key: "contention", Name: "contention", Seconds: p.Contention},
		{Key: "io", Name: "io", Seconds: p.IO},
	})
	v.AllRanks = classBar(r.Times)
	for _, c := range classes {
		// The timeline also shows what a restriction leaves out of the sums.
		if r.Times.Of(c.Class) > 0 || r.Restriction != (analysis.Restriction{}) {
			v.Classes = append(v.Classes, c)
		}
	}
	if len(r.Jobs) > 1 {
		v.CriticalJob = fmt.Sprintf("job %d, %s", p.Job+1, r.Jobs[p.Job].Name)
	}
	v.HasCalls = hasCalls(r)
	v.Profiles = profiles(r)
	v.JobTable = jobsTable(r)
	v.LinkTable = linksTable(r)
	v.Awaited = awaitedTable(r)
	v.BesideMeasured = newComparisonView(r.Measured)
	return v
}

func classBar(times analysis.Times) []barPart {
	var parts []barPart
	for _, c := range classes {
		parts = append(parts, barPart{Key: c.Class.String(), Name: c.Name, Seconds: times.Of(c.Class)})
	}
	return bar(parts)
}

// bar works out the fractions, and drops the parts that are empty.
func bar(parts []barPart) []barPart {
	total := 0.0
	for _, p := range parts {
		total += p.Seconds
	}
	for i := range parts {
		parts[i].Fraction = ratio(parts[i].Seconds, total)
	}
	return slices.DeleteFunc(parts, func(p barPart) bool { return p.Fraction < 1e-9 })
}
