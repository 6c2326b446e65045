package analysis_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// relayRace has useful times of 4 and 2 s. It takes 6 s on an ideal network and 7.1 s on paper.
const relayRace = "0 compute 4; 0 send 1 0 LARGE; 1 recv 0 0 LARGE; 1 compute 2"

// incast sends three messages into one host at once: each takes 3.1 s instead of 1.1 s.
const incast = "0 irecv 1 0 LARGE; 0 irecv 2 0 LARGE; 0 irecv 3 0 LARGE; 0 waitall 3; " +
	"1 send 0 0 LARGE; 2 send 0 0 LARGE; 3 send 0 0 LARGE"

func TestEfficiencies(t *testing.T) {
	got := explainPaper(t, relayRace).Efficiency
	if !near(got.LoadBalance, 3.0/4) || !near(got.Serialisation, 4.0/6) || !near(got.Transfer, 6/7.1) || !near(got.Parallel, 3/7.1) {
		t.Errorf("got %+v", got)
	}
	want := analysis.Efficiency{Parallel: 0, LoadBalance: 1, Serialisation: 1, Transfer: 0, IO: 1}
	if got := explainPaper(t, incast).Efficiency; got != want {
		t.Errorf("without any computation: got %+v, want %+v", got, want)
	}
}

func TestCriticalPathTellsLatencyFromBandwidth(t *testing.T) {
	report := explainPaper(t, incast)
	p := report.CriticalPath
	if !near(p.Latency, 0.1) || !near(p.Bandwidth, 1) || !near(p.Contention, 2) || p.Messages != 1 {
		t.Errorf("got %+v", p)
	}
	if v := report.Verdict; v.Bound != analysis.ByContention || !strings.Contains(v.Evidence, "65% on link n0 downlink (c_link_0_DOWN)") {
		t.Errorf("got %+v", v)
	}
}

func TestLinksAndTraffic(t *testing.T) {
	// After a pause, one more message keeps two of the links busy for another 0.01 s.
	report := explainPaper(t, incast+"; 0 recv 1 0 SMALL; 1 sleep 1; 1 send 0 0 SMALL")
	var got []string
	for _, l := range report.Links {
		got = append(got, fmt.Sprintf("%s %d %d busy %.4g lost %.4g critical %.4g", l.Name, l.Messages, l.Bytes, l.Busy, l.Contention, l.Critical))
	}
	want := []string{
		"c_link_0_DOWN 4 3009936 busy 3.01 lost 8 critical 2",
		"c_link_1_UP 2 1009968 busy 3.01 lost 0 critical 0",
		"c_link_2_UP 1 999984 busy 3 lost 0 critical 0",
		"c_link_3_UP 1 999984 busy 3 lost 0 critical 0",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got links\n%s", strings.Join(got, "\n"))
	}
	traffic := analysis.Traffic{Group: 1, Cells: []analysis.TrafficCell{
		{Src: 1, Messages: 2, Bytes: 1009968}, {Src: 2, Messages: 1, Bytes: 999984}, {Src: 3, Messages: 1, Bytes: 999984},
	}}
	traffic.Partners = &analysis.Partners{Pairs: traffic.Cells}
	if !reflect.DeepEqual(report.Traffic, traffic) {
		t.Errorf("got traffic %+v", report.Traffic)
	}
}

// A follower keeps what the analyzer before it says of each action of rank 1.
type follower struct {
	tracing.NopTracer
	analyzer *analysis.Analyzer
	actions  []analysis.ActionTimes
}

func (f *follower) CommOut(e *tracing.CommOutEvent) {
	if e.Rank == 1 {
		f.actions = append(f.actions, *f.analyzer.Classes(e))
	}
}

