//go:build unix

// Command bench measures a retrace binary against the project's speed targets:
// beside smpirun -replay, and beside itself at other sizes. Run it on a quiet
// machine, with make bench. It exits 1 if a target is missed or the times differ.
package main

import (
	"cmp"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/internal/testkit/workload"
)

func main() {
	log.SetFlags(0)
	seed := pflag.Uint64("seed", 1, "seed of the workloads")
	pflag.Parse()
	if pflag.NArg() != 1 {
		log.Fatal("usage: bench BINARY [--seed N]")
	}
	if err := measureAll(pflag.Arg(0), *seed); err != nil {
		log.Fatal(err)
	}
}

func measureAll(binary string, seed uint64) (err error) {
	b := bench{seed: seed}
	if b.binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "retrace-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	b.race()
	b.outputs()
	b.scale()
	if b.err == nil && b.missed > 0 {
		return fmt.Errorf("%d targets missed", b.missed)
	}
	return b.err
}

func (b *bench) atLeast(what string, value, target float64) {
	b.judge(what, value, "at least", target, value >= target)
}

func (b *bench) atMost(what string, value, target float64) {
	b.judge(what, value, "at most", target, value <= target)
}

func (b *bench) judge(what string, value float64, relation string, target float64, met bool) {
	if b.err != nil {
		return
	}
	verdict := ""
	if !met {
		verdict = "  MISSED"
		b.missed++
	}
	fmt.Printf("%-72s %8.3g  (%s %g)%s\n", what, value, relation, target, verdict)
}

func (b *bench) race() {
	product, apart := 1.0, 0.0
	for _, w := range workload.All {
		dir := b.write(w)
		theirs, ours := b.duel(dir)
		b.atLeast(fmt.Sprintf("%s: SimGrid %.2f s / retrace %.3f s", w.Name, theirs.seconds, ours.seconds), theirs.seconds/ours.seconds, 40)
		product *= theirs.seconds / ours.seconds
		if distance(theirs, ours) > tolerance { // SimGrid's default solver takes a shortcut
			theirs = b.simgrid(dir, "--cfg=network/optim:Full", "--cfg=network/maxmin-selective-update:no")
		}
		apart = max(apart, distance(theirs, ours))

		theirs, ours = b.simgrid(dir, "-trace", "-trace-file", "theirs.paje"), b.retrace(dir, 5, "--paje", "ours.paje")
		b.atLeast(fmt.Sprintf("%s with Paje: SimGrid %.2f s / retrace %.3f s", w.Name, theirs.seconds, ours.seconds), theirs.seconds/ours.seconds, 20)
	}
	b.atLeast("geometric mean without Paje", math.Pow(product, 1/float64(len(workload.All))), 70)
	b.atMost("relative difference of the simulated times", apart, tolerance)
}

// duel runs the two in turn, and returns the round with the median ratio. Neighbours
// slow a shared machine down for seconds at a time, which can hit one side of a round alone.
func (b *bench) duel(dir string) (theirs, ours measure) {
	type round struct{ theirs, ours measure }
	rounds := make([]round, 5)
	for i := range rounds {
		rounds[i] = round{b.simgrid(dir), b.retrace(dir, 5)}
	}
	ratio := func(r round) float64 { return r.theirs.seconds / r.ours.seconds }
	slices.SortFunc(rounds, func(a, b round) int { return cmp.Compare(ratio(a), ratio(b)) })
	median := rounds[len(rounds)/2]
	return median.theirs, median.ours
}

const tolerance = 1e-5

func distance(theirs, ours measure) float64 {
	return math.Abs(theirs.simulated-ours.simulated) / theirs.simulated
}

func (b *bench) ratio(what string, larger, smaller measure, target float64) {
	b.atMost(fmt.Sprintf("%s: %.3f s / %.3f s", what, larger.seconds, smaller.seconds), larger.seconds/smaller.seconds, target)
}

func (b *bench) outputs() {
	all := []string{"--paje", "out.paje", "--tit", "tit", "--parquet", "tables"}
	short, long := workload.Wavefront, workload.Wavefront
	long.Steps *= 10
	dir := b.write(short)
	alone, small := b.retrace(dir, 5), b.retrace(dir, 5, all...)
	b.ratio("wavefront with Paje, TIT and Parquet / alone", small, alone, 5)
	lines := b.lines(dir)
	dir = b.write(long)
	large := b.retrace(dir, 3, all...)
	b.ratio("the same with 4,000 steps / 400 steps", large, small, 12)
	b.atMost("its growth in memory, bytes per added line", (large.memory-small.memory)/float64(b.lines(dir)-lines), 48)
}

func (b *bench) scale() {
	at := func(w workload.Workload, ranks, runs int) measure {
		w.Ranks = ranks
		return b.retrace(b.write(w), runs)
	}
	b.ratio("transpose on 256 / 64 ranks", at(workload.Transpose, 256, 5), at(workload.Transpose, 64, 5), 40)
	solver := workload.Solver
	solver.Steps, solver.Merged = 5, true
	large := at(solver, 1<<20, 3)
	b.ratio("solver on 1,048,576 / 65,536 ranks", large, at(solver, 1<<16, 5), 30)
	b.atMost("solver on 1,048,576 ranks, peak memory in GB", large.memory/1e9, 2)
}
