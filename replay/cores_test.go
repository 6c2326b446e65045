package replay_test

import (
	"math"
	"slices"
	"testing"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// everyRank repeats a line for the ranks 0 to 3, or for fewer.
func everyRank(ranks int, action string) (trace string) {
	for _, rank := range "0123"[:ranks] {
		trace += string(rank) + " " + action + ";"
	}
	return trace
}

func TestTheWorkOfCoresOnPaper(t *testing.T) {
	const (
		buffered = "mpi/network/buffer:1MB"
		offload  = "mpi/network/ordered-handshake:no"
		large    = "0 send 1 0 2000 6; 1 recv 0 0 2000 6"
		exchange = "0 irecv 1 0 2000 6; 0 isend 1 0 2000 6; 0 waitall; 1 irecv 0 0 2000 6; 1 isend 0 0 2000 6; 1 waitall"
		twoPairs = "0 send 1 0 1000 6; 1 recv 0 0 1000 6; 2 send 3 0 1000 6; 3 recv 2 0 1000 6"
		narrow   = "mpi/host/memory-bandwidth:1kBps"
		// A step of this allreduce takes 2 s on the network.
		doubling = "allreduce 100 0 6"
	)
	oneHost := []platform.HostID{0}
	for _, test := range []struct {
		rule, trace string
		settings    []string
		hosts       []platform.HostID
		ends        []float64
	}{
		{"each step of a schedule reduces", everyRank(4, doubling), []string{"mpi/reduction:10ms"}, nil, []float64{6, 6, 6, 6}},
		{"unless the trace gives flops", everyRank(2, "allreduce 100 3e9 6"), []string{"mpi/reduction:10ms"}, nil, []float64{5, 5}},
		{"a rate goes by the bytes that the call touches", everyRank(2, doubling), []string{"mpi/reduction:0:10ms;199:30ms;200:50ms"}, nil, []float64{5, 5}},
		{"a rank copies its own block", everyRank(2, "alltoall 100 100 6 6"), []string{"mpi/copy:10ms", "mpi/network/buffer:1MB"}, nil, []float64{3, 3}},
		{"a small work buffer is reused", everyRank(2, doubling), []string{"mpi/fresh-pages:10ms", "mpi/fresh-above:100B"}, nil, []float64{2, 2}},
		{"a larger one has fresh pages", everyRank(2, doubling), []string{"mpi/fresh-pages:10ms", "mpi/fresh-above:99B"}, nil, []float64{3, 3}},
		{"a collective costs a call", everyRank(2, doubling), []string{"mpi/call:5s"}, nil, []float64{7, 7}},
		{"a post costs, and so does a wait", "0 send 1 0 0 6; 1 irecv 0 0 0 6; 1 sleep 5; 1 waitall", []string{"mpi/post:2s", "mpi/call:3s"}, nil, []float64{0, 10}},
		{"a gap holds up the sender, and not its message", "0 send 1 0 100 6; 1 recv 0 0 100 6", []string{buffered, "mpi/network/send-gap:0:4s:10ms"}, nil, []float64{5, 2}},
		{"work fills a wait", "0 sleep 5; 0 send 1 0 0 6; 1 recv 0 0 0 6", []string{"mpi/post:2s"}, nil, []float64{5, 6}},
		{"each failed poll costs", "0 poll 10 3s; 1 sleep 1", []string{"mpi/network/poll:2s", "mpi/host/poll:1s"}, nil, []float64{23, 1}},
		{"less where the job has one host", "0 poll 10 3s; 1 sleep 1", []string{"mpi/network/poll:2s", "mpi/host/poll:1s"}, oneHost, []float64{13, 1}},
		{"a core copies while the data travels", large, []string{"mpi/network/send-copy:5ms", "mpi/network/receive-copy:5ms"}, nil, []float64{23, 23}},
		{"but may be the slower", large, []string{buffered, "mpi/network/send-copy:5ms", "mpi/network/receive-copy:20ms"}, nil, []float64{12, 42}},
		{"and copies one message at a time", exchange, []string{offload, "mpi/network/send-copy:10ms", "mpi/network/receive-copy:5ms"}, nil, []float64{32, 32}},
		{"and not while it computes", "0 send 1 0 2000 6; 1 irecv 0 0 2000 6; 1 sleep 50; 1 waitall",
			[]string{"mpi/network/progress:neither", "mpi/network/receive-copy:5ms"}, nil, []float64{23, 60}},
		{"what fits the caches takes no memory", twoPairs, []string{narrow, "mpi/host/cache:8kB"}, oneHost, []float64{1.75, 1.75, 1.75, 1.75}},
		{"twice as much takes it all", twoPairs, []string{narrow, "mpi/host/cache:4kB"}, oneHost, []float64{2.75, 2.75, 2.75, 2.75}},
		{"and a part in between", twoPairs, []string{narrow, "mpi/host/cache:6400B"}, oneHost, []float64{2, 2, 2, 2}},
		{"the caches have a bandwidth of their own", twoPairs, []string{"mpi/host/cache:8kB", "mpi/host/cache-bandwidth:500Bps"}, oneHost, []float64{2.5, 2.5, 4.5, 4.5}},
		{"the more ranks a host has, the further apart they are", twoPairs, []string{"mpi/host/distance:2:1;8:4"}, oneHost, []float64{2.5, 2.5, 2.5, 2.5}},
		{"the ends add a delay by size, whatever the distance", twoPairs, []string{"mpi/network/distance:3", "mpi/network/delay:0:0s;999:5s"}, nil, []float64{18, 18, 18, 18}},
		{"and so are its hosts", twoPairs, []string{"mpi/network/distance:2:1;8:4"}, nil, []float64{12, 12, 12, 12}},
		{"reductions share the memory", everyRank(2, doubling), []string{"mpi/reduction:1ms", narrow}, oneHost, []float64{0.65, 0.65}},
		{"a correction multiplies all costs of a call", everyRank(2, doubling),
			[]string{"mpi/reduction:10ms", "mpi/network/correction/allreduce/recursive_doubling:10:1;1000:4"}, nil, []float64{6, 6}},
		{"it can tell messages between hosts from the rest", everyRank(2, doubling),
			[]string{"mpi/reduction:10ms", "mpi/network/correction/allreduce/recursive_doubling:0:2:5"}, nil, []float64{9, 9}},
		{"and only in its kind of communicator", everyRank(2, doubling),
			[]string{"mpi/host/correction/allreduce/recursive_doubling:3"}, nil, []float64{2, 2}},
	} {
		t.Run(test.rule, func(t *testing.T) {
			options := paperMachine(t, append(test.settings, "mpi/library:openmpi")...)
			options.Hosts, options.Algorithms = test.hosts, map[string]string{"allreduce": "recursive_doubling"}
			wantEnds(t, run(t, parse(t, test.trace), options), test.ends...)
		})
	}
}

func TestTheAnalysisShowsTheWorkOfCores(t *testing.T) {
	analyzer := analysis.New(analysis.Options{})
	options := paperMachine(t, "mpi/library:openmpi", "mpi/reduction:100ms", "mpi/network/poll:1s")
	options.Algorithms = map[string]string{"allreduce": "recursive_doubling"}
	options.Tracers = append(options.Tracers, analyzer)
	run(t, parse(t, "0 poll 4 1s; 0 allreduce 100 0 6; 1 allreduce 100 0 6"), options)
	report := analyzer.Report(1)
	// Rank 0 finds its message there, and rank 1 waits 5 s for it to enter and 2 s for the transfer.
	for r, want := range []analysis.RankTimes{
		{Times: analysis.Times{Compute: 1, Transfer: 16}, CoreWork: 14},
		{Times: analysis.Times{WaitInCollective: 5, Transfer: 12}, CoreWork: 10},
	} {
		if got := report.Ranks[r]; got.Times != want.Times || math.Abs(got.CoreWork-want.CoreWork) > 1e-9 {
			t.Errorf("rank %d has %+v, of which %g s are its core's", r, got.Times, got.CoreWork)
		}
	}
	if report.Verdict.Bound != analysis.ByOverhead {
		t.Errorf("the verdict is %+v", report.Verdict)
	}
}

func TestHanIsSetUpOnceOnACommunicator(t *testing.T) {
	trace := parse(t, everyRank(4, "barrier")+everyRank(4, "bcast 100 0 6")+everyRank(4, "allreduce 100 0 6"))
	for library, setups := range map[string]float64{"openmpi@5": 1, "openmpi@4": 0} {
		options := paperMachine(t, "mpi/library:"+library)
		options.Hosts = []platform.HostID{0, 0, 1, 1}
		without := slices.Max(run(t, trace, options))
		options.Config = append(options.Config, "mpi/han-setup:100s")
		if got := slices.Max(run(t, trace, options)) - without; math.Abs(got-100*setups) > 1e-9 {
			t.Errorf("%s takes %g s longer", library, got)
		}
	}
}

func TestCorrectionsServeOnlyTheLibraryThatWasMeasured(t *testing.T) {
	options := paperMachine(t, "mpi/library:mpich", "mpi/network/correction/allreduce:3")
	options.MPI = replay.OpenMPI
	wantEnds(t, run(t, parse(t, everyRank(2, "allreduce 100 0 6")), options), 2, 2)
}

func TestTheCorrectionOfAnAlgorithmComesFirst(t *testing.T) {
	options := paperMachine(t, "mpi/library:mpich", "mpi/network/correction/allreduce:3",
		"mpi/network/correction/allreduce/reduce_scatter_allgather:0.5")
	// Without corrections its two steps take 3 s.
	wantEnds(t, run(t, parse(t, everyRank(2, "allreduce 100 0 6")), options), 1.5, 1.5)
}

func TestCorrectionsServeOnlyTheAlgorithmsThatWereMeasured(t *testing.T) {
	trace := parse(t, everyRank(2, "allreduce 100 0 6"))
	for _, test := range []struct {
		key, forced string
		library     replay.Library
		want        float64
	}{
		{"allreduce", "", "openmpi", 3},
		{"allreduce", "", "openmpi@4.1.6", 3},
		{"allreduce", "", "openmpi@5", 1},
		{"allreduce", "ring", "openmpi", 1},
		{"allreduce/ring", "ring", "openmpi", 3},
	} {
		timeWith := func(factor string) float64 {
			options := paperMachine(t, "mpi/library:openmpi@4.1.4", "mpi/network/correction/"+test.key+":"+factor)
			options.MPI = test.library
			if test.forced != "" {
				options.Algorithms = map[string]string{"allreduce": test.forced}
			}
			return slices.Max(run(t, trace, options))
		}
		if got := timeWith("3") / timeWith("1"); math.Abs(got-test.want) > 1e-6 {
			t.Errorf("%+v: the correction multiplies the time by %g", test, got)
		}
	}
}

func TestASettingHasItsEffectOrIsRefused(t *testing.T) {
	trace := parse(t, "0 send 1 0 100 6; 1 recv 0 0 100 6")
	for setting, want := range map[string]string{
		"smpi/bw-factor:0:0.1":                 "no effect under the real one",
		"network/bandwidth-factor:0.1":         "no effect under the real one",
		"network/TCP-gamma:1000":               "no effect under the real one",
		"mpi/protocol:simgrid":                 "no effect under SimGrid's",
		"mpi/host/latency:300":                 "as in 300ns",
		"mpi/copy:0:0.1":                       "has no unit",
		"mpi/host/send-overhead:0:200:0":       "has no unit",
		"mpi/host/correction/allreduce/rign:2": "not an algorithm of allreduce",
		"mpi/host/correction/allreduse:2":      "not a collective",
		"mpi/host/correction/allreduce:0:0":    "positive factors",
	} {
		wantError(t, replay.Check(trace, paperMachine(t, setting)), want)
	}
	options := paperMachine(t, "smpi/coll-selector:mpich")
	options.MPI = replay.OpenMPI
	wantError(t, replay.Check(trace, options), "no effect with those of openmpi")
}
