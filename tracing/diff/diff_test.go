package diff_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/diff"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

// parse reads a trace whose lines are separated by bars.
func parse(t *testing.T, text string) *tracing.Trace {
	t.Helper()
	path := filepath.Join(t.TempDir(), "t.txt")
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "|", "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	trace, findings, err := tit.Read(t.Context(), path, tit.Options{AsWritten: true})
	if err != nil || len(findings) > 0 {
		t.Fatalf("reading: %v %v", err, findings)
	}
	return trace
}

// briefDiff gives differences as "class@line,line*count", with a + after the line before a gap.
func briefDiff(c *diff.Comparison) string {
	line := func(e diff.Excerpt) string {
		if e.Absent {
			return fmt.Sprintf("%d+", e.Line)
		}
		return fmt.Sprint(e.Line)
	}
	var words []string
	for _, d := range c.Differences {
		words = append(words, fmt.Sprintf("%s@%s,%s*%d", d.Class, line(d.Trace), line(d.Other), d.Count))
	}
	return strings.Join(words, " ")
}

func TestDiff(t *testing.T) {
	for _, e := range []struct{ name, trace, other, want string }{
		{"same", "0 compute 1e3|0 bcast 5", "0 compute 1000|0 bcast 5 0 6", ""},
		{"rounded", "0 compute 1234567.8|0 reduce 1 12345678", "0 compute 1.23457e+06|0 reduce 1 1.23457e+07", "spelling@1,1*1 spelling@2,2*1"},
		{"not rounded", "0 compute 1234567|0 compute 1234567", "0 compute 1234568|0 compute 1.2346e6", "real@1,1*2"},
		{"same bytes", "0 send 0 1 2 0", "0 send 0 1 16 6", "spelling@1,1*1"},
		{"other bytes", "0 send 0 1 2 0", "0 send 0 1 2 6", "real@1,1*1"},
		{"derived count", "0 send 0 1 2 -1", "0 send 0 1 3 -1", "real@1,1*1"},
		{"other list", "0 allgatherv 1 1 2 1 1|1 barrier", "0 allgatherv 1 2 1 1 1|1 barrier", "real@1,1*1"},
		{"other tag", "0 send 0 1 2 0", "0 send 0 2 2 0", "real@1,1*1"},
		{"other kind", "0 barrier|0 send 0 1 2 0|0 barrier", "0 barrier|0 Ssend 0 1 2 0|0 barrier", "real@2,2*1"},
		{"same put", "0 put 0 2 0 comm=world", "0 put 0 16 comm=world", "spelling@1,1*1"},
		{"other answer", "0 fetch_and_op 0 1 1 comm=world", "0 fetch_and_op 0 1 2 comm=world", "real@1,1*1"},
		{"other lock", "0 win_lock 0 comm=world", "0 win_lock 0 comm=world exclusive=1", "real@1,1*1"},
		{"no check", "0 win_lock_all comm=world", "0 win_lock_all comm=world nocheck=1", "real@1,1*1"},
		{"other group", "0 win_post 0 comm=world|1 barrier", "0 win_post 1 comm=world|1 barrier", "real@1,1*1"},
		{"same group", "0 win_post 0,1 comm=world|1 barrier", "0 win_post 1-0 comm=world|1 barrier", ""},
		{"compute 0", "0 reduce 1 0|0 compute 5", "0 reduce 1 0|0 compute 0|0 compute 5", "spelling@1+,2*1"},
		{"flops again", "0 reduce 1 9|0 compute 5", "0 reduce 1 9|0 compute 9|0 compute 5", "real@1+,2*1"},
		{"sleep dropped", "0 sleep 1|0 barrier", "0 barrier", "real@1,0+*1"},
		{
			"wait after test", "0 irecv 0 1 2 0|0 test 0 0 1|0 test 0 0 1|0 wait 0 0 1|0 waitall", "0 irecv 0 1 2 0|0 test 0 0 1",
			"spelling@3,2+*1 spelling@4,2+*1 spelling@5,2+*1",
		},
		{"wait dropped", "0 irecv 0 1 2 0|0 wait 0 0 1", "0 irecv 0 1 2 0", "real@2,1+*1"},
		{"waitall dropped", "0 irecv 0 1 2 0|0 waitall", "0 irecv 0 1 2 0", "real@2,1+*1"},
		{"bare wait", "0 Isend 1 5|0 wait|1 barrier", "0 isend 1 0 5 6|0 wait 0 1 0|1 barrier", "spelling@2,2*1"},
		{"pid root", "0 bcast 5 0", "0 bcast 5 1", "pid@1,1*1"},
		{"pid in the first", "0 wait 1 2 7", "0 wait 0 1 7", "pid@1,1*1"},
		{"pid and size", "0 bcast 5 0", "0 bcast 6 1", "real@1,1*1"},
		{"half a pid", "0 sendRecv 1 0 1 0 1 1", "0 sendRecv 1 1 1 0 1 1", "real@1,1*1"},
		{"pids in all sends", "0 send 0 1 2 0|0 send 3 1 2 0", "0 send 1 1 2 0|0 send 4 1 2 0", "pid@1,1*2"},
		{"one send elsewhere", "0 send 0 1 2 0|0 send 3 1 2 0", "0 send 0 1 2 0|0 send 4 1 2 0", "real@2,2*1"},
		{"one of a kind missing", "0 bcast 5 0|0 bcast 5 1|0 bcast 5 2|0 bcast 5 3|0 barrier", "0 bcast 5 1|0 bcast 5 2|0 bcast 5 3|0 barrier", "real@1,0+*1"},
		{"interleaving", "0 barrier|1 barrier|0 compute 1", "1 barrier|0 barrier|0 compute 1", ""},
		{"rank missing", "0 barrier|1 barrier|1 compute 1", "0 barrier", "real@2,0+*2"},
	} {
		c := diff.Traces(parse(t, e.trace), parse(t, e.other), diff.Options{})
		if got := briefDiff(c); got != e.want {
			t.Errorf("%s: got %q, want %q\n%v", e.name, got, e.want, c.Differences)
		}
		if want := !strings.Contains(e.want, "real") && !strings.Contains(e.want, "pid"); c.Equivalent() != want {
			t.Errorf("%s: Equivalent is %v", e.name, !want)
		}
	}
}

