package replay_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// realMachines are settings of the real protocol: its defaults, a fast network, and one on which cores do much.
var realMachines = [][]string{
	{"mpi/protocol:real"},
	{"mpi/network/eager-limit:1kB", "mpi/network/buffer:8kB", "mpi/network/progress:receiver", "mpi/network/ordered-handshake:no",
		"mpi/call:100ns", "mpi/post:60ns", "mpi/network/send-overhead:200ns", "mpi/network/receive-overhead:200ns", "mpi/host/receive-copy:0.1ns"},
	{"mpi/network/eager-limit:1kB", "mpi/network/progress:neither", "mpi/network/ordered-handshake:no", "mpi/call:1us", "mpi/post:2us",
		"mpi/network/send-overhead:5us", "mpi/network/send-gap:5us", "mpi/network/send-copy:1ns", "mpi/network/receive-copy:1ns"},
}

// randomRuns yields random programs on those machines, with two ranks on each host.
func randomRuns(t *testing.T, seeds uint64, visit func(name string, trace *tracing.Trace, options replay.Options)) {
	p := cluster(t, `core="2"`)
	hosts := []platform.HostID{0, 0, 1, 1, 2, 2, 3, 3, 4, 4}
	for seed := range seeds {
		rng := rand.New(rand.NewPCG(seed, 0))
		trace := parse(t, tracegen.Text(tracegen.Random(rng, tracegen.Options{Ranks: 2 + rng.IntN(9), Phases: 1 + rng.IntN(8), SimGridOnly: true})))
		for i, settings := range realMachines {
			visit(fmt.Sprintf("seed %d, machine %d", seed, i), trace, replay.Options{Platform: p, Hosts: hosts, Config: settings})
		}
	}
}

func TestRunningAheadGivesTheDatesOfRunningInStep(t *testing.T) {
	runs, apart := 0, 0
	randomRuns(t, 200, func(name string, trace *tracing.Trace, options replay.Options) {
		want, wantErr := replay.RunInStep(t.Context(), trace, options)
		got, err := replay.Run(t.Context(), trace, options)
		if err != nil || wantErr != nil {
			if fmt.Sprint(err) != fmt.Sprint(wantErr) {
				t.Errorf("%s: got %v\nwant %v", name, err, wantErr)
			}
			return
		}
		runs++
		// Processes that act in one instant may do so in another order, which a few runs show.
		if !near(endsOf(got.Jobs[0]), endsOf(want.Jobs[0]), 1e-7) {
			apart++
		}
		if math.Abs(got.SimulatedTime-want.SimulatedTime) > 0.02*want.SimulatedTime {
			t.Errorf("%s: it takes %g s, and %g s in step", name, got.SimulatedTime, want.SimulatedTime)
		}
	})
	t.Logf("%d of %d runs differ", apart, runs)
	if runs < 300 || apart > runs/20 {
		t.Errorf("%d of %d runs differ", apart, runs)
	}
}

// A timekeeper fails a test on a hook that is out of time order, or out of its process's action.
type timekeeper struct {
	t      *testing.T
	latest float64
	inside map[tracing.PID]bool
}

func (k *timekeeper) see(date float64, pid tracing.PID, before, after bool) {
	if date < k.latest || k.inside[pid] != before {
		k.t.Fatalf("a hook of pid %d comes at %g after one at %g, with inside = %t", pid, date, k.latest, k.inside[pid])
	}
	k.latest = date
	k.inside[pid] = after
}

func (k *timekeeper) CommIn(e *tracing.CommInEvent)     { k.see(e.Time, e.PID, false, true) }
func (k *timekeeper) CommOut(e *tracing.CommOutEvent)   { k.see(e.Time, e.PID, true, false) }
func (k *timekeeper) Send(e *tracing.SendEvent)         { k.see(e.Time, e.Src.PID, true, true) }
func (k *timekeeper) Recv(e *tracing.RecvEvent)         { k.see(e.Time, e.Dst.PID, true, true) }
func (k *timekeeper) Resume(e *tracing.ResumeEvent)     { k.see(e.Time, e.PID, true, true) }
func (k *timekeeper) Transfer(e *tracing.TransferEvent) { k.see(e.Time, 0, false, false) }
func (k *timekeeper) LinkLoad(e *tracing.LinkLoadEvent) { k.see(e.Time, 0, false, false) }
func (k *timekeeper) WantsLinkLoad() bool               { return true }

func TestHooksOfProcessesThatRunAheadKeepTimeAndChangeNothing(t *testing.T) {
	randomRuns(t, 60, func(name string, trace *tracing.Trace, options replay.Options) {
		want, wantErr := replay.Run(t.Context(), trace, options)
		analyzer, profiler := analysis.New(analysis.Options{}), new(analysis.Profiler)
		options.Tracers = []tracing.Tracer{&timekeeper{t: t, inside: map[tracing.PID]bool{}}, analyzer, profiler}
		got, err := replay.Run(t.Context(), trace, options)
		if !reflect.DeepEqual(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("%s: got %+v, %v\nwant %+v, %v", name, got, err, want, wantErr)
		}
		if err != nil {
			return
		}

		// The profile that is made of dates alone is the one that hooks give.
		byHooks := analyzer.Report(0).Profile
		byDates := profiler.Profile().Rows
		for _, row := range byHooks {
			same := func(r analysis.ProfileRow) bool {
				return r.Action == row.Action && r.Count == row.Count && math.Abs(r.Seconds-row.Seconds) < 1e-7
			}
			if len(byDates) != len(byHooks) || !slices.ContainsFunc(byDates, same) {
				t.Fatalf("%s: %+v is not among %+v", name, row, byDates)
			}
		}
	})
}
