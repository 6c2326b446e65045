package otf2

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

func mustReplay(t *testing.T, trace *tracing.Trace, tracers ...tracing.Tracer) []replay.RankResult {
	t.Helper()
	result, err := replay.Run(t.Context(), trace, replay.Options{Tracers: tracers})
	if err != nil {
		t.Fatal(err)
	}
	return result.Jobs[0].Ranks
}

// referenceArchives is a folder of archives that the reference library has written.
type referenceArchives string

func writeArchives(t *testing.T, script string) referenceArchives {
	dir := t.TempDir()
	if out, err := exec.Command(testenv.Python(t, "otf2"), "-B", script, dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return referenceArchives(dir)
}

func (dir referenceArchives) anchor(name string) string {
	return filepath.Join(string(dir), name, "traces.otf2")
}

func (dir referenceArchives) load(t *testing.T, name string, options Options, findings ...string) *tracing.Trace {
	t.Helper()
	trace, got, err := Read(t.Context(), dir.anchor(name), options)
	if err != nil {
		t.Fatal(err)
	}
	wantFindings(t, got, findings...)
	for rank := range tracing.Rank(trace.Ranks()) {
		checkProgram(t, trace, rank)
	}
	// Without a window, every late change goes through a note.
	least, perRequest := leastWindow, windowPerRequest
	leastWindow, windowPerRequest = 0, 0
	noted, _, err := Read(t.Context(), dir.anchor(name), options)
	leastWindow, windowPerRequest = least, perRequest
	if err != nil || everything(noted) != everything(trace) {
		t.Errorf("without a window, %s gives another trace (%v)", name, err)
	}
	return trace
}

// TestReferenceArchives reads what the reference library writes for testdata/archives.py.
func TestReferenceArchives(t *testing.T) {
	dir := writeArchives(t, "testdata/archives.py")
	anchor, load := dir.anchor, dir.load

	t.Run("a half takes as long as it does alone", func(t *testing.T) {
		half := load(t, "half", perTick)
		if got, want := describe(half, 1), "init; compute 100; allreduce 100000B; bcast root 1 5000B; alltoall 70000B 70000B; finalize"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		alone, together := mustReplay(t, load(t, "half", Options{})), mustReplay(t, load(t, "halves", Options{}))
		for _, members := range [][]int{{0, 2, 4, 6}, {7, 5, 3, 1}} {
			for me, rank := range members {
				if got, want := together[rank].End, alone[me].End; want == 0 || math.Abs(got-want) > 1e-9*want {
					t.Errorf("rank %d ends at %v, and at %v as rank %d of a half alone", rank, got, want, me)
				}
			}
		}
	})
	t.Run("communicators", func(t *testing.T) {
		trace := load(t, "comms", perTick)
		wantActions(t, trace,
			"send in [2 0] to 0 tag 1 10B; send in [0] to 0 tag 3 30B; recv in [0] from 0 tag 3 30B",
			"send in [2 1] to 0 tag 2 20B; send in [1] to 0 tag 3 30B; recv in [1] from 0 tag 3 30B",
			"recv in [2 0] from 1 tag 1 10B; recv in [2 1] from 1 tag 2 20B")
		if got := trace.Contents().Comms; len(got) != 5 {
			t.Errorf("want the world and the four in use, got %v", got)
		}
		mustReplay(t, trace)
	})
	t.Run("chunks", func(t *testing.T) {
		for _, file := range []string{"traces.def", "traces/0.evt"} {
			if info, err := os.Stat(filepath.Join(string(dir), "chunks", file)); err != nil || info.Size() <= wire.MinChunk {
				t.Fatalf("%s does not have several chunks (%v)", file, err)
			}
		}
		trace := load(t, "chunks", perTick)
		var n int64
		for i, a := range trace.Actions(1) {
			if a.Kind == tracing.Recv {
				if a.RecvCount != n || a.Tag != tracing.Tag(n%7) || trace.Position(1, i).Line != int(n)+1 {
					t.Fatalf("receive %d is %+v at %v", n, a, trace.Position(1, i))
				}
				n++
			}
		}
		if n != 20000 || trace.Len() != 2*(2*20000-1) {
			t.Errorf("%d receives among %d actions", n, trace.Len())
		}
	})
	t.Run("sparse ids", func(t *testing.T) {
		trace := load(t, "sparse", perTick)
		wantActions(t, trace,
			"sendRecv to 1 from 2 tag 0 and 2 100B 102B", "sendRecv to 2 from 0 tag 1 and 0 101B 100B", "sendRecv to 0 from 1 tag 2 and 1 102B 101B")
		if got := filepath.Base(trace.Position(2, 0).String()); got != "9223372036854775813.evt:1" {
			t.Errorf("rank 2 is at %s", got)
		}
	})
	t.Run("mapping tables and clock offsets", func(t *testing.T) {
		// otf2-print puts the calls of rank 1 at 900, 2000 and 3750.
		wantActions(t, load(t, "mapped", perTick),
			"init; compute 1000; Ssend in [1 0] to 0 tag 0 8B; compute 2000; Ssend in [1 0] to 0 tag 0 8B; finalize",
			"init; compute 1100; bsend in [1 0] to 1 tag 0 8B; compute 1750; bsend in [1 0] to 1 tag 0 8B; finalize")
	})
	t.Run("requests", func(t *testing.T) {
		trace := load(t, "requests", perTick, "maybe-in-place 0.evt:26")
		wantActions(t, trace,
			"isend to 1 tag 900 64B #1; ISsend to 1 tag 5 64B #2; ibsend to 1 tag 7 64B #4; poll; request_free #4; waitall #[1 2]; iallreduce 8B #1; compute 3; wait #1",
			"irecv from 0 tag 900 64B #1; irecv from 0 tag 5 64B #2; irecv from 0 tag 7 64B #3; wait #2; waitall #[1 3]; iallreduce 8B #1; compute 3; wait #1")
		mustReplay(t, trace)
	})
	t.Run("time and counters", func(t *testing.T) {
		trace := load(t, "work", perTick)
		wantActions(t, trace, "init; enter main; compute 30; barrier; compute 41; barrier; compute 50; leave main; finalize")
		if got := trace.Contents().Measured; got != 3621e-6 {
			t.Errorf("measured %v s from MPI_Init to MPI_Finalize", got)
		}
		wantActions(t, load(t, "work", Options{}), "init; enter main; compute 3e-05s; barrier; compute 4.1e-05s; barrier; compute 5e-05s; leave main; finalize")
		wantActions(t, load(t, "work", Options{Counter: "PAPI_TOT_INS"}), "init; enter main; compute 210; barrier; compute 280; barrier; compute 350; leave main; finalize")
		wantActions(t, load(t, "unwound", perTick), "init; compute 9; finalize")
		for counter, want := range map[string]string{
			"PAPI_TOT_INST": `did you mean "PAPI_TOT_INS"? it has PAPI_TOT_CYC, PAPI_TOT_INS, memory`,
			"memory":        "does not count up",
		} {
			if _, _, err := Read(t.Context(), anchor("work"), Options{Counter: counter}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %s", counter, err, want)
			}
		}
	})
	t.Run("what is lost is reported", func(t *testing.T) {
		trace := load(t, "losses", perTick, "!one-sided 0.evt:4 ×3", "!unrecorded-call 0.evt:14", "!unrecorded-call 0.evt:16", "!unrecorded-call 0.evt:18",
			"vector-collective 0.evt:20", "!measurement-gap 1.evt:7", "!unknown-request 1.evt:10", "unused-receive 1.evt:12",
			"other-threads 2.evt")
		wantActions(t, trace, "init; thread; follow; send to 1 tag 1 8B; thread; sleep 5e-06; sleep 7e-06; alltoallv 0B 0B sends [28 73] receives [28 12]; finalize",
			"init; alltoallv 0B 0B sends [12 28] receives [73 28]; compute 6; recv from 0 tag 1 8B; finalize")
		wantActions(t, load(t, "edges", perTick, "measurement-off 0.evt:7 ×4"), "init; barrier; finalize", "init; barrier; finalize")
		load(t, "stopped", perTick, "!unfinished-run 0.evt:2")
	})
	t.Run("calls without events", func(t *testing.T) {
		wantActions(t, load(t, "line", perTick, "unused-receive 1.evt:6"), "send to 1 tag 0 8B", "recv from 0 tag 0 8B")
		_, findings, _ := Read(t.Context(), anchor("silent"), perTick)
		want := []string{"MPI_Neighbor_alltoall", "MPI_Ineighbor_allgather", "MPI_Recv", "MPI_Isendrecv", "MPI_Bcast_init",
			"MPI_Of_tomorrow", "MPI_Allreduce", "a receive"}
		if !slices.EqualFunc(findings, want, func(f tracing.Finding, name string) bool {
			return f.Severity == tracing.Partial && strings.Contains(f.Cause, name+" ") && strings.Contains(f.Remedy, "retrace record")
		}) {
			t.Errorf("got %v\nwant a gap for each of %v", findings, want)
		}
	})
	t.Run("failed tests fold into one action", func(t *testing.T) {
		wantActions(t, load(t, "polls", perTick), "compute 1; isend to 1 tag 0 8B #1; compute 10; poll 20; compute 10; wait #1", "recv from 0 tag 0 8B")
	})
	t.Run("spins are idle, and pauses are in doubt", func(t *testing.T) {
		trace, findings, err := Read(t.Context(), anchor("spins"), Options{})
		if err != nil || len(findings) != 1 || findings[0].Code != "polls-as-work" {
			t.Fatal(findings, err)
		}
		var got []string
		for c, a := range trace.Calls(1) {
			if a.Kind == tracing.Poll {
				got = append(got, fmt.Sprint(a.Number, a.Amount, c.Call().Took, a.Idle))
			}
		}
		if want := []string{"500 0.000499 0.0005 true", "500 0.000499 0.0005 true", "20 0.019 2e-05 false"}; !slices.Equal(got, want) {
			t.Errorf("the polls are %q, want %q", got, want)
		}
	})
	t.Run("functions and measured times", func(t *testing.T) {
		trace := load(t, "functions", perTick, "!unfinished-run 0.evt:22")
		wantActions(t, trace,
			"init; enter main; compute 2; enter solve; enter solve; compute 10; leave solve; barrier; compute 3; leave solve; leave main; finalize",
			"init; barrier; finalize")
		var got []string
		var calls []tracing.Call
		for c := trace.Cursor(0); c.Next(); {
			call := c.Call()
			calls = append(calls, call)
			got = append(got, fmt.Sprintf("%s %.0f", trace.Contents().Sites[call.Site].Function, call.Took*1e6))
		}
		want := "main 0, main 0, main 2, solve 0, solve 0, solve 10, solve 0, solve 5, solve 3, solve 0, main 0, solve 0"
		if strings.Join(got, ", ") != want {
			t.Errorf("the sites and times are %q", got)
		}
		if site := trace.Contents().Sites[calls[5].Site]; site != (tracing.Site{Function: "solve", File: "solve.c", Line: 12}) {
			t.Errorf("the site is %+v", site)
		}
		if p := trace.Contents().Programs; p[0].Start != 9e-6 || p[0].End != 34e-6 || p[1].Start != 0 || p[1].End != 5e-6 {
			t.Errorf("the ranks run from %v to %v, and from %v to %v", p[0].Start, p[0].End, p[1].Start, p[1].End)
		}
	})
	t.Run("making a communicator is a meeting", func(t *testing.T) {
		wantActions(t, load(t, "duplicate", perTick), "init; comm_create 8B; finalize", "init; compute 70; comm_create 8B; finalize")
	})
	t.Run("TAU", func(t *testing.T) {
		trace := load(t, "tau", perTick, "guessed-wait 0.evt:11 ×8")
		const posts = "irecv from 1 tag 0 100000B #%d; irecv from 1 tag 1 100000B #%d; isend to 1 tag 0 100000B #%d; isend to 1 tag 1 100000B #%d; "
		round := fmt.Sprintf(posts, 1, 2, 3, 4)
		want := round + "waitall #[1 2 3 4]; " + round + "wait #1; wait #3; wait #2; wait #4; " + round + "waitall #[1 2]; waitall #[3 4]"
		if got := describe(trace, 0); got != want {
			t.Errorf(" got %s\nwant %s", got, want)
		}
		mustReplay(t, trace)
	})
	t.Run("hosts", func(t *testing.T) {
		if hosts := load(t, "comms", perTick).Contents().Hosts; hosts != nil {
			t.Errorf("a tree that is only a root gives the hosts %v", hosts)
		}
	})
	t.Run("the cores do not matter", func(t *testing.T) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
		want := everything(load(t, "halves", Options{}))
		runtime.GOMAXPROCS(4)
		if got := everything(load(t, "halves", Options{})); got != want {
			t.Errorf("got %+v\nwant %+v", got, want)
		}
	})
}

