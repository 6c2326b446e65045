package tit_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

func load(t rapid.TB, path string, options tit.Options) *tracing.Trace {
	t.Helper()
	trace, _, err := retrace.Load(context.Background(), path, retrace.LoadOptions{TIT: options})
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func TestWriteChoosesFormsThatSimGridTakes(t *testing.T) {
	for _, c := range []struct{ name, text, want, findings string }{
		{"every field and digit", "0 compute 1.23456789e6|0 Bcast 5|0 sleep 1e-9", "0 compute 1234567.89|0 bcast 5 0 6 |0 sleep 1e-09", ""},
		{"latest of two alike", "0 isend 1 5|0 isend 1 6|0 wait|0 wait|1 recv 0 5|1 recv 0 6",
			"0 isend 1 0 5 6|0 isend 1 1 6 6|0 wait 0 1 1|0 wait 0 1 0|1 recv 0 0 5 6|1 recv 0 1 6 6", ""},
		{"a new tag is none in use", "0 comm c 0-1|0 send 1 0 5 6|0 send 1 1 5 6|0 send 1 0 5 6 comm=c|1 recv 0 0 5 6|1 recv 0 0 5 6 comm=c|1 recv 0 1 5 6",
			"0 send 1 0 5 6|0 send 1 1 5 6|0 send 1 2 5 6|1 recv 0 0 5 6|1 recv 0 2 5 6|1 recv 0 1 5 6", ""},
		{"spared request", "0 isend 1 1 5 6|0 isend 1 2 5 6|0 waitall 1|0 wait 0 1 1|1 recv 0 1 5 6|1 recv 0 2 5 6",
			"0 isend 1 1 5 6|0 isend 1 2 5 6|0 wait 0 1 2|0 wait 0 1 1|1 recv 0 1 5 6|1 recv 0 2 5 6", ""},
		{"persistent", "0 Start 1 3 40 1|0 wait 0 1 3|1 Start 1 3 40 1|1 wait 0 1 3",
			"0 isend 1 3 40 6|0 wait 0 1 3|1 irecv -555 3 40 6|1 waitall 1", ""},
		{"any source among others", "0 irecv -333 1 5 6|0 isend 0 1 5 6|0 wait -333 0 1|0 wait 0 0 1",
			"0 irecv -555 1 5 6|0 isend 0 1 5 6|0 wait -555 0 1|0 wait 0 0 1", "not-for-simgrid@t:3"},
		{"sendRecv with tags", "0 sendRecv 5 1 5 1 6 6|1 recv 0 3 5 6|1 send 0 4 5 6",
			"0 isend 1 3 5 6|0 irecv 1 4 5 6|0 wait 1 0 4|0 wait 0 1 3|1 recv 0 3 5 6|1 send 0 4 5 6", ""},
		{"unknown count", "0 send 1 0 5 0|1 recv 0 0 -1 0", "0 send 1 0 5 0|1 recv 0 0 40 6", ""},
		{"derived datatype", "0 bcast 5 0 -1", "0 bcast 60 0 6 ", ""},
		{"no such form", "0 Ssend 1 0 5 6|1 recv 0 0 5 6", "0 Ssend 1 0 5 6|1 recv 0 0 5 6", "not-for-simgrid@t:1"},
		{"spared by waitAny", "0 isend 1 5|0 irecv 1 5|0 waitAny 2|0 wait|1 recv 0 5|1 send 0 5",
			"0 isend 1 0 5 6|0 irecv 1 0 5 6|0 waitAny 2|0 wait 1 0 0|1 recv 0 0 5 6|1 send 0 0 5 6", "not-for-simgrid@t:3"},
		{"older one of any source", "0 irecv -555 5|0 irecv -555 6|0 wait|0 wait|1 send 0 5|1 send 0 6",
			"0 irecv -555 0 5 6|0 irecv -555 0 6 6|0 wait -555 0 0|0 waitall 1|1 send 0 0 5 6|1 send 0 0 6 6", "not-for-simgrid@t:3 inexact-conversion@t:3"},
		{"seconds, polls and regions", "0 enter a|0 compute 0.5s took=1|0 poll 9 2s|0 leave a", "0 compute 5000000000|0 compute 20000000000", "inexact-conversion@t:2"},
		{"handles", "0 isend 1 1 5 6 req=1|0 isend 1 2 5 6 req=2|0 isend 1 3 5 6 req=3|0 request_free req=1|0 waitAny req=3|0 test req=-|0 testall req=2|1 recv 0 1 5 6|1 recv 0 2 5 6|1 recv 0 3 5 6",
			"0 isend 1 1 5 6|0 isend 1 2 5 6|0 isend 1 3 5 6|0 wait 0 1 3|0 wait 0 1 2|1 recv 0 1 5 6|1 recv 0 2 5 6|1 recv 0 3 5 6", ""},
		{"probe", "0 send 1 0 5 6|1 probe 0 0|1 recv 0 0 5 6", "0 send 1 0 5 6|1 recv 0 0 5 6", "inexact-conversion@t:2"},
		{"collectives like others", "0 comm_create|0 reducescatter_block 3 0 1 inplace=1|0 alltoallw 1:2 - 24B 24B|1 comm_create|1 reducescatter_block 3 0 1|1 alltoallw - 0:2 24B 24B",
			"0 allreduce 1 0 0 |0 reducescatter 3 3 0 1|0 alltoallv 48 0 48 0 0 0 6 6|1 allreduce 1 0 0 |1 reducescatter 3 3 0 1|1 alltoallv 0 0 0 48 48 0 6 6", ""},
		{"large count", "0 bcast 3e9", "0 bcast 3000000000 0 6 ", "not-for-simgrid@t:1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			enter(t, files{"t": lines(c.text)})
			findings, err := tit.Write(t.Context(), load(t, "t", tit.Options{DerivedSize: 12}), "out", tit.WriteOptions{})
			if err != nil {
				t.Fatal(err)
			}
			if got, err := os.ReadFile("out/trace.txt"); string(got) != lines(c.want) || brief(findings) != c.findings {
				t.Errorf("got [%s] %v\n%swant [%s]\n%s", brief(findings), err, got, c.findings, lines(c.want))
			}
		})
	}
}

