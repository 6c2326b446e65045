// Package exporttest gives the exporters' tests their replays, and a plain
// record of the hooks to compare their files with.
package exporttest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// Compute returns a computation.
func Compute(flops float64) tracing.Action {
	a := tracing.NewAction(tracing.Compute)
	a.Amount = flops
	return a
}

// Send returns a send, of any kind, of doubles.
func Send(kind tracing.Kind, dst tracing.Rank, tag tracing.Tag, count int64) tracing.Action {
	a := tracing.NewAction(kind)
	a.Dst, a.Tag, a.SendCount, a.SendType = dst, tag, count, tracing.Double
	return a
}

// Recv returns a receive, of any kind, of doubles.
func Recv(kind tracing.Kind, src tracing.Rank, tag tracing.Tag, count int64) tracing.Action {
	a := tracing.NewAction(kind)
	a.Src, a.Tag, a.RecvCount, a.RecvType = src, tag, count, tracing.Double
	return a
}

// Collective returns a collective of count doubles, rooted at rank 1 if it has a root.
func Collective(kind tracing.Kind, count int64) tracing.Action {
	a := tracing.NewAction(kind)
	a.SendCount, a.SendType, a.RecvCount, a.RecvType = count, tracing.Double, count, tracing.Double
	if kind.HasRoot() {
		a.Root = 1
	}
	return a
}

// Trace returns the trace of one list of actions for each rank.
func Trace(t testing.TB, ranks [][]tracing.Action, comms ...tracing.Comm) *tracing.Trace {
	t.Helper()
	trace, err := tracing.FromActions("trace.txt", ranks, comms...)
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

// Ring returns a random trace of at least two ranks, with what exporters find
// hard: actions that take no time, messages sent during computations by a
// non-blocking collective, and one, from rank 0, that nobody receives.
func Ring(t testing.TB, seed uint64, ranks, steps int) *tracing.Trace {
	t.Helper()
	rng := rand.New(rand.NewPCG(seed, 0))
	programs := make([][]tracing.Action, ranks)
	each := func(actions func(left, right tracing.Rank) []tracing.Action) {
		for r := range programs {
			programs[r] = append(programs[r], actions(tracing.Rank((r+ranks-1)%ranks), tracing.Rank((r+1)%ranks))...)
		}
	}
	all := func(actions ...tracing.Action) { each(func(_, _ tracing.Rank) []tracing.Action { return actions }) }
	all(tracing.NewAction(tracing.Init))
	programs[0] = append(programs[0], Send(tracing.Send, 1, 99, 5))
	for range steps {
		count := []int64{0, 1, 100, 20_000}[rng.IntN(4)]
		each(func(left, right tracing.Rank) []tracing.Action {
			return []tracing.Action{
				Recv(tracing.Irecv, left, 7, count), Compute(float64(rng.IntN(3)) * rng.Float64() * 1e6),
				Send(tracing.Send, right, 7, count), tracing.NewAction(tracing.Waitall),
			}
		})
		switch rng.IntN(5) {
		case 0:
			all(Collective(tracing.Allreduce, count))
		case 1:
			all(Collective(tracing.Bcast, count))
		case 2:
			all(Collective(tracing.Ialltoall, count), Compute(1e5), tracing.NewAction(tracing.Waitall))
		}
	}
	all(tracing.NewAction(tracing.Finalize))
	return Trace(t, programs)
}

// OddNames returns a platform of four hosts whose names, and those of its links, are hard to quote.
func OddNames(t testing.TB) *platform.Platform {
	t.Helper()
	hosts := []string{`say &quot;hi&quot;\`, "two&#10;lines # 100%", "2", "0"}
	var xml strings.Builder
	xml.WriteString(`<platform version="4.1"><zone id="z" routing="Full">`)
	for _, host := range hosts {
		fmt.Fprintf(&xml, `<host id="%s" speed="1Gf"/><link id="%[1]s" bandwidth="1GBps" latency="1us"/>`, host)
	}
	for i, src := range hosts {
		for _, dst := range hosts[i+1:] {
			fmt.Fprintf(&xml, `<route src="%s" dst="%s"><link_ctn id="%[1]s"/><link_ctn id="%[2]s"/></route>`, src, dst)
		}
	}
	p, err := platform.Read(strings.NewReader(xml.String()+"</zone></platform>"), "odd.xml")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// A Scenario is something to replay.
type Scenario struct {
	Jobs    []replay.Job
	Options replay.Options
}

// Of returns the scenario of one trace on the built-in platform.
func Of(trace *tracing.Trace) Scenario { return Scenario{Jobs: []replay.Job{{Trace: trace}}} }

// TwoJobs returns jobs of the same odd name that share the hosts of [OddNames]. The second starts late.
func TwoJobs(t testing.TB) Scenario {
	t.Helper()
	const name = `my "job"`
	return Scenario{
		Jobs:    []replay.Job{{Name: name, Trace: Ring(t, 1, 4, 5)}, {Name: name, Trace: Ring(t, 2, 3, 5), Start: 1e-4}},
		Options: replay.Options{Platform: OddNames(t), ShufflePIDs: 1},
	}
}

// WithCaveats returns a trace that is partial, and has a warning too. Their texts are hard to quote.
func WithCaveats(trace *tracing.Trace) *tracing.Trace {
	at := tracing.Position{File: "trace.txt", Line: 3}
	return trace.WithWarnings([]tracing.Finding{
		{Code: "a-gap", Severity: tracing.Partial, Position: at, Cause: "a \"call\" is\nlost", Remedy: "record it"},
		{Code: "a-doubt", Severity: tracing.Warning, Position: at, Cause: "# 100% " + strings.Repeat("long ", 1000), Remedy: "look"},
	})
}

// Incast returns a trace whose senders all send to rank 0 at once, each another size.
func Incast(t testing.TB, senders int) *tracing.Trace {
	t.Helper()
	programs := make([][]tracing.Action, senders+1)
	for r := 1; r <= senders; r++ {
		programs[0] = append(programs[0], Recv(tracing.Irecv, tracing.Rank(r), 0, -1))
		programs[r] = append(programs[r], Send(tracing.Send, 0, 0, int64(10_000+100*r)))
	}
	programs[0] = append(programs[0], tracing.NewAction(tracing.Waitall))
	return Trace(t, programs)
}
