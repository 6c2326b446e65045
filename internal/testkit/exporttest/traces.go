// Package exporttest gives the exporters' tests their replays, and a plain
// record of the hooks to compare their files with.
package exporttest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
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

// recordedRank is a rank of [Recording]: its number, then its left and its right neighbour.
const recordedRank = `%[1]d recording 1 ranks=4 library=openmpi
%[1]d comm back 3,2,1,0
%[1]d init
%[1]d enter main
%[1]d comm_create
%[1]d compute 0.00%[1]ds
%[1]d enter halo%%20"x"
%[1]d isend %[3]d 1 3000 24B req=1
%[1]d probe %[2]d 1
%[1]d enter compute
%[1]d compute 1e6
%[1]d leave compute
%[1]d irecv %[2]d 1 3000 24B req=2
%[1]d poll 40 0.0001s
%[1]d request_free req=1
%[1]d testall req=2
%[1]d leave halo%%20"x"
%[1]d neighbor_alltoallv %[3]d:9000,%[2]d:10,%[1]d:7 %[2]d:9000,%[3]d:10,%[1]d:7 0 0
%[1]d ineighbor_allgather %[3]d:50000 %[2]d:50000 0 0 req=1
%[1]d poll 3 2e6
%[1]d waitsome req=1
%[1]d allreduce 3 0 4000B inplace=1 comm=back
%[1]d reducescatter_block 5000 0 0 comm=back
%[1]d alltoallw 0:80,1:80,2:80,3:80 0:80,1:80,2:80,3:80
%[1]d scatterv 1:10,3:90000 %[4]d 0 0 0
%[1]d iallreduce 70000 0 0 req=1
%[1]d compute 0.001s
%[1]d wait req=1
%[1]d leave main
%[1]d finalize
`

// Recording returns a trace of four ranks with what only a recording has, regions among it.
func Recording(t testing.TB) *tracing.Trace {
	t.Helper()
	var text []byte
	for rank, share := range []int{0, 10, 0, 90000} {
		text = fmt.Appendf(text, recordedRank, rank, (rank+3)%4, (rank+1)%4, share)
	}
	return Typed(t, string(text))
}

// Typed returns the trace of a text in TIT.
func Typed(t testing.TB, text string) *tracing.Trace {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace.txt")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	trace, _, err := retrace.Load(t.Context(), path, retrace.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

// Build completes contents, which has a program for each list of actions. An action's
// line is its place in its list. Unless calls is nil, it has the first calls of each rank.
func Build(contents tracing.Contents, actions [][]tracing.Action, calls [][]tracing.Call) (*tracing.Trace, error) {
	builder := tracing.NewBuilder()
	writer := builder.NewWriter()
	for r := range actions {
		stream := new(tracing.Stream)
		contents.Programs[r].Stream = stream
		writer.Select(stream)
		for i := range actions[r] {
			var call tracing.Call
			if calls != nil && i < len(calls[r]) {
				call = calls[r][i]
			}
			writer.Append(&actions[r][i], i+1, call)
		}
	}
	return builder.Build(contents)
}

// Seconds returns a computation that was measured.
func Seconds(seconds float64) tracing.Action {
	a := tracing.NewAction(tracing.Compute)
	a.Amount, a.InSeconds = seconds, true
	return a
}