func TestActionTimes(t *testing.T) {
	f := &follower{analyzer: analysis.New(analysis.Options{})}
	options := paperOptions(t)
	options.Tracers = []tracing.Tracer{f.analyzer, f}
	if _, err := replay.Run(t.Context(), paperTrace(t, relayRace), options); err != nil {
		t.Fatal(err)
	}
	if got := f.actions; len(got) != 2 || !nearTimes(got[0].Times, times{LateSender: 4, Transfer: 1.1}) || got[0].Culprit != 0 || got[0].Link != tracing.NoLink ||
		!nearTimes(got[1].Times, times{Compute: 2}) || got[1].Culprit != tracing.NoRank || got[1].Index != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestLocationsGroupTheLines(t *testing.T) {
	report := explainPaper(t, "0 location a.c 10; 0 compute 2; 0 location b.c 20; 0 compute 4; 0 location a.c 10; 0 compute 3; 0 sleep 1")
	var got []string
	for _, c := range report.CriticalPath.Lines {
		got = append(got, fmt.Sprintf("%v %s %dx %v s, most at line %d from %v s", c.Site, c.Action, c.Count, c.Time, c.Line, c.Start))
	}
	want := []string{
		"a.c:10 compute 2x 5 s, most at line 6 from 6 s",
		"b.c:20 compute 1x 4 s, most at line 4 from 2 s",
		"a.c:10 sleep 1x 1 s, most at line 7 from 9 s",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	if summary := summarize(t, report); !strings.Contains(summary, "50%       5 s  compute at a.c:10, 2 times") {
		t.Errorf("got\n%s", summary)
	}
}

func TestCostliestLinesOfALongPath(t *testing.T) {
	var lines []string
	for i := range 101 {
		lines = append(lines, fmt.Sprint("0 compute ", 1+i*37%101))
	}
	path := explainPaper(t, strings.Join(lines, "; ")).CriticalPath
	if len(path.Lines) != 10 || len(path.Actions) != 1 || path.Actions[0].Count != 101 {
		t.Fatalf("got %+v", path)
	}
	for i, c := range path.Lines {
		if want := 101 - i; c.Time != float64(want) || 1+(c.Line-1)*37%101 != want {
			t.Errorf("line %d: got %+v, want %d s", i, c, want)
		}
	}
}

func TestAJobThatStartsLate(t *testing.T) {
	trace := paperTrace(t, relayRace)
	report := explain(t, []replay.Job{{Name: "early", Trace: trace}, {Name: "late", Trace: trace, Start: 10}}, paperOptions(t))
	if got, want := describe(&report.CriticalPath), "0 not_started 10; 1 compute 14; 3 transfer 15.1; 4 compute 17.1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	last := report.Ranks[3]
	if last.Job != 1 || last.Rank != 1 || !nearTimes(last.Times, times{Compute: 2, LateSender: 4, Transfer: 1.1}) || !near(last.Critical, 3.1) {
		t.Errorf("got %+v", last)
	}
	if !near(report.Ranks[2].Caused, 4) || report.Ranks[0].Critical != 0 || report.Traffic.Cells[1].Dst != 3 || report.Verdict.Bound != analysis.ByStart {
		t.Errorf("got %+v", report)
	}
}

func summarize(t testing.TB, report *analysis.Report) string {
	t.Helper()
	var b strings.Builder
	if err := report.WriteSummary(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestSummary(t *testing.T) {
	trace := paperTrace(t, relayRace)
	got := strings.ReplaceAll(summarize(t, explain(t, []replay.Job{{Trace: trace}}, paperOptions(t))), trace.Path(), "t.txt")
	const want = `Computation bounds the run: it is 85% of the critical path.
Costliest on the critical path:
    56%       4 s  t.txt:1: compute on rank 0
    28%       2 s  t.txt:4: compute on rank 1
    15%     1.1 s  t.txt:3: recv on rank 1
What to try: spread the work more evenly, since rank 0 computes 33% more than the average rank; or speed up the costliest computations, or use faster hosts or more ranks.
  critical path   compute 85%, bandwidth 14%, latency 1.4%
  by action       compute 85%, recv 15%
  all ranks       compute 49%, late sender 33%, transfer 18%
  efficiency      42% = load balance 75% x serialisation 67% x transfer 85%
  ideal network   6 s instead of 7.1 s
  most awaited    rank 0 on n0, the culprit of 100% of all waiting
  hottest link    n0 uplink (c_link_0_UP), busy for 14% of the run
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestJSON(t *testing.T) {
	text, err := json.Marshal(explainPaper(t, relayRace))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`"verdict":{"bound":"computation"`, `"load_balance":0.75`, `"late_sender":4,`, `"culprit":{"rank":0,"time":4}`,
		`t.txt","line":1,"rank":0,"start":0,"end":4,"action":"compute","count":1,"time":4}`, `"hottest_links":[{"name":"c_link_0_UP"`,
	} {
		if !strings.Contains(string(text), want) {
			t.Errorf("no %s in\n%s", want, text)
		}
	}
}
