package analysis_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// On the paper platform a flop takes a second, and a message waits 0.1 s and
// then moves 1 MB a second. With its envelope a LARGE one is 1 MB and blocks
// its sender; a SMALL one is 10 kB and does not. Alone they take 1.1 s and 0.11 s.
const paperXML = `<platform version="4.1"><zone id="z" routing="Full">
<cluster id="c" prefix="n" suffix="" radical="0-7" speed="1f" bw="1MBps" lat="50ms"/>
</zone></platform>`

var paperSizes = strings.NewReplacer("LARGE", "999984", "SMALL", "9984")

// empty is how long a message without a payload takes.
const empty = 0.1 + 16e-6

func paperOptions(t testing.TB, config ...string) replay.Options {
	t.Helper()
	p, err := platform.Read(strings.NewReader(paperXML), "paper.xml")
	if err != nil {
		t.Fatal(err)
	}
	plain := []string{"smpi/lat-factor:1", "smpi/bw-factor:1", "network/crosstraffic:no", "network/weight-S:0"}
	return replay.Options{Platform: p, Config: append(plain, config...)}
}

// paperTrace loads lines that are separated by semicolons, and whose sizes are bytes.
func paperTrace(t testing.TB, lines string) *tracing.Trace {
	t.Helper()
	path := filepath.Join(t.TempDir(), "t.txt")
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(paperSizes.Replace(lines), "; ", "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return load(t, path)
}

func load(t testing.TB, path string) *tracing.Trace {
	t.Helper()
	trace, _, err := retrace.Load(t.Context(), path, retrace.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func explainPaper(t testing.TB, lines string, config ...string) *analysis.Report {
	t.Helper()
	return explain(t, []replay.Job{{Trace: paperTrace(t, lines)}}, paperOptions(t, config...))
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-9 }

func nearTimes(a, b analysis.Times) bool {
	for class := range analysis.NotStarted {
		if !near(a.Of(class), b.Of(class)) {
			return false
		}
	}
	return true
}

// describe lists the segments as "line class end".
func describe(path *analysis.CriticalPath) string {
	var words []string
	for s := range path.Segments() {
		words = append(words, fmt.Sprintf("%d %v %.4g", s.Position.Line, s.Class, s.End))
	}
	return strings.Join(words, "; ")
}

type times = analysis.Times

func TestPaperCases(t *testing.T) {
	for _, c := range []struct {
		name, trace string
		config      []string
		ranks       []times
		// culprits and links are by rank, for those that have one.
		culprits map[int]tracing.Rank
		links    map[int]string
		path     string
		bound    analysis.Bound
	}{{
		name:  "computing and sleeping",
		trace: "0 compute 2; 0 sleep 1; 1 compute 2.5",
		ranks: []times{{Compute: 3}, {Compute: 2.5}},
		path:  "1 compute 2; 2 compute 3", bound: analysis.ByComputation,
	}, {
		name:     "late sender",
		trace:    "0 compute 3; 0 send 1 0 LARGE; 1 compute 1; 1 recv 0 0 LARGE",
		ranks:    []times{{Compute: 3, Transfer: 1.1}, {Compute: 1, LateSender: 2, Transfer: 1.1}},
		culprits: map[int]tracing.Rank{1: 0},
		path:     "1 compute 3; 2 transfer 4.1", bound: analysis.ByComputation,
	}, {
		name:     "late receiver",
		trace:    "0 send 1 0 LARGE; 0 compute 1; 1 compute 2; 1 recv 0 0 LARGE",
		ranks:    []times{{LateReceiver: 2, Transfer: 1.1, Compute: 1}, {Compute: 2, Transfer: 1.1}},
		culprits: map[int]tracing.Rank{0: 1},
		path:     "3 compute 2; 1 transfer 3.1; 2 compute 4.1", bound: analysis.ByComputation,
	}, {
		name:  "a detached send does not wait for its receiver",
		trace: "0 send 1 0 SMALL; 1 compute 2; 1 recv 0 0 SMALL; 2 init; 2 finalize",
		ranks: []times{{}, {Compute: 2, Transfer: 0.11}, {}},
		path:  "2 compute 2; 3 transfer 2.11", bound: analysis.ByImbalance,
	}, {
		name:   "an eager message is there before its receive",
		trace:  "0 send 1 0 SMALL; 1 compute 2; 1 recv 0 0 SMALL; 2 init; 2 finalize",
		config: []string{"smpi/async-small-thresh:65536"},
		ranks:  []times{{}, {Compute: 2}, {}},
		path:   "2 compute 2", bound: analysis.ByImbalance,
	}, {
		name:  "a computation that a transfer hides is off the path",
		trace: "0 isend 1 0 LARGE; 1 irecv 0 0 LARGE; 1 compute 0.6; 1 wait 0 1 0; 1 compute 0.2",
		ranks: []times{{Transfer: 1.1}, {Compute: 0.8, Transfer: 0.5}},
		path:  "4 transfer 1.1; 5 compute 1.3", bound: analysis.ByBandwidth,
	}, {
		name: "two messages into one host",
		trace: "0 irecv 1 0 LARGE; 0 irecv 2 0 LARGE; 0 waitall 2; " +
			"1 send 0 0 LARGE; 2 send 0 0 LARGE",
		ranks: []times{{Transfer: 1.1, Contention: 1}, {Transfer: 1.1, Contention: 1}, {Transfer: 1.1, Contention: 1}},
		links: map[int]string{0: "c_link_0_DOWN", 1: "c_link_0_DOWN", 2: "c_link_0_DOWN"},
		path:  "3 transfer 1.1; 3 contention 2.1",
	}, {
		name:     "overheads",
		trace:    "0 send 1 0 SMALL; 1 recv 0 0 SMALL",
		config:   []string{"smpi/os:0:0.5:0", "smpi/or:0:0.25:0"},
		ranks:    []times{{Transfer: 0.5}, {LateSender: 0.5, Transfer: 0.36}},
		culprits: map[int]tracing.Rank{1: 0},
		path:     "1 transfer 0.5; 2 transfer 0.61; 2 transfer 0.86", bound: analysis.ByOverhead,
	}, {
		name:   "the pause of a test and the delay of init are sleep",
		trace:  "0 init; 0 send 1 0 SMALL; 1 init; 1 irecv 0 0 SMALL; 1 test 0 1 0; 0 finalize; 1 finalize",
		config: []string{"smpi/test:1", "smpi/init:2", "smpi/or:0:0.25:0"},
		ranks:  []times{{Compute: 2}, {Compute: 3, Transfer: 0.25}},
		path:   "3 compute 2; 5 compute 3; 5 transfer 3.25",
	}, {
		// Rank 1 hears only from rank 0, but it is rank 2 that it needs.
		name:  "a barrier waits for its last rank",
		trace: "0 barrier; 1 compute 1; 1 barrier; 1 compute 1; 2 compute 5; 2 barrier",
		ranks: []times{
			{WaitInCollective: 5, Transfer: empty},
			// The two replies share the link of rank 0.
			{Compute: 2, WaitInCollective: 4, Transfer: 2 * empty, Contention: 16e-6},
			{Compute: 5, Transfer: 2 * empty, Contention: 16e-6},
		},
		culprits: map[int]tracing.Rank{0: 2, 1: 2},
		links:    map[int]string{1: "c_link_0_UP", 2: "c_link_0_UP"},
		path:     "5 compute 5; 1 transfer 5.1; 3 transfer 5.2; 3 contention 5.2; 4 compute 6.2", bound: analysis.ByImbalance,
	}, {
		// The tree is 0 → 2 → 3 and 0 → 1. Rank 1 enters last, but only rank 0 needs it.
		name:  "a broadcast waits only for the ranks that it needs",
		trace: "0 compute 2; 0 bcast LARGE 0; 1 compute 9; 1 bcast LARGE 0; 2 bcast LARGE 0; 3 bcast LARGE 0",
		ranks: []times{
			{Compute: 2, WaitInCollective: 7, Transfer: 1.1},
			{Compute: 9, Transfer: 1.1},
			{WaitInCollective: 2, Transfer: 2.2},
			{WaitInCollective: 2, Transfer: 2.2},
		},
		culprits: map[int]tracing.Rank{0: 1, 2: 0, 3: 0},
		path:     "3 compute 9; 2 transfer 10.1",
	}, {
		// The two SMALL blocks share the link into rank 0, and the two results the link out of it.
		name:  "contention in an earlier stage is passed on, and the flops of a reduction are compute",
		trace: "0 allreduce SMALL 1; 1 allreduce SMALL 2; 2 allreduce SMALL 1",
		ranks: []times{
			{Compute: 1, Transfer: 0.11, Contention: 0.01},
			{Compute: 2, Transfer: 0.22, Contention: 0.02},
			{Compute: 1, Transfer: 0.22, Contention: 0.02},
		},
		path: "1 transfer 0.11; 1 contention 0.12; 2 transfer 0.23; 2 contention 0.24; 2 compute 2.24",
	}, {
		name:     "the wait for a non-blocking collective",
		trace:    "0 ibarrier; 0 compute 1; 0 waitall 1; 0 compute 1; 1 compute 3; 1 ibarrier; 1 waitall 1",
		ranks:    []times{{Compute: 2, WaitInCollective: 2, Transfer: empty}, {Compute: 3, Transfer: empty}},
		culprits: map[int]tracing.Rank{0: 1},
		path:     "5 compute 3; 3 transfer 3.1; 4 compute 4.1",
	}, {
		name:     "ranks that take turns",
		trace:    "0 compute 2; 0 send 1 0 SMALL; 1 recv 0 0 SMALL; 1 compute 2; 1 send 2 0 SMALL; 2 recv 1 0 SMALL; 2 compute 2",
		ranks:    []times{{Compute: 2}, {Compute: 2, LateSender: 2, Transfer: 0.11}, {Compute: 2, LateSender: 4.11, Transfer: 0.11}},
		culprits: map[int]tracing.Rank{1: 0, 2: 1},
		path:     "1 compute 2; 3 transfer 2.11; 4 compute 4.11; 6 transfer 4.22; 7 compute 6.22", bound: analysis.BySerialisation,
	}, {
		name:  "a small message",
		trace: "0 send 1 0 SMALL; 1 recv 0 0 SMALL",
		ranks: []times{{}, {Transfer: 0.11}},
		path:  "2 transfer 0.11", bound: analysis.ByLatency,
	}, {
		name:  "nothing",
		trace: "0 init; 0 finalize",
		ranks: []times{{}}, bound: analysis.ByNothing,
	}} {
		t.Run(c.name, func(t *testing.T) {
			report := explainPaper(t, c.trace, c.config...)
			for i, got := range report.Ranks {
				if !nearTimes(got.Times, c.ranks[i]) {
					t.Errorf("rank %d:\n got %+v\nwant %+v", i, got.Times, c.ranks[i])
				}
				waits := c.ranks[i].LateSender + c.ranks[i].LateReceiver + c.ranks[i].WaitInCollective
				if got.Culprit.Rank != c.culprits[i] || !near(got.Culprit.Time, waits) {
					t.Errorf("rank %d: culprit %+v, want rank %d for %v s", i, got.Culprit, c.culprits[i], waits)
				}
				if want, ok := c.links[i]; ok && (got.Link.Name != want || !near(got.Link.Time, c.ranks[i].Contention)) {
					t.Errorf("rank %d: link %+v, want %s", i, got.Link, want)
				}
			}
			if got := describe(&report.CriticalPath); got != c.path {
				t.Errorf("critical path:\n got %s\nwant %s", got, c.path)
			}
			if c.bound != "" && report.Verdict.Bound != c.bound {
				t.Errorf("verdict %+v, want %s", report.Verdict, c.bound)
			}
		})
	}
}
