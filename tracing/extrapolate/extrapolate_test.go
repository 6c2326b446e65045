package extrapolate_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/testkit/spmd"
	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/extrapolate"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

// A bench makes traces in a folder, for a test or for one case of a property.
type bench struct {
	rapid.TB
	dir string
}

func (b bench) folder() string {
	dir, err := os.MkdirTemp(b.dir, "run")
	b.must(err)
	return dir
}

func (b bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b bench) load(text string) *tracing.Trace {
	b.Helper()
	path := filepath.Join(b.folder(), "trace.txt")
	b.must(os.WriteFile(path, []byte(text), 0o666))
	trace, _, err := retrace.Load(context.Background(), path, retrace.LoadOptions{Partial: true})
	b.must(err)
	return trace
}

func (b bench) record(p spmd.Program, sizes ...int) (traces []*tracing.Trace) {
	for _, ranks := range sizes {
		traces = append(traces, b.load(p.Text(ranks)))
	}
	return traces
}

func (b bench) model(traces []*tracing.Trace) *extrapolate.Model {
	b.Helper()
	model, err := extrapolate.New(context.Background(), traces)
	b.must(err)
	return model
}

// saved writes a trace, and returns what is read again. Check must find nothing in it.
func (b bench) saved(trace *tracing.Trace) *tracing.Trace {
	b.Helper()
	dir := b.folder()
	_, err := tit.Write(context.Background(), trace, dir, tit.WriteOptions{Lossless: true})
	b.must(err)
	again, findings, err := retrace.Load(context.Background(), filepath.Join(dir, "trace.txt"), retrace.LoadOptions{})
	if b.must(err); len(findings) > 0 {
		b.Fatalf("check finds %v", findings)
	}
	return again
}

func (b bench) replay(trace *tracing.Trace) (seconds, bytes float64) {
	b.Helper()
	cluster := replay.BuiltIn([]replay.Job{{Trace: trace}}, replay.Options{}).WithFileSystem(platform.FileSystem{Bandwidth: 1e9})
	result, err := replay.Run(context.Background(), trace, replay.Options{Platform: cluster})
	b.must(err)
	return result.SimulatedTime, float64(result.Jobs[0].Bytes)
}

func (b bench) near(what string, got, want, within float64) {
	b.Helper()
	if !(math.Abs(got-want) <= within*want) {
		b.Errorf("%s: got %g, want %g within %g%%", what, got, want, 100*within)
	}
}

// holds checks what must be true of every trace of a model, and reports whether there is one for the size.
func (b bench) holds(model *extrapolate.Model, own, larger int) bool {
	b.Helper()
	same, err := model.Trace(context.Background(), extrapolate.Options{Ranks: own})
	b.must(err)
	got, gotBytes := b.replay(b.saved(same.Trace))
	want, wantBytes := b.replay(model.Recording(own))
	b.near("time at the recorded size", got, want, 1e-9)
	b.near("bytes at the recorded size", gotBytes, wantBytes, 0)

	result, err := model.Trace(context.Background(), extrapolate.Options{Ranks: larger})
	if _, refused := errors.AsType[*extrapolate.Refusal](err); refused {
		return false
	}
	b.must(err)
	made := b.saved(result.Trace)
	if made.Ranks() != larger || made.Contents().Extrapolated == "" {
		b.Errorf("the trace has %d ranks for %d, and its origin is %q", made.Ranks(), larger, made.Contents().Extrapolated)
	}
	b.replay(made) // which fails on a deadlock
	return true
}

