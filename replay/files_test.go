package replay_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// fileMachine has eight hosts with links of 100 B/s, and a file system of 200 B/s and 1 s. Messages have next to no latency.
func fileMachine(t *testing.T, protocol, topology string) replay.Options {
	p := readPlatform(t, `<cluster id="c" prefix="n" suffix="" radical="0-7" core="4" speed="1Gf" bw="100Bps" lat="0s" `+topology+`>
		<prop id="retrace/file-bandwidth" value="200Bps"/><prop id="retrace/file-latency" value="1s"/></cluster>`)
	if protocol == "real" {
		return replay.Options{Platform: p, Config: []string{"mpi/protocol:real", "mpi/network/eager-limit:0", "mpi/network/progress:neither"}}
	}
	return replay.Options{Platform: p, Config: plainModel}
}

func underBothProtocols(t *testing.T, test func(*testing.T, string)) {
	for _, protocol := range []string{"simgrid", "real"} {
		t.Run(protocol, func(t *testing.T) { test(t, protocol) })
	}
}

func TestAFileSystemOnPaper(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, protocol string) {
		for name, c := range map[string]struct {
			trace   string
			perNode int
			ends    []float64
		}{
			"each call has the latency":         {everyone(2, "file_open", "file_set", "file_sync", "file_close", "file_delete"), 0, []float64{5, 5}},
			"the host's link bounds one writer": {"0 file_write 400 took=77", 0, []float64{5}},
			"elements have their size":          {"0 file_read 50 0", 0, []float64{5}},
			"four share the file system":        {everyone(4, "file_write 400"), 0, []float64{9, 9, 9, 9}},
			"reads and writes share it":         {"0 file_write 400; 1 file_write 400; 2 file_read 400; 3 file_read 400", 0, []float64{9, 9, 9, 9}},
			"those that end leave their share":  {"0 file_write 400; 1 file_write 100; 2 file_write 100; 3 file_write 100", 0, []float64{6, 3, 3, 3}},
			"ranks of a host share its link":    {everyone(2, "file_write 400"), 2, []float64{9, 9}},
			"a link has two directions":         {"0 file_write 400; 1 file_read 400", 2, []float64{5, 5}},
			"a collective waits for the last":   {"0 file_write_all 400; 1 sleep 3; 1 file_write_all 100", 0, []float64{8, 5}},
			"but not for other files' members":  {"0 comm f 0-1; 0 file_open comm=f; 1 file_open comm=f; 2 sleep 9", 0, []float64{1, 1, 9}},
			"a request overlaps computation":    {"0 file_iwrite 400 req=1; 0 compute 3s; 0 wait req=1; 1 file_iread 100 req=1; 1 compute 3s; 1 wait req=1", 0, []float64{5, 3}},
			"so does a collective one":          {"0 file_iwrite_all 400; 0 compute 6s; 0 waitall; 1 compute 2s; 1 file_iwrite_all 0; 1 waitall", 0, []float64{7, 3}},
			"waitany takes the first to end":    {"0 file_iwrite 900; 0 file_iread 100; 0 waitany; 0 sleep 20; 0 waitany", 0, []float64{22}},
			"a freed request holds up the end":  {"0 file_iwrite 400 req=1; 0 request_free req=1", 0, []float64{5}},
		} {
			t.Run(name, func(t *testing.T) {
				options := fileMachine(t, protocol, "")
				options.RanksPerNode = c.perNode
				wantEnds(t, run(t, parse(t, c.trace), options), c.ends...)
			})
		}
	})
}

func TestAFileSharesTheHostsLinkWithMessages(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, protocol string) {
		ends := run(t, parse(t, "0 file_iwrite 400; 0 sleep 1; 0 isend 1 0 100000 6; 0 waitany; 0 sleep 1e4; 0 waitall; 1 recv 0 0 100000 6"), fileMachine(t, protocol, ""))
		wantEnds(t, ends[:1], 1+8+1e4)
	})
}

