package main

import (
	"context"
	"fmt"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
)

// describePlatform says in plain words what a platform is.
func describePlatform(ctx context.Context, p *platform.Platform) (string, error) {
	model, err := replay.ModelOf(p)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	writeRow(&b, "Platform", human.Name(p.Name()))
	for i, kind := range p.HostKinds() {
		const shown = 8
		if i == shown {
			writeRow(&b, "", "and other kinds")
			break
		}
		writeRow(&b, "Hosts", fmt.Sprintf("%s with %s of %s, such as %s", humanize.Comma(int64(kind.Count)),
			human.Count(kind.Cores, "core"), humanize.SIWithDigits(kind.Speed, 2, "flop/s"), human.Name(p.HostName(kind.First))))
	}
	const listed = 6
	var names []string
	for _, host := range p.FirstHosts(listed) {
		names = append(names, human.Name(p.HostName(host)))
	}
	writeRow(&b, "First ranks on", strings.Join(names, ", ")+", unless a hostfile is given")
	writeRow(&b, "Messages", model)
	if p.NumHosts() > 1 {
		writeRow(&b, "Bisection", describeBisection(p))
	}
	if fs := p.FileSystem(); fs.Exists() {
		writeRow(&b, "File system", fmt.Sprintf("%s/s for all reads and writes together, and %s for each call", human.Bytes(fs.Bandwidth), human.Seconds(fs.Latency)))
	}
	for _, warning := range p.Warnings() {
		writeRow(&b, "Warning", human.Name(warning.Text))
	}
	b.WriteByte('\n')
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "A lone message\tof %d B takes\tof %d MiB takes\tand moves at\n", retrace.SmallMessage, retrace.LargeMessage>>20)
	for _, r := range retrace.Describe(ctx, p, nil) {
		if r.Err != nil {
			cause, _, _ := strings.Cut(r.Err.Error(), "\n")
			fmt.Fprintf(table, "%s\t-\t-\t-\t%s\n", r.Name, cause)
			continue
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s/s\t%s to %s\n", r.Name, human.Seconds(r.Small), human.Seconds(r.Large),
			human.Bytes(retrace.LargeMessage/r.Large), human.Name(p.HostName(r.From)), human.Name(p.HostName(r.To)))
	}
	_ = table.Flush() // a Builder does not fail
	return b.String(), nil
}

func describeBisection(p *platform.Platform) string {
	bisection, err := p.Bisection()
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return "unknown: " + human.Name(cause)
	}
	return fmt.Sprintf("%s:1, %s/s from the first half of the hosts to the second",
		humanize.Ftoa(math.Round(10*bisection.Oversubscription)/10), human.Bytes(bisection.Bandwidth))
}
