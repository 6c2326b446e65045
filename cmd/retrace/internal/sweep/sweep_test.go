package sweep

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"image/png"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrace-mpi/retrace/tracing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// oneSecond returns the options, in a fresh folder, for a trace that computes for 1 s on the built-in cluster.
func oneSecond(t *testing.T, grid Grid) Options {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("trace.txt", []byte("0 compute 1e10\n"), 0o666))
	compute := tracing.NewAction(tracing.Compute)
	compute.Amount = 1e10
	return Options{
		Trace: "trace.txt", Version: "1", Grid: grid, Dataset: "out", Workers: 2, Warnf: t.Errorf, Notef: t.Logf,
		LoadTrace: func(context.Context) (*tracing.Trace, error) {
			return tracing.FromActions("trace.txt", [][]tracing.Action{{compute}})
		},
	}
}

func load(t *testing.T, options Options) *Sweep {
	t.Helper()
	s, err := Load(t.Context(), options)
	must(t, err)
	return s
}

// run runs a sweep, and checks what it did and how many points the dataset then has.
func run(t *testing.T, options Options, want counts, rows int) *Sweep {
	t.Helper()
	s := load(t, options)
	must(t, s.Run(t.Context()))
	points, strangers, err := options.Dataset.list()
	if s.counts() != want || len(points) != rows || strangers != nil || err != nil {
		t.Fatalf("%+v, %d rows, strangers %q, %v; want %+v, %d rows", s.counts(), len(points), strangers, err, want, rows)
	}
	return s
}

