package calibrate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
)

// truth is a machine to find again: so many hosts of so many ranks, on links of some bandwidth and latency.
func truth(hosts, ranks int, bandwidth, latency float64) model {
	c := cluster{release: "Open MPI <v0>", library: replay.OpenMPI}
	for r := range hosts * ranks {
		c.addRank(platform.Node{Name: fmt.Sprint("node", r/ranks), Cores: ranks})
	}
	m := assumedModel(c)
	m.uplink, m.memory = bandwidth, 8e9
	m.network = transport{name: m.network.name, prefix: m.network.prefix, bandwidth: bandwidth, eagerLimit: 12_200, buffer: 50_000, needsSender: true, needsReceiver: true, ordered: true, poll: 2e-6,
		send: line{fixed: 1e-6}, recv: line{fixed: 2e-6}, pieces: []piece{{line: line{latency, 1 / bandwidth}}}}
	m.host.eagerLimit = 4040
	m.host.bandwidth, m.host.pieces = 5e9, []piece{{line: line{0.5e-6, 1 / 5e9}}}
	return m
}

// A noisy machine runs each pattern up to 3% slower, and one in twenty three times slower.
type noisy struct {
	machine
	random *rand.Rand
}

func (n noisy) perform(p pattern) (timing, error) {
	t, err := n.machine.perform(p)
	factor := 1 + 0.03*n.random.Float64()
	if n.random.IntN(20) == 0 {
		factor = 3
	}
	t.stretch(factor)
	return t, err
}

func (t timing) stretch(factor float64) {
	for _, ends := range t {
		for i := range ends {
			ends[i] *= factor
		}
	}
}

// A working machine takes time for local work, which is no action of a trace.
type working struct {
	machine
	costs coreCosts
}

func (w working) perform(p pattern) (timing, error) {
	if len(p[0]) == 0 || p[0][0].opcode < opReduceLocal || p[0][0].opcode > opFresh {
		return w.machine.perform(p)
	}
	first := p[0][0]
	rates := map[opcode][]point{opReduceLocal: w.costs.reduction, opCopy: w.costs.copy, opFresh: {{0, w.costs.freshPages}}}[first.opcode]
	var perByte float64
	for _, rate := range rates {
		if 2*first.amount > rate.bytes {
			perByte = rate.seconds
		}
	}
	return w.machine.perform(pattern{0: {pause(perByte * float64(first.amount))}}.repeated(len(p[0])))
}

func quiet(m machine) machine { return m }

func calibrated(t *testing.T, m model, spoil func(machine) machine) *Result {
	t.Helper()
	s, err := simulate(t.Context(), &m)
	if err != nil {
		t.Fatal(err)
	}
	result, err := calibrate(t.Context(), spoil(working{s, m.cores}), m.cluster, nil)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func wantNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*want) {
		t.Errorf("%s is %g, not %g", what, got, want)
	}
}

func TestAKnownMachineIsFoundAgain(t *testing.T) {
	want := truth(4, 2, 10e6, 40e-6)
	want.trunk, want.queue = 4e6, 32<<10
	result := calibrated(t, want, func(m machine) machine { return noisy{m, rand.New(rand.NewPCG(1, 1))} })
	got := &result.model
	for _, pair := range [][2]*transport{{&got.network, &want.network}, {&got.host, &want.host}} {
		got, want := pair[0], pair[1]
		if got.eagerLimit != want.eagerLimit || got.progress() != want.progress() || got.ordered != want.ordered {
			t.Errorf("got %+v\nfor %+v", got, want)
		}
		wantNear(t, "the bandwidth "+got.name, got.bandwidth, want.bandwidth, 0.04)
		wantNear(t, "the latency "+got.name, got.latency(), want.latency(), 0.05)
	}
	wantNear(t, "the buffer", float64(got.network.buffer), float64(want.network.buffer), 0.05)
	wantNear(t, "the overheads", got.network.overheads(0), want.network.overheads(0), 0.05)
	wantNear(t, "the trunk", got.trunk, want.trunk, 0.04)
	wantNear(t, "the memory", got.memory, want.memory, 0.04)
	wantNear(t, "a failed poll", got.network.poll, want.network.poll, 0.05)
	wantNear(t, "a post", got.cores.post, want.cores.post, 0.05)
	wantNear(t, "fresh pages", got.cores.freshPages, want.cores.freshPages, 0.05)
	wantNear(t, "the queue", float64(got.queue), float64(want.queue), 0)
	for _, o := range result.checks {
		wantNear(t, o.curve, o.modelled, o.measured, 0.1)
	}
}

func TestBurstsAndOffloadAreFound(t *testing.T) {
	want := truth(2, 1, 5e6, 30e-6)
	want.network.burst = 1500
	want.network.needsSender, want.network.needsReceiver = false, false
	want.network.ordered = false
	got := calibrated(t, want, quiet).model
	wantNear(t, "the burst", float64(got.network.burst), 1500, 0.05)
	if got.network.progress() != "neither" || got.network.ordered || got.trunk != 0 {
		t.Errorf("got %+v", got)
	}
}