func TestEveryTopologyGivesAHostItsLink(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, protocol string) {
		for _, topology := range []string{
			`bb_bw="1Bps" bb_lat="1s"`, `sharing_policy="SHARED"`, `topology="TORUS" topo_parameters="2,2,2"`,
			`topology="FAT_TREE" topo_parameters="2;4,2;1,1;1,1" limiter_link="1kBps"`, `topology="DRAGONFLY" topo_parameters="2,1;1,1;2,1;2"`,
		} {
			for _, call := range []string{"file_write 400", "file_read 400"} {
				options := fileMachine(t, protocol, topology)
				options.Hosts = []platform.HostID{7, 7, 2}
				wantEnds(t, run(t, parse(t, everyone(3, call)), options), 9, 9, 5)
			}
		}
	})
}

func TestJobsShareTheFileSystemAndFactorsLeaveItAlone(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, protocol string) {
		trace := parse(t, everyone(2, "file_write_all 400"))
		options := fileMachine(t, protocol, "")
		options.Scale = replay.Scale{Bandwidth: 8, Speed: 4}
		result, err := replay.RunJobs(t.Context(), []replay.Job{{Trace: trace}, {Trace: trace, Start: 2}}, options)
		if err != nil {
			t.Fatal(err)
		}
		wantEnds(t, []float64{result.Jobs[0].End, result.Jobs[1].End}, 7, 9)
		if got := result.Jobs[1].IO; got != (replay.IO{Written: 800}) {
			t.Errorf("the second job has moved %+v", got)
		}
	})
}

func TestMeasuredTimesOnPaper(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, protocol string) {
		// Computations are twice as fast as they were.
		for name, c := range map[string]struct {
			trace string
			ends  []float64
		}{
			"a call keeps its time":     {"0 compute 2s; 0 file_write 400 took=3; 0 file_close", []float64{4}},
			"less its wait for others":  {"0 compute 1s; 0 file_write_all 9 took=7; 1 compute 4s; 1 file_write_all 9 took=1", []float64{6, 3}},
			"which flops also tell":     {"0 compute 1e9; 0 file_write_all 9 took=7; 1 compute 4e9; 1 file_write_all 9 took=1", []float64{6, 3}},
			"dates win over sums":       {"0 file_read_all 9 began=1 took=7; 1 compute 2s; 1 file_read_all 9 began=6 took=1", []float64{3, 2}},
			"one that did not wait":     {"0 file_write_all 9 took=1; 1 compute 4s; 1 file_write_all 9 took=1", []float64{2, 3}},
			"a post and its wait":       {"0 file_iwrite 9 req=1 took=1; 0 compute 2s; 0 wait req=1 took=3", []float64{5}},
			"polls that wait":           {"0 site 1 f f.c 1; 0 file_iwrite 9 req=1 took=1; 0 poll 9 2s idle=1 site=1 took=1; 0 test req=1 site=1", []float64{4}},
			"threads run side by side":  {"0 thread 1; 0 compute 8s; 0 thread 0; 0 file_write_all 9 took=7; 1 compute 2s; 1 file_write_all 9 took=2", []float64{6, 3}},
			"the wait waits for others": {"0 file_iwrite_all 9 req=1 took=1; 0 wait req=1 took=7; 1 compute 6s; 1 file_iwrite_all 9 req=1 took=1; 1 wait req=1 took=1", []float64{5, 5}},
		} {
			t.Run(name, func(t *testing.T) {
				options := fileMachine(t, protocol, "")
				options.Platform = options.Platform.WithFileSystem(platform.FileSystem{})
				options.Scale.Speed = 2
				wantEnds(t, run(t, parse(t, c.trace), options), c.ends...)
			})
		}
	})
}