func TestEveryTraceIsSound(t *testing.T) {
	dir := t.TempDir()
	cases, made := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		phases := slices.Concat(spmd.Followed, spmd.Followed, spmd.Unfollowed[:3], []string{"mesh"})
		p := spmd.Program{
			Axes: rapid.IntRange(1, 3).Draw(t, "axes"), Wraps: rapid.Bool().Draw(t, "wraps"), Grows: rapid.Bool().Draw(t, "grows"),
			Steps: 2, Noise: 0.05, Seed: rapid.Uint64().Draw(t, "seed"),
			Phases: rapid.SliceOfNDistinct(rapid.SampledFrom(phases), 1, 3, rapid.ID).Draw(t, "phases"),
		}
		sizes := [][]int{{5, 8, 12}, {9, 16, 20}, {8, 27, 36}}[p.Axes-1]
		larger := rapid.SampledFrom([][]int{{13, 24, 31}, {25, 42, 80}, {48, 64, 80}}[p.Axes-1]).Draw(t, "ranks")
		b := bench{t, dir}
		cases++
		if b.holds(b.model(b.record(p, sizes...)), rapid.SampledFrom(sizes).Draw(t, "own"), larger) {
			made++
		}
	})
	if 2*made < cases {
		t.Errorf("only %d of %d programs were extrapolated", made, cases)
	}
}

// Recordings that have nothing in common but their kinds of call are refused, or give a sound trace too.
func TestRandomRecordings(t *testing.T) {
	dir := t.TempDir()
	made := 0
	rapid.Check(t, func(t *rapid.T) {
		b := bench{t, dir}
		seed := rapid.Uint64().Draw(t, "seed")
		var traces []*tracing.Trace
		for _, ranks := range []int{3, 4, 6} {
			lines := tracegen.TwoSidedRecording(rand.New(rand.NewPCG(seed, 0)), ranks, 6)
			trace := b.load(strings.Join(slices.Concat(lines...), "\n") + "\n")
			if len(trace.Warnings()) > 0 {
				return
			}
			traces = append(traces, trace)
		}
		model, err := extrapolate.New(context.Background(), traces)
		if _, refused := errors.AsType[*extrapolate.Refusal](err); !refused {
			b.must(err)
			if b.holds(model, 6, rapid.IntRange(7, 24).Draw(t, "ranks")) {
				made++
			}
		}
	})
	if t.Logf("%d traces were made", made); made == 0 {
		t.Error("all were refused")
	}
}

func TestWindowsAreRefusedByName(t *testing.T) {
	b := bench{t, t.TempDir()}
	var traces []*tracing.Trace
	for _, ranks := range []int{3, 4, 6} {
		var text string
		for rank := range ranks {
			text += fmt.Sprintf("%d win_fence comm=world\n", rank)
		}
		traces = append(traces, b.load(text))
	}
	if _, err := extrapolate.New(t.Context(), traces); err == nil || !strings.Contains(err.Error(), "MPI_Win_fence cannot be extrapolated") {
		t.Errorf("got %v", err)
	}
}

func TestPredictions(t *testing.T) {
	line, plane, cube := []int{8, 16, 32, 200}, []int{16, 24, 36, 48, 320}, []int{27, 36, 48, 64, 343}
	for name, c := range map[string]struct {
		spmd.Program
		sizes []int
	}{
		"torus":             {spmd.Program{Axes: 3, Wraps: true, Phases: []string{"halo", "dot"}}, cube},
		"box":               {spmd.Program{Axes: 3, Phases: []string{"halo", "overlap"}}, cube},
		"weak":              {spmd.Program{Axes: 2, Grows: true, Phases: []string{"neighbours", "dot"}}, plane},
		"wavefront":         {spmd.Program{Axes: 2, Phases: []string{"wavefront", "dot"}}, plane},
		"tags name ranks":   {spmd.Program{Axes: 2, Phases: []string{"shift"}}, plane},
		"red and black":     {spmd.Program{Axes: 1, Phases: []string{"handshake", "dot"}}, line},
		"rows and columns":  {spmd.Program{Axes: 2, Phases: []string{"transpose", "panels", "uneven"}}, plane},
		"busy root":         {spmd.Program{Axes: 1, Wraps: true, Phases: []string{"halo", "collect"}}, line},
		"busy rank":         {spmd.Program{Axes: 1, Phases: []string{"halo", "hotspot"}}, line},
		"lists of counts":   {spmd.Program{Axes: 1, Phases: []string{"shares"}}, line},
		"root that loops":   {spmd.Program{Axes: 2, Phases: []string{"halo", "funnel", "replies", "dot"}}, plane},
		"more iterations":   {spmd.Program{Axes: 2, Phases: []string{"iterate", "panels"}}, []int{16, 25, 36, 49, 196}},
		"groups of a size":  {spmd.Program{Axes: 1, Phases: []string{"sockets", "dot"}}, line},
		"unstructured mesh": {spmd.Program{Axes: 1, Phases: []string{"mesh", "dot"}}, []int{24, 48, 96, 400}},
	} {
		t.Run(name, func(t *testing.T) {
			b := bench{t, t.TempDir()}
			c.Steps, c.Noise = 2, 0.02
			traces := b.record(c.Program, c.sizes...)
			truth := traces[len(traces)-1]
			result, err := retrace.Extrapolate(context.Background(), traces[:len(traces)-1], retrace.ExtrapolateOptions{Ranks: truth.Ranks()})
			b.must(err)
			got, gotBytes := b.replay(b.saved(result.Trace))
			want, wantBytes := b.replay(truth)
			b.near("time", got, want, 0.1)
			b.near("bytes", gotBytes, wantBytes, 0.1)
		})
	}
}

