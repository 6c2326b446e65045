package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/cmd/retrace/internal/output"
	"github.com/retrace-mpi/retrace/cmd/retrace/internal/sweep"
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
	example: "retrace platform --nodes 64 --cores 32 --topology fattree --oversubscription 2 --network hdr -o big.xml",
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
	// layout and figures are changes to the default machine, or to that of --like.
	layout, figures []func(*platform.Machine)
	fabric          platform.Fabric
	endToEnd        float64
}

func (f *machineFlags) declare() {
	f.flags.StringVar(&f.like, "like", "", "start from the nodes, links and settings of the platform `FILE`")
	f.flags.StringVarP(&f.output, "output", "o", "", "write the platform to `FILE`, and describe it (default: to standard output)")
	f.count("nodes", "the `NUMBER` of nodes", func(m *platform.Machine, n int) { m.Nodes = n })
	f.count("cores", "the `NUMBER` of cores of a node (default 1)", (*platform.Machine).SetCores)
	f.flags.Func("topology", "the `SHAPE` of the network: flat (default), fattree, torus or dragonfly", func(value string) error {
		topology, err := choose(strings.NewReplacer("-", "", "_", "", " ", "").Replace(value), []string{"flat", "fattree", "torus", "dragonfly"},
			platform.Flat, platform.FatTree, platform.Torus, platform.Dragonfly)
		f.layout = append(f.layout, func(m *platform.Machine) { m.Topology = topology })
		return err
	})
	f.flags.Func("oversubscription", "the `RATIO` of nodes to the uplinks of a fat tree's leaf or a dragonfly's group, such as 2 or 3:2 (default 1)", func(value string) error {
		ratio, err := parseRatio(value)
		f.layout = append(f.layout, func(m *platform.Machine) { m.Oversubscription = ratio })
		return err
	})
	var fabrics []string
	for _, fabric := range platform.Fabrics() {
		fabrics = append(fabrics, fabric.Name)
	}
	f.flags.Func("network", "take the bandwidth, latency and protocol of a `FABRIC`: "+strings.Join(fabrics, ", "), func(value string) (err error) {
		f.fabric, err = platform.FabricNamed(value)
		return err
	})
	f.figure("bandwidth", "the `BANDWIDTH` of each link, each way, such as 100Gbps or 12.5GBps (the default)", platform.ParseBandwidth,
		func(m *platform.Machine) *float64 { return &m.Bandwidth })
	f.figure("latency", "the `LATENCY` of each link; a message crosses at least two (default 1us)", platform.ParseLatency,
		func(m *platform.Machine) *float64 { return &m.Latency })
	f.flags.Func("end-to-end-latency", "the whole `LATENCY` of a small message between neighbours, as vendors quote it", func(value string) (err error) {
		f.endToEnd, err = platform.ParseLatency(value)
		return err
	})
	f.figure("speed", "the `SPEED` of a core, for computations in flops (default 10Gf)", platform.ParseSpeed,
		func(m *platform.Machine) *float64 { return &m.Speed })
	f.figure("file-bandwidth", "add a file system whose `BANDWIDTH` all MPI-IO shares (default: none, and calls keep their measured times)", platform.ParseBandwidth,
		func(m *platform.Machine) *float64 { return &m.FileSystem.Bandwidth })
	f.figure("file-latency", "the `LATENCY` of each call on a file (default 0s)", platform.ParseLatency,
		func(m *platform.Machine) *float64 { return &m.FileSystem.Latency })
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

func (f *machineFlags) count(name, usage string, set func(*platform.Machine, int)) {
	f.flags.Func(name, usage, func(value string) error {
		n, err := sweep.ParseCount(value)
		f.layout = append(f.layout, func(m *platform.Machine) { set(m, n) })
		return err
	})
}

// figure declares a flag whose value has a unit, or is a factor that ends in x.
func (f *machineFlags) figure(name, usage string, parse func(string) (float64, error), field func(*platform.Machine) *float64) {
	f.flags.Func(name, usage, func(value string) error {
		if number, relative := strings.CutSuffix(value, "x"); relative {
			factor, err := sweep.ParseFactor(number)
			f.figures = append(f.figures, func(m *platform.Machine) { *field(m) *= factor })
			return err
		}
		figure, err := parse(value)
		f.figures = append(f.figures, func(m *platform.Machine) { *field(m) = figure })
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
		description, err := describePlatform(ctx, p)
		fmt.Fprint(term.stdout, description)
		return err
	case f.like == "" && !f.flags.Changed("nodes"):
		return usagef("give FILE to describe it, or --nodes or --like to write a platform")
	case f.flags.Changed("latency") && f.flags.Changed("end-to-end-latency"):
		return usagef("give the --latency of a link or the --end-to-end-latency of a message, not both")
	}
	return f.write(ctx, term)
}

func (f *machineFlags) write(ctx context.Context, term *terminal) error {
	m := platform.NewMachine()
	var inputs []string
	if f.like != "" {
		like, err := platform.Load(f.like)
		if err != nil {
			return err
		}
		m = platform.MachineLike(like)
		inputs = like.Files()
	}
	if err := f.change(ctx, &m); err != nil {
		return err
	}
	var text bytes.Buffer
	if err := m.Write(&text); err != nil {
		return usageError{err}
	}
	p, err := platform.Read(bytes.NewReader(text.Bytes()), cmp.Or(f.output, "the platform"))
	if err != nil {
		return err
	}
	if f.output == "" {
		term.warn(replay.CaveatsOf(p).Warnings)
		_, err = text.WriteTo(term.stdout)
		return err
	}
	description, err := describePlatform(ctx, p)
	if err != nil {
		return err
	}
	set := output.New(inputs...)
	defer set.Discard()
	file, err := set.File(ctx, f.output)
	if err != nil {
		return err
	}
	if _, err := text.WriteTo(file); err != nil {
		return set.Reword(err)
	}
	if err := set.Commit(ctx); err != nil {
		return err
	}
	_, err = io.WriteString(term.stdout, description)
	return err
}

// change applies the flags in one order, whichever they came in: a figure wins over that of the network, or scales it.
func (f *machineFlags) change(ctx context.Context, m *platform.Machine) error {
	if f.like != "" {
		m.Remarks = slices.Insert(m.Remarks, 0, f.origin())
	}
	before := m.Topology
	for _, change := range f.layout {
		change(m)
	}
	if m.Topology != before { // its routes now say how far apart the hosts are
		m.Settings = slices.DeleteFunc(m.Settings, func(s platform.Commented) bool { return s.Key == "mpi/network/distance" })
	}
	if m.Topology != before && !f.flags.Changed("oversubscription") {
		m.Oversubscription = 1
	}
	if f.flags.Changed("oversubscription") && m.Topology != platform.FatTree && m.Topology != platform.Dragonfly {
		return usagef("--oversubscription needs --topology fattree or dragonfly")
	}
	if f.flags.Changed("network") {
		m.SetFabric(f.fabric)
		m.Remarks = slices.Insert(m.Remarks, 0, fmt.Sprintf("The network has the typical figures of %s.", f.fabric.Description))
		if err := retrace.FitLatency(ctx, m, f.fabric.Latency); err != nil {
			return err
		}
	}
	for _, change := range f.figures {
		change(m)
	}
	if (f.flags.Changed("file-bandwidth") || f.flags.Changed("file-latency")) && !m.FileSystem.Exists() {
		return usagef("the platform has no file system yet; give its --file-bandwidth with a unit, such as 10GBps")
	}
	if f.flags.Changed("end-to-end-latency") {
		return retrace.FitLatency(ctx, m, f.endToEnd)
	}
	return nil
}

// origin says which file the platform is like, and for which figures that file's comments no longer hold.
func (f *machineFlags) origin() string {
	var changed []string
	f.flags.Visit(func(flag *pflag.Flag) {
		if flag.Name != "like" && flag.Name != "output" {
			changed = append(changed, flag.Name)
		}
	})
	remark := fmt.Sprintf("Made from %s, whose comments follow.", f.like)
	if changed != nil {
		remark += fmt.Sprintf(" What was changed is assumed: %s.", strings.Join(changed, ", "))
	}
	return remark
}
