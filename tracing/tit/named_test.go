package tit_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// named gives the actions of a trace with their named fields, and with the place of each site in brackets.
func named(trace *tracing.Trace) string {
	if trace == nil {
		return ""
	}
	contents := trace.Contents()
	scope := syntax.NewScope(contents.Comms, contents.Regions)
	var all []string
	for r := range tracing.Rank(trace.Ranks()) {
		for c := trace.Cursor(r); c.Next(); {
			a := c.Action()
			if a.Kind == tracing.ReduceScatter && a.Extra == nil {
				a.Kind = tracing.ReduceScatterBlock
			} else if a.Kind == tracing.IreduceScatter && a.Extra == nil {
				a.Kind = tracing.IreduceScatterBlock
			}
			call := c.Call()
			line := string(syntax.AppendNamed(nil, r, &a, tracing.Call{Took: call.Took}, scope.Names(&a, trace.Ranks())))
			if call.Site != tracing.NoSite {
				site := contents.Sites[call.Site]
				line += fmt.Sprintf(" [%s %s:%d]", site.Function, site.File, max(site.Line, 0))
			}
			all = append(all, line)
		}
	}
	return strings.Join(all, "|")
}

// definitions start a trace of three ranks, two of which are in a row. Its next line is line 5.
const definitions = "1 comm row 2,0|0 site 4 f%20g a.c 9|1 init|2 init|"

// namedLines are read as want, or as themselves where that is empty.
var namedLines = []struct{ line, want string }{
	{"0 irecv 1 7 512 0 comm=row req=1 took=2.1e-07", ""},
	{"0 irecv 1 7 512 TOOK=2S\tSite=4  req=1 comm=world", "0 irecv 1 7 512 6 req=1 took=2 [f g a.c:9]"},
	{"0 send 1 2147483647 5000000000 24B site=4 took=1", "0 send 1 2147483647 5000000000 24B took=1 [f g a.c:9]"},
	{"0 send 1 999999999 999999999 0b", "0 send 1 999999999 999999999 55"},
	{"0 compute 0.0031s", ""},
	{"0 Compute 3S took=4 site=4", "0 compute 3s took=4 [f g a.c:9]"},
	{"0 site 9 h|0 site 1 i|0 barrier site=9|0 barrier|0 barrier site=4|0 barrier site=1", "0 barrier [h :0]|0 barrier|0 barrier [f g a.c:9]|0 barrier [i :0]"},
	{"0 site 90000 h|0 barrier site=90000|0 barrier site=4", "0 barrier [h :0]|0 barrier [f g a.c:9]"},
	{"0 compute 0s", "0 compute 0"},
	{"0 init took=1|0 bcast 5", "0 init took=1|0 bcast 5 0 6"},
	{"0 init # a|0 init # a|0 init # a took=1", "0 init|0 init|0 init"},
	{"0 comm_split color=1 key=2", "0 comm_split"},
	{"0 location a=b.c 3|0 barrier|0 barrier site=4", "0 location a=b.c 3 [ a=b.c:3]|0 barrier [ a=b.c:3]|0 barrier [f g a.c:9]"},
	{"0 wait req=-|0 waitall 2 req=1,2|0 test req=latest|0 wait 1 0 7 comm=row", ""},
	{"0 sendRecv 1 1 2 1 0 0 sendtag=3 recvtag=-444", ""},
	{"0 allreduce 4 0 0 comm=row inplace=1", ""},
	{"0 ireduce 4 0 1 0 req=1 userop=1 commutes=0", ""},
	{"0 scan 4 0 0 commutes=1", "0 scan 4 0 0"},
	{"0 gatherv 3 4 5 0 0 0 comm=row", ""},
	{"0 gatherv 3 - 1 0 0", ""},
	{"0 gatherv 3 0:1,2:3 1 0 0", "0 gatherv 3 1 0 3 1 0 0"},
	{"0 alltoallv 5 0 0 5 0 0 0 0 0 0", "0 alltoallv 2:5 - 0 0"},
	{"0 ineighbor_alltoall 1:8,0:0,1:8 1:8 0 0 comm=row req=2", ""},
	{"0 enter a%20%25%3D%23b|0 leave %2D|0 enter -|0 poll 1000000 0.25s", ""},
}