// Every rank's classes add up to its end, and no date depends on running ahead or on the pids, whichever gives the calls their times.
func TestRandomRecordingsWithFiles(t *testing.T) {
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 0))
		trace := parse(t, strings.Join(slices.Concat(tracegen.Recording(rng, 2+rng.IntN(5), 8)...), "\n"))
		for _, fs := range []platform.FileSystem{{}, {Bandwidth: 200e6, Latency: 1e-4}} {
			options := replay.Options{Platform: cluster(t, "").WithFileSystem(fs), Config: []string{"mpi/protocol:real"}}
			inStep, err := replay.RunInStep(t.Context(), trace, options)
			if err != nil {
				t.Fatal(err)
			}
			analyzer := analysis.New(analysis.Options{})
			options.Tracers = []tracing.Tracer{analyzer}
			options.ShufflePIDs = 1 + seed
			ends := run(t, trace, options)
			report := analyzer.Report(0)
			var sums []float64
			for _, rank := range report.Ranks {
				sums = append(sums, rank.Total())
			}
			if !near(ends, endsOf(inStep.Jobs[0]), 1e-7) || !near(ends, sums, 1e-9) || math.Abs(report.CriticalPath.Length()-slices.Max(ends)) > 1e-9 {
				t.Errorf("seed %d, %+v: ends %v, in step %v, classes %v, path %v", seed, fs, ends, endsOf(inStep.Jobs[0]), sums, report.CriticalPath.Length())
			}
		}
	}
}

func TestBytesWithoutATimeNeedAFileSystem(t *testing.T) {
	trace := parse(t, "0 file_open; 0 file_write_all 2e9")
	_, err := replay.Run(t.Context(), trace, plainOptions(t))
	wantError(t, err, "trace.txt:2", "no measured time", "--file-bandwidth")

	result, err := replay.Run(t.Context(), trace, replay.Options{})
	if err != nil || math.Abs(result.SimulatedTime-2.002) > 1e-9 || !strings.Contains(result.Platform.Name(), "file system of 1 GB/s") {
		t.Errorf("the built-in cluster gives %+v, %v", result, err)
	}
}

func TestADeadlockNamesTheCallOnAFile(t *testing.T) {
	_, err := replay.Run(t.Context(), parse(t, "0 file_sync; 0 send 1 0 1 6; 1 recv 0 0 1 6; 1 file_sync"), fileMachine(t, "real", ""))
	wantError(t, err, "trace.txt:1: rank 0 waits in file_sync for rank 1 to enter file_sync", "rank 1 is in recv")
}

func TestExplainingFiles(t *testing.T) {
	underBothProtocols(t, func(t *testing.T, protocol string) {
		for _, write := range []string{"%[1]d file_write_all 800;", "%[1]d file_iwrite_all 800; %[1]d waitall;"} {
			trace := parse(t, "0 compute 1s;"+fmt.Sprintf(write, 0)+"1 compute 3s;"+fmt.Sprintf(write, 1))
			options := fileMachine(t, protocol, "")
			options.RanksPerNode = 2
			explained, err := retrace.Explain(t.Context(), []replay.Job{{Trace: trace}}, retrace.ExplainOptions{Options: options})
			if err != nil {
				t.Fatal(err)
			}
			r := explained.Report
			if got, want := r.Ranks[0].Times, (analysis.Times{Compute: 1, WaitInCollective: 2, IO: 17}); got != want || r.Ranks[0].Culprit.Rank != 1 {
				t.Errorf("rank 0 has %+v, not %+v", r.Ranks[0], want)
			}
			if path := r.CriticalPath; path.Compute != 3 || path.IO != 17 || path.Length() != 20 || r.Verdict.Bound != analysis.ByIO {
				t.Errorf("the critical path is %+v, and the bound %s", path, r.Verdict.Bound)
			}
			if link := r.Links[0]; link.Bytes != 1600 || link.Busy != 16 {
				t.Errorf("the host's link is %+v", link)
			}
			// On an ideal network only the file system holds the bytes back.
			e := r.Efficiency
			wantEnds(t, []float64{r.IdealTime, e.Parallel, e.LoadBalance, e.Serialisation, e.Transfer, e.IO}, 12, 0.1, 2.0/3, 1, 0.6, 0.25)
		}
	})
}