type messageCounter struct {
	tracing.NopTracer
	messages, bytes int64
}

func (c *messageCounter) Recv(e *tracing.RecvEvent) {
	if e.Collective == 0 {
		c.messages++
		c.bytes += e.Bytes
	}
}

func TestScorePArchivesReplay(t *testing.T) {
	tests := []struct {
		name            string
		options         Options
		ranks           int
		messages, bytes int64
		findings        []string
	}{
		{"ping-pong", Options{}, 2, 16, 8_355_840, nil},
		{"ping-pong-papi", Options{}, 2, 16, 8_355_840, nil},
		{"ping-pong-papi", Options{Counter: "PAPI_TOT_CYC"}, 2, 16, 8_355_840, nil},
		{"stencil-32", Options{}, 32, 512, 67_108_864, []string{"measurement-off 0.evt:3 ×64"}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			trace, findings, err := Read(t.Context(), testenv.Shared(t, "otf2", test.name, "traces.otf2"), test.options)
			if err != nil {
				t.Fatal(err)
			}
			wantFindings(t, findings, test.findings...)
			if hosts := trace.Contents().Hosts; len(hosts) != test.ranks || !strings.HasPrefix(hosts[0], "quartz") {
				t.Errorf("the hosts are %v", hosts)
			}
			var got messageCounter
			if ranks := mustReplay(t, trace, &got); len(ranks) != test.ranks || got.messages != test.messages || got.bytes != test.bytes {
				t.Errorf("%d ranks, %d messages, %d bytes", len(ranks), got.messages, got.bytes)
			}
		})
	}
}
