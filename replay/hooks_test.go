package replay_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// An auditor holds the hooks to what package tracing promises.
type auditor struct {
	t       *rapid.T
	run     *tracing.Run
	now     float64
	inside  map[tracing.Process]tracing.CommInEvent
	entered map[tracing.Process]int
	ends    []float64
	flying  map[tracing.MessageID]tracing.Message
	phases  map[tracing.MessageID]tracing.Phase
	sent    int64
	// real says that the real protocol serves, whose sends may return early and whose links may pass a burst.
	real bool
}

func (a *auditor) require(holds bool, what string, event any) {
	if !holds {
		a.t.Fatalf("%s: %+v", what, event)
	}
}

func (a *auditor) at(time float64) {
	a.require(time >= a.now, "time goes back", time)
	a.now = time
}

func (a *auditor) Begin(run *tracing.Run) error {
	a.run, a.ends = run, make([]float64, run.Jobs[0].Trace.Ranks())
	return nil
}

func (a *auditor) CommIn(e *tracing.CommInEvent) {
	a.at(e.Time)
	job := a.run.Jobs[e.Job]
	_, nested := a.inside[e.Process]
	a.require(!nested && job.PIDs[e.Rank] == e.PID, "a wrong process enters", e)
	if a.inside[e.Process] = *e; e.Index >= 0 {
		a.require(e.Index == a.entered[e.Process], "an action is out of turn", e)
		c := job.Trace.Cursor(e.Rank)
		a.require(c.SkipTo(e.Index) && e.Action == c.Action() && e.Position.Line == c.Line(), "the action is not the trace's", e)
		a.entered[e.Process]++
	}
}

func (a *auditor) CommOut(e *tracing.CommOutEvent) {
	a.at(e.Time)
	in, ok := a.inside[e.Process]
	a.require(ok && in.Time == e.Entered && in.Index == e.Index && e.Busy <= e.Time-e.Entered+1e-12, "it leaves another action", e)
	if delete(a.inside, e.Process); e.Last {
		a.ends[e.Rank] = e.Time
	}
}

func (a *auditor) Send(e *tracing.SendEvent) {
	a.at(e.Time)
	a.sent++
	a.require(int64(e.ID) == a.sent && (a.inside[e.Src].Index == e.SendIndex || e.Role.IsAnswer()), "a send is out of turn", e)
	a.flying[e.ID] = e.Message
}

func (a *auditor) Recv(e *tracing.RecvEvent) {
	a.at(e.Time)
	_, inside := a.inside[e.Dst]
	a.require((inside || e.Role != 0) && a.flying[e.ID] == e.Message && a.phases[e.ID] == tracing.Arrived+1, "a receive has no send", e)
	delete(a.flying, e.ID)
}

func (a *auditor) Transfer(e *tracing.TransferEvent) {
	a.at(e.Time)
	if e.Phase == tracing.Progressed {
		a.require(a.real && a.phases[e.ID] == tracing.Active, "progress is out of turn", e)
		return
	}
	a.require(a.phases[e.ID] == e.Phase && len(e.Route) > 0, "a phase is out of turn", e)
	a.require(e.Phase != tracing.Arrived || a.real || e.Time-e.Started >= e.Alone-2e-9, "faster than alone", e)
	a.phases[e.ID]++
}

func (a *auditor) Resume(e *tracing.ResumeEvent) {
	a.at(e.Time)
	phase := a.phases[e.Transfer.ID]
	released := phase == tracing.Arrived+1 || a.real && e.Sending && phase > tracing.Started
	a.require(a.inside[e.Process].Time <= e.Since && released, "a wrong resumption", e)
}

func (a *auditor) WantsLinkLoad() bool { return true }

func (a *auditor) LinkLoad(e *tracing.LinkLoadEvent) {
	a.at(e.Time)
	a.require(e.Load <= a.run.Link(e.Link).Bandwidth*(1+1e-8), "a link is overfull", e)
}

// randomRealSettings keeps SimGrid's eager limit, on which random traces count.
func randomRealSettings(rng *rand.Rand) []string {
	settings := []string{"mpi/host/eager-limit:64KiB"}
	for _, setting := range []string{"buffer:100kB", "queue:30kB", "burst:1500B", "header:90B", "two-way-loss:0.3",
		"send-overhead:2us", "receive-overhead:3us", "ordered-handshake:no", "progress:sender", "lazy-epochs:yes", "flush-idle-targets:yes"} {
		if rng.IntN(2) == 0 {
			settings = append(settings, "mpi/network/"+setting)
		}
	}
	for _, setting := range []string{"call:1us", "post:2us", "copy:1ns", "reduction:2ns", "host/cache:100kB", "host/memory-bandwidth:500MBps",
		"network/poll:1us", "network/send-copy:5ns", "host/receive-copy:3ns", "network/correction/allreduce:0:0.5;10000:3"} {
		if rng.IntN(2) == 0 {
			settings = append(settings, "mpi/"+setting)
		}
	}
	return settings
}

func TestHooksKeepTheirPromisesAndChangeNoTime(outer *testing.T) {
	p := cluster(outer, `bb_bw="300MBps" bb_lat="1us"`)
	rapid.Check(outer, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		trace := parse(outer, tracegen.Text(tracegen.Random(rng, tracegen.Options{Ranks: 2 + rng.IntN(11), Phases: 12, Lockstep: rng.IntN(3) == 0})))
		options := replay.Options{Platform: p, Config: randomSettings(rng), Hosts: []platform.HostID{0, 1, 2, 3, 4, 5, 6}}
		isReal := rng.IntN(2) == 0
		if isReal {
			options.Config = randomRealSettings(rng)
		}
		want := run(outer, trace, options)

		a := &auditor{t: t, real: isReal, inside: map[tracing.Process]tracing.CommInEvent{}, entered: map[tracing.Process]int{},
			flying: map[tracing.MessageID]tracing.Message{}, phases: map[tracing.MessageID]tracing.Phase{}}
		options.Tracers, options.ShufflePIDs = []tracing.Tracer{a}, rng.Uint64()
		got := run(outer, trace, options)
		a.require(slices.Equal(got, want) && slices.Equal(a.ends, want), "the ends differ", [][]float64{got, want, a.ends})
		a.require(len(a.inside) == 0 && len(a.flying) == 0, "something is left", a)
		for process, n := range a.entered {
			a.require(n == trace.Length(process.Rank), "actions are missing", process)
		}
	})
}
