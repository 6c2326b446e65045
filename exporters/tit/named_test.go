package tit_test

import (
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/exporters/otf2"
	"github.com/retrace-mpi/retrace/exporters/tit"
	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	reader "github.com/retrace-mpi/retrace/tracing/tit"
)

func TestRecordingsComeBackByteForByte(t *testing.T) {
	for seed := range uint64(20) {
		rng, in, out := rand.New(rand.NewPCG(seed, 0)), t.TempDir(), t.TempDir()
		phases := 12
		if seed == 0 {
			phases = 600 // which span several chunks
		}
		lines := tracegen.Recording(rng, 2+rng.IntN(5), phases)
		if seed%2 == 1 {
			lines = tracegen.WithThreads(rng, lines)
		}
		save(t, in, tracegen.Save(rng, lines))
		trace, findings, err := retrace.Load(t.Context(), filepath.Join(in, "trace.txt"), retrace.LoadOptions{})
		if len(findings) > 0 || err != nil {
			t.Fatal(seed, findings, err)
		}
		if differences := write(t, trace, seed|1, out); len(differences) > 0 {
			t.Fatalf("seed %d: got the differences %+v", seed, differences)
		}
		wantFiles(t, out, filesIn(t, in))
	}
}

// A diary holds all that the hooks tell of each action, with names in place of ids.
type diary struct {
	tracing.NopTracer
	contents tracing.Contents
	entries  []diaryEntry
}

type diaryEntry struct {
	time, took float64
	rank       tracing.Rank
	region     string
	site       tracing.Site
	bytes      int64
}

func (d *diary) CommIn(e *tracing.CommInEvent) {
	entry := diaryEntry{time: e.Time, took: e.Call.Took, rank: e.Rank, bytes: e.Action.SendBytesTo(0)}
	if e.Action.Region != tracing.NoRegion {
		entry.region = d.contents.Regions[e.Action.Region]
	}
	if e.Call.Site != tracing.NoSite {
		entry.site = d.contents.Sites[e.Call.Site]
	}
	d.entries = append(d.entries, entry)
}

func diaryOf(t *testing.T, trace *tracing.Trace) []diaryEntry {
	t.Helper()
	d := &diary{contents: trace.Contents()}
	if _, err := replay.Run(t.Context(), trace, replay.Options{Tracers: []tracing.Tracer{d}}); err != nil {
		t.Fatal(err)
	}
	return d.entries
}

func TestALosslessConversionReplaysAlike(t *testing.T) {
	for seed := range uint64(30) {
		rng, in, out := rand.New(rand.NewPCG(seed, 0)), t.TempDir(), t.TempDir()
		lines := tracegen.Recording(rng, 2+rng.IntN(5), 12)
		var how retrace.LoadOptions
		if untagged := seed%3 == 1; seed%3 > 0 {
			lines = tracegen.Spell(rng, tracegen.Random(rng, tracegen.Options{Ranks: 4, Phases: 12, Untagged: untagged}), untagged)
			if untagged {
				how.TIT.Dialect = reader.Untagged
			}
		}
		save(t, in, tracegen.Save(rng, lines))
		trace, _, err := retrace.Load(t.Context(), filepath.Join(in, "trace.txt"), how)
		if err != nil {
			t.Fatal(seed, err)
		}
		if _, err := reader.Write(t.Context(), trace, out, reader.WriteOptions{Lossless: true, Split: seed%2 == 0}); err != nil {
			t.Fatal(seed, err)
		}
		again := load(t, filepath.Join(out, "trace.txt"))
		run := func(c tracing.Contents) []any {
			return []any{c.Hosts, c.Measured, c.Exact, c.Programs[1].Start, c.Programs[1].End}
		}
		if !slices.Equal(diaryOf(t, again), diaryOf(t, trace)) || !reflect.DeepEqual(run(again.Contents()), run(trace.Contents())) {
			t.Fatalf("seed %d: the conversion differs:\n%.3000s", seed, filesIn(t, out))
		}
	}
}

// A faultyHook changes each event of one kind.
type faultyHook struct {
	*tit.Writer
	kind  tracing.Kind
	fault func(*tracing.CommInEvent)
}

func (w faultyHook) CommIn(e *tracing.CommInEvent) {
	faulty := *e
	if e.Action.Kind == w.kind && e.Rank == 0 {
		w.fault(&faulty)
	}
	w.Writer.CommIn(&faulty)
}

