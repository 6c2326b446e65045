package html_test

import (
	"context"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

const canvas = "#timeline canvas"

// The colours of the style sheet.
const (
	computeColour    = "#a9c8e8"
	lateSenderColour = "#f2994a"
	pathColour       = "#18222f"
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

func TestInBrowser(t *testing.T) {
	browser := startBrowser(t)
	for _, c := range []struct {
		name string
		test func(*testing.T, context.Context)
	}{
		{"faults are noticed", testFaultsAreNoticed},
		{"timeline", testTimeline},
		{"charts", testCharts},
		{"names stay text", testNamesStayText},
		{"aggregated", testAggregated},
		{"little to show", testLittleToShow},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, browser) })
	}
}

// The other tests rely on a tab's noting every kind of fault.
func testFaultsAreNoticed(t *testing.T, browser context.Context) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	b := openFile(t, browser, []byte(`<meta http-equiv="Content-Security-Policy" content="style-src 'none'"><style>p {}</style>
		<img src="`+server.URL+`"><script>console.error("oh"); undefined.x</script>`))
	for _, want := range []string{"request: " + server.URL, `console: "oh"`, "exception: ", "log: "} {
		if !strings.Contains(b.noted(), want) {
			t.Errorf("no %s in\n%s", want, b.noted())
		}
	}
}

func testTimeline(t *testing.T, browser context.Context) {
	options, job := handOver("n")
	b := open(t, browser, explain(t, options, job))
	b.expect("#window", "0 s to 8 s")
	got := [...]string{b.colour(0.25, 0.05), b.colour(0.25, 1.0/6), b.colour(0.25, 0.5), b.colour(0.9, 0.9)}
	if want := [...]string{computeColour, pathColour, lateSenderColour, "#ffffff"}; got != want {
		t.Errorf("got colours %v, want %v", got, want)
	}
	b.point(canvas, 0.25, 0.1)
	b.expect("#tip", "compute · rank 0 on n0", "4 s compute", "n.txt:2", "n.c:42", "on the critical path")
	b.point(canvas, 0.25, 0.5)
	b.expect("#tip", "recv · rank 1 on n1", "4 s late sender, for rank 0", "n.txt:5")
	if strings.Contains(b.text("#tip"), "critical") {
		t.Error("a wait is on the critical path")
	}

	b.zoom(canvas, 0.5, 0.5, 2)
	b.expect("#window", "3 s to 5 s")
	b.drag(canvas, 0.75, 0.25)
	b.expect("#window", "4 s to 6 s")
	b.point(canvas, 0.75, 0.9)
	b.expect("#tip", "1 s contention on link n_link_0_UP", "n.txt:7")

	b.click("#lines tr:nth-child(3) a")
	b.expect("#window", "4 s to 8 s")
	b.click("#zoom-reset")
	b.expect("#window", "0 s to 8 s")
	b.click("#show-path")
	if got := b.colour(0.25, 1.0/6); got != computeColour {
		t.Errorf("the hidden path leaves %s", got)
	}
}

func testCharts(t *testing.T, browser context.Context) {
	b := open(t, browser, stencil(t))
	b.point("#ranks [aria-label=rect]", 6.5/16, 0.5)
	b.expect("#tip", "rank 6 on node-6", "compute", "waits most for rank 5")
	b.point("#traffic [aria-label=frame]", 6.5/16, 5.5/16)
	b.expect("#tip", "rank 5 → rank 6", "messages")
	b.expect("#awaited tr:nth-child(2)", "node-5")
}

func testNamesStayText(t *testing.T, browser context.Context) {
	const name = `</script></title><img/src=x><b>"é'&amp;{{.}}<!--`
	options, job := handOver(name)
	b := open(t, browser, explain(t, options, job, job))
	b.expect("header", name)
	b.expect("#jobs", name)
	b.expect("#jobs tr:nth-child(3) td", "2")
	b.expect("#awaited", name+"0")
	b.expect("#links", name+"_link_0_UP")
	b.point(canvas, 0.25, 0.05)
	b.expect("#tip", "rank 0 of "+name+" on "+name+"0", name+".txt:2", name+".c:42")
	b.point("#ranks [aria-label=rect]", 0.25, 0.5)
	b.expect("#tip", "link "+name+"_link_0_UP")
	if got := evaluate[string](b, "document.querySelector('#lines a').title"); got != name+".c:42" {
		t.Errorf("the costliest line is %q", got)
	}
	if n := evaluate[int](b, "document.images.length"); n != 0 {
		t.Errorf("names made %d images", n)
	}
}

func testAggregated(t *testing.T, browser context.Context) {
	b := open(t, browser, explain(t, replay.Options{}, replay.Job{Trace: noisyRing(5120, 6)}))
	b.expect("#timeline .note", "the mean of 40 ranks")
	b.zoom(canvas, 0, 0.5, 6)
	b.zoom("#timeline .labels", 0.5, 0.003, 4)
	b.point(canvas, 0.001, 1.5/8)
	b.expect("#tip", "ranks 40–79 at 0 s", "% compute", "rank 40 is then in compute", "ring/rank-40.txt:1")
	if got := b.colour(0.001, 1.8/8); got != computeColour {
		t.Errorf("the run begins in %s", got)
	}
}

func testLittleToShow(t *testing.T, browser context.Context) {
	idle := must(tracing.FromActions("idle", [][]tracing.Action{{tracing.NewAction(tracing.Init)}}))
	open(t, browser, explain(t, replay.Options{}, replay.Job{Trace: idle})).expect("main", "The run takes no time", "No message is sent")
	open(t, browser, &analysis.Report{}).expect("header", "0 ranks")

	report := stencil(t)
	report.Timeline = nil
	open(t, browser, report).expect("h1", "Load imbalance")
}
