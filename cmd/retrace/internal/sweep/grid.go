// Package sweep replays one trace at every point of a grid, here or on Slurm,
// and keeps one row for each point in a Parquet dataset.
//
// A point is named by a digest of all that decides its result. That name is
// its file's, so the dataset itself says what is left to do.
package sweep

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/replay"
)

// MaxPoints bounds a grid. Each point is a file, and readers open them all.
const MaxPoints = 10_000

// A Grid lists the values to try. Its points are all their combinations, and an empty list stands for the default.
type Grid struct {
	Platforms, Hostfiles       []string
	Bandwidth, Latency, Speed  Factors
	FileBandwidth, FileLatency FileFigures
	// Settings are KEY:VALUE. A key that comes several times takes each of its values in turn.
	Settings  []string
	Libraries []replay.Library
	// Algorithms holds, by collective, the names to try. One may be [AllAlgorithms].
	Algorithms map[string][]string
	// Regions holds, by name, the factors on the computations of a part of the program.
	Regions map[string]Factors
	// PStates are the power states to put all hosts in.
	PStates []int
	// RanksPerNode and Mappings place the ranks, as in [replay.Options].
	RanksPerNode []int
	Mappings     []replay.Mapping
	// KeepGrouping holds at every point, as in [replay.Options].
	KeepGrouping bool
}

// AddLibraries adds the libraries of some names.
func (g *Grid) AddLibraries(names []string) error {
	for _, name := range names {
		library, err := replay.ParseLibrary(name)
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

// AddRegions adds factors that are written REGION=FACTORS. A function's name may hold an = too.
func (g *Grid) AddRegions(texts []string) error {
	g.Regions = map[string]Factors{}
	for _, text := range texts {
		i := strings.LastIndexByte(text, '=')
		if i <= 0 {
			return fmt.Errorf("--scale %s: write REGION=FACTORS, such as force=0.5,1", text)
		}
		name := strings.TrimSpace(text[:i])
		factors := g.Regions[name]
		for item := range strings.SplitSeq(text[i+1:], ",") {
			// Unlike a link or a host, a region may take no time at all.
			if factor, err := strconv.ParseFloat(strings.TrimSpace(item), 64); err == nil && factor == 0 {
				factors = slices.Compact(slices.Insert(factors, 0, 0))
			} else if err := factors.Set(item); err != nil {
				return fmt.Errorf("--scale %s: %w", text, err)
			}
		}
		g.Regions[name] = factors
	}
	return nil
}

// AddPStates adds power states, by their numbers.
func (g *Grid) AddPStates(numbers []string) error {
	for _, number := range numbers {
		state, err := strconv.ParseUint(strings.TrimSpace(number), 10, 31)
		if err != nil {
			return fmt.Errorf("--pstate %s: give power states by their numbers from 0, such as 0,1,2", number)
		}
		g.PStates = appendNew(g.PStates, int(state))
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