// The clock is the simulated machine's own.
func TestSlowNetworksKeepToTwoMinutes(t *testing.T) {
	for _, slow := range []model{truth(4, 1, 12_500, 1e-3), truth(4, 1, 125_000, 1e-4), truth(3, 2, 1e6, 0.1)} {
		result := calibrated(t, slow, quiet)
		if seconds := result.took.Seconds(); seconds > 100 || len(result.checks) == 0 {
			t.Errorf("%g bytes/s took %g s, with %d checks", slow.uplink, seconds, len(result.checks))
		}
		wantNear(t, "the bandwidth", result.model.network.bandwidth, slow.uplink, 0.05)
	}
}

func TestTheOutputsSayWhatIsAssumedAndWhatFitsPoorly(t *testing.T) {
	result := calibrated(t, truth(1, 2, 1e9, 1e-6), quiet)
	result.fitted[0].modelled = 1.5 * result.fitted[0].measured
	var file, summary, page strings.Builder
	for _, err := range []error{result.WritePlatform(&file), result.WriteSummary(&summary), result.WritePage(&page)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for text, parts := range map[string][]string{
		file.String():    {"Assumed. The largest message between hosts", "<!-- The largest message inside a host", `value="node0:2"`, `value="openmpi"`},
		summary.String(): {"between hosts    assumed", "poor: +50.0% at 0 B", "Halo exchanges"},
		page.String():    {"Open MPI &lt;v0&gt;", "<svg", "Ping-pong inside a host"},
	} {
		for _, part := range parts {
			if !strings.Contains(text, part) {
				t.Errorf("%q is missing from:\n%s", part, text)
			}
		}
	}
}

// A disturbed machine is slower at first.
type disturbed struct{ machine }

func (d disturbed) perform(p pattern) (timing, error) {
	t, err := d.machine.perform(p)
	if d.clock() < 3 {
		t.stretch(1.3)
	}
	return t, err
}

func TestAnEarlyDisturbanceLeavesTheBandwidthRight(t *testing.T) {
	result := calibrated(t, truth(2, 1, 10e6, 20e-6), func(m machine) machine { return disturbed{m} })
	wantNear(t, "the bandwidth", result.model.network.bandwidth, 10e6, 0.02)
}

func TestPiecesFollowAChangeOfSlope(t *testing.T) {
	inCache, beyond := line{1e-6, 1e-10}, line{0, 4e-10}
	points := []point{{0, inCache.at(0)}}
	for bytes := int64(100); bytes < 1e8; bytes = bytes * 3 / 2 {
		l := inCache
		if bytes > 1e6 {
			l = beyond
		}
		points = append(points, point{bytes, l.at(bytes)})
	}
	memory := transport{bandwidth: 1 / beyond.perByte, eagerLimit: 1e9}
	memory.fit(points, false)
	if len(memory.pieces) != 2 {
		t.Fatalf("got %v", memory.pieces)
	}
	wantNear(t, "the cut", float64(memory.pieces[1].above), 1e6, 0.3)
	wantNear(t, "the first slope", memory.pieces[0].perByte, inCache.perByte, 0.03)
}

// On a lucky machine, the handshakes of a lone pair that begins alike always cross, and never wait behind data.
type lucky struct{ machine, crossing machine }

func (l lucky) clock() float64 { return l.machine.clock() + l.crossing.clock() }

func (l lucky) perform(p pattern) (timing, error) {
	if len(p) == 2 && len(p[0]) > 0 && len(p[1]) > 0 && p[0][0].opcode == p[1][0].opcode {
		return l.crossing.perform(p)
	}
	return l.machine.perform(p)
}

func TestOrderedHandshakesAreFoundThoughTheyMayCross(t *testing.T) {
	for _, want := range []model{truth(2, 1, 10e6, 20e-6), truth(4, 1, 2.5e6, 20e-6)} {
		unordered := want
		unordered.network.ordered = false
		crossing, err := simulate(t.Context(), &unordered)
		if err != nil {
			t.Fatal(err)
		}
		if got := calibrated(t, want, func(m machine) machine { return lucky{m, crossing} }).model; !got.network.ordered {
			t.Errorf("on %d hosts, got %+v", len(want.nodes), got.network)
		}
	}
}

// On a late machine, every collective ends 4 ms later than it would.
type late struct{ machine }

func (l late) perform(p pattern) (timing, error) {
	t, err := l.machine.perform(p)
	for r, ends := range t {
		delay := 0.0
		for i := range ends {
			if p[r][i].opcode > opBarrier {
				delay += 4e-3
			}
			ends[i] += delay
		}
	}
	return t, err
}

func TestAFixedDelayIsNotMultipliedForLargerCalls(t *testing.T) {
	want := truth(4, 1, 2.5e6, 20e-6)
	got := calibrated(t, want, func(m machine) machine { return late{m} }).model
	const bytes = 4 << 20
	wantNear(t, "a large allreduce", timeOn(t, got, "allreduce", 4, 1, bytes), timeOn(t, want, "allreduce", 4, 1, bytes), 0.04)
}
