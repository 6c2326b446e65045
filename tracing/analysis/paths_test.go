package analysis_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// onRanks gives some ranks the same lines.
func onRanks(ranks int, lines string) (text string) {
	for r := range ranks {
		text += fmt.Sprintf("%d %s; ", r, strings.ReplaceAll(lines, "; ", fmt.Sprintf("; %d ", r)))
	}
	return text
}

// reactor takes 6 s. Up to the barrier of residual, rank 0 computes for 3 s in chemistry, a third of it in exp, and 1 s
// in smooth; rank 1 for 1 s in each. Both then compute for 2 s in timestep, which only rank 1 has sampled. sum is a wrapper.
var reactor = onRanks(2, "site 1 main p.c 10; site 2 main p.c 11; site 3 main p.c 12; site 4 main p.c 13; "+
	"site 5 smooth p.c 2 caller=1; site 6 chemistry p.c 3 caller=2; site 7 exp caller=6 library=libm.so.6; "+
	"site 8 residual p.c 4 caller=3; site 9 sum p.c 1 caller=8; site 10 timestep p.c 5 caller=4; site 11 timestep p.c 6 caller=4; site 12 sum p.c 1 caller=11") +
	"0 compute 4s; 1 compute 2s; " + onRanks(2, "barrier site=9; compute 2s; barrier site=12") +
	"0 samples 0 9 5:10,6:20,7:10; 1 samples 0 9 5:3,6:3; 1 samples 9 12 10:1"

// explainIdeal explains a trace on an ideal network. Each factor is NAME=FACTOR.
func explainIdeal(t tester, trace *tracing.Trace, region string, factors ...replay.ScaledRegion) *analysis.Report {
	t.Helper()
	analyzer := analysis.New(analysis.Options{Restriction: analysis.Restriction{Region: region}})
	if _, err := replay.Run(t.Context(), trace, replay.Options{IdealNetwork: true, Regions: factors, Tracers: []tracing.Tracer{analyzer}}); err != nil {
		t.Fatal(err)
	}
	return analyzer.Report(0)
}

func scaled(name string, factor float64) replay.ScaledRegion {
	return replay.ScaledRegion{Name: name, Factor: factor}
}

func functionsText(report *analysis.Report) string {
	var words []string
	for _, f := range report.Functions {
		if f.Total.Seconds > 0 {
			words = append(words, fmt.Sprintf("%s %.4g/%.4g", f.Function, f.Own.Seconds, f.Total.Seconds))
		}
	}
	return strings.Join(words, ", ")
}

func treeText(nodes []*analysis.CallNode) string {
	var words []string
	for _, n := range nodes {
		text := fmt.Sprintf("%s:%d %.4g/%.4g", n.Function, n.Line, n.Total.Seconds, n.Total.Critical)
		if n.Callees != nil {
			text += " (" + treeText(n.Callees) + ")"
		}
		words = append(words, text)
	}
	return strings.Join(words, ", ")
}

func TestAFunctionIsScaledWithItsCallees(t *testing.T) {
	trace := paperTrace(t, reactor)
	for want, factors := range map[float64][]replay.ScaledRegion{
		6:    {scaled("sum", 0), scaled("residual", 0)},
		4.5:  {scaled("chemistry", 0.5)},
		5:    {scaled("exp", 0)},
		4:    {scaled("timestep", 0)},
		3:    {scaled("p.c:11", 0)},
		2.5:  {scaled("chemistry", 0), scaled("smooth", 0.5)},
		2.75: {scaled("main", 0.5), scaled("exp", 0.5)},
	} {
		if got := explainIdeal(t, trace, "", factors...).SimulatedTime; !near(got, want) {
			t.Errorf("%v: got %g, want %g", factors, got, want)
		}
	}
	err := replay.CheckRegion([]replay.Job{{Trace: trace}}, "chemixtry")
	if err == nil || !strings.Contains(err.Error(), `did you mean "chemistry"?`) {
		t.Errorf("got %v", err)
	}
}

