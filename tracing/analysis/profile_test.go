package analysis_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/exporttest"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// phases is a recording of 7 s. In the region step, rank 0 computes for 4 s in force and rank 1 for 1 s,
// up to a barrier in exchange. Both then compute for 3 s, up to a barrier in output.
func phases(t *testing.T) []replay.Job {
	marker := func(kind tracing.Kind, region tracing.RegionID) tracing.Action {
		a := tracing.NewAction(kind)
		a.Region = region
		return a
	}
	c := tracing.Contents{Path: "t", Files: []string{"t"}, Regions: []string{"", "step", "force"},
		Sites: []tracing.Site{{}, {Function: "exchange(int)", File: "src/md.c", Line: 7}, {Function: "output"}}}
	var programs [][]tracing.Action
	var calls [][]tracing.Call
	barrier := tracing.NewAction(tracing.Barrier)
	for _, seconds := range []float64{4, 1} {
		c.Programs = append(c.Programs, tracing.Program{End: 8})
		programs = append(programs, []tracing.Action{marker(tracing.Enter, 1), marker(tracing.Enter, 2), exporttest.Seconds(seconds),
			marker(tracing.Leave, 2), barrier, marker(tracing.Leave, 1), exporttest.Seconds(3), barrier})
		calls = append(calls, []tracing.Call{4: {Site: 1, Took: 4 - seconds}, 7: {Site: 2, Took: 1}})
	}
	trace, err := exporttest.Build(c, programs, calls)
	if err != nil {
		t.Fatal(err)
	}
	return []replay.Job{{Trace: trace}}
}

func explainPart(t *testing.T, part analysis.Restriction, regions ...replay.ScaledRegion) *analysis.Report {
	analyzer := analysis.New(analysis.Options{Restriction: part})
	options := replay.Options{IdealNetwork: true, Regions: regions, Tracers: []tracing.Tracer{analyzer}}
	if _, err := replay.RunJobs(t.Context(), phases(t), options); err != nil {
		t.Fatal(err)
	}
	return analyzer.Report(0)
}

func profileText(report *analysis.Report) string {
	var rows []string
	for _, r := range report.Profile {
		if r.Seconds > 0 {
			rows = append(rows, fmt.Sprintf("%s/%s/%s %g=%g+%g, path %g", r.Region, r.Function, r.Action, r.Seconds, r.Compute, r.WaitInCollective, r.Critical))
		}
	}
	return strings.Join(rows, "; ")
}

func TestTheProfileOfAWholeRunAndOfItsParts(t *testing.T) {
	for part, want := range map[analysis.Restriction]string{
		{}:                   "/output/compute 6=6+0, path 3; force//compute 5=5+0, path 4; step/exchange(int)/barrier 3=0+3, path 0",
		{From: 3, To: 5}:     "/output/compute 2=2+0, path 1; force//compute 1=1+0, path 1; step/exchange(int)/barrier 1=0+1, path 0",
		{From: 6}:            "/output/compute 2=2+0, path 1",
		{Region: "step"}:     "force//compute 5=5+0, path 4; step/exchange(int)/barrier 3=0+3, path 0",
		{Region: "exchange"}: "step/exchange(int)/barrier 3=0+3, path 0",
		{Region: "md.c:7"}:   "step/exchange(int)/barrier 3=0+3, path 0",
	} {
		report := explainPart(t, part)
		if got := profileText(report); got != want {
			t.Errorf("%q: got %s\nwant %s", part, got, want)
		}
		var seconds, critical float64
		for _, r := range report.Profile {
			seconds, critical = seconds+r.Seconds, critical+r.Critical
		}
		if seconds != report.Times.Total() || critical != report.CriticalPath.Length() {
			t.Errorf("%q: the profile has %g s and %g on the path, the report %g and %g", part, seconds, critical, report.Times.Total(), report.CriticalPath.Length())
		}
	}
	whole := explainPart(t, analysis.Restriction{})
	if r := whole.Regions; len(r) != 2 || r[0].Name != "step" || r[0].Seconds != 8 || r[1].Seconds != 5 {
		t.Errorf("the regions are %+v", r)
	}
	if lines := strings.Split(summarize(t, whole), "\n"); !strings.HasSuffix(lines[2], "4 s  compute in force, 1 time") {
		t.Errorf("the summary begins with %q", lines[:3])
	}
}

func TestScalingARegionGainsWhatItHasOnThePath(t *testing.T) {
	for region, want := range map[replay.ScaledRegion]float64{
		{Name: "force", Factor: 0.5}: 5, {Name: "step", Factor: 2}: 11, {Name: "output", Factor: 0}: 4, {Name: "exchange", Factor: 0.5}: 7,
	} {
		if got := explainPart(t, analysis.Restriction{}, region).SimulatedTime; math.Abs(got-want) > 1e-12 {
			t.Errorf("%v takes %g s, not %g", region, got, want)
		}
	}
	_, err := replay.RunJobs(t.Context(), phases(t), replay.Options{Regions: []replay.ScaledRegion{{Name: "forse", Factor: 1}}})
	if err == nil || !strings.Contains(err.Error(), `did you mean "force"`) {
		t.Errorf("a mistyped region gives %v", err)
	}
}

func TestMeasuredBesidePredicted(t *testing.T) {
	c := explainPart(t, analysis.Restriction{}).Measured
	got := fmt.Sprint(c.Time, c.Sites[0], c.Actions, c.Ranks[0], c.Time.Change())
	if want := "{time  8 7 0  false} {barrier at output  1 0 0  false} [{barrier  2.5 1.5 0  false} {compute  5.5 5.5 0  false}] {rank 0  8 7 0  false}-1 s (-12%)"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