func TestTable(t *testing.T) {
	s := run(t, oneSecond(t, Grid{Speed: Factors{0.5, 1, 4}, Latency: Factors{3}}), counts{Replayed: 3}, 3)
	var got strings.Builder
	must(t, s.WriteTable(&got))
	want := `speed  time (s)  speed-up
×0.5   2.00000   0.50
×1     1.00000   1.00 (reference)
×4     0.250000  4.00
`
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

func TestOtherVersionsAndFlagsAreSetAside(t *testing.T) {
	first := oneSecond(t, Grid{Speed: Factors{1, 2}})
	run(t, first, counts{Replayed: 2}, 2)
	other := first
	other.Version = "2"
	run(t, other, counts{Replayed: 2}, 2)
	other.Reading = "--dialect=tagged"
	run(t, other, counts{Replayed: 2}, 2)
	run(t, first, counts{Reused: 2}, 2)
}

func TestDamagedPointIsReplayed(t *testing.T) {
	options := oneSecond(t, Grid{Speed: Factors{1, 2}})
	s := run(t, options, counts{Replayed: 2}, 2)
	path := func(i int) string { return options.Dataset.path(fileOf(s.points[i].row.id())) }
	whole, err := os.ReadFile(path(0))
	must(t, err)
	neighbour, err := os.ReadFile(path(1))
	must(t, err)
	for _, damaged := range [][]byte{nil, whole[:len(whole)/2], whole[len(whole)-100:], neighbour} {
		must(t, os.WriteFile(path(0), damaged, 0o666))
		run(t, options, counts{Replayed: 1, Reused: 1}, 2)
		if again, _ := os.ReadFile(path(0)); !bytes.Equal(again, whole) {
			t.Error("the point was written otherwise the second time")
		}
	}
}

func TestLaterSweepKeepsEarlierOneOut(t *testing.T) {
	options := oneSecond(t, Grid{Speed: Factors{1, 2}})
	slow := load(t, options)
	missing, err := slow.resume()
	must(t, err)
	options.Version = "2"
	run(t, options, counts{Replayed: 2}, 2)
	must(t, slow.replayAll(t.Context(), missing))
	if err := slow.Failures(); err == nil || !strings.Contains(err.Error(), "a later sweep has taken over") {
		t.Errorf("got %v", err)
	}
	if points, _, _ := options.Dataset.list(); len(points) != 2 {
		t.Errorf("the dataset has %d rows, want 2", len(points))
	}
}

// The tasks of an array read that file for each point, and must never find it missing.
func TestSameSweepLeavesTheInputsFileInPlace(t *testing.T) {
	options := oneSecond(t, Grid{})
	run(t, options, counts{Replayed: 1}, 1)
	before, err := os.Stat(options.Dataset.path(inputsFile))
	must(t, err)
	run(t, options, counts{Reused: 1}, 1)
	after, err := os.Stat(options.Dataset.path(inputsFile))
	must(t, err)
	if !os.SameFile(before, after) {
		t.Error("the file was replaced")
	}
}

func TestEditDuringLoadIsRefused(t *testing.T) {
	options := oneSecond(t, Grid{})
	loadTrace := options.LoadTrace
	options.LoadTrace = func(ctx context.Context) (*tracing.Trace, error) {
		must(t, os.Chtimes("trace.txt", time.Time{}, time.Now()))
		return loadTrace(ctx)
	}
	if _, err := Load(t.Context(), options); err == nil || !strings.Contains(err.Error(), "changed while it was being read") {
		t.Errorf("got %v", err)
	}
}

func TestInterruptKeepsWhatIsDone(t *testing.T) {
	options := oneSecond(t, Grid{Speed: Factors{1, 2, 3, 4, 5, 6}})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	interrupted := options
	interrupted.Workers, interrupted.Progress = 1, func(int, int) { cancel() }
	if err := load(t, interrupted).Run(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	done, _, _ := options.Dataset.list()
	if len(done) == 0 || len(done) > 2 {
		t.Fatalf("%d points were done; want the first, and perhaps the one that had begun", len(done))
	}
	run(t, options, counts{Replayed: 6 - len(done), Reused: len(done)}, 6)
}

func TestPanelHoldsWhatWouldCrowdIt(t *testing.T) {
	grid := Grid{Speed: Factors{0.5, 1, 2}, Latency: Factors{0.1, 0.9, 3}, Bandwidth: Factors{1, 2}}
	grid.Settings = []string{"smpi/simulate-computation:yes", "smpi/simulate-computation:no"}
	s := run(t, oneSecond(t, grid), counts{Replayed: 36}, 36)
	got := s.panel(slices.IndexFunc(s.axes, func(a axis) bool { return a.name == "speed" }))
	if got.held != "bandwidth ×1" || len(got.names) != 6 || got.names[4] != "smpi/simulate-computation no, latency ×0.9" {
		t.Fatalf("held %q, curves %q", got.held, got.names)
	}
	near := func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }
	if !slices.EqualFunc(got.times[1], []float64{2, 1, 0.5}, near) || !slices.Equal(got.times[4], []float64{0, 0, 0}) {
		t.Errorf("times %v", got.times)
	}
	must(t, s.Plot("plot.png"))
	file, err := os.Open("plot.png")
	must(t, err)
	defer file.Close()
	if picture, err := png.DecodeConfig(file); err != nil || picture.Height != 4*(chartHeight+6*legendLine) {
		t.Errorf("got %+v, %v; want four panels of six curves", picture, err)
	}
}

func TestPlotKeepsNamesAsText(t *testing.T) {
	names := []string{"<script>&", "plain"}
	options := oneSecond(t, Grid{Hostfiles: names, Speed: Factors{1, 2}})
	for i, name := range names {
		must(t, os.WriteFile(name, fmt.Appendf(nil, "n0:%d\n", i+1), 0o666))
	}
	must(t, run(t, options, counts{Replayed: 4}, 4).Plot("plot.svg"))
	content, err := os.ReadFile("plot.svg")
	must(t, err)
	var svg struct {
		Texts []string `xml:"text"`
	}
	must(t, xml.Unmarshal(content, &svg))
	for _, want := range []string{"<script>&", "hostfile <script>&", "Simulated time by speed", "×2"} {
		if !slices.Contains(svg.Texts, want) {
			t.Errorf("%q is not among %q", want, svg.Texts)
		}
	}
}

func TestPlotOfNothing(t *testing.T) {
	for _, grid := range []Grid{{}, {Settings: []string{"smpi/simulate-computation:no"}, Speed: Factors{1, 2}}} {
		s := load(t, oneSecond(t, grid))
		must(t, s.Plot("failed.svg"))
		must(t, s.Run(t.Context()))
		must(t, s.Plot("flat.svg"))
		for _, name := range []string{"failed.svg", "flat.svg"} {
			if content, _ := os.ReadFile(name); !bytes.Contains(content, []byte("Simulated time")) || bytes.Contains(content, []byte("NaN")) {
				t.Errorf("%s is\n%s", name, content)
			}
		}
	}
}