func TestNamedFieldsAreRead(t *testing.T) {
	for _, c := range namedLines {
		want := c.want
		if want == "" {
			want = c.line
		}
		trace, findings := readText(t, lines(definitions+c.line), tit.Options{})
		if got := named(trace); got != want+"|1 init|2 init" || len(findings) > 0 {
			t.Errorf("%s\ngot  %s %v\nwant %s", c.line, got, findings, want)
		}
	}
}

var badNamedLines = []struct{ line, code, says string }{
	{"0 barrier com=row", "unknown-key", `did you mean "comm"`},
	{"0 barrier colour=1", "unknown-key", "the keys are comm, req"},
	{"0 send 1 0 1 0 req=1", "unknown-key", `send has no key "req"`},
	{"0 barrier comm=column", "unknown-communicator", "0 comm column"},
	{"0 barrier comm=", "bad-value", "no value"},
	{"0 barrier took=1 took=2", "bad-value", "twice"},
	{"0 barrier took=-1", "bad-value", "seconds"},
	{"0 barrier site=5", "unknown-site", "rank 0 defines no site 5"},
	{"1 barrier site=4", "unknown-site", "rank 1 defines no site 4"},
	{"0 send 1 comm=row 0 1", "not-a-number", "after all the other fields"},
	{"0 ibarrier req=0", "bad-value", "from 1"},
	{"0 wait req=1,2", "bad-value", "one request"},
	{"0 wait 1 0 7 req=1", "field-count", "twice"},
	{"0 waitall req=1,", "bad-value", "commas"},
	{"0 request_free", "field-count", "req="},
	{"0 compute 1e200s", "bad-value", "seconds"},
	{"0 compute 3ms", "not-a-number", "0.25s"},
	{"0 gatherv 1 1 1 1 0 0 0 comm=row", "field-count", "with 2 ranks"},
	{"0 alltoallv 2:1 - comm=row", "bad-value", "ranks of the communicator"},
	{"0 alltoallv 1:1,0:1 -", "bad-value", "rising"},
	{"0 alltoallv 1:1e15 - 0 0", "too-large", "2^50"},
	{"0 bcast 1 0 16777216B", "bad-value", "24B"},
	{"0 comm row 0,2", "bad-definition", "other members at t:1"},
	{"0 comm all 0-3", "bad-definition", "has rank 3"},
	{"0 comm twice 0-2,1", "bad-definition", "twice"},
	{"0 comm odd 0-2:0", "bad-definition", "MEMBERS"},
	{"0 comm world 0-2", "bad-definition", "another name"},
	{"0 site 4 other", "bad-definition", "another site 4"},
	{"0 measured 2 1", "bad-definition", "START END"},
	{"0 recording 2", "format-version", "version 2"},
	{"0 recording 1 hots=a", "unknown-key", `did you mean "host"`},
	{"0 recording 1 ranks=2", "bad-definition", "there is a rank 2"},
	{"0 recording 1 ranks=16000000", "bad-definition", "nearly all are missing"},
	{"0 isendRecv 1 1 1 1 0 0", "unsupported-action", "MPI_Isendrecv"},
}

func TestBadNamedFieldsAreExplained(t *testing.T) {
	for _, bad := range badNamedLines {
		_, findings := readText(t, lines(definitions+bad.line+"|0 init|2 finalize"), tit.Options{})
		if brief(findings) != bad.code+"@t:5" || findings[0].Severity != tracing.Error || !strings.Contains(findings[0].Error(), bad.says) {
			t.Errorf("%s: got %v, want %s with %q", bad.line, findings, bad.code, bad.says)
		}
	}
}