func TestWriteRefusesWhatSimGridLacks(t *testing.T) {
	for _, text := range []string{"0 neighbor_alltoall 0:1 0:1", "0 comm c 1,0|0 barrier comm=c|1 barrier comm=c"} {
		enter(t, files{"t": lines(text)})
		_, err := tit.Write(t.Context(), load(t, "t", tit.Options{}), "out", tit.WriteOptions{})
		if _, written := os.Stat("out"); err == nil || !strings.Contains(err.Error(), "--lossless") || written == nil {
			t.Errorf("%s: got %v, and of the output %v", text, err, written)
		}
	}
}

func TestWriteReplacesNoFile(t *testing.T) {
	enter(t, files{"trace.txt": "0 BARRIER"})
	_, err := tit.Write(t.Context(), load(t, "trace.txt", tit.Options{}), ".", tit.WriteOptions{})
	if got, _ := os.ReadFile("trace.txt"); !errors.Is(err, os.ErrExist) || string(got) != "0 BARRIER" {
		t.Errorf("got %v, and the file holds %q", err, got)
	}
}

func TestRandomTracesKeepTheirTimesWhenWritten(t *testing.T) {
	scratch := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(scratch, "")
		if err != nil {
			t.Fatal(err)
		}
		defer os.RemoveAll(dir)
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		options := tracegen.Options{Ranks: rapid.IntRange(2, 6).Draw(t, "ranks"), Phases: rapid.IntRange(1, 12).Draw(t, "phases"), TwoSided: true}
		dialect := rapid.SampledFrom([]tit.Dialect{tit.Tagged, tit.Untagged}).Draw(t, "dialect")
		options.Untagged = dialect == tit.Untagged
		text := strings.Join(slices.Concat(tracegen.Spell(rng, tracegen.Random(rng, options), options.Untagged)...), "\n")
		if err := os.WriteFile(filepath.Join(dir, "t"), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		trace := load(t, filepath.Join(dir, "t"), tit.Options{Dialect: dialect})
		findings, err := tit.Write(t.Context(), trace, dir, tit.WriteOptions{Split: rapid.Bool().Draw(t, "split")})
		if err != nil || strings.Contains(brief(findings), "inexact") {
			t.Fatal(err, findings)
		}
		// Overheads make the order of the waits count. A waitall pays that of its receives
		// in their order of arrival, which the waits that replace it cannot know.
		config := []string{"smpi/ois:0:2e-5:0"}
		if !trace.Any(func(a *tracing.Action) bool { return a.Spared }) {
			config = append(config, "smpi/or:0:1e-5:0")
		}
		got, want := ends(t, load(t, filepath.Join(dir, "trace.txt"), tit.Options{}), config), ends(t, trace, config)
		if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-9*b }) {
			t.Fatalf("the ranks end at %v, want %v, for\n%s", got, want, text)
		}
	})
}

func ends(t *rapid.T, trace *tracing.Trace, config []string) (dates []float64) {
	result, err := replay.Run(t.Context(), trace, replay.Options{Config: config})
	if err != nil {
		t.Fatal(err)
	}
	for _, rank := range result.Jobs[0].Ranks {
		dates = append(dates, rank.End)
	}
	return dates
}

func TestALongTraceIsWrittenInOrderOnAnyCores(t *testing.T) {
	// Ranks of all lengths, one of which is longer than a core holds back. Only the later ones have measured seconds.
	var text, want strings.Builder
	for rank, length := range []int{200_000, 1, 300_000, 5, 20_000, 3, 9000, 9000, 1} {
		for i := range length {
			if fmt.Fprintf(&want, "%d compute %d0000000000\n", rank, i+1); rank < 2 {
				fmt.Fprintf(&text, "%d compute %de10\n", rank, i+1)
			} else {
				fmt.Fprintf(&text, "%d compute %ds\n", rank, i+1)
			}
		}
	}
	enter(t, files{"t": text.String()})
	trace := load(t, "t", tit.Options{})
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	for dir, split := range map[string]bool{"merged": false, "split": true} {
		findings, err := tit.Write(t.Context(), trace, dir, tit.WriteOptions{Split: split})
		if err != nil || brief(findings) != "inexact-conversion@t:200002" {
			t.Fatalf("%s: %v, [%s]", dir, err, brief(findings))
		}
		paths := []string{"merged/trace.txt"}
		if split {
			paths, _ = filepath.Glob("split/trace.txt_files/*")
		}
		var got []byte
		for _, path := range paths {
			content, _ := os.ReadFile(path)
			got = append(got, content...)
		}
		if string(got) != want.String() {
			t.Errorf("the %s output differs", dir)
		}
	}
}