func TestRefusals(t *testing.T) {
	b := bench{t, t.TempDir()}
	of := func(axes int, phases ...string) spmd.Program {
		return spmd.Program{Axes: axes, Steps: 2, Phases: phases}
	}
	halo := b.record(of(2, "halo", "dot"), 9, 16, 25)
	made, err := b.model(halo).Trace(context.Background(), extrapolate.Options{Ranks: 36})
	b.must(err)
	// Work that jumps at the largest size follows no law.
	jumps := b.record(of(1, "dot"), 4, 8)
	jumps = append(jumps, b.load(strings.ReplaceAll(of(1, "dot").Text(16), "compute 0.00", "compute 0.0")))

	for want, c := range map[string]struct {
		traces  []*tracing.Trace
		options retrace.ExtrapolateOptions
	}{
		"MPI_Sendrecv in butterfly has more peers at each size (3, 4 and 5)":  {traces: b.record(of(1, "butterfly", "dot"), 8, 16, 32)},
		"in tree passes messages along a tree":                                {traces: b.record(of(1, "tree", "dot"), 8, 16, 32)},
		"MPI_Sendrecv in pairwise has more peers at each size (7, 15 and 31)": {traces: b.record(of(1, "pairwise", "dot"), 8, 16, 32)},
		"in farm is called another number of times":                           {traces: b.record(of(1, "farm"), 8, 16, 32)},
		"a side of 2 does not show":                                           {traces: b.record(of(3, "halo"), 8, 12, 18)},
		"only 9 and 16 ranks, and three sizes are needed":                     {traces: []*tracing.Trace{halo[0], halo[1], halo[1]}},
		"are not recordings of one program":                                   {traces: append(b.record(of(2, "wavefront"), 4), halo...)},
		"is partial":                                                          {traces: append(halo[:3:3], b.load(of(2, "dot").Text(4)+"0 gap MPI_Put\n"))},
		"is itself extrapolated":                                              {traces: append(halo[:3:3], made.Trace)},
		"the recording of 16 ranks is off by -90":                             {traces: jumps},
		"do not form a grid that any recording fits into":                     {halo, retrace.ExtrapolateOptions{Ranks: 101}},
		"the grid 4x4x4 does not suit":                                        {halo, retrace.ExtrapolateOptions{Ranks: 64, Grid: []int{4, 4, 4}}},
		"no recording fits into the grid 64x1":                                {halo, retrace.ExtrapolateOptions{Ranks: 64, Grid: []int{64, 1}}},
		"give traces of 9 to":                                                 {halo, retrace.ExtrapolateOptions{Ranks: 4}},
	} {
		if c.options.Ranks == 0 {
			c.options.Ranks = 4096
		}
		_, err := retrace.Extrapolate(context.Background(), c.traces, c.options)
		if refusal, ok := errors.AsType[*extrapolate.Refusal](err); !ok || !strings.Contains(refusal.Cause, want) || refusal.Remedy == "" {
			t.Errorf("got %v, want a refusal with %q and a remedy", err, want)
		}
	}
}

