package sweep

import (
	"maps"
	"math"
	"slices"
	"strconv"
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
	// reference indexes the value that the others are compared with.
	reference int
	// choose gives a point the value of an index.
	choose func(p *point, index int)
}

// A point is one combination of a grid's values.
type point struct {
	// at holds an index for each axis.
	at                 []int
	platform, hostfile int
	scale              replay.Scale
	settings           []string
	library            replay.Library
	algorithms         map[string]string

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
	values := map[string][]string{}
	for _, setting := range g.Settings {
		key, value, _ := strings.Cut(setting, ":")
		key, value = replay.CanonicalKey(strings.TrimSpace(key)), strings.TrimSpace(value)
		if !slices.Contains(values[key], value) {
			values[key] = append(values[key], value)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		axes = append(axes, axis{name: key, labels: printable(values[key]), choose: func(p *point, i int) {
			p.settings = append(p.settings, key+":"+values[key][i])
		}})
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
		a := axis{name: "pstate", choose: func(p *point, i int) { p.pstate = i }}
		for _, state := range g.PStates {
			a.labels = append(a.labels, strconv.Itoa(state))
		}
		axes = append(axes, a)
	}
	return append(axes,
		factorAxis("speed", g.Speed, func(p *point, factor float64) { p.scale.Speed = factor }),
		factorAxis("latency", g.Latency, func(p *point, factor float64) { p.scale.Latency = factor }),
		factorAxis("bandwidth", g.Bandwidth, func(p *point, factor float64) { p.scale.Bandwidth = factor }))
}

func fileAxis(name string, paths []string, choose func(*point, int)) axis {
	if len(paths) == 0 {
		paths = []string{"default"}
	}
	return axis{name: name, labels: printable(paths), choose: choose}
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
