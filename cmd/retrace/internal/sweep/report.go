package sweep

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// varying returns the indices of the axes that have several values, or else that of the last.
func (s *Sweep) varying() (indices []int) {
	for i, a := range s.axes {
		if len(a.labels) > 1 {
			indices = append(indices, i)
		}
	}
	if indices == nil {
		return []int{len(s.axes) - 1}
	}
	return indices
}

// describe words a point's values on some axes.
func (s *Sweep) describe(p *point, axes []int) string {
	words := make([]string, len(axes))
	for n, i := range axes {
		words[n] = s.axes[i].name + " " + s.axes[i].labels[p.at[i]]
	}
	return strings.Join(words, ", ")
}

// atReference reports whether a point has the reference value on each of some axes.
func (s *Sweep) atReference(p *point, axes []int) bool {
	return !slices.ContainsFunc(axes, func(i int) bool { return p.at[i] != s.axes[i].reference })
}

// reference returns the point that speed-ups are measured from: the first, if the one meant is skipped.
func (s *Sweep) reference() *point {
	axes := s.varying()
	return s.points[max(0, slices.IndexFunc(s.points, func(p *point) bool { return s.atReference(p, axes) }))]
}

// speedup is not ok if one of the two points has no time to divide.
func (p *point) speedup(reference *point) (ratio float64, ok bool) {
	if !p.done || !reference.done || p.row.SimulatedTime == 0 {
		return 0, false
	}
	return reference.row.SimulatedTime / p.row.SimulatedTime, true
}

// Libraries returns those that serve at some point.
func (s *Sweep) Libraries() (names []string) {
	for _, p := range s.points {
		names = appendNew(names, string(p.library))
	}
	return names
}

// WriteTable writes a line for each point, with a column for each thing that varies.
func (s *Sweep) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	axes, reference := s.varying(), s.reference()
	for _, i := range axes {
		fmt.Fprintf(table, "%s\t", s.axes[i].name)
	}
	metered := slices.ContainsFunc(s.points, func(p *point) bool { return p.row.Joules > 0 })
	adapts := slices.ContainsFunc(s.points, func(p *point) bool { return p.row.AdaptedTime > 0 })
	fmt.Fprint(table, "time (s)\t")
	if adapts {
		fmt.Fprint(table, "adapted (s)\t")
	}
	if metered {
		fmt.Fprint(table, "energy (J)\t")
	}
	fmt.Fprintln(table, "speed-up")
	for _, p := range s.points {
		for _, i := range axes {
			fmt.Fprintf(table, "%s\t", s.axes[i].labels[p.at[i]])
		}
		time, speedup := "failed", "-"
		if p.done {
			time = fmt.Sprintf("%#.6g", p.row.SimulatedTime)
		}
		if ratio, ok := p.speedup(reference); ok {
			speedup = fmt.Sprintf("%.2f", ratio)
		}
		if p == reference {
			speedup += " (reference)"
		}
		fmt.Fprintf(table, "%s\t", time)
		if adapts {
			writeOptional(table, p.row.AdaptedTime)
		}
		if metered {
			writeOptional(table, p.row.Joules)
		}
		fmt.Fprintln(table, speedup)
	}
	return table.Flush()
}

// writeOptional writes a cell whose value is 0 where there is none.
func writeOptional(table io.Writer, value float64) {
	if value > 0 {
		fmt.Fprintf(table, "%#.6g\t", value)
	} else {
		fmt.Fprint(table, "-\t")
	}
}

// counts says how the points of a sweep came by their results.
type counts struct {
	Replayed int `json:"replayed"`
	Reused   int `json:"reused"`
	Failed   int `json:"failed"`
}

func (s *Sweep) counts() counts {
	c := counts{Reused: s.reused}
	for _, p := range s.points {
		if !p.done {
			c.Failed++
		}
	}
	c.Replayed = len(s.points) - c.Reused - c.Failed
	return c
}

// Summary says in one line what was done.
func (s *Sweep) Summary() string {
	c := s.counts()
	return fmt.Sprintf("%s: %d replayed, %d reused, %d failed; the dataset is %s",
		human.Count(len(s.points), "point"), c.Replayed, c.Reused, c.Failed, s.options.Dataset)
}

