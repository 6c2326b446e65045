package sweep

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/replay"
)

// An axis is one thing that a grid can vary.
type axis struct {
	name   string
	labels []string
	// factor says that the values are ordered, so that a curve may join them.
	factor bool
	// ofMPI says that the values are libraries, or the algorithms of a collective.
	ofMPI bool
	// ofNetwork says that the values bear only on messages between hosts, and places that they decide the ranks' hosts.
	ofNetwork, places bool
	// reference indexes the value that the others are compared with.
	reference int
	// choose gives a point the value of an index.
	choose func(p *point, index int)
}

// A point is one combination of a grid's values.
type point struct {
	// at holds an index for each axis.
	at []int
	seating
	scale      replay.Scale
	settings   []string
	library    replay.Library
	algorithms map[string]string

	fileBandwidth, fileLatency fileFigure

	regions []replay.ScaledRegion
	// pstate indexes [Grid.PStates], if there are any.
	pstate int

	// row describes the point, and holds its result once done.
	row  Row
	done bool
	err  error
}

// scaledRegions gives each as REGION=FACTOR.
func (p *point) scaledRegions() []string {
	words := make([]string, len(p.regions))
	for i, region := range p.regions {
		words[i] = region.String()
	}
	return words
}

// axes lists the axes, from the one that varies slowest. Settings are in the
// order of their keys, under one name each, so that how the flags are written does not rename a point.
func (g Grid) axes() []axis {
	axes := []axis{
		fileAxis("platform", g.Platforms, func(p *point, i int) { p.platform = i }),
		fileAxis("hostfile", g.Hostfiles, func(p *point, i int) { p.hostfile = i }),
	}
	if len(g.RanksPerNode) > 0 {
		axes = append(axes, listAxis("ranks-per-node", g.RanksPerNode, func(p *point, i int) { p.ranksPerNode = g.RanksPerNode[i] }))
	}
	if len(g.Mappings) > 0 {
		axes = append(axes, listAxis("map-by", g.Mappings, func(p *point, i int) { p.mapping = g.Mappings[i] }))
	}
	for i := range axes {
		axes[i].places = true
	}

	values := map[string][]string{}
	for _, setting := range g.Settings {
		key, value, _ := strings.Cut(setting, ":")
		key, value = replay.CanonicalKey(strings.TrimSpace(key)), strings.TrimSpace(value)
		if !slices.Contains(values[key], value) {
			values[key] = append(values[key], value)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		a := listAxis(key, values[key], func(p *point, i int) { p.settings = append(p.settings, key+":"+values[key][i]) })
		a.ofNetwork = strings.HasPrefix(key, "mpi/network/")
		axes = append(axes, a)
	}
	axes = append(axes, libraryAxis(g.Libraries))
	for _, collective := range slices.Sorted(maps.Keys(g.Algorithms)) {
		axes = append(axes, algorithmAxis(collective, g.Algorithms[collective]))
	}
	for _, name := range slices.Sorted(maps.Keys(g.Regions)) {
		axes = append(axes, factorAxis(human.Name(validText(name)), g.Regions[name], func(p *point, factor float64) {
			if factor != 1 { // which is the point that has no such axis
				p.regions = append(p.regions, replay.ScaledRegion{Name: name, Factor: factor})
			}
		}))
	}
	if len(g.PStates) > 0 {
		axes = append(axes, listAxis("pstate", g.PStates, func(p *point, i int) { p.pstate = i }))
	}
	axes = append(axes, g.fileAxes()...)
	speed := factorAxis("speed", g.Speed, func(p *point, factor float64) { p.scale.Speed = factor })
	latency := factorAxis("latency", g.Latency, func(p *point, factor float64) { p.scale.Latency = factor })
	bandwidth := factorAxis("bandwidth", g.Bandwidth, func(p *point, factor float64) { p.scale.Bandwidth = factor })
	latency.ofNetwork = true
	bandwidth.ofNetwork = true
	return append(axes, speed, latency, bandwidth)
}

// listAxis labels each value as it prints.
func listAxis[T any](name string, values []T, choose func(*point, int)) axis {
	var texts []string
	for _, value := range values {
		texts = append(texts, fmt.Sprint(value))
	}
	return axis{name: name, labels: printable(texts), choose: choose}
}

func fileAxis(name string, paths []string, choose func(*point, int)) axis {
	if len(paths) == 0 {
		paths = []string{"default"}
	}
	return listAxis(name, paths, choose)
}

func factorAxis(name string, factors Factors, set func(*point, float64)) axis {
	if len(factors) == 0 {
		factors = Factors{1}
	}
	a := axis{name: name, factor: true, choose: func(p *point, i int) { set(p, factors[i]) }}
	for i, text := range factors.texts() {
		a.labels = append(a.labels, "×"+text)
		if math.Abs(math.Log(factors[i])) < math.Abs(math.Log(factors[a.reference])) {
			a.reference = i
		}
	}
	return a
}

func printable(names []string) []string {
	labels := make([]string, len(names))
	for i, name := range names {
		labels[i] = human.Name(validText(name))
	}
	return labels
}

// combine returns every point of the axes, the last of which varies fastest.
func combine(axes []axis) []*point {
	size := 1
	for _, a := range axes {
		size *= len(a.labels)
	}
	points := make([]*point, size)
	for n := range points {
		p := &point{at: make([]int, len(axes)), algorithms: map[string]string{}}
		stride := size
		for i, a := range axes {
			stride /= len(a.labels)
			p.at[i] = n / stride % len(a.labels)
			a.choose(p, p.at[i])
		}
		points[n] = p
	}
	return points
}
