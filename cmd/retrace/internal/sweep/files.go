package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// FileFigures are the bandwidths or the latencies to try for a file system: either factors on the platform's, or values in rising order.
type FileFigures struct {
	factors Factors
	values  []float64
}

// A fileFigure is one of them. The zero value leaves the platform's as it is.
type fileFigure struct {
	amount            float64
	isFactor, isValue bool
}

func (f fileFigure) applyTo(declared float64) float64 {
	switch {
	case f.isFactor:
		return declared * f.amount
	case f.isValue:
		return f.amount
	}
	return declared
}

// AddFileSystem adds bandwidths and latencies of the file system.
func (g *Grid) AddFileSystem(bandwidths, latencies []string) error {
	return cmp.Or(g.FileBandwidth.add("file-bandwidth", bandwidths, platform.ParseBandwidth), g.FileLatency.add("file-latency", latencies, platform.ParseLatency))
}

// add takes an item that ends in a unit for a value.
func (f *FileFigures) add(flag string, items []string, parse func(string) (float64, error)) error {
	for _, item := range items {
		item = strings.TrimSpace(item)
		var err error
		if strings.HasSuffix(item, "s") {
			var value float64
			value, err = parse(item)
			f.values = appendNew(f.values, value)
		} else {
			err = f.factors.Set(item)
		}
		if err != nil {
			return fmt.Errorf("--%s: %w", flag, err)
		}
	}
	if f.factors != nil && f.values != nil {
		return fmt.Errorf("--%s has both factors and values with a unit; give one sort", flag)
	}
	slices.Sort(f.values)
	return nil
}

// axes returns the axis of the figures, or none if there are none.
func (f FileFigures) axes(name string, format func(float64) string, figureOf func(*point) *fileFigure) []axis {
	switch {
	case f.factors != nil:
		return []axis{factorAxis(name, f.factors, func(p *point, factor float64) { *figureOf(p) = fileFigure{amount: factor, isFactor: true} })}
	case f.values == nil:
		return nil
	}
	a := axis{name: name, factor: true, choose: func(p *point, i int) { *figureOf(p) = fileFigure{amount: f.values[i], isValue: true} }}
	for _, value := range f.values {
		a.labels = append(a.labels, format(value))
	}
	return []axis{a}
}

func (g Grid) fileAxes() []axis {
	return slices.Concat(
		g.FileLatency.axes("file-latency", platform.FormatSeconds, func(p *point) *fileFigure { return &p.fileLatency }),
		g.FileBandwidth.axes("file-bandwidth", platform.FormatBandwidth, func(p *point) *fileFigure { return &p.fileBandwidth }))
}

func (p *point) variesFiles() bool {
	return p.fileBandwidth != fileFigure{} || p.fileLatency != fileFigure{}
}

var errNoFileSystem = errors.New("the platform has no file system to vary\n  give bandwidths with their unit, as in --file-bandwidth 1GBps,10GBps")

// platformOf returns the one that a replay of a trace with some options has.
func platformOf(trace *tracing.Trace, options replay.Options) *platform.Platform {
	if options.Platform != nil {
		return options.Platform
	}
	return replay.BuiltIn([]replay.Job{{Trace: trace}}, options)
}

// varyFileSystem gives the options the file system of a point.
func (s *Sweep) varyFileSystem(p *point, options *replay.Options) error {
	if !p.variesFiles() {
		return nil
	}
	machine := platformOf(s.trace, *options)
	fs := machine.FileSystem()
	fs.Bandwidth = p.fileBandwidth.applyTo(fs.Bandwidth)
	fs.Latency = p.fileLatency.applyTo(fs.Latency)
	switch {
	case !fs.Exists():
		return errNoFileSystem
	case p.fileLatency.isFactor && fs.Latency == 0:
		return errors.New("the file system has no latency to multiply\n  give latencies with their unit, as in --file-latency 100us,1ms")
	}
	options.Platform = machine.WithFileSystem(fs)
	return nil
}

// checkFileAxes refuses a sweep over file systems that can tell nothing. A platform that lacks one fails only its own points.
func (s *Sweep) checkFileAxes() (err error) {
	if !s.points[0].variesFiles() {
		return nil
	}
	if !replay.UsesFiles(s.trace) {
		return fmt.Errorf("%s has no call on a file, so every file system gives the same time\n  sweep something else, such as --speed", s.options.Trace)
	}
	for _, p := range s.points {
		if _, err = s.optionsAt(p); err == nil {
			break
		}
	}
	return err
}