type jsonPoint struct {
	Platform      *string           `json:"platform"`
	Hostfile      *string           `json:"hostfile"`
	RanksPerNode  int               `json:"ranks_per_node,omitempty"`
	MapBy         replay.Mapping    `json:"map_by,omitempty"`
	Config        []string          `json:"config"`
	MPI           replay.Library    `json:"mpi"`
	Algorithms    map[string]string `json:"algorithms"`
	MCA           []string          `json:"mca,omitempty"`
	Bandwidth     float64           `json:"bandwidth"`
	Latency       float64           `json:"latency"`
	Speed         float64           `json:"speed"`
	FileBandwidth float64           `json:"file_bandwidth,omitempty"`
	FileLatency   *float64          `json:"file_latency,omitempty"`
	Scale         []string          `json:"scale,omitempty"`
	PState        *int64            `json:"pstate,omitempty"`
	Joules        float64           `json:"joules,omitempty"`
	SimulatedTime *float64          `json:"simulated_time"`
	AdaptedTime   float64           `json:"adapted_time,omitempty"`
	Speedup       *float64          `json:"speedup"`
	Point         Digest            `json:"point"`
	Error         string            `json:"error,omitempty"`
}

// A Report is the table at full precision, for JSON.
type Report struct {
	Trace   string  `json:"trace"`
	Dataset Dataset `json:"dataset"`
	tracing.Caveats
	counts
	Points []jsonPoint `json:"points"`
	// Notes are those on the placements.
	Notes []string `json:"notes,omitempty"`
	// Skipped says which algorithms cannot serve the trace, and why.
	Skipped []string `json:"skipped,omitempty"`
}

// Report returns every point of the grid, with its result or its error.
func (s *Sweep) Report() Report {
	report := Report{Trace: s.inputs.Trace.Name, Dataset: s.options.Dataset, Caveats: tracing.CaveatsOf(s.trace), counts: s.counts(),
		Notes: s.Notes(), Skipped: s.skipped}
	for _, m := range s.machines {
		report.Warnings = append(report.Warnings, replay.CaveatsOf(m.platform).Warnings...)
	}
	reference := s.reference()
	for _, p := range s.points {
		r := &p.row
		entry := jsonPoint{
			Platform: orNull(r.Platform.Name, r.Platform.Name != ""), Hostfile: orNull(r.Hostfile.Name, r.Hostfile.Name != ""),
			RanksPerNode: p.ranksPerNode, MapBy: p.mapping,
			MPI: p.library, Algorithms: p.algorithms, MCA: p.mca(), Scale: p.scaledRegions(), PState: r.pstate(), Joules: r.Joules,
			Config: append([]string{}, p.settings...), Bandwidth: r.Bandwidth, Latency: r.Latency, Speed: r.Speed,
			FileBandwidth: r.FileBandwidth, FileLatency: r.fileLatency(),
			SimulatedTime: orNull(r.SimulatedTime, p.done), Speedup: orNull(p.speedup(reference)), Point: r.id(), AdaptedTime: r.AdaptedTime,
		}
		if p.err != nil {
			entry.Error = p.err.Error()
		}
		report.Points = append(report.Points, entry)
	}
	return report
}

func orNull[T any](value T, present bool) *T {
	if !present {
		return nil
	}
	return &value
}

// Failures returns an error that gives the causes of the points that failed, or nil if none did.
func (s *Sweep) Failures() error {
	const shown = 10
	var causes []string
	victims := map[string][]*point{}
	for _, p := range s.points {
		if p.err != nil {
			cause := p.err.Error()
			victims[cause] = append(victims[cause], p)
			if len(victims[cause]) == 1 {
				causes = append(causes, cause)
			}
		}
	}
	if causes == nil {
		return nil
	}
	var b strings.Builder
	for _, cause := range causes[:min(shown, len(causes))] {
		b.WriteString("\nat " + s.describe(victims[cause][0], s.varying()))
		if more := len(victims[cause]) - 1; more > 0 {
			b.WriteString(" and " + human.Count(more, "other point"))
		}
		b.WriteString(":\n  " + strings.ReplaceAll(strings.TrimSpace(cause), "\n", "\n  "))
	}
	if more := len(causes) - shown; more > 0 {
		fmt.Fprintf(&b, "\nand %s, which --json lists", human.Count(more, "other cause"))
	}
	return fmt.Errorf("%s failed; the same command tries again%s", human.Count(s.counts().Failed, "point"), &b)
}