func TestNamedValuesComeFromTheHooks(t *testing.T) {
	const source = `0 comm a 0-1
0 comm b 0-1
0 site 7 f
0 enter x
0 isend  1 3 8 4B comm=a req=5 site=7 took=1e-3
0 compute 2e-3s
0 wait req=5
0 alltoallv 1:4 - 0 0
0 leave x
1 recv 0 3 8 4B comm=a
1 alltoallv - 0:4 0 0
`
	type event = tracing.CommInEvent
	for _, c := range []struct {
		kind      tracing.Kind
		fault     func(*event)
		was, want string
	}{
		{tracing.Isend, func(e *event) { e.Call.Took = 2 }, "took=1e-3", "took=2"},
		{tracing.Isend, func(e *event) { e.Call.Site = tracing.NoSite }, " site=7 took=1e-3", " took=0.001"},
		{tracing.Isend, func(e *event) { e.Action.Handle = 6 }, "req=5 site=7 took=1e-3", "req=6 site=7 took=0.001"},
		{tracing.Isend, func(e *event) { e.Action.Tag = 4 }, "isend  1 3", "isend  1 4"},
		{tracing.Isend, func(e *event) { e.Action.SendType = tracing.Derived(5) }, "isend  1 3 8 4B", "isend  1 3 8 5B"},
		{tracing.Isend, func(e *event) { e.Action.Comm = 2 }, "  1 3 8 4B comm=a req=5 site=7 took=1e-3", " 1 3 8 4B comm=b req=5 site=7 took=0.001"},
		{tracing.Compute, func(e *event) { e.Action.InSeconds = false }, "2e-3s", "0.002"},
		{tracing.Wait, func(e *event) { e.Action.Handle = 0 }, "wait req=5", "wait req=-"},
		{tracing.Enter, func(e *event) { e.Action.Region = tracing.NoRegion }, "enter x", "enter -"},
		{tracing.Alltoallv, func(e *event) { e.Action.Extra = &tracing.Extra{Sends: []tracing.Block{{Peer: 0, Count: 4}}} }, "1:4 -", "0:4 -"},
	} {
		out := t.TempDir()
		writer := faultyHook{tit.New(out), c.kind, c.fault}
		run(t, loadText(t, source), 1, writer)
		if err := writer.Close(); err != nil {
			t.Fatal(err)
		}
		wantFiles(t, out, map[string]string{"t.txt": strings.Replace(source, c.was, c.want, 1)})
	}
}

func TestARecordingCutAnywhereIsPartialAndComesBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	lines := tracegen.Recording(rng, 3, 3)
	for r := range lines { // a recorder defines a communicator before it is used
		lines[r] = slices.Insert(lines[r], 1, slices.DeleteFunc(slices.Concat(lines...), func(line string) bool { return !strings.Contains(line, " comm ") })...)
	}
	files := map[string]string{"trace.txt": "0\n1\n2\n", "0": strings.Join(lines[0], "\n"), "2": strings.Join(lines[2], "\n")}
	whole := strings.Join(lines[1], "\n")
	for kept := -1; kept < strings.LastIndex(whole, "finalize")+len("finalize"); kept += 1 + rng.IntN(25) {
		in, out := t.TempDir(), t.TempDir()
		if kept >= 0 {
			files["1"] = whole[:kept]
		}
		save(t, in, files)
		trace, _, err := retrace.Load(t.Context(), filepath.Join(in, "trace.txt"), retrace.LoadOptions{Partial: true})
		if err != nil || !trace.Partial() {
			t.Fatalf("cut after %q: %v", files["1"], err)
		}
		write(t, trace, 1, out)
		wantFiles(t, out, files)
	}
}

func TestAnArchiveConvertsWithoutLoss(t *testing.T) {
	for seed := range uint64(4) {
		rng, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		save(t, dir, map[string]string{"t": strings.Join(slices.Concat(tracegen.Recording(rng, 4, 12)...), "\n")})
		archive := otf2.New(dir)
		run(t, load(t, filepath.Join(dir, "t")), 0, archive)
		if err := archive.Close(); err != nil {
			t.Fatal(err)
		}
		trace := load(t, filepath.Join(dir, "traces.otf2"))
		if _, err := reader.Write(t.Context(), trace, dir, reader.WriteOptions{Lossless: true}); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(diaryOf(t, load(t, filepath.Join(dir, "trace.txt"))), diaryOf(t, trace)) {
			t.Errorf("seed %d: the conversion replays differently", seed)
		}
	}
}