// rounds returns a loop of sends whose rounds differ only in a computation, if varied.
func rounds(n int, varied bool) (actions []tracing.Action) {
	for round := range n {
		compute := tracing.NewAction(tracing.Compute)
		if compute.Amount = 7; varied {
			compute.Amount = float64(round + 1)
		}
		actions = append(actions, compute)
		for tag := range tracing.Tag(5) {
			send := tracing.NewAction(tracing.Send)
			send.Dst, send.Tag, send.SendCount, send.SendType = 0, tag, 10, tracing.Byte
			actions = append(actions, send)
		}
	}
	return actions
}

func fromActions(t rapid.TB, ranks ...[]tracing.Action) *tracing.Trace {
	trace, err := tracing.FromActions("t", ranks)
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func TestDiffFindsItsPlaceAfterGaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := rounds(400, true)
		cut, want := slices.Clone(whole), 0
		for _, start := range []int{1700, 900, 100} {
			at, lines := start+rapid.IntRange(0, 50).Draw(t, "at"), rapid.IntRange(0, 500).Draw(t, "lines")
			if want += lines; rapid.Bool().Draw(t, "insert") {
				cut = slices.Insert(cut, at, slices.Repeat([]tracing.Action{tracing.NewAction(tracing.Barrier)}, lines)...)
			} else {
				cut = slices.Delete(cut, at, at+lines)
			}
		}
		if c := diff.Traces(fromActions(t, whole), fromActions(t, cut), diff.Options{}); c.Real != want || c.PID+c.Spelling > 0 {
			t.Fatalf("%d lines differ, but got %v", want, c)
		}
	})
}

func TestDiffStaysInStepThroughChangedRoundsOfALoop(t *testing.T) {
	same, changed := rounds(200, false), rounds(200, false)
	for i := range 300 {
		changed[i].SendCount *= 2
	}
	c := diff.Traces(fromActions(t, same), fromActions(t, changed), diff.Options{})
	if c.Real != 250 || len(c.Differences) != 5 {
		t.Errorf("got %s", briefDiff(c))
	}
}

func TestDiffIsBounded(t *testing.T) {
	same, changed := rounds(2000, true), rounds(2000, true)
	for i := range changed {
		changed[i].SendCount += int64(i)
	}
	if c := diff.Traces(fromActions(t, same), fromActions(t, changed), diff.Options{}); c.Real != 10000 || len(c.Differences) != 21 {
		t.Errorf("got %d differences in %d lines", len(c.Differences), c.Real)
	}
}

// Traces with nothing in common are the worst case of the alignment.
func BenchmarkDiffOfStrangers(b *testing.B) {
	for _, n := range []int{2_000, 20_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			strange := rounds(n, false)
			for i := range strange {
				strange[i].SendCount += 1 + int64(i)
			}
			trace, other := fromActions(b, rounds(n, true)), fromActions(b, strange)
			for b.Loop() {
				diff.Traces(trace, other, diff.Options{})
			}
		})
	}
}

