package replay_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// flights counts the messages that have been sent and not received.
type flights struct {
	tracing.NopTracer
	now, most, all int
}

func (f *flights) Send(*tracing.SendEvent) {
	f.now++
	f.all++
	f.most = max(f.most, f.now)
}

func (f *flights) Recv(*tracing.RecvEvent) { f.now-- }

// unpacedAndPaced replays a trace with Open MPI's linear all-to-all, first without a window and then with one.
func unpacedAndPaced(t *testing.T, text string, options replay.Options) (times [2]float64, seen [2]flights) {
	t.Helper()
	trace := parse(t, text)
	options.MPI, options.Algorithms = replay.OpenMPI, map[string]string{"alltoall": "linear"}
	for i, above := range []tracing.Rank{tracing.MaxRanks, 0} {
		options.Tracers = []tracing.Tracer{&seen[i]}
		result, err := replay.RunPacedAbove(t.Context(), above, trace, options)
		if err != nil {
			t.Fatal(err)
		}
		times[i] = result.SimulatedTime
	}
	return times, seen
}

func TestAWindowKeepsTheTimeOfAnAlltoallThatTheLinksBound(t *testing.T) {
	for seed := range uint64(4) {
		rng := rand.New(rand.NewPCG(seed, 1))
		ranks, bytes, isEven := 260+rng.IntN(40), 1000+rng.IntN(3000), seed%2 == 0
		var text strings.Builder
		for r := range ranks {
			late := 0.0
			if !isEven {
				late = math.Pow(rng.Float64(), 8) * 0.5
			}
			fmt.Fprintf(&text, "%d compute %gs;%[1]d alltoall %[3]d %[3]d;", r, late, bytes)
		}
		times, seen := unpacedAndPaced(t, text.String(), replay.Options{Platform: cluster(t, `core="30"`), RanksPerNode: 30,
			Config: [][]string{{"mpi/protocol:real"}, {"mpi/network/buffer:8kB", "mpi/post:60ns", "mpi/network/receive-overhead:200ns"}}[seed/2]})
		if paced := seen[1]; paced.all != ranks*(ranks-1) || paced.now != 0 || isEven && 2*paced.most > seen[0].most {
			t.Errorf("seed %d: the messages are %+v with a window, and %+v without", seed, paced, seen[0])
		}
		if math.Abs(times[1]/times[0]-1) > 0.02 {
			t.Errorf("seed %d: it takes %g s with a window, and %g s without", seed, times[1], times[0])
		}
	}
}

// The sizes go from where the cores bound the call to where the links do.
func TestAWindowKeepsTheTimeOfAnAlltoallWhoseOverheadsCount(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i, topology := range []platform.Topology{platform.FatTree, platform.Dragonfly, platform.Torus, platform.Flat} {
		machine := platform.NewMachine()
		machine.Nodes, machine.Topology = 33+rng.IntN(4), topology
		machine.SetCores(16)
		cluster, err := machine.Platform("machine")
		if err != nil {
			t.Fatal(err)
		}
		var text strings.Builder
		bytes := (200 + rng.IntN(100)) << i
		for r := range machine.Nodes * machine.Cores {
			fmt.Fprintf(&text, "%d alltoall %d %[2]d;", r, bytes)
		}
		times, _ := unpacedAndPaced(t, text.String(), replay.Options{Platform: cluster})
		if math.Abs(times[1]/times[0]-1) > 0.02 {
			t.Errorf("%d bytes on a %s take %g s with a window, and %g s without", bytes, topology, times[1], times[0])
		}
	}
}
