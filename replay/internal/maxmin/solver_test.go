package maxmin

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/replay/internal/slab"
)

// A spec is a flow of a scenario.
type spec struct {
	start, bound, work float64
	uses               []use
	// The resources below twins are lanes, two by two.
	twins ResourceID
}

type use struct {
	Weight   float64
	Resource ResourceID
}

func newClass(s *Solver, f spec) *Class {
	c := &Class{Bound: f.bound}
	for _, u := range f.uses {
		if u.Resource < f.twins && u.Resource%2 == 1 {
			c.Uses[len(c.Uses)-1].Weight.Down = u.Weight
		} else {
			c.Uses = append(c.Uses, Use{Lanes{Up: u.Weight}, s.Resource(u.Resource)})
		}
	}
	return c
}

func start(s *Solver, owner Owner, uses []use, bound, work float64) {
	s.Activate(s.Add(owner, newClass(s, spec{uses: uses, bound: bound}), work))
}

// plainRates is max-min fairness as it is defined: raise one rate, and freeze
// the flows that reach their bound or cross a resource that fills.
func plainRates(capacities []float64, flows []spec, active []int) map[int]float64 {
	rates := map[int]float64{}
	for len(rates) < len(active) {
		free, weight := slices.Clone(capacities), make([]float64, len(capacities))
		next := math.Inf(1)
		for _, i := range active {
			rate, frozen := rates[i]
			for _, use := range flows[i].uses {
				if free[use.Resource] -= use.Weight * rate; !frozen {
					weight[use.Resource] += use.Weight
				}
			}
			if !frozen {
				next = min(next, flows[i].bound)
			}
		}
		for r := range capacities {
			if weight[r] > 0 {
				next = min(next, free[r]/weight[r])
			}
		}
		for _, i := range active {
			full := func(use use) bool { return free[use.Resource]/weight[use.Resource] <= next }
			if _, frozen := rates[i]; !frozen && (flows[i].bound <= next || slices.ContainsFunc(flows[i].uses, full)) {
				rates[i] = next
			}
		}
	}
	return rates
}

const precision = 1e-12

// plainEnds solves everything again at every event. flows are in the order of their starts.
func plainEnds(capacities []float64, flows []spec) []float64 {
	ends, left := make([]float64, len(flows)), make([]float64, len(flows))
	var active []int
	for now, started := 0.0, 0; started < len(flows) || len(active) > 0; {
		rates, next := plainRates(capacities, flows, active), math.Inf(1)
		if started < len(flows) {
			next = flows[started].start
		}
		for _, i := range active {
			next = min(next, now+left[i]/rates[i])
		}
		active = slices.DeleteFunc(active, func(i int) bool {
			due := now+left[i]/rates[i] < next+precision
			left[i], ends[i] = left[i]-rates[i]*(next-now), next
			return due
		})
		for now = next; started < len(flows) && flows[started].start <= now; started++ {
			active, left[started] = append(active, started), flows[started].work
		}
	}
	return ends
}

// fastEnds uses the solver. Given a generator, it also suspends flows at random and sets them going again, which must change nothing.
func fastEnds(s *Solver, flows []spec, rng *rand.Rand) []float64 {
	ends, classes := make([]float64, len(flows)), map[string]*Class{}
	for started := 0; ; {
		s.Solve()
		now := s.Next()
		if started < len(flows) {
			now = min(now, flows[started].start)
		}
		if math.IsInf(now, 1) {
			return ends
		}
		var ended []Ended
		s.Advance(now, now+precision, &ended)
		for _, end := range ended {
			ends[end.Owner] = now
		}
		for ; started < len(flows) && flows[started].start <= now; started++ {
			f := flows[started]
			switch key := fmt.Sprint(f.uses, f.bound); {
			case rng != nil:
				s.Activate(s.AddCopy(Owner(started), newClass(s, f), f.work))
			case classes[key] == nil:
				classes[key] = newClass(s, f)
				fallthrough
			default:
				s.Activate(s.Add(Owner(started), classes[key], f.work))
			}
		}
		if rng != nil {
			for _, id := range s.FlowsOn(nil, s.Resource(ResourceID(rng.IntN(s.resources)))) {
				if rng.IntN(2) == 0 {
					s.Suspend(id)
					s.Activate(id)
				}
			}
		}
	}
}

func newSolver(capacities []float64) *Solver {
	return New(len(capacities), func(r ResourceID) float64 { return capacities[r] }, 0)
}

