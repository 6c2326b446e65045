package main

import (
	"bufio"
	"encoding/json"
	"io"
	"strconv"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// replayJSON is what replay --json prints, but for its last field, "ranks".
type replayJSON struct {
	SimulatedTime float64 `json:"simulated_time"`
	AdaptedTime   float64 `json:"adapted_time,omitempty"`
	MeasuredTime  float64 `json:"measured_time,omitempty"`
	// Crowded says that the measured times are no test of the prediction.
	Crowded bool `json:"crowded,omitempty"`
	tracing.Caveats
	// Speed is the factor of --speed.
	Speed      float64              `json:"speed,omitempty"`
	Scale      []string             `json:"scale,omitempty"`
	Platform   string               `json:"platform"`
	MPI        string               `json:"mpi"`
	Release    string               `json:"mpi_release,omitempty"`
	Recorded   string               `json:"recorded_mpi,omitempty"`
	Algorithms map[string]string    `json:"algorithms,omitempty"`
	Placement  retrace.Placement    `json:"placement"`
	Actions    int                  `json:"actions"`
	Messages   int64                `json:"messages"`
	Bytes      int64                `json:"bytes"`
	IO         replay.IO            `json:"io"`
	OneSided   replay.OneSided      `json:"one_sided"`
	Outputs    []writtenOutput      `json:"outputs,omitempty"`
	Jobs       []jobJSON            `json:"jobs,omitempty"`
	Energy     *tracing.Energy      `json:"energy,omitempty"`
	Comparison *analysis.Comparison `json:"comparison,omitempty"`
	Explain    *analysis.Report     `json:"explain,omitempty"`
}

type jobJSON struct {
	Name         string         `json:"name"`
	Trace        string         `json:"trace"`
	Ranks        int            `json:"ranks"`
	Start        float64        `json:"start"`
	End          float64        `json:"end"`
	Slowdown     float64        `json:"slowdown"`
	MeasuredTime float64        `json:"measured_time,omitempty"`
	Messages     int64          `json:"messages"`
	Bytes        int64          `json:"bytes"`
	Partial      bool           `json:"partial"`
	MPI          replay.Library `json:"mpi"`
	Release      string         `json:"mpi_release,omitempty"`
	Recorded     string         `json:"recorded_mpi,omitempty"`
}

// writeJSON prints the outcome for a program.
func (o *outcome) writeJSON(w io.Writer) error {
	head := replayJSON{SimulatedTime: o.SimulatedTime, AdaptedTime: o.AdaptedTime, MeasuredTime: o.measured(), Platform: o.Platform.Name(),
		Caveats: o.caveats(), Placement: retrace.PlacementOf(o.Result), Speed: o.options.Scale.Speed,
		MPI: ofJobs(o.Result, replayedName), Release: ofJobs(o.Result, replayedRelease), Recorded: ofJobs(o.Result, recordedLibrary),
		Algorithms: o.options.Algorithms, Outputs: o.written, Energy: o.Energy, Comparison: o.comparison, Explain: o.report}
	head.Crowded = o.crowding() != ""
	head.Actions, head.Messages, head.Bytes = o.totals()
	head.IO = o.io()
	head.OneSided = o.oneSided()
	for _, region := range o.options.Regions {
		head.Scale = append(head.Scale, region.String())
	}
	for i, slowdown := range o.slowdowns {
		job, trace := &o.Jobs[i], o.jobs[i].Trace
		head.Jobs = append(head.Jobs, jobJSON{job.Name, trace.Path(), len(job.Ranks), job.Start, job.End, slowdown,
			trace.Contents().Measured, job.Messages, job.Bytes, trace.Partial(), job.MPI, job.Release, job.Recorded})
	}
	text, err := json.Marshal(&head)
	if err != nil {
		return err
	}
	// The writer keeps its first error for Flush.
	out := bufio.NewWriterSize(w, 64<<10)
	_, _ = out.Write(text[:len(text)-len("}")])
	_, _ = out.WriteString(`,"ranks":[`)
	o.writeRanks(out)
	_, _ = out.WriteString("\n]}\n")
	return out.Flush()
}

// writeRanks streams the ranks, one on each line: there may be millions.
func (o *outcome) writeRanks(out *bufio.Writer) {
	separator := "\n"
	for _, job := range o.Jobs {
		opening := []byte("{")
		if o.listed {
			opening = append(appendString([]byte(`{"job":`), job.Name), ',')
		}
		for r, rank := range job.Ranks {
			b := append(append(out.AvailableBuffer(), separator...), opening...)
			b = strconv.AppendInt(append(b, `"rank":`...), int64(r), 10)
			b = appendString(append(b, `,"host":`...), o.Platform.HostName(rank.Host))
			b = strconv.AppendFloat(append(b, `,"end":`...), rank.End, 'g', -1, 64)
			_, _ = out.Write(append(b, '}'))
			separator = ",\n"
		}
	}
}

func appendString(b []byte, s string) []byte {
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(s) // a string always has a form
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}

// printJSON prints a small value, indented.
func printJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
