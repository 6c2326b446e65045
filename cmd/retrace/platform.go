package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/cmd/retrace/internal/output"
	"github.com/retrace-mpi/retrace/cmd/retrace/internal/sweep"
	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
)

var platformCommand = command{
	name:     "platform",
	operands: "[FILE]",
	summary:  "write a platform from a few figures, or say what a platform file describes",
	about: `With FILE, says in plain words what it describes. Otherwise writes a cluster of equal nodes,
whose ranks fill the cores in order. With --like it starts from a file, such as one of retrace
calibrate; a figure may then be a factor on that file's, as in --bandwidth 4x.`,
	example: "retrace platform --nodes 64 --cores 32 --topology fattree --oversubscription 2 --bandwidth 100Gbps -o big.xml",
	setup: func(flags *pflag.FlagSet) action {
		f := &machineFlags{flags: flags}
		f.declare()
		return f.run
	},
}

// machineFlags say which platform to write.
type machineFlags struct {
	flags        *pflag.FlagSet
	like, output string
	// changes are applied to the default machine, or to that of --like.
	changes []func(*platform.Machine)
}

func (f *machineFlags) declare() {
	f.flags.StringVar(&f.like, "like", "", "start from the nodes, links and settings of the platform `FILE`")
	f.flags.StringVarP(&f.output, "output", "o", "", "write the platform to `FILE`, and describe it (default: to standard output)")
	f.count("nodes", "the `NUMBER` of nodes", func(m *platform.Machine) *int { return &m.Nodes })
	f.count("cores", "the `NUMBER` of cores of a node (default 1)", func(m *platform.Machine) *int { return &m.Cores })
	f.flags.Func("topology", "the `SHAPE` of the network: flat (default), fattree, torus or dragonfly", func(value string) error {
		topology, err := choose(strings.NewReplacer("-", "", "_", "", " ", "").Replace(value), []string{"flat", "fattree", "torus", "dragonfly"},
			platform.Flat, platform.FatTree, platform.Torus, platform.Dragonfly)
		f.changes = append(f.changes, func(m *platform.Machine) { m.Topology = topology })
		return err
	})
	f.flags.Func("oversubscription", "the `RATIO` of a fat tree's nodes to its leaves' uplinks, such as 2 or 3:2 (default 1)", func(value string) error {
		ratio, err := parseRatio(value)
		f.changes = append(f.changes, func(m *platform.Machine) { m.Oversubscription = ratio })
		return err
	})
	f.figure("bandwidth", "the `BANDWIDTH` of each link, each way, such as 100Gbps or 12.5GBps (the default)", platform.ParseBandwidth,
		func(m *platform.Machine) *float64 { return &m.Bandwidth })
	f.figure("latency", "the `LATENCY` of each link; a message crosses at least two (default 1us)", platform.ParseLatency,
		func(m *platform.Machine) *float64 { return &m.Latency })
	f.figure("speed", "the `SPEED` of a core, for computations in flops (default 10Gf)", platform.ParseSpeed,
		func(m *platform.Machine) *float64 { return &m.Speed })
}

// parseRatio reads a number, or two with a colon between them.
func parseRatio(text string) (float64, error) {
	first, second, isPair := strings.Cut(text, ":")
	numerator, err := sweep.ParseFactor(first)
	if err != nil || !isPair {
		return numerator, err
	}
	denominator, err := sweep.ParseFactor(second)
	return numerator / denominator, err
}

func (f *machineFlags) count(name, usage string, field func(*platform.Machine) *int) {
	f.flags.Func(name, usage, func(value string) error {
		n, err := strconv.Atoi(value)
		if err != nil || n < 1 {
			return errors.New("give a whole number from 1 up")
		}
		f.changes = append(f.changes, func(m *platform.Machine) { *field(m) = n })
		return nil
	})
}

// figure declares a flag whose value has a unit, or is a factor that ends in x.
func (f *machineFlags) figure(name, usage string, parse func(string) (float64, error), field func(*platform.Machine) *float64) {
	f.flags.Func(name, usage, func(value string) error {
		if number, relative := strings.CutSuffix(value, "x"); relative {
			factor, err := sweep.ParseFactor(number)
			f.changes = append(f.changes, func(m *platform.Machine) { *field(m) *= factor })
			return err
		}
		figure, err := parse(value)
		f.changes = append(f.changes, func(m *platform.Machine) { *field(m) = figure })
		return err
	})
}

func (f *machineFlags) run(ctx context.Context, term *terminal, operands []string) error {
	switch {
	case len(operands) == 1 && f.flags.NFlag() > 0:
		return usagef("FILE is only described; to write it give -o %s, or to start from it --like %[1]s", operands[0])
	case len(operands) == 1:
		p, err := platform.Load(operands[0])
		if err != nil {
			return err
		}
		return describePlatform(ctx, term.stdout, p)
	case f.like == "" && !f.flags.Changed("nodes"):
		return usagef("give FILE to describe it, or --nodes or --like to write a platform")
	}
	text, inputs, err := f.compose()
	if err != nil {
		return err
	}
	p, err := platform.Read(bytes.NewReader(text), f.output)
	if err != nil {
		return err
	}
	if f.output == "" {
		_, err = term.stdout.Write(text)
		return err
	}
	set := output.New(inputs...)
	defer set.Discard()
	file, err := set.File(ctx, f.output)
	if err != nil {
		return err
	}
	if _, err := file.Write(text); err != nil {
		return set.Reword(err)
	}
	if err := set.Commit(ctx); err != nil {
		return err
	}
	return describePlatform(ctx, term.stdout, p)
}

// compose returns the text of the platform, and the files that it was made from.
func (f *machineFlags) compose() (text []byte, inputs []string, err error) {
	m := platform.NewMachine()
	if f.like != "" {
		like, err := platform.Load(f.like)
		if err != nil {
			return nil, nil, err
		}
		m, inputs = platform.MachineLike(like), like.Files()
	}
	trunkShare := m.Trunk / m.Bandwidth
	for _, change := range f.changes {
		change(&m)
	}
	m.Trunk = trunkShare * m.Bandwidth
	if f.flags.Changed("topology") {
		m.Trunk = 0
	}
	if f.flags.Changed("oversubscription") && m.Topology != platform.FatTree {
		return nil, nil, usagef("--oversubscription needs --topology fattree")
	}
	var b bytes.Buffer
	if err := m.Write(&b); err != nil {
		return nil, nil, usageError{err}
	}
	return b.Bytes(), inputs, nil
}

func describePlatform(ctx context.Context, w io.Writer, p *platform.Platform) error {
	model, err := replay.ModelOf(p)
	if err != nil {
		return err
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
	_, err = io.WriteString(w, b.String())
	return err
}