func TestAModuleTellsNamesakesApartByTheirFiles(t *testing.T) {
	trace := paperTrace(t, onRanks(1, "site 1 setup grid.f90 1; site 2 setup ions.f90 1; compute 3s; samples 0 0 1:1,2:2"))
	for name, want := range map[string]float64{"SETUP": 0, "Grid::setup": 2, "ions::setup": 1} {
		if got := explainIdeal(t, trace, "", scaled(name, 0)).SimulatedTime; !near(got, want) {
			t.Errorf("without %s: got %g, want %g", name, got, want)
		}
	}
}

func TestWithoutPathsAFunctionGoesByItsWholeName(t *testing.T) {
	trace := paperTrace(t, onRanks(1, "site 1 step p.cc 1; site 2 Grid::step p.cc 2; compute 1s; barrier site=1; compute 2s; barrier site=2"))
	if got := explainIdeal(t, trace, "", scaled("step", 0)).SimulatedTime; !near(got, 2) {
		t.Errorf("got %g, want 2", got)
	}
}

func TestWithoutSamplesAWrapperIsNotScaled(t *testing.T) {
	trace := paperTrace(t, onRanks(1, "site 1 flow p.c 1; site 2 heat p.c 2; site 3 sum p.c 9 caller=1; site 4 sum p.c 9 caller=2; "+
		"compute 1s; barrier site=3; compute 2s; barrier site=4"))
	if got := explainIdeal(t, trace, "", scaled("heat", 0)).SimulatedTime; !near(got, 1) {
		t.Errorf("got %g, want 1", got)
	}
	_, err := replay.Run(t.Context(), trace, replay.Options{Regions: []replay.ScaledRegion{scaled("sum", 0.5)}})
	if err == nil || !strings.Contains(err.Error(), "has no samples") {
		t.Errorf("got %v", err)
	}
}

func TestNoCauseIsNamedThatOnlyChanceOrAddressesMake(t *testing.T) {
	side := func(first, second, seconds, samples string) analysis.Side {
		trace := paperTrace(t, onRanks(1, fmt.Sprintf("site 1 %s; site 2 %s; compute %ss; samples 0 0 %s", first, second, seconds, samples)))
		report := explainIdeal(t, trace, "")
		return analysis.Side{Repeats: []*analysis.Profile{{Rows: report.Profile, Ranks: []analysis.RankDuration{{Seconds: report.SimulatedTime}}}}}
	}
	old := side("p+0x10", "p+0x20", "10", "1:80,2:20")
	if c := analysis.Compare(old, side("p+0x10", "p+0x20", "12", "1:80,2:40")); c.Cause == nil || c.Cause.Name != "p+0x20 > compute" {
		t.Errorf("in one build: got %v", c.Cause)
	}
	if c := analysis.Compare(old, side("p+0x18", "p+0x28", "12", "1:80,2:40")); c.Cause != nil || !strings.Contains(c.Note, "retrace name") {
		t.Errorf("in another build: got %v, %q", c.Cause, c.Note)
	}
	if c := analysis.Compare(old, side("p+0x10", "p+0x20", "10.01", "1:78,2:22")); c.Cause != nil {
		t.Errorf("in a repeat: got %v", c.Cause)
	}
}

func TestTimeIsSummedAlongPaths(t *testing.T) {
	trace := paperTrace(t, reactor)
	whole := explainIdeal(t, trace, "")
	for _, c := range [][2]string{
		{functionsText(whole), "timestep 4/4, chemistry 3/4, smooth 2/2, sum 2/2, exp 1/1, main 0/12, residual 0/2"},
		{treeText(whole.CallTree), "main:11 12/6 (chemistry:3 4/3 (exp:0 1/1), timestep:5 4/2 (sum:1 0/0 (MPI_Barrier:0 0/0)), " +
			"smooth:2 2/1, residual:4 2/0 (sum:1 2/0 (MPI_Barrier:0 2/0)))"},
		{functionsText(explainIdeal(t, trace, "", scaled("chemistry", 0.5))), "timestep 4/4, smooth 2/2, chemistry 1.5/2, sum 1/1, exp 0.5/0.5, main 0/9, residual 0/1"},
		{functionsText(explainIdeal(t, trace, "chemistry")), "chemistry 3/4, exp 1/1, main 0/4"},
		{functionsText(explainIdeal(t, trace, "sum")), "sum 2/2, residual 0/2, main 0/2"},
	} {
		if c[0] != c[1] {
			t.Errorf("got  %s\nwant %s", c[0], c[1])
		}
	}
	part := explainIdeal(t, trace, "chemistry")
	if got := fmt.Sprint(part.Ranks[0].Compute, part.Ranks[1].Compute, part.CriticalPath.Length(), part.Functions[0].Total.Critical, part.Verdict.Where[0].Time); got != "3 1 3 3 2" {
		t.Errorf("in chemistry: got %s", got)
	}
}

