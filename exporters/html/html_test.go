package html_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/exporters/html"
	"github.com/retrace-mpi/retrace/internal/testkit/exporttest"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func explain(t testing.TB, options replay.Options, jobs ...replay.Job) *analysis.Report {
	t.Helper()
	analyzer := analysis.New(analysis.Options{Timeline: true})
	options.Tracers = []tracing.Tracer{analyzer}
	must(replay.RunJobs(t.Context(), jobs, options))
	options.Tracers, options.IdealNetwork = nil, true
	return analyzer.Report(must(replay.RunJobs(t.Context(), jobs, options)).SimulatedTime)
}

func page(t testing.TB, report *analysis.Report) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := html.Write(&b, report); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

// stencil explains the recorded program in which rank 5 has three times the work.
func stencil(t testing.TB) *analysis.Report {
	t.Helper()
	trace, _, err := retrace.Load(t.Context(), testenv.Root("testdata", "stencil", "trace.txt"), retrace.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	p := must(platform.Load(testenv.Root("testdata", "cluster.xml")))
	return explain(t, replay.Options{Platform: p, Hosts: must(p.LoadHostfile(testenv.Root("testdata", "hostfile")))}, replay.Job{Trace: trace})
}

// noisyRing makes ranks that compute for random times and pass messages round
// a ring, with a barrier now and then. Its timeline compresses badly.
func noisyRing(ranks, actionsPerRank int) *tracing.Trace {
	random := rand.New(rand.NewPCG(1, 2))
	c := tracing.Contents{Path: "ring.txt", Files: []string{"ring.txt"}}
	var programs [][]tracing.Action
	for r := range ranks {
		exchange := tracing.NewAction(tracing.SendRecv)
		exchange.Dst, exchange.Src = tracing.Rank((r+1)%ranks), tracing.Rank((r+ranks-1)%ranks)
		exchange.Tag, exchange.RecvTag, exchange.SendCount, exchange.RecvCount = 0, 0, 1e5, 1e5
		exchange.SendType, exchange.RecvType = tracing.Byte, tracing.Byte
		steps := make([]tracing.Action, actionsPerRank)
		for i := range steps {
			switch {
			case i%2 == 0:
				steps[i] = tracing.NewAction(tracing.Compute)
				steps[i].Amount = random.ExpFloat64() * 1e6
			case i%200 == 199:
				steps[i] = tracing.NewAction(tracing.Barrier)
			default:
				steps[i] = exchange
			}
		}
		programs, c.Files = append(programs, steps), append(c.Files, fmt.Sprintf("ring/rank-%d.txt", r))
		c.Programs = append(c.Programs, tracing.Program{File: int32(r + 1)})
	}
	return must(exporttest.Build(c, programs, nil))
}

func TestFindingsComeFirstAndNeedNoScript(t *testing.T) {
	text, _, _ := strings.Cut(string(page(t, stencil(t))), "<script>")
	for _, want := range []string{"Load imbalance bounds the run", "Rank 5 computes for", "Timeline", "per rank", "Traffic", "Hottest links", "Permission to use"} {
		_, rest, found := strings.Cut(text, want)
		if !found {
			t.Fatalf("%q is missing or out of order", want)
		}
		text = rest
	}
}

func TestSameBytesEachTime(t *testing.T) {
	if !bytes.Equal(page(t, stencil(t)), page(t, stencil(t))) {
		t.Error("two pages of one replay differ")
	}
}

func TestWriteError(t *testing.T) {
	if err := html.Write(exporttest.FullDisk{}, stencil(t)); !errors.Is(err, exporttest.ErrFull) {
		t.Errorf("got %v", err)
	}
}

const sizeLimit = 10e6

// No exact timeline is larger than one of nearly 300,000 random segments.
func TestLargestExactPageIsSmall(t *testing.T) {
	report := explain(t, replay.Options{}, replay.Job{Trace: noisyRing(2, 82_000)})
	segments := 0
	for row := range report.Timeline.Rows {
		for range report.Timeline.Segments(row) {
			segments++
		}
	}
	if size := len(page(t, report)); segments < 280_000 || size > sizeLimit {
		t.Errorf("%d segments take %d bytes", segments, size)
	}
}

func BenchmarkTenMillionActions(b *testing.B) {
	job := replay.Job{Trace: noisyRing(4096, 2442)}
	for b.Loop() {
		size := len(page(b, explain(b, replay.Options{}, job)))
		if b.ReportMetric(float64(size)/1e6, "MB/page"); size > sizeLimit {
			b.Errorf("the page takes %d bytes", size)
		}
	}
}

func TestTheWorkOfCoresIsShownWhereThereIsAny(t *testing.T) {
	const ranks = 4
	for _, isTypical := range []bool{false, true} {
		report := explain(t, replay.Options{Platform: platform.BuiltIn(ranks, 1, isTypical)}, replay.Job{Trace: noisyRing(ranks, 40)})
		if strings.Contains(string(page(t, report)), "The work of cores is ") != isTypical {
			t.Errorf("the page is wrong on whether cores worked, which they did for %g s", report.CoreWork)
		}
	}
}

func TestThreadsAreExplainedWhereThereAreAny(t *testing.T) {
	for text, want := range map[string]bool{"0 compute 1s\n": false, "0 compute 1s\n0 thread 1\n0 compute 2s\n": true} {
		report := explain(t, replay.Options{}, replay.Job{Trace: exporttest.Typed(t, text)})
		if got := strings.Contains(string(page(t, report)), "A rank with several threads"); got != want {
			t.Errorf("the page of %q speaks of threads: %v", text, got)
		}
	}
}
