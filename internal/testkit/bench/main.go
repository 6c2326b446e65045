//go:build unix

// Command bench measures a retrace binary against the project's speed targets:
// beside smpirun -replay, and beside itself at other sizes. Run it on a quiet
// machine, with make bench. It exits 1 if a target is missed or the times differ.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"
)

// A part is a set of figures that can be measured alone.
type part struct {
	name    string
	measure func(*bench)
}

var parts = []part{
	{"regular", (*bench).regular},
	{"irregular", (*bench).irregular},
	{"growth", (*bench).growth},
	{"protocol", (*bench).protocol},
	{"real", (*bench).real},
	{"alltoall", (*bench).alltoall},
	{"platforms", (*bench).platforms},
	{"reading", (*bench).reading},
	{"outputs", (*bench).outputs},
	{"commands", (*bench).commands},
	{"memory", (*bench).memory},
	{"length", (*bench).length},
	{"scale", (*bench).scale},
}

func main() {
	log.SetFlags(0)
	seed := pflag.Uint64("seed", 1, "seed of the workloads")
	rounds := pflag.Int("rounds", 5, "runs of SimGrid for each ratio")
	pflag.Parse()
	if pflag.NArg() == 0 || *rounds < 1 {
		log.Fatal("usage: bench BINARY [PART]... [--seed N] [--rounds N]")
	}
	var chosen []part
	for _, name := range pflag.Args()[1:] {
		i := slices.IndexFunc(parts, func(p part) bool { return p.name == name })
		if i < 0 {
			log.Fatalf("there is no part %q; docs/speed.md lists them", name)
		}
		chosen = append(chosen, parts[i])
	}
	if chosen == nil {
		chosen = parts
	}
	b := bench{seed: *seed, rounds: *rounds}
	if err := b.measureAll(pflag.Arg(0), chosen); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) measureAll(binary string, chosen []part) (err error) {
	if b.binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "retrace-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	for _, p := range chosen {
		p.measure(b)
	}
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