func TestAFailedTestRefusesSizesBetweenTheRecordedOnes(t *testing.T) {
	b := bench{t, t.TempDir()}
	p := spmd.Program{Axes: 1, Steps: 2, Phases: []string{"dot"}}
	jumps := append(b.record(p, 4, 8), b.load(strings.ReplaceAll(p.Text(16), "compute 0.00", "compute 0.0")))
	_, err := retrace.Scaling(context.Background(), jumps, retrace.ScalingOptions{Ranks: []int{12}})
	if err == nil || !strings.Contains(err.Error(), "no law that would hold on 12 ranks") {
		t.Errorf("got %v, want a refusal of 12 ranks", err)
	}
	_, err = retrace.Scaling(context.Background(), jumps, retrace.ScalingOptions{})
	b.must(err)
}

func TestRunsOfAnotherInputAreNoRepeats(t *testing.T) {
	b := bench{t, t.TempDir()}
	phases := []string{"halo", "dot"}
	traces := b.record(spmd.Program{Axes: 2, Steps: 2, Phases: phases}, 9, 16)
	for name, other := range map[string]spmd.Program{
		"more steps":      {Axes: 2, Steps: 3, Phases: phases},
		"another problem": {Axes: 2, Steps: 2, Grows: true, Phases: phases},
	} {
		_, err := extrapolate.New(context.Background(), append(b.record(other, 16), traces...))
		if err == nil || !strings.Contains(err.Error(), "both have 16 ranks, but are no repeats") {
			t.Errorf("%s: got %v, want a refusal", name, err)
		}
	}
}

func TestCheapCallsAreLeftOutAndNamed(t *testing.T) {
	b := bench{t, t.TempDir()}
	p := spmd.Program{Axes: 2, Grows: true, Steps: 1, Phases: append([]string{"halo", "tree"}, slices.Repeat([]string{"dot"}, 40)...)}
	result, err := b.model(b.record(p, 9, 16, 25)).Trace(context.Background(), extrapolate.Options{Ranks: 100})
	b.must(err)
	b.replay(b.saved(result.Trace))
	if len(result.Notes) != 1 || !strings.Contains(result.Notes[0], "in tree") {
		t.Errorf("the notes are %q", result.Notes)
	}
}

func TestRepeatsOutvoteAStall(t *testing.T) {
	b := bench{t, t.TempDir()}
	p := spmd.Program{Axes: 1, Steps: 3, Phases: []string{"halo", "dot"}}
	clean := p.Text(16)
	stalled := b.load(strings.Replace(clean, "compute 2e-07s", "compute 5s", 1))
	want, _ := b.replay(b.load(clean))
	if got, _ := b.replay(stalled); got < 5 {
		t.Fatalf("the stalled run takes %g s", got)
	}
	got, _ := b.replay(b.model(append([]*tracing.Trace{stalled}, b.record(p, 8, 16, 16)...)).Recording(16))
	b.near("time of the median", got, want, 1e-6)
}

func TestSitesAreKnownAfterTheirLinesHaveMoved(t *testing.T) {
	b := bench{t, t.TempDir()}
	p := spmd.Program{Axes: 1, Steps: 2, Phases: []string{"dot"}}
	var traces []*tracing.Trace
	for ranks, line := range map[int]string{4: "10", 8: "10", 16: "12"} {
		traces = append(traces, b.load(strings.ReplaceAll(p.Text(ranks), "site 1 dot", "site 1 dot dot.c "+line)))
	}
	result, err := b.model(traces).Trace(context.Background(), extrapolate.Options{Ranks: 128})
	b.must(err)
	got, _ := b.replay(result.Trace)
	want, _ := b.replay(b.load(p.Text(128)))
	b.near("time", got, want, 0.02)
}
