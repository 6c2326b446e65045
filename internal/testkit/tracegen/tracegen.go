// Package tracegen makes random traces for tests. They are valid, and cannot deadlock on any platform.
package tracegen

import (
	"math"
	"math/rand/v2"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// Options say what kind of trace to make.
type Options struct {
	// Ranks is at least 2.
	Ranks int
	// Phases is the number of communication patterns, each after a computation of random length.
	Phases int
	// Lockstep leaves the computations out, so that many events share one date.
	Lockstep bool
	// SimGridOnly keeps to what SimGrid's replayer takes and gets right.
	SimGridOnly bool
	// Untagged keeps to the dialect of SimGrid 3.19: tags are 0, and a wait takes the latest request.
	Untagged bool
	// Files adds calls on files, which need a platform with a file system.
	Files bool
	// TwoSided leaves out the calls on windows, as SimGridOnly and Untagged do.
	TwoSided bool
}

// Random returns the actions of each rank, as a reader would give them: no request is spared yet.
func Random(rng *rand.Rand, options Options) [][]tracing.Action {
	g := &generator{Rand: rng, options: options, programs: make([][]tracing.Action, max(options.Ranks, 2))}
	patterns := []func(){g.blocking, g.waits, g.waitall, g.shift, g.collective, g.collective, g.vector}
	if !options.SimGridOnly {
		patterns = append(patterns, g.waitAny, g.asides)
	}
	if !options.SimGridOnly && !options.Untagged {
		patterns = append(patterns, g.polls, g.spared, g.persistent, g.wildcards, g.nonBlockingCollectives)
	}
	if options.Files {
		patterns = append(patterns, g.fileCalls, g.fileCalls)
	}
	if !options.SimGridOnly && !options.Untagged && !options.TwoSided {
		patterns = append(patterns, g.windows)
	}
	g.everyone(tracing.NewAction(tracing.Init))
	for range options.Phases {
		if !options.Lockstep {
			for r := range g.ranks() {
				g.add(r, g.compute())
			}
		}
		pick(rng, patterns...)()
	}
	g.everyone(tracing.NewAction(tracing.Finalize))
	return g.programs
}

// Text returns a merged trace in today's dialect, one rank after the other.
// Untagged programs need [Spell] instead.
func Text(programs [][]tracing.Action) string {
	var b []byte
	for r, actions := range programs {
		for i := range actions {
			b = append(appendLine(b, tracing.Rank(r), &actions[i], len(programs)), '\n')
		}
	}
	return string(b)
}

// appendLine spells an action in SimGrid's format, or with named fields if it is on a window, which needs them.
func appendLine(b []byte, r tracing.Rank, a *tracing.Action, ranks int) []byte {
	if a.Kind.IsOnWindow() {
		return syntax.AppendNamed(b, r, a, tracing.Call{}, syntax.Names{Ranks: ranks})
	}
	return syntax.AppendLine(b, r, a, ranks)
}

type generator struct {
	*rand.Rand
	options  Options
	programs [][]tracing.Action
	// lastTag is the latest tag that was given to one message or pattern alone.
	lastTag tracing.Tag
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func (g *generator) ranks() tracing.Rank { return tracing.Rank(len(g.programs)) }

func (g *generator) rank() tracing.Rank { return tracing.Rank(g.IntN(len(g.programs))) }

func (g *generator) add(r tracing.Rank, actions ...tracing.Action) {
	g.programs[r] = append(g.programs[r], actions...)
}

func (g *generator) everyone(a tracing.Action) {
	for r := range g.ranks() {
		g.add(r, a)
	}
}

func (g *generator) compute() tracing.Action {
	a := tracing.NewAction(tracing.Compute)
	a.Amount = pick(g.Rand, float64(1+g.IntN(2_000_000)), float64(1+g.IntN(20_000_000))/10, 1+2e6*g.Float64())
	return a
}

// count is spread evenly over the orders of magnitude from 1 to most, to meet every size range of the model.
func (g *generator) count(most float64) int64 { return int64(math.Pow(most, g.Float64())) }

func (g *generator) payload(mostBytes float64) (int64, tracing.Datatype) {
	datatype, _ := tracing.DatatypeByID(pick(g.Rand, 0, 1, 2, 6, 6))
	return g.count(mostBytes / float64(datatype.Size())), datatype
}
