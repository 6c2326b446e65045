//go:build unix

package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/internal/testkit/workload"
)

// tolerance is how far apart the simulated times may be.
const tolerance = 1e-5

// sensitive has the tolerance of the workloads that magnify rounding: see docs/from-simgrid.md.
var sensitive = map[string]float64{workload.Sparse.Name: 5e-2, workload.Poll.Name: 5e-2}

func (b *bench) regular() {
	b.race(workload.Regular, 40, 80)
	for _, w := range workload.Regular {
		dir := b.write(w)
		b.lead(w.Name+" with Paje", b.simgrid(dir, "-trace", "-trace-file", "theirs.paje"), b.retrace(dir, 5, "--paje", "ours.paje"), 20)
	}
}

func (b *bench) irregular() { b.race(workload.Irregular, 20, 35) }

// race holds each workload's lead over SimGrid to one target, and their geometric mean to another.
func (b *bench) race(workloads []workload.Workload, each, mean float64) {
	product := 1.0
	for _, w := range workloads {
		product *= b.duel(w.Name, w, each)
	}
	b.atLeast("geometric mean", math.Pow(product, 1/float64(len(workloads))), mean)
}

// duel runs the two in turn, and judges and returns the median ratio. Neighbours slow
// a shared machine down for seconds at a time, which can hit one side of a round alone.
func (b *bench) duel(what string, w workload.Workload, target float64) float64 {
	type round struct{ theirs, ours measure }
	dir, rounds := b.write(w), make([]round, b.rounds)
	for i := range rounds {
		rounds[i] = round{b.simgrid(dir), b.retrace(dir, 5)}
	}
	ratio := func(r round) float64 { return r.theirs.seconds / r.ours.seconds }
	slices.SortFunc(rounds, func(a, b round) int { return cmp.Compare(ratio(a), ratio(b)) })
	middle := rounds[len(rounds)/2]
	b.lead(what, middle.theirs, middle.ours, target)

	apart, allowed := distance(middle.theirs, middle.ours), cmp.Or(sensitive[w.Name], tolerance)
	if apart > allowed { // SimGrid's default solver takes a shortcut
		apart = distance(b.simgrid(dir, "--cfg=network/optim:Full", "--cfg=network/maxmin-selective-update:no"), middle.ours)
	}
	b.atMost("  relative difference of the simulated times", apart, allowed)
	return ratio(middle)
}

func (b *bench) lead(what string, theirs, ours measure, target float64) {
	b.atLeast(fmt.Sprintf("%s: SimGrid %.2f s / retrace %.3f s", what, theirs.seconds, ours.seconds), theirs.seconds/ours.seconds, target)
}

func distance(theirs, ours measure) float64 {
	return math.Abs(theirs.simulated-ours.simulated) / theirs.simulated
}
