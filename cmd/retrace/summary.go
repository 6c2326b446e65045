package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/cmd/retrace/internal/sweep"
	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// writeSummary prints the outcome for a person.
func (o *outcome) writeSummary(w io.Writer) error {
	var b strings.Builder
	row := func(name, format string, args ...any) { writeRow(&b, name, fmt.Sprintf(format, args...)) }
	caveats, placement := o.caveats(), retrace.PlacementOf(o.Result)
	if caveats.Partial {
		row("Simulated time", "%.9g s, of a partial recording", o.SimulatedTime)
	} else if caveats.Extrapolated {
		row("Simulated time", "%.9g s, of an extrapolated trace", o.SimulatedTime)
	} else {
		row("Simulated time", "%.9g s", o.SimulatedTime)
	}
	if o.AdaptedTime > 0 {
		row("Adapted time", "about %.3g s, if the task farm gave each task to a free worker and not to the recorded one", o.AdaptedTime)
	}
	o.writeMeasured(&b)
	if o.builtIn {
		row("Platform", "%s; name another with --platform", o.Platform.Name())
	} else {
		row("Platform", "%s", human.Name(o.Platform.Name()))
	}
	if forced := o.options.Algorithms; len(forced) > 0 {
		row("Collectives", "%s, with %s", libraries(o.Result), sweep.SpellAlgorithms(forced))
	} else {
		row("Collectives", "%s", libraries(o.Result))
	}
	if speed := o.options.Scale.Speed; speed != 0 {
		row("Computations", "%g times as fast", speed)
	}
	for _, region := range o.options.Regions {
		row("Scaled", "%s computes for %g times as long", human.Name(region.Name), region.Factor)
	}
	row("Hosts used", "%s of %s", humanize.Comma(int64(placement.Hosts)), humanize.Comma(int64(o.Platform.NumHosts())))
	actions, messages, bytes := o.totals()
	row("Replayed", "%s, %s, %s (%s)", human.Count(o.ranks(), "rank"), human.Count(actions, "action"),
		human.Count(int(messages), "message"), human.Bytes(float64(bytes)))
	if moved := o.io(); moved != (replay.IO{}) {
		row("Files", "%s written and %s read, %s", human.Bytes(float64(moved.Written)), human.Bytes(float64(moved.Read)), o.fileSystem())
	}
	if moved := o.oneSided(); moved.Calls > 0 {
		row("One-sided", "%s to windows (%s)", human.Count(int(moved.Calls), "call"), human.Bytes(float64(moved.Bytes)))
	}
	job, rank := o.slowest()
	of := ""
	if o.listed {
		of = " of " + human.Name(job.Name)
	}
	row("Slowest rank", "%d%s, on %s", rank, of, human.Name(o.Platform.HostName(job.Ranks[rank].Host)))
	if e := o.Energy; e != nil {
		most := slices.MaxFunc(e.Hosts, func(a, b tracing.HostEnergy) int { return cmp.Compare(a.Joules, b.Joules) })
		row("Energy", "%.9g J on %s; most on %s, %.9g J", e.Joules, human.Count(len(e.Hosts), "host"), human.Name(most.Host), most.Joules)
	}
	for _, note := range placement.Notes {
		row("Note", "%s", note)
	}
	writeCaveats(&b, caveats)
	for _, output := range o.written {
		row("Wrote", "%s (%s)", human.Name(output.Path), output.Format)
	}
	if o.listed {
		b.WriteByte('\n')
		o.writeJobTable(&b)
	}
	if o.report != nil {
		b.WriteByte('\n')
		if err := o.report.WriteSummary(&b); err != nil {
			return err
		}
	}
	if o.comparison != nil {
		b.WriteByte('\n')
		const shown = 2
		if err := o.comparison.WriteSummary(&b, shown); err != nil {
			return err
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// writeMeasured sets the recorded time beside the predicted one, where that says something of the prediction.
func (o *outcome) writeMeasured(b *strings.Builder) {
	measured := o.measured()
	if crowding := o.crowding(); measured > 0 && crowding != "" {
		writeRow(b, "Measured time", fmt.Sprintf("%.9g s (%s)", measured, crowding))
		return
	}
	if measured > 0 && (len(o.options.Regions) > 0 || o.options.Scale.Speed != 0) {
		writeRow(b, "Measured time", fmt.Sprintf("%.9g s, with the computations as they were", measured))
	} else if measured > 0 {
		off := strings.Replace(fmt.Sprintf("%+.1f%%", 100*(o.SimulatedTime/measured-1)), "-0.0", "+0.0", 1)
		writeRow(b, "Measured time", fmt.Sprintf("%.9g s (the prediction is %s)", measured, off))
	}
	if o.comparison != nil && o.comparison.Note != "" {
		writeRow(b, "Note", o.comparison.Note)
	}
}

// crowding says that the ranks of a recording waited for cores, or returns "".
func (o *outcome) crowding() string {
	for _, job := range o.jobs {
		if crowding := analysis.Crowding(job.Trace); crowding != "" {
			return crowding
		}
	}
	return ""
}

func writeRow(b *strings.Builder, name, text string) { fmt.Fprintf(b, "%-15s %s\n", name, text) }

// writeCaveats gives a row to each of the first findings. Standard error has them all, with their remedies.
func writeCaveats(b *strings.Builder, caveats tracing.Caveats) {
	const shown = 5
	for i, finding := range caveats.Warnings {
		name := "Warning"
		if finding.Severity == tracing.Partial {
			name = "Partial"
		}
		if i == shown {
			writeRow(b, name, fmt.Sprintf("and %d more, which --json lists", len(caveats.Warnings)-shown))
			return
		}
		writeRow(b, name, human.Name(finding.Brief()))
	}
}

func (o *outcome) writeJobTable(b *strings.Builder) {
	table := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Job\tRanks\tStart (s)\tEnd (s)\tTakes (s)\tSlowdown")
	for i, job := range o.Jobs {
		fmt.Fprintf(table, "%s\t%d\t%.6g\t%.6g\t%.6g\t%.3f\n",
			human.Name(job.Name), len(job.Ranks), job.Start, job.End, job.End-job.Start, o.slowdowns[i])
	}
	_ = table.Flush() // a Builder does not fail
}

// measured returns how long the recorded run took, or 0 if there is no such time to compare with.
func (o *outcome) measured() float64 {
	if o.listed {
		return 0
	}
	return o.jobs[0].Trace.Contents().Measured
}

func (o *outcome) totals() (actions int, messages, bytes int64) {
	for i, job := range o.Jobs {
		actions += o.jobs[i].Trace.Len()
		messages += job.Messages
		bytes += job.Bytes
	}
	return actions, messages, bytes
}

func (o *outcome) io() (total replay.IO) {
	for _, job := range o.Jobs {
		total.Read += job.IO.Read
		total.Written += job.IO.Written
	}
	return total
}

func (o *outcome) oneSided() (total replay.OneSided) {
	for _, job := range o.Jobs {
		total.Calls += job.OneSided.Calls
		total.Bytes += job.OneSided.Bytes
	}
	return total
}

// fileSystem says where the times of the calls on files come from.
func (o *outcome) fileSystem() string {
	if fs := o.Platform.FileSystem(); fs.Exists() {
		return "on a file system of " + human.Bytes(fs.Bandwidth) + "/s"
	}
	if o.crowding() != "" {
		return "in their measured times, with the recording's wait for cores in them: the platform has no file system"
	}
	return "in their measured times: the platform has no file system"
}

// slowest returns the first of the ranks that end last.
func (o *outcome) slowest() (job *replay.JobResult, rank int) {
	job = &o.Jobs[0]
	for i := range o.Jobs {
		for r := range o.Jobs[i].Ranks {
			if o.Jobs[i].Ranks[r].End > job.Ranks[rank].End {
				job, rank = &o.Jobs[i], r
			}
		}
	}
	return job, rank
}