// scenario draws from few values half of the time, since ties are the hard case.
func scenario(rng *rand.Rand) ([]float64, []spec) {
	tied := rng.IntN(2) == 0
	around := func(x, spread float64) float64 {
		if tied {
			return x * float64(1+rng.IntN(2))
		}
		return x * math.Pow(spread, rng.Float64())
	}
	capacities := make([]float64, 1+rng.IntN(20))
	twins := 2 * rng.IntN(2) * rng.IntN(len(capacities)/2+1)
	for r := range capacities {
		capacities[r] = around(1, 10)
		if r < twins {
			capacities[r] = capacities[r&^1]
		}
	}
	flows, start := make([]spec, 1+rng.IntN(120)), 0.0
	// In some, the flows are of a few classes, which makes bundles.
	classes := []int{len(flows), len(flows), 3, 10}[rng.IntN(4)]
	pace := 1.0
	if rng.IntN(2) == 0 {
		pace = 8 // so that few flows meet, and components last
	}
	for i := range flows {
		if rng.IntN(4) == 0 {
			start += around(0.5, 10) * pace
		}
		penalty := around(1, 100)
		f := spec{start: start, bound: around(0.2, 100) * penalty, work: around(1, 10) * penalty, twins: ResourceID(twins)}
		if i > 0 && flows[i-1].start == start && pace > 1 {
			f.work = flows[i-1].work
		}
		cross := func(r int) {
			weight := []float64{1, 1, 0.05, 1.05}[rng.IntN(4)] / penalty
			f.uses, f.bound = append(f.uses, use{weight, ResourceID(r)}), min(f.bound, capacities[r]/weight)
		}
		for _, r := range rng.Perm(len(capacities))[:rng.IntN(min(len(capacities), 6)+1)] {
			if r >= twins {
				cross(r)
			} else if r%2 == 0 {
				cross(r)
				cross(r + 1)
			}
		}
		if i >= classes {
			like := flows[rng.IntN(classes)]
			f.uses, f.bound = like.uses, like.bound
		}
		flows[i] = f
	}
	return capacities, flows
}

func TestEndsEqualThoseOfThePlainSolver(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for _, suspender := range slices.Repeat([]*rand.Rand{nil, rng}, 5) {
			capacities, flows := scenario(rng)
			want, got := plainEnds(capacities, flows), fastEnds(newSolver(capacities), flows, suspender)
			for i := range want {
				if math.Abs(got[i]-want[i]) > 1e-8*want[i] {
					t.Fatalf("flow %d ends at %v, not %v", i, got[i], want[i])
				}
			}
		}
	})
}

func TestReportedLoadsCarryAllWorkWithinCapacity(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		capacities, flows := scenario(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)))
		s := newSolver(capacities)
		loads, since, carried := make([]float64, len(capacities)), make([]float64, len(capacities)), make([]float64, len(capacities))
		s.Observe(func(r ResourceID, load float64) {
			if load > capacities[r]*(1+1e-8) {
				t.Fatalf("resource %d carries %v of %v", r, load, capacities[r])
			}
			carried[r] += loads[r] * (s.now - since[r])
			loads[r], since[r] = load, s.now
		})
		fastEnds(s, flows, nil)
		want := make([]float64, len(capacities))
		for _, f := range flows {
			for _, use := range f.uses {
				want[use.Resource] += use.Weight * f.work
			}
		}
		for r := range want {
			if loads[r] != 0 || math.Abs(carried[r]-want[r]) > 1e-7*want[r] {
				t.Fatalf("resource %d carried %v, not %v, and ends at load %v", r, carried[r], want[r], loads[r])
			}
		}
	})
}

func TestBottleneckIsWhereTimeIsLost(t *testing.T) {
	s := newSolver([]float64{10, 1, 5})
	s.Observe(nil)
	start(s, 1, []use{{1, 0}, {1, 1}}, 1, 1)
	start(s, 2, []use{{1, 1}}, 1, 2)
	start(s, 3, []use{{1, 2}}, 5, 20)
	var ended []Ended
	for s.Solve(); !math.IsInf(s.Next(), 1); s.Solve() {
		s.Advance(s.Next(), s.Next()+precision, &ended)
	}
	if want := []Ended{{1, 1}, {2, 1}, {3, NoResource}}; !slices.Equal(ended, want) {
		t.Errorf("got %v, want %v", ended, want)
	}
}

func TestComponentKnowsItsBottleneck(t *testing.T) {
	s := newSolver([]float64{10, 1})
	s.Observe(nil)
	start(s, 1, []use{{1, 0}, {1, 1}}, 1, 1)
	start(s, 2, []use{{1, 0}, {1, 1}}, 1, 1)
	s.Solve()
	var ended []Ended
	end := s.Next()
	s.Advance(end, end+precision, &ended)
	if want := []Ended{{1, 1}, {2, 1}}; end != 2 || !slices.Equal(ended, want) || len(s.bottlenecks) != 0 {
		t.Errorf("got %v at %v with %d bottlenecks, want %v at 2 with none", ended, end, len(s.bottlenecks), want)
	}
}

func TestBottleneckMovesWhileTheRateStays(t *testing.T) {
	s := newSolver([]float64{3, 3})
	s.Observe(nil)
	start(s, 1, []use{{1, 0}, {1, 1}}, 3, 100)
	start(s, 2, []use{{1, 0}}, 3, 1)
	start(s, 3, []use{{1, 0}}, 3, 1)
	start(s, 4, []use{{1, 1}}, 3, 100)
	start(s, 5, []use{{1, 1}}, 3, 100)
	var ended []Ended
	for s.Solve(); !math.IsInf(s.Next(), 1); s.Solve() {
		s.Advance(s.Next(), s.Next()+precision, &ended)
	}
	if !slices.Contains(ended, Ended{1, 1}) {
		t.Errorf("flow 1 is held at resource 0 for 1 s and at resource 1 for 99 s, but got %v", ended)
	}
}