func TestDiffOfRecordings(t *testing.T) {
	const two = "0 isend 0 1 8 req=1|0 isend 0 2 8 req=2|"
	for _, e := range []struct {
		trace, other string
		real         int
	}{
		{two + "0 waitall req=1,2", "0 isend 0 1 8 req=5|0 isend 0 2 8 req=4|0 waitall req=4,5", 0},
		{two + "0 waitall req=1", two + "0 waitall req=2", 1},
		{two + "0 request_free req=1", two + "0 request_free req=2", 1},
		{two + "0 test req=1", two + "0 test req=2", 1},
		{"0 comm a 0|0 comm b 0|0 barrier comm=a|0 barrier comm=b", "0 comm x 0|0 comm y 0|0 barrier comm=y|0 barrier comm=x", 0},
		{"0 comm a 0|0 comm b 0|0 barrier comm=a|0 barrier comm=b", "0 comm a 0|0 barrier comm=a|0 barrier comm=a", 1},
		{"0 comm a 0,1|0 barrier comm=a|1 compute 1", "0 comm a 1,0|0 barrier comm=a|1 compute 1", 1},
		{"0 compute 2s", "0 compute 2", 1},
		{"0 poll 3 2s", "0 poll 3 4s", 1},
		{"0 poll 3 2s", "0 poll 3 2s idle=1", 1},
		{"0 allreduce 8 0 commutes=0", "0 allreduce 8 0", 1},
		{"0 buffer_flush", "0 buffer_flush 2", 1},
		{"0 probe 0 1", "0 probe 0 2", 1},
		{"0 barrier took=1", "0 barrier took=2", 0},
		{"0 enter a|0 barrier|0 leave a", "0 barrier", 0},
		{"0 enter a|0 leave a", "0 enter b|0 leave b", 0},
		{"0 gap MPI_Put", "0 gap MPI_Get", 1},
		{"0 allreduce 8 0 inplace=1", "0 allreduce 8 0", 1},
		{"0 alltoallv 1:8 -|1 compute 1", "0 alltoallv 8 0 8 0 0 0|1 compute 1", 0},
		{"0 alltoallv 1:8 -|1 compute 1", "0 alltoallv 0:8 -|1 compute 1", 1},
		{"0 neighbor_alltoall 0:8,1:8 -|1 compute 1", "0 neighbor_alltoall 1:8,0:8 -|1 compute 1", 1},
	} {
		if c := diff.Traces(parse(t, e.trace), parse(t, e.other), diff.Options{}); c.Real != e.real || c.PID != 0 {
			t.Errorf("%s against %s: got %+v, want %d real", e.trace, e.other, c, e.real)
		}
	}
}

func TestDiffFindsItsPlaceAfterAVeryLongGap(t *testing.T) {
	whole := rounds(20_000, true)
	const at, lines = 1001, 70_003
	cut := slices.Delete(slices.Clone(whole), at, at+lines)
	if c := diff.Traces(fromActions(t, whole), fromActions(t, cut), diff.Options{}); c.Real != lines || c.Differences[0].Trace.Line != at+1 {
		t.Errorf("%d lines are cut, but got %s", lines, briefDiff(c))
	}
}

func TestDiffKeepsNothingForEachLine(t *testing.T) {
	allocated := func(n int) uint64 {
		changed := rounds(n, true)
		for i := 1; i < len(changed); i += 600 {
			changed[i].SendCount++
		}
		trace, other := fromActions(t, rounds(n, true)), fromActions(t, changed)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if c := diff.Traces(trace, other, diff.Options{}); c.Real != n/100 {
			t.Errorf("got %s", briefDiff(c))
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if short, long := allocated(2000), allocated(20_000); long > 2*short {
		t.Errorf("it takes %d bytes, and %d for ten times the length", short, long)
	}
}

func TestDiffWithoutTimes(t *testing.T) {
	const two = "0 irecv 0 1 8 req=1|0 irecv 0 2 8 req=2|"
	for _, e := range []struct{ name, trace, other, want string }{
		{"computations", "0 compute 1s|0 barrier took=1|0 sleep 2", "0 barrier took=2|0 compute 3e6", ""},
		{"polls", two + "0 poll 9 1s|0 test req=-|0 test req=1", two + "0 test req=1", ""},
		{"order of arrival", two + "0 waitAny req=1|0 waitAny req=2", two + "0 waitAny req=2|0 waitAny req=1", ""},
		{"arrivals at once", two + "0 waitsome req=1,2|0 barrier", two + "0 waitsome req=2|0 waitsome req=1|0 barrier", ""},
		{"senders", "0 recv 1 0 8 6 any=1|0 recv 2 0 9 6 any=1", "0 recv 2 0 9 6 any=1|0 recv 1 0 8 6 any=1", ""},
		{"a size still counts", "0 compute 1s|0 bcast 5", "0 bcast 6|0 compute 2s", "real@2,1*1"},
		{"and the order of waits", two + "0 wait req=1", two + "0 wait req=2", "real@3,3*1"},
	} {
		if got := briefDiff(diff.Traces(parse(t, e.trace), parse(t, e.other), diff.Options{IgnoreTimes: true})); got != e.want {
			t.Errorf("%s: got %q, want %q", e.name, got, e.want)
		}
	}
}
