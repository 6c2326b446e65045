// Package platformgen makes small random platforms that SimGrid 3.32 accepts, for differential and
// property tests. In each, every host has a usable route to every host, itself included.
package platformgen

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Kinds lists the cluster topologies, the kinds of leaf zone, and the kinds of zone around zones.
var Kinds = []string{
	"flat", "torus", "fat-tree", "dragonfly",
	"full", "floyd", "dijkstra", "star", "vivaldi",
	"nested-full", "nested-floyd", "nested-dijkstra",
}

const leafKinds = 9

// Generated is a platform file.
type Generated struct {
	XML   string
	Kind  string   // of its outermost zone: one of Kinds
	Hosts []string // in the order of the file
}

// Random returns a platform of a random kind.
func Random(rng *rand.Rand) Generated { return OfKind(rng, Kinds[rng.IntN(len(Kinds))]) }

// OfKind returns a platform of one of the Kinds. Any other kind gives a flat cluster.
func OfKind(rng *rand.Rand, kind string) Generated {
	g := &generator{rng: rng}
	g.printf(`<?xml version="1.0"?>`)
	g.printf(`<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">`)
	g.printf(`<platform version="4.1">`)
	g.zone(kind, 0)
	g.printf(`</platform>`)
	return Generated{XML: g.text.String(), Kind: kind, Hosts: g.hosts}
}

type generator struct {
	rng    *rand.Rand
	text   strings.Builder
	hosts  []string
	serial int
}

// zone is what the zone around a generated zone needs to know of it.
type zone struct {
	name      string
	endpoints []string // at any depth
	children  []zone
}

func (g *generator) zone(kind string, depth int) zone {
	switch kind {
	case "full":
		return g.leaf("Full")
	case "floyd":
		return g.leaf("Floyd")
	case "dijkstra":
		return g.leaf(pick(g, "Dijkstra", "DijkstraCache"))
	case "star":
		return g.star()
	case "vivaldi":
		return g.vivaldi()
	case "nested-full":
		return g.nested("Full", depth)
	case "nested-floyd":
		return g.nested("Floyd", depth)
	case "nested-dijkstra":
		return g.nested("Dijkstra", depth)
	}
	if depth > 0 {
		return g.cluster(kind, 12)
	}
	return g.cluster(kind, 48)
}

func (g *generator) printf(format string, args ...any) {
	fmt.Fprintf(&g.text, format+"\n", args...)
}

func pick[T any](g *generator, options ...T) T { return options[g.rng.IntN(len(options))] }

func (g *generator) between(low, high int) int { return low + g.rng.IntN(high-low+1) }

func (g *generator) oneIn(n int) bool { return g.rng.IntN(n) == 0 }

// name returns a new name, which does not end in a digit.
func (g *generator) name(stem string) string {
	g.serial++
	return fmt.Sprintf("%s%d%s", stem, g.serial, pick(g, "-", "_", "x"))
}

func (g *generator) speed() string {
	return fmt.Sprint(g.between(1, 40), pick(g, "Gf", "00Mf", ".5gigaflops", "e9f", "e6kf"))
}

func (g *generator) bandwidth() string {
	return fmt.Sprint(g.between(1, 40), pick(g, "GBps", "0MBps", ".25Gbps", "00MiBps", "Gibps", "E8"))
}

func (g *generator) latency() string {
	return fmt.Sprint(g.between(1, 90), pick(g, "us", "0ns", ".5us", "e-3ms", "e-6", "e-7s"))
}
