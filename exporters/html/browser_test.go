package html_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/exporters/html"
	"github.com/retrace-mpi/retrace/internal/testkit/exporttest"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// handOver is a run of 8 s on a slow platform, in which everything is called name.
// Rank 0 computes for 4 s. Ranks 1 and 2 then get a message each from it, which
// takes 1 s alone and 2 s together, and rank 1 computes for 2 s.
func handOver(name string) (replay.Options, replay.Job) {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(name))
	p := must(platform.Read(strings.NewReader(fmt.Sprintf(`<platform version="4.1"><zone id="z" routing="Full">
		<cluster id="%s" prefix="%[1]s" suffix="" radical="0-7" speed="1f" bw="1MBps" lat="0s"/></zone></platform>`, &escaped)), name))

	compute := func(flops float64) tracing.Action {
		a := tracing.NewAction(tracing.Compute)
		a.Amount = flops
		return a
	}
	isend := func(to tracing.Rank) tracing.Action {
		a := tracing.NewAction(tracing.Isend)
		a.Dst, a.Tag, a.SendCount, a.SendType = to, 0, 1e6-16, tracing.Byte
		return a
	}
	recv, location := tracing.NewAction(tracing.Recv), tracing.NewAction(tracing.Location)
	recv.Src, recv.Tag, recv.RecvCount, recv.RecvType = 0, 0, 1e6, tracing.Byte
	location.Extra = &tracing.Extra{Site: tracing.Position{File: name + ".c", Line: 42}}
	trace := must(tracing.FromActions("t"+name+".txt", [][]tracing.Action{
		{location, compute(4), isend(1), isend(2)},
		{recv, compute(2)},
		{recv},
	}))
	return replay.Options{Platform: p, Config: []string{"smpi/bw-factor:1"}}, replay.Job{Name: name, Trace: trace}
}

// measured is a recording of two ranks, of which the first computes for longer.
func measured(name string) *tracing.Trace {
	region := func(kind tracing.Kind) tracing.Action {
		a := tracing.NewAction(kind)
		a.Region = 1
		return a
	}
	c := tracing.Contents{Path: "run.txt", Files: []string{"run.txt"}, Regions: []string{"", name + " loop"},
		Sites: []tracing.Site{{}, {Function: name + " force", File: "md.c", Line: 7}, {Function: "output", File: "io.c", Line: 9}}}
	var programs [][]tracing.Action
	var calls [][]tracing.Call
	barrier := tracing.NewAction(tracing.Barrier)
	for _, seconds := range []float64{3, 1} {
		c.Programs = append(c.Programs, tracing.Program{End: 5})
		programs = append(programs, []tracing.Action{region(tracing.Enter), exporttest.Seconds(seconds), barrier, region(tracing.Leave), exporttest.Seconds(0.5), barrier})
		calls = append(calls, []tracing.Call{{}, {}, {Site: 1, Took: 3 - seconds}, {}, {}, {Site: 2, Took: 1.5}})
	}
	return must(exporttest.Build(c, programs, calls))
}

// oneSlowRank has ranks that compute for 5 ms, but for one that does for 15.
func oneSlowRank(ranks, slow int) *tracing.Trace {
	c := tracing.Contents{Path: "slow.txt", Files: []string{"slow.txt"}, Programs: make([]tracing.Program, ranks)}
	programs := slices.Repeat([][]tracing.Action{{exporttest.Seconds(5e-3)}}, ranks)
	programs[slow] = []tracing.Action{exporttest.Seconds(15e-3)}
	return must(exporttest.Build(c, programs, nil))
}

// lockAndFile is a run of 4 s. Rank 0 holds a lock for 2 s, for which rank 1 waits. That one then writes a file for 2 s.
const lockAndFile = `0 comm w 0-2
	0 win_create comm=w
	1 win_create comm=w
	2 win_create comm=w
	0 win_lock 2 exclusive=1 comm=w
	0 compute 2s
	0 win_unlock 2 comm=w
	1 compute 0.5s
	1 win_lock 2 exclusive=1 comm=w
	1 win_unlock 2 comm=w
	1 file_write 1e6 took=2
	0 win_free comm=w
	1 win_free comm=w
	2 win_free comm=w
`

// longName has no place at which a line would break.
var longName = strings.Repeat("Foam_GeometricField_", 6)

