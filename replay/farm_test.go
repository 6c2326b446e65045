package replay_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
)

// A farmProgram is a task farm whose master is rank 0.
type farmProgram struct {
	// style is how the master takes an answer: "recv", "probe", "waitany", or "fixed" for the workers in turn.
	style string
	// pulls says that workers ask for their first task, and barrier that one ends each round.
	pulls, barrier bool
	rounds         int
	tasks          []float64
	bytes          int
}

// record returns the recording of a run in which each worker takes so many times as long as its tasks are.
func (p farmProgram) record(slowdowns []float64) string {
	var b strings.Builder
	line := func(rank int, format string, args ...any) {
		fmt.Fprintf(&b, "%d %s\n", rank, fmt.Sprintf(format, args...))
	}
	line(0, "recording 1")
	line(0, "measured 0 1 waited=0")
	listen := func(w int) {
		if p.style == "waitany" {
			line(0, "irecv %d 0 %d req=%d", w, p.bytes, w)
		}
	}
	take := func(w int) {
		switch p.style {
		case "waitany":
			line(0, "waitAny req=%d", w)
		case "recv":
			line(0, "recv %d 0 %d any=1", w, p.bytes)
		case "probe":
			line(0, "probe %d 0 any=1", w)
			fallthrough
		default:
			line(0, "recv %d 0 %d", w, p.bytes)
		}
	}
	for range p.rounds {
		answers := make([]float64, len(slowdowns))
		owes := make([]bool, len(slowdowns))
		for i := range slowdowns {
			if owes[i] = p.pulls; p.pulls {
				line(i+1, "send 0 0 %d", p.bytes)
				listen(i + 1)
			}
		}
		for n, task := range p.tasks {
			i := slices.Index(answers, slices.Min(answers))
			if p.style == "fixed" {
				i = n % len(slowdowns)
			}
			if owes[i] {
				take(i + 1)
			}
			line(0, "send %d 1 %d", i+1, p.bytes)
			listen(i + 1)
			line(i+1, "recv 0 1 %d", p.bytes)
			line(i+1, "compute %gs", task)
			line(i+1, "send 0 0 %d", p.bytes)
			answers[i] += task * slowdowns[i]
			owes[i] = true
		}
		for range slowdowns {
			i := slices.Index(answers, slices.Min(answers))
			take(i + 1)
			answers[i] = math.Inf(1)
		}
		line(0, "compute 0.01s")
		for rank := 0; p.barrier && rank <= len(slowdowns); rank++ {
			line(rank, "barrier")
		}
	}
	return b.String()
}

func runFarm(t *testing.T, text string, hosts ...platform.HostID) *replay.Result {
	result, err := replay.Run(t.Context(), parse(t, text), replay.Options{Platform: cluster(t, ""), Hosts: hosts})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestAnAdaptedFarmIsNearOneThatWasRecordedThere(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		p := farmProgram{
			style: rapid.SampledFrom([]string{"recv", "probe", "waitany"}).Draw(rt, "style"), pulls: rapid.Bool().Draw(rt, "pulls"),
			barrier: rapid.Bool().Draw(rt, "barrier"), rounds: rapid.IntRange(1, 2).Draw(rt, "rounds"),
			bytes: rapid.SampledFrom([]int{4, 100_000}).Draw(rt, "bytes"),
		}
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(rt, "seed"), 0))
		for range 150 {
			p.tasks = append(p.tasks, 0.05+0.1*random.Float64())
		}
		// Some of six workers share one core.
		sharing := rapid.IntRange(2, 4).Draw(rt, "sharing")
		even := slices.Repeat([]float64{1}, 6)
		uneven, hosts := slices.Clone(even), []platform.HostID{0, 1, 2, 3, 4, 5, 6}
		for i := range sharing {
			uneven[i], hosts[i+1] = float64(sharing), 1
		}
		truth := runFarm(t, p.record(uneven), hosts...)
		frozen := runFarm(t, p.record(even), hosts...)
		if math.Abs(frozen.AdaptedTime/truth.SimulatedTime-1) > 0.1 {
			rt.Errorf("the frozen farm takes %g s and adapts to %g s; really it takes %g s", frozen.SimulatedTime, frozen.AdaptedTime, truth.SimulatedTime)
		}
		// A recording of a crowded machine, on free cores.
		truth, frozen = runFarm(t, p.record(even)), runFarm(t, p.record(uneven))
		if truth.AdaptedTime != 0 || math.Abs(frozen.AdaptedTime/truth.SimulatedTime-1) > 0.05 {
			rt.Errorf("on free cores it adapts to %g s; really it takes %g s, and that adapts to %g s", frozen.AdaptedTime, truth.SimulatedTime, truth.AdaptedTime)
		}
	})
}

func TestOnlyAFarmThatCanGainHasAnAdaptedTime(t *testing.T) {
	even := []float64{1, 1, 1, 1}
	tasks := func(n int, seconds float64) []float64 { return slices.Repeat([]float64{seconds}, n) }
	for name, p := range map[string]farmProgram{
		"a fixed order":            {style: "fixed", rounds: 1, tasks: tasks(100, 0.1), bytes: 4},
		"one task each in a round": {style: "recv", rounds: 20, tasks: tasks(4, 0.1), bytes: 4},
		"the master's link bounds": {style: "recv", rounds: 1, tasks: tasks(100, 0.001), bytes: 1_000_000},
	} {
		if result := runFarm(t, p.record(even), 0, 1, 1, 2, 3); result.AdaptedTime != 0 {
			t.Errorf("%s: %g s adapt to %g s", name, result.SimulatedTime, result.AdaptedTime)
		}
	}
}

func TestALongFarmIsScheduledInParts(t *testing.T) {
	p := farmProgram{style: "recv", rounds: 1, tasks: slices.Repeat([]float64{1}, 40_000), bytes: 4}
	if got := runFarm(t, p.record([]float64{1, 1, 1}), 0, 1, 1, 2).AdaptedTime; math.Abs(got/20_000-1) > 0.01 {
		t.Errorf("40,000 s of work adapt to %g s on two cores", got)
	}
}

func TestAFarmIsFoundHoweverItsWorkersAskAndWheneverTheyBegin(t *testing.T) {
	for name, c := range map[string]struct{ preamble, ask string }{
		"in one call": {"", "%[1]d sendRecv 4 0 4 0\n"},
		"late":        {strings.Repeat("%[1]d barrier\n", 3000), "%[1]d send 0 0 4\n%[1]d recv 0 0 4\n"},
	} {
		text := "0 recording 1\n0 measured 0 1 waited=0\n"
		for rank := 0; rank < 4 && c.preamble != ""; rank++ {
			text += fmt.Sprintf(c.preamble, rank)
		}
		// Three workers take 60 tasks of 1 s, and then a last message each.
		for n := range 63 {
			worker := 1 + n%3
			text += fmt.Sprintf("0 recv %[1]d 0 4 any=1\n0 send %[1]d 0 4\n"+c.ask, worker)
			if n < 60 {
				text += fmt.Sprintf("%d compute 1s\n", worker)
			}
		}
		if got := runFarm(t, text, 0, 1, 1, 2).AdaptedTime; math.Abs(got/30-1) > 0.05 {
			t.Errorf("%s: 60 s of work adapt to %g s on two cores", name, got)
		}
	}
}