func TestTheSummaryLeadsWithTheProgramsOwnCode(t *testing.T) {
	const library = "site 2 KSPSolve caller=1 library=ksp.so; site 3 Relax caller=2 library=ksp.so; site 4 ksp.so+0x10 caller=3 library=ksp.so; "
	for lines, want := range map[string]string{
		reactor: "compute in chemistry (p.c:3)|compute in timestep (p.c:5)|compute in chemistry (p.c:3) > exp",
		"site 1 main poisson.c 42; " + library + "compute 1s; barrier site=2; samples 0 2 2:1,3:3":     "compute in main (poisson.c:42) > KSPSolve",
		"site 1 step p.py 3; site 2 umath.so+0x10 caller=1 library=numpy; compute 1s; samples 0 0 2:1": "compute in step (p.py:3) > numpy",
		"site 1 main; " + library + "compute 1s; barrier site=2; samples 0 2 2:1,4:3":                  "compute in Relax > ksp.so+0x10|compute in KSPSolve",
		"site 1 main poisson.c 42; " + library + "compute 1s; barrier site=4":                          "compute before main (poisson.c:42) > KSPSolve",
		"site 1 a p.py 1; site 2 b p.py 2; site 3 work p.py 3 caller=1; site 4 work p.py 4 caller=1; site 5 work p.py 3 caller=2; " +
			"compute 1s; samples 0 0 3:1,4:2,5:2": "compute in a (p.py:1) > work (p.py:4)|compute in b (p.py:2) > work (p.py:3)",
	} {
		if lines != reactor {
			lines = onRanks(1, lines)
		}
		var got []string
		for _, c := range explainIdeal(t, paperTrace(t, lines), "").Verdict.Where {
			got = append(got, c.Action+" "+c.Where())
		}
		if got := strings.Join(got[:min(3, len(got))], "|"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	for _, row := range explainIdeal(t, paperTrace(t, reactor), "").Profile {
		if row.Action == "barrier" && row.Seconds > 0 && row.Where()+" "+row.Path != "at residual (p.c:4) > sum main;residual;sum" {
			t.Errorf("the wait is %s, %s", row.Where(), row.Path)
		}
	}
}

func TestWhatIsNotSampledGoesToTheCommonCaller(t *testing.T) {
	const sites = "site 1 main p.c 9; site 2 solve p.c 5 caller=1; site 3 solve p.c 6 caller=1; site 4 sum p.c 1 caller=2; " +
		"site 5 sum p.c 1 caller=3; site 6 nap p.c 2 caller=1; site 7 solve p.c 7 caller=1; "
	for lines, want := range map[string]string{
		"barrier site=4; compute 1s; barrier site=5; samples 0 0":                                                      "solve 1/1, main 0/1",
		"barrier site=4; compute 1s; barrier site=4; samples 0 0":                                                      "main 1/1",
		"barrier site=5; compute 1s; barrier site=4; samples 0 5 7:9":                                                  "solve 1/1, main 0/1",
		"barrier site=4; compute 4s; barrier site=5; samples 4 5 6:1 seconds=4 asleep=3":                               "(asleep) 3/3, nap 1/1, main 0/4, solve 0/3",
		"barrier site=4; compute 4s; barrier site=5; samples 4 5 7:1 seconds=2 asleep=6:0.5":                           "solve 3/3, nap 1/1, main 0/4",
		"poll 5 4s site=4; compute 1s; barrier site=5; samples 4 4 6:3,7:1; samples 4 5 7:1":                           "nap 3/3, solve 2/2, main 0/5",
		"barrier site=4; compute 1s; enter a; compute 1s; leave a; barrier site=5; samples 4 5 6:1":                    "nap 2/2, main 0/2",
		"compute 1s; thread 1; compute 2s; barrier site=5; thread 0; barrier site=4; samples 0 4 6:1; samples 0 5 7:1": "solve 2/2, nap 1/1",
	} {
		got := functionsText(explainIdeal(t, paperTrace(t, onRanks(1, sites+lines)), ""))
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s:\ngot  %s\nwant %s", lines, got, want)
		}
	}
}

// drawSampled returns a trace with random paths from main, in which functions recur, and random pools.
func drawSampled(t *rapid.T, folder string) *tracing.Trace {
	sites, ranks := rapid.IntRange(2, 9).Draw(t, "sites"), rapid.IntRange(1, 3).Draw(t, "ranks")
	site, seconds := rapid.IntRange(1, sites), rapid.IntRange(1, 9)
	text := onRanks(ranks, "site 1 main p.c 1; init site=1; samples 0 1")
	for n := 2; n <= sites; n++ {
		text += onRanks(ranks, fmt.Sprintf("site %d f%d p.c %[1]d caller=%[3]d", n, rapid.IntRange(0, 2).Draw(t, "function"), rapid.IntRange(1, n-1).Draw(t, "caller")))
	}
	from := 1
	for _, to := range rapid.SliceOfN(site, 1, 6).Draw(t, "calls") {
		for r := range ranks {
			switch rapid.IntRange(0, 3).Draw(t, "pool") {
			case 1:
				text += fmt.Sprintf("%d samples %d %d %d:3,%d:%d; ", r, from, to, site.Draw(t, "at"), site.Draw(t, "at"), seconds.Draw(t, "count"))
			case 2:
				text += fmt.Sprintf("%d samples %d %d seconds=9 asleep=%d; ", r, from, to, seconds.Draw(t, "asleep"))
			case 3:
				text += fmt.Sprintf("%d samples %d %[2]d %d:1; %[1]d poll 1 %[4]ds site=%[2]d; ", r, from, site.Draw(t, "at"), seconds.Draw(t, "polled"))
			}
			text += fmt.Sprintf("%d compute %ds; %[1]d allreduce 100 0 0 site=%[3]d; ", r, seconds.Draw(t, "seconds"), to)
		}
		from = to
	}
	path := filepath.Join(folder, "t.txt")
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(text+onRanks(ranks, "finalize site=1"), "; ", "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	trace, _, err := retrace.Load(t.Context(), path, retrace.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func TestSharesAddUpAndScalingMainIsASpeed(t *testing.T) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		equal := func(what string, got, want float64) {
			if !(math.Abs(got-want) <= 1e-9*max(want, 1)) {
				t.Errorf("%s: got %g, want %g", what, got, want)
			}
		}
		trace := drawSampled(t, folder)
		jobs, name := []replay.Job{{Trace: trace}}, trace.Contents().Sites[2].Function
		report := explain(t, jobs, replay.Options{Regions: []replay.ScaledRegion{scaled("main", 0.25)}})
		faster := explain(t, jobs, replay.Options{Scale: replay.Scale{Speed: 4}})
		equal("time", report.SimulatedTime, faster.SimulatedTime)
		var rows analysis.Tally
		for _, row := range report.Profile {
			rows.Add(row.Tally)
		}
		equal("actions", float64(rows.Count), float64(trace.Len()))
		for _, sum := range []analysis.Tally{rows, report.CallTree[0].Total} {
			equal("seconds", sum.Seconds, report.Times.Total())
			equal("compute", sum.Compute, report.Times.Compute)
			equal("critical", sum.Critical, report.SimulatedTime)
		}
		if replay.CheckRegion(jobs, name) != nil {
			return
		}
		// A function's total is what --region shows of it, and what --scale takes away.
		whole, part := explainIdeal(t, trace, ""), explainIdeal(t, trace, name)
		for _, f := range whole.Functions {
			if f.Function == name {
				equal("region", part.Times.Total(), f.Total.Seconds)
				equal("region's path", part.CriticalPath.Length(), f.Total.Critical)
				equal("scaled", explainIdeal(t, trace, "", scaled(name, 0.5)).Times.Compute, whole.Times.Compute-f.Total.Compute/2)
			}
		}
	})
}
