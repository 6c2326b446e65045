// Package spmd writes recordings of made-up programs on any number of ranks, so
// that what is extrapolated from small ones can be compared with a large one.
package spmd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// A Program is some phases that every rank goes through in each of its steps.
type Program struct {
	// Axes is the number of sides of its grid, and Wraps says that it is a torus.
	Axes  int
	Wraps bool
	// Grows says that the problem grows with the ranks.
	Grows  bool
	Steps  int
	Phases []string
	// Noise is how much computations vary, as a fraction, and Seed draws it.
	Noise float64
	Seed  uint64
}

// Text returns the merged recording of a run.
func (p Program) Text(ranks int) string {
	var b strings.Builder
	for rank := range ranks {
		w := &writer{Program: p, out: &b, rank: rank, ranks: ranks, sides: sidesOf(ranks, p.Axes),
			sites: map[string]int{}, noise: rand.New(rand.NewPCG(p.Seed, uint64(ranks<<20+rank)))}
		w.line("recording 1 ranks=%d library=openmpi", ranks)
		w.line("init")
		for w.step = range p.Steps {
			for _, w.phase = range p.Phases {
				phases[w.phase](w)
			}
		}
		w.line("finalize")
	}
	return b.String()
}

// sidesOf returns sides that are near each other, the shortest first.
func sidesOf(ranks, axes int) (sides []int) {
	for ; axes > 0; axes-- {
		side := int(math.Pow(float64(ranks), 1/float64(axes)) + 1e-9)
		for ranks%side != 0 {
			side--
		}
		sides = append(sides, side)
		ranks /= side
	}
	slices.Sort(sides)
	return sides
}

// A writer writes the lines of one rank.
type writer struct {
	Program
	out         *strings.Builder
	rank, ranks int
	sides       []int
	step        int
	phase       string
	sites       map[string]int
	noise       *rand.Rand
}

func (w *writer) line(format string, arguments ...any) {
	fmt.Fprintf(w.out, "%d %s\n", w.rank, fmt.Sprintf(format, arguments...))
}

// call writes a computation of some seconds and a call, whose site is the phase.
func (w *writer) call(seconds float64, format string, arguments ...any) {
	if w.sites[w.phase] == 0 {
		w.sites[w.phase] = len(w.sites) + 1
		w.line("site %d %s", len(w.sites), w.phase)
	}
	w.line("compute %.4gs", seconds*(1+w.Noise*(2*w.noise.Float64()-1)))
	w.line("%s site=%d", fmt.Sprintf(format, arguments...), w.sites[w.phase])
}

// share returns a rank's part of what the problem has on 64 ranks.
func (w *writer) share(whole float64) float64 {
	if w.Grows {
		return whole / 64
	}
	return whole / float64(w.ranks)
}

func (w *writer) stride(axis int) int {
	stride := 1
	for _, side := range w.sides[axis+1:] {
		stride *= side
	}
	return stride
}

func (w *writer) at(axis int) int { return w.rank / w.stride(axis) % w.sides[axis] }

// beside returns the rank that is some steps along an axis, or -1 beyond an edge.
func (w *writer) beside(axis, steps int, wraps bool) int {
	side := w.sides[axis]
	to := w.at(axis) + steps
	if !wraps && (to < 0 || to >= side) {
		return -1
	}
	return w.rank + ((to+side)%side-w.at(axis))*w.stride(axis)
}

// face returns the doubles that cross an axis.
func (w *writer) face(axis int) int {
	if w.Grows {
		return 3000
	}
	return 60000 * w.sides[axis] / w.ranks
}

// lineComm defines the communicator along an axis, and returns its name and size.
func (w *writer) lineComm(axis int) (name string, size int) {
	first := w.rank - w.at(axis)*w.stride(axis)
	name = fmt.Sprintf("%s%d_%d", w.phase, axis, first)
	if w.step == 0 {
		w.line("comm %s %d-%d:%d", name, first, first+(w.sides[axis]-1)*w.stride(axis), w.stride(axis))
	}
	return name, w.sides[axis]
}
