package tit_test

import (
	"bytes"
	"context"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/tracing"
	reader "github.com/retrace-mpi/retrace/tracing/tit"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

func TestRandomTracesComeBackByteForByte(t *testing.T) {
	scratch := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(scratch, "")
		if err != nil {
			t.Fatal(err)
		}
		defer os.RemoveAll(dir)
		wantRandomTraceBack(t, dir, rapid.Uint64().Draw(t, "seed"), tracegen.Options{
			Ranks:    rapid.IntRange(2, 9).Draw(t, "ranks"),
			Phases:   rapid.IntRange(0, 30).Draw(t, "phases"),
			Lockstep: rapid.Bool().Draw(t, "lockstep"),
			Untagged: rapid.Bool().Draw(t, "untagged"),
		})
	})
}

// Their files span many chunks, which several cores share.
func TestLongRandomTracesComeBack(t *testing.T) {
	for seed := range uint64(6) {
		wantRandomTraceBack(t, t.TempDir(), seed, tracegen.Options{Ranks: 3, Phases: 2500, Untagged: seed%2 == 0})
	}
}

func wantRandomTraceBack(t rapid.TB, dir string, seed uint64, options tracegen.Options) {
	rng := rand.New(rand.NewPCG(seed, 0))
	programs := tracegen.Random(rng, options)
	lines := tracegen.Spell(rng, programs, options.Untagged)
	in, out := filepath.Join(dir, "in"), filepath.Join(dir, "out")
	save(t, in, tracegen.Save(rng, lines))

	var how retrace.LoadOptions
	if options.Untagged && !slices.ContainsFunc(slices.Concat(lines...), isBareWait) {
		how.TIT.Dialect = reader.Untagged
	}
	trace, _, err := retrace.Load(context.Background(), filepath.Join(in, "trace.txt"), how)
	if err != nil {
		t.Fatal(err)
	}
	// A misreading that the re-trace shares would come back too.
	for r, want := range programs {
		rank := tracing.Rank(r)
		if trace.Length(rank) != len(want) {
			t.Fatalf("rank %d has %d actions, want %d", r, trace.Length(rank), len(want))
		}
		for i, got := range trace.Actions(rank) {
			if !bytes.Equal(syntax.AppendLine(nil, rank, &got, len(programs)), syntax.AppendLine(nil, rank, &want[i], len(programs))) {
				t.Fatalf("%q is read as %+v, want %+v", lines[r][i], got, want[i])
			}
		}
	}

	if differences := write(t, trace, seed|1, out); len(differences) > 0 {
		t.Fatalf("got the differences %+v", differences)
	}
	wantFiles(t, out, filesIn(t, in))
}

func isBareWait(line string) bool {
	words := strings.Fields(line)
	return len(words) == 2 && strings.EqualFold(words[1], "wait")
}

func wantFiles(t rapid.TB, dir string, want map[string]string) {
	t.Helper()
	if got := filesIn(t, dir); !maps.Equal(got, want) {
		t.Fatalf("got the files\n%.2000q\nwant\n%.2000q", got, want)
	}
}
