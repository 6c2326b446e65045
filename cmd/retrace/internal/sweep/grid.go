// Package sweep replays one trace at every point of a grid, here or on Slurm,
// and keeps one row for each point in a Parquet dataset.
//
// A point is named by a digest of all that decides its result. That name is
// its file's, so the dataset itself says what is left to do.
package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/replay"
)

// MaxPoints bounds a grid. Each point is a file, and readers open them all.
const MaxPoints = 10_000

// A Grid lists the values to try. Its points are all their combinations, and an empty list stands for the default.
type Grid struct {
	Platforms, Hostfiles      []string
	Bandwidth, Latency, Speed Factors
	// Settings are KEY:VALUE. A key that comes several times takes each of its values in turn.
	Settings  []string
	Libraries []replay.Library
	// Algorithms holds, by collective, the names to try. One may be [AllAlgorithms].
	Algorithms map[string][]string
	// KeepGrouping holds at every point, as in [replay.Options].
	KeepGrouping bool
}

// AddLibraries adds the libraries of some names.
func (g *Grid) AddLibraries(names []string) error {
	for _, name := range names {
		library, err := ParseLibrary(name)
		if err != nil {
			return err
		}
		g.Libraries = appendNew(g.Libraries, library)
	}
	return nil
}

// AddAlgorithms adds algorithms, as [ParseAlgorithms] reads them.
func (g *Grid) AddAlgorithms(texts []string) error {
	g.Algorithms = map[string][]string{}
	for _, text := range texts {
		collective, names, err := ParseAlgorithms(text)
		if err != nil {
			return err
		}
		g.Algorithms[collective] = appendNew(g.Algorithms[collective], names...)
	}
	return nil
}

// CheckSize refuses a grid of more than [MaxPoints].
func (g Grid) CheckSize() error {
	size := 1.0
	for _, a := range g.axes() {
		size *= float64(len(a.labels))
	}
	if size > MaxPoints {
		return fmt.Errorf("the grid has %.0f points, and the limit is %d; give fewer values, or sweep in parts", size, MaxPoints)
	}
	return nil
}

// Factors is a sorted set of factors, and the value of a flag.
type Factors []float64

// Set adds a list such as "0.5,3" or "1..16", which doubles from 1 up to 16.
func (f *Factors) Set(list string) error {
	for item := range strings.SplitSeq(list, ",") {
		first, last, isRange := strings.Cut(item, "..")
		if !isRange {
			last = first
		}
		low, lowErr := ParseFactor(first)
		high, highErr := ParseFactor(last)
		if err := cmp.Or(lowErr, highErr); err != nil {
			return fmt.Errorf("%w, a list 0.5,1,2 or a range 1..16", err)
		}
		if low > high || strings.HasPrefix(last, ".") && isRange {
			return errors.New("write a range as LOW..HIGH, such as 0.25..4")
		}
		for ; low < high; low *= 2 {
			*f = append(*f, low)
		}
		*f = append(*f, high)
	}
	slices.Sort(*f)
	*f = slices.Compact(*f)
	return nil
}

// ParseFactor reads one factor.
func ParseFactor(text string) (float64, error) {
	const extreme = 1e12 // as in the engine
	factor, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(factor >= 1/extreme && factor <= extreme) {
		return 0, fmt.Errorf("%q is no factor; give numbers from %g to %g without a unit, such as 0.5", text, 1/extreme, extreme)
	}
	return factor, nil
}

func (f *Factors) String() string { return strings.Join(f.texts(), ",") }

// Type names the value in a flag's help.
func (f *Factors) Type() string { return "factors" }

func (f *Factors) texts() []string {
	texts := make([]string, len(*f))
	for i, factor := range *f {
		texts[i] = strconv.FormatFloat(factor, 'g', -1, 64)
	}
	return texts
}

// An axis is one thing that a grid can vary.
type axis struct {
	name   string
	labels []string
	// factor says that the values are ordered, so that a curve may join them.
	factor bool
	// algorithm says that the values are those of a collective.
	algorithm bool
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

	// row describes the point, and holds its result once done.
	row  Row
	done bool
	err  error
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
