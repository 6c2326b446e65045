package calibrate

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/measure/calibrate/internal/benchmark"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
)

func saved(t *testing.T, nodes, ranks int, rows string) Output {
	t.Helper()
	path := filepath.Join(t.TempDir(), "times.csv")
	if err := os.WriteFile(path, []byte("call,bytes,mean_us\n"+rows), 0o644); err != nil {
		t.Fatal(err)
	}
	return Output{path, nodes, ranks}
}

func fromBenchmarks(t *testing.T, cores int, outputs ...Output) *Result {
	t.Helper()
	result, _, err := FromBenchmarks(t.Context(), Benchmarks{Cores: cores, Library: replay.OpenMPI, Outputs: outputs})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// timeOn returns what a benchmark would print on a model, which it grows to the nodes.
func timeOn(t *testing.T, m model, call benchmark.Call, nodes, ranks int, bytes int64) float64 {
	t.Helper()
	m.nodes = nil
	for i := range max(nodes, 2) {
		m.nodes = append(m.nodes, platform.Node{Name: fmt.Sprint("node", i), Cores: 8})
	}
	s, err := simulate(t.Context(), &m)
	if err != nil {
		t.Fatal(err)
	}
	r := run{benchmark.Series{Call: call, Ranks: nodes * ranks, Points: []benchmark.Point{{Bytes: bytes}}}, nodes, ranks, m.library}
	o := &r.observations(1)[0]
	if err := s.replay(o); err != nil {
		t.Fatal(err)
	}
	return o.modelled
}

func TestTwoTypedRowsGiveALatencyAndABandwidth(t *testing.T) {
	for _, want := range []line{{1.2e-6, 1 / 12e9}, {50e-6, 1 / 0.12e9}, {0.9e-6, 1 / 48e9}} {
		rows := fmt.Sprintf("pingpong,8,%g\npingpong,4000000,%g\n", want.at(8)*1e6, want.at(4e6)*1e6)
		result := fromBenchmarks(t, 8, saved(t, 2, 1, rows))
		for _, bytes := range []int64{0, 8, 1000, 500_000, 4e6, 1e8} {
			wantNear(t, fmt.Sprint("the time of ", bytes), timeOn(t, result.model, benchmark.PingPong, 2, 1, bytes), want.at(bytes), 0.05)
		}
		var file strings.Builder
		if err := result.WritePlatform(&file); err != nil {
			t.Fatal(err)
		}
		if text := file.String(); !strings.Contains(text, "Assumed. Inside a host: the latency") || strings.Contains(text, "The links'") {
			t.Errorf("the platform does not say what is assumed:\n%s", text)
		}
	}
}

// The machine has slow reductions, two links out of each node, and a library whose allgather is twice as slow inside a node.
func TestSmallRunsOfAMachinePredictItsLargeOnes(t *testing.T) {
	machine := assumedModel(cluster{library: replay.OpenMPI, nodes: []platform.Node{{Cores: 8}}})
	machine.uplink *= 2
	machine.cores.reduction = scaled(machine.cores.reduction, 4)
	machine.addFactor(&machine.network, "allgather", factor{0, 1, 2})
	machine.addFactor(&machine.host, "allgather", factor{0, 2, 2})
	benchmarked := func(nodes, ranks int, calls ...benchmark.Call) Output {
		var rows string
		for _, call := range calls {
			for bytes := int64(8); bytes <= 1<<21; bytes *= 4 {
				rows += fmt.Sprintf("%s,%d,%g\n", call, bytes, 1e6*timeOn(t, machine, call, nodes, ranks, bytes))
			}
		}
		return saved(t, nodes, ranks, rows)
	}
	calls := []benchmark.Call{"allreduce", "allgather", "alltoall"}
	result := fromBenchmarks(t, 8, benchmarked(2, 1, "pingpong"), benchmarked(1, 2, "pingpong"),
		benchmarked(1, 8, "sendrecv"), benchmarked(2, 8, "sendrecv"), benchmarked(1, 8, calls...), benchmarked(2, 8, calls...))
	for _, call := range calls {
		for _, bytes := range []int64{8, 2048, 1 << 19} {
			want := timeOn(t, machine, call, 8, 8, bytes)
			wantNear(t, fmt.Sprint(call, " of ", bytes), timeOn(t, result.model, call, 8, 8, bytes), want, 0.25)
		}
	}
	for _, o := range result.corrected {
		got := timeOn(t, result.model, benchmark.Call(o.collective), len(o.pattern)/o.ranksPerHost, o.ranksPerHost, o.bytes)
		wantNear(t, fmt.Sprint(o.curve, " at ", o.bytes), got, o.measured, 0.03)
	}
}

func TestAJobThatCannotBeIsRefused(t *testing.T) {
	for want, output := range map[string]Output{
		"outnumber the node's 8 cores": saved(t, 2, 16, "allreduce,8,5"),
		"needs from 2":                 saved(t, 1, 1, "allreduce,8,5"),
		"no benchmark can be used":     saved(t, 4096, 8, "alltoall,8,5"),
		"on up to 2,048 ranks":         saved(t, 16384, 8, "reduce_scatter,8,5"),
	} {
		_, _, err := FromBenchmarks(t.Context(), Benchmarks{Cores: 8, Library: replay.OpenMPI, Outputs: []Output{output}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, which lacks %q", err, want)
		}
	}
}

// printed saves the output of one of OSU's benchmarks on two nodes with one rank each.
func printed(t *testing.T, title, rows string) Output {
	t.Helper()
	path := filepath.Join(t.TempDir(), "osu.out")
	if err := os.WriteFile(path, []byte("# OSU MPI "+title+" Test v7.3\n"+rows), 0o644); err != nil {
		t.Fatal(err)
	}
	return Output{path, 2, 1}
}

func TestOddPingPongsGiveTheirMachineAndSayWhatIsAssumed(t *testing.T) {
	typed := func(rows ...string) Output { return saved(t, 2, 1, "pingpong,"+strings.Join(rows, "\npingpong,")) }
	fast, ethernet := line{1.5e-6, 1 / 24e9}, line{50e-6, 1 / 0.117e9}
	for name, test := range map[string]struct {
		outputs []Output
		want    line
		sizes   []int64
		assumed string
	}{
		"one small row":        {[]Output{typed("8,1.5")}, fast, []int64{0, 8}, "bandwidth"},
		"one large row":        {[]Output{typed("4000000,168.2")}, fast, []int64{4e6, 1e8}, "latency"},
		"a row in each file":   {[]Output{typed("8,1.5"), typed("4000000,168.2"), typed("8,1.5")}, fast, []int64{8, 1e8}, ""},
		"a cold start":         {[]Output{typed("0,40", "1,1.5", "4000000,168.2")}, fast, []int64{0, 1, 1e8}, ""},
		"a stream's bandwidth": {[]Output{typed("8,1.5"), printed(t, "Bandwidth", "4194304 24000")}, fast, []int64{8, 1e8}, ""},
		"small sizes over TCP": {[]Output{typed("1,50", "8192,120")}, ethernet, []int64{1, 16384, 65536, 1e8}, ""},
	} {
		result := fromBenchmarks(t, 8, test.outputs...)
		for _, bytes := range test.sizes {
			wantNear(t, fmt.Sprint(name, ": the time of ", bytes), timeOn(t, result.model, benchmark.PingPong, 2, 1, bytes), test.want.at(bytes), 0.05)
		}
		for _, figure := range []string{"latency", "bandwidth"} {
			if strings.Contains(result.preface(), "links' "+figure+" is assumed") != (figure == test.assumed) {
				t.Errorf("%s: the platform is wrong on whether the %s is assumed:\n%s", name, figure, result.preface())
			}
		}
	}
}

func TestATwoWayStreamShowsItsLoss(t *testing.T) {
	result := fromBenchmarks(t, 8, saved(t, 2, 1, "pingpong,8,1\npingpong,4000000,401"),
		printed(t, "Bi-Directional Bandwidth", "1000000 14300\n4000000 14300"))
	wantNear(t, "the loss", result.model.twoWay.loss, 0.4, 0.1)
}

func TestCorrectionsNameTheirRelease(t *testing.T) {
	if library := fromBenchmarks(t, 1, saved(t, 4, 1, "allreduce,8,500\nallreduce,16,5")).model.library; library != "openmpi@4.1.4" {
		t.Errorf("the library is %s", library)
	}
}

func TestASlowFullHostIsBlamedOnItsMemory(t *testing.T) {
	machine := assumedModel(cluster{library: replay.OpenMPI, nodes: []platform.Node{{Cores: 8}}})
	machine.memory /= 2
	var rows string
	for bytes := int64(1 << 10); bytes <= 1<<26; bytes *= 16 {
		rows += fmt.Sprintf("sendrecv,%d,%g\n", bytes, 1e6*timeOn(t, machine, benchmark.Sendrecv, 1, 8, bytes))
	}
	found := fromBenchmarks(t, 8, saved(t, 1, 8, rows)).model
	wantNear(t, "the memory's bandwidth", found.memory, machine.memory, 0.15)
	wantNear(t, "a pair's bandwidth", found.host.bandwidth, machine.host.bandwidth, 0.15)
}