// manySites has 12 warnings, and a thousand functions that compute for over a second each. The
// first ends at 1234.56789 s, and 10 µs of rank 0 follow. The only wait, in waiter, is one of the shortest rows.
func manySites(t *testing.T) *analysis.Report {
	t.Helper()
	var text strings.Builder
	for rank := range 2 {
		fmt.Fprintf(&text, "%d site 2000 waiter w.c 1\n%[1]d enter %s\n", rank, longName)
		for f := 1; f <= 1000; f++ {
			fmt.Fprintf(&text, "%d site %d f%[2]d %s.c 1\n", rank, f, longName)
		}
		fmt.Fprintf(&text, "%d compute 1234.56789s site=1\n%[1]d compute 0.00001s site=1\n", rank)
		for f := 2; f <= 1000; f++ {
			fmt.Fprintf(&text, "%d compute %gs site=%d\n", rank, 1+float64(f)/1000, f)
		}
	}
	text.WriteString("1 compute 0.5s site=1\n0 barrier site=2000 took=0.4\n1 barrier site=2000 took=0.1\n")
	report := explain(t, replay.Options{}, replay.Job{Trace: exporttest.Typed(t, text.String())})
	for i := range 12 {
		report.Caveats.Warnings = append(report.Caveats.Warnings, tracing.Finding{Cause: fmt.Sprintf("warning %d of 12", i+1), Remedy: longName})
	}
	return report
}

// versions compares two programs under long names, with two repeats each. The second is 3 ms
// faster in its function, and lacks rank 2. Its rank 1 is slower, but by less than the noise.
func versions(t *testing.T) *analysis.Comparison {
	t.Helper()
	side := func(name string, hosts int, texts ...string) analysis.Side {
		side := analysis.Side{Name: longName + "/" + name}
		for _, text := range texts {
			trace := exporttest.Typed(t, "0 site 1 "+longName+" a.c 1\n"+text)
			var analyzer analysis.Analyzer
			must(replay.RunJobs(t.Context(), []replay.Job{{Trace: trace}},
				replay.Options{Platform: platform.BuiltIn(hosts, 1, false), Tracers: []tracing.Tracer{&analyzer}}))
			side.Repeats = append(side.Repeats, analyzer.Report(0).Whole)
		}
		return side
	}
	return analysis.Compare(
		side("before", 3, "0 compute 1.1943s site=1\n1 compute 0.5s\n2 compute 0.9s\n", "0 compute 1.1944s site=1\n1 compute 0.7s\n2 compute 0.9s\n"),
		side("after", 4, "0 compute 1.1912s site=1\n1 compute 0.6s\n", "0 compute 1.1911s site=1\n1 compute 0.8s\n"))
}

func comparisonPage(t *testing.T, c *analysis.Comparison) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := html.WriteComparison(&b, c); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

// TestInBrowsers writes the pages that the tests in browser/ look at, and runs those in each browser.
func TestInBrowsers(t *testing.T) {
	node := testenv.Need(t, "node")
	testenv.Need(t, "pdftoppm")
	testenv.Need(t, "pdftotext")
	if _, err := os.Stat("node_modules/puppeteer-core"); err != nil {
		testenv.Missing(t, "puppeteer-core (npm ci)")
	}
	const name = `</script></title><img/src=x><b>"é'&amp;{{.}}<!--`
	options, job := handOver("n")
	oddOptions, oddJob := handOver(name)
	reports := map[string]*analysis.Report{
		"hand-over":     explain(t, options, job),
		"stencil":       stencil(t),
		"no-timeline":   stencil(t),
		"jobs":          explain(t, oddOptions, oddJob, oddJob),
		"measured":      explain(t, replay.Options{}, replay.Job{Trace: measured(name)}),
		"large":         explain(t, replay.Options{}, replay.Job{Trace: oneSlowRank(5120, 4321)}),
		"ring":          explain(t, replay.Options{}, replay.Job{Trace: noisyRing(200, 4)}),
		"sites":         manySites(t),
		"lock-and-file": explain(t, replay.Options{}, replay.Job{Trace: exporttest.Typed(t, lockAndFile)}),
		"paths":         withPaths(t, name),
		"large-tree":    withLargeTree(withPaths(t, "f"), 110_000),
		"idle":          explain(t, replay.Options{}, replay.Job{Trace: must(tracing.FromActions("idle", [][]tracing.Action{{tracing.NewAction(tracing.Init)}}))}),
		"empty":         {},
	}
	reports["no-timeline"].Timeline = nil
	reports["jobs"].Jobs[1].Slowdown = 1.25
	pages := map[string][]byte{
		"comparison.html": comparisonPage(t, reports["measured"].Measured),
		"versions.html":   comparisonPage(t, versions(t)),
		"name.txt":        []byte(name),
	}
	for name, report := range reports {
		pages[name+".html"] = page(t, report)
	}
	dir := t.ArtifactDir() // go test -artifacts keeps the pages
	for name, content := range pages {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, browser := range []string{"chromium", "firefox-esr"} {
		t.Run(browser, func(t *testing.T) {
			tests := exec.CommandContext(t.Context(), node, "--test-reporter=spec", "--test-force-exit", "browser/all.js")
			tests.Env = append(os.Environ(), "PAGES="+dir, "BROWSER="+testenv.Need(t, browser))
			if output, err := tests.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("fail 0")) {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