func TestMembersComeBackFromRanges(t *testing.T) {
	const ranks = 40
	var world strings.Builder
	for r := range ranks {
		fmt.Fprintf(&world, "%d init\n", r)
	}
	for seed := range uint64(50) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var members []tracing.Rank
		for range 1 + rng.IntN(4) {
			stride := tracing.Rank(rng.IntN(9) - 4)
			for r := tracing.Rank(rng.IntN(ranks)); r >= 0 && r < ranks && !slices.Contains(members, r) && (members == nil || rng.IntN(9) > 0); r += stride {
				members = append(members, r)
			}
		}
		line := syntax.AppendComm(nil, 0, tracing.Comm{Name: "a b", Members: members})
		trace, findings := readText(t, world.String()+lines(string(line)), tit.Options{})
		if got := trace.Contents().Comms; len(findings) > 0 || !reflect.DeepEqual(got[1], tracing.Comm{Name: "a b", Members: members}) {
			t.Fatalf("%v is written as %q, and read as %v %v", members, line, got, findings)
		}
	}
	if got := string(syntax.AppendComm(nil, 0, tracing.Comm{Name: "c", Members: []tracing.Rank{0, 1, 2, 3, 8, 16, 32, 48}})); got != "0 comm c 0-3,8,16-48:16" {
		t.Errorf("got %s", got)
	}
}

func recordingOf(rank int) string {
	return lines(strings.ReplaceAll(fmt.Sprintf("R recording 1 ranks=2 library=mpich host=n%d|R site %d main|R init site=%[2]d took=0.5|"+
		"R allreduce 4 0 0 took=0.125|R measured 10%[1]d 107|R finalize", rank, 1+300*rank), "R", fmt.Sprint(rank)))
}

func TestARecordingDescribesItsRun(t *testing.T) {
	enter(t, files{"t": "a\nb\n", "a": recordingOf(0), "b": recordingOf(1)})
	trace, findings := read(t, "t", tit.Options{})
	c := trace.Contents()
	got := fmt.Sprint(findings, c.Exact, c.Library, c.Hosts, c.Measured, c.Sites[1].Function, len(c.Sites), c.Programs[1].Start, c.Programs[1].End, []tracing.Call{callAt(trace, 1, 0), callAt(trace, 1, 1), callAt(trace, 1, 2)})
	if want := "[] truempich[n0 n1] 7main2 1 7 [{1 0.5} {0 0.125} {0 0}]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestWhatARecordingLacksMakesItPartial(t *testing.T) {
	whole := recordingOf(1)
	for want, contents := range map[string]files{
		"absent-ranks@a:1":   {"t": "a\nb\n"},
		"absent-ranks@a:1 ":  {"t": "a\nb\n", "b": ""},
		"absent-ranks@t:1":   {"t": whole},
		"absent-ranks@a:1  ": {"t": "a\nb\n", "b": whole[:14]},
		"":                   {"t": "a\nb\n", "b": whole[:len(whole)-2]},
		"converted-gap@t:1":  {"t": lines("# partial: it was cut|0 init")},
	} {
		contents["a"] = recordingOf(0)
		enter(t, contents)
		trace, findings := read(t, "t", tit.Options{})
		if trace == nil || brief(findings) != strings.TrimSpace(want) || slices.ContainsFunc(findings, func(f tracing.Finding) bool { return f.Severity != tracing.Partial }) {
			t.Errorf("got %v, want %s", findings, want)
		}
	}
}

func TestDistinctSizesAndTagsShareActions(t *testing.T) {
	var text strings.Builder
	const steps = 1000
	for i := range steps {
		fmt.Fprintf(&text, "0 isend 0 %d %d 0\n0 recv 0 %[1]d %[2]d 0 took=%[2]d\n0 wait 0 0 %[1]d\n", i, 7*i)
	}
	trace, _ := readText(t, text.String(), tit.Options{})
	if n := len(trace.Contents().Actions); n > 12 {
		t.Errorf("there are %d shared actions", n)
	}
	for i, a := range trace.Actions(0) {
		count := int64(7 * (i / 3))
		want := [][2]int64{{count, 0}, {0, count}, {0, 0}}[i%3]
		if int(a.Tag) != i/3 || [2]int64{a.SendCount, a.RecvCount} != want || callAt(trace, 0, i).Took != float64(want[1]) {
			t.Fatalf("step %d is %+v, %+v", i, a, callAt(trace, 0, i))
		}
	}
}

func callAt(trace *tracing.Trace, r tracing.Rank, index int) tracing.Call {
	c := trace.Cursor(r)
	c.SkipTo(index)
	return c.Call()
}