func TestBottleneckIsTheFullLane(t *testing.T) {
	for _, n := range []int{2, 2 * largestComponent} {
		s := newSolver([]float64{1, 1})
		s.Observe(nil)
		add := func(owner int, up, down, work float64) {
			s.Activate(s.Add(Owner(owner), newClass(s, spec{uses: []use{{up, 0}, {down, 1}}, bound: 1, twins: 2}), work))
		}
		for i := range n {
			add(i, 0.05, 1, 100)
			add(n+2*i, 1, 0.05, 1)
			add(n+2*i+1, 1, 0.05, 1)
		}
		var ended []Ended
		for s.Solve(); !math.IsInf(s.Next(), 1); s.Solve() {
			s.Advance(s.Next(), s.Next()+1e-9, &ended)
		}
		if len(ended) != 3*n || slices.ContainsFunc(ended, func(e Ended) bool { return (int(e.Owner) < n) != (e.Bottleneck == 1) || e.Bottleneck < 0 }) {
			t.Errorf("the short flows are held on lane 0, and the %d long ones mostly on lane 1, but got %v", n, ended)
		}
	}
}

func TestLongFlowsLeaveFewStaleEntries(t *testing.T) {
	const short, work, brief = 5000, 100, 1e-3
	for _, long := range []int{1, 2, largestComponent - 1} {
		s, uses := newSolver([]float64{1}), []use{{1, 0}}
		flows := slices.Repeat([]spec{{bound: 1, work: work, uses: uses}}, long)
		for i := range short {
			flows = append(flows, spec{start: float64(10*i) * brief, bound: 1, work: brief, uses: uses})
		}
		longest := 0
		s.Observe(func(ResourceID, float64) { longest = max(longest, s.unconstrained.Len()) })
		if got, want := fastEnds(s, flows, nil)[0], float64(long)*work+short*brief; math.Abs(got-want) > 1e-8*want {
			t.Errorf("%d long flows end at %v, not %v", long, got, want)
		}
		if longest > 2*largestComponent*mostRateChanges {
			t.Errorf("with %d long flows, the queue holds %d entries", long, longest)
		}
	}
}

func TestFlowsOfOneClassTravelAsOne(t *testing.T) {
	const n = 1000
	s := newSolver([]float64{10, 1})
	s.Observe(nil)
	class := newClass(s, spec{uses: []use{{1, 0}, {1, 1}}, bound: 1})
	for i := 1; i <= n; i++ {
		s.Activate(s.Add(Owner(i), class, float64(i)))
	}
	want := 0.0
	for i := 1; i <= n; i++ {
		s.Solve()
		if listed := s.Resource(1).count; listed > mostUnbundled+1 {
			t.Fatalf("the resource lists %d flows", listed)
		}
		want += float64(n + 1 - i) // each of those left does one more unit
		var ended []Ended
		now := s.Next()
		s.Advance(now, now+1e-6, &ended)
		if math.Abs(now-want) > 1e-9*want || !slices.Equal(ended, []Ended{{Owner(i), 1}}) {
			t.Fatalf("%v end at %v, not flow %d at %v", ended, now, i, want)
		}
	}
}

func TestIncastsInTurnShareTheirMemory(t *testing.T) {
	const roots, senders = 4, 2 * slab.Large
	s := newSolver(slices.Repeat([]float64{1}, roots))
	for turn := range ResourceID(roots) {
		for r := range turn + 1 {
			n := 2 * largestComponent
			if r == turn {
				n = senders
			}
			for range n {
				start(s, 0, []use{{1, r}}, 1, 1.0/senders)
			}
		}
		for s.Solve(); !math.IsInf(s.Next(), 1); s.Solve() {
			s.Advance(s.Next(), s.Next()+precision, new([]Ended))
		}
	}
	for _, b := range s.bottlenecks {
		if cap(b.flows) >= senders || cap(b.held) >= senders {
			t.Errorf("a closed bottleneck keeps room for %d flows", cap(b.flows))
		}
	}
}

// In an incast, the links of the senders could fill but are far from it.
func TestSlackResourcesGetNoBottleneck(t *testing.T) {
	const senders = 500
	s := newSolver(slices.Repeat([]float64{1}, 1+senders))
	for i := range 2 * senders {
		start(s, Owner(i), []use{{1, 0}, {1, ResourceID(1 + i/2)}}, 1, float64(1+i))
	}
	s.Solve()
	if len(s.bottlenecks) != 1 {
		t.Errorf("%d resources have a bottleneck, not just the receiver's", len(s.bottlenecks))
	}
}
