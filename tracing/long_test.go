package tracing_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// A diary writes down all that the hooks say of the actions.
type diary struct {
	tracing.NopTracer
	text *strings.Builder
}

func (d diary) CommIn(e *tracing.CommInEvent) {
	a := e.Action
	a.Extra = nil
	fmt.Fprintln(d.text, e.Time, e.Rank, e.Index, e.Position, e.Call, e.Scope.Site, e.Scope.Region, e.Scope.Before, a, e.Action.Extra)
}

// outcomeOf returns the findings about a trace, and what its replay does.
func outcomeOf(t *testing.T, path string) (outcome string, replayed bool) {
	var text strings.Builder
	trace, findings, err := retrace.Load(t.Context(), path, retrace.LoadOptions{Partial: true})
	fmt.Fprintln(&text, findings, err)
	if err == nil {
		_, err = replay.Run(t.Context(), trace, replay.Options{Tracers: []tracing.Tracer{diary{text: &text}}})
		fmt.Fprintln(&text, err)
	}
	return text.String(), err == nil
}

// A long trace goes through the temporary file, and has actions that are not shared. Neither may show in any result.
func TestLittleRoomChangesNothing(t *testing.T) {
	const seeds = 90
	replays := 0
	for seed := range uint64(seeds) {
		rng := rand.New(rand.NewPCG(seed, 0))
		lines := tracegen.Recording(rng, 2+rng.IntN(4), 5)
		if seed%2 == 0 {
			untagged := seed%10 == 0
			lines = tracegen.Spell(rng, tracegen.Random(rng, tracegen.Options{Ranks: 2 + rng.IntN(4), Phases: 8, Untagged: untagged}), untagged)
		}
		switch last := len(lines[1]) - 1; seed % 5 {
		case 1:
			lines[1] = lines[1][:last/2]
		case 2:
			lines[1] = slices.Delete(lines[1], last/2, last/2+1)
		case 3:
			lines[1][last/2] += " 1 2 x"
		}
		dir := t.TempDir()
		for name, data := range tracegen.Save(rng, lines) {
			path := filepath.Join(dir, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, data, 0o600) != nil {
				t.Fatal("cannot write", path)
			}
		}
		want, replayed := outcomeOf(t, filepath.Join(dir, "trace.txt"))
		if replayed {
			replays++
		}
		tracing.WithLittleRoom(rng.IntN(12), func() {
			if got, _ := outcomeOf(t, filepath.Join(dir, "trace.txt")); got != want {
				same := 0
				for same < min(len(got), len(want)) && got[same] == want[same] {
					same++
				}
				t.Errorf("seed %d: after %.200s\n got %.300s\nwant %.300s", seed, want[max(same-200, 0):same], got[same:], want[same:])
			}
		})
	}
	if replays < seeds/2 {
		t.Errorf("only %d of %d traces replay", replays, seeds)
	}
}

// The chunks of a merged file go to several cores, whose parts of each rank must come together in order.
func TestAlternatingRanksKeepTheirOrder(t *testing.T) {
	const ranks, rounds = 300, 200
	var text strings.Builder
	for line := range ranks * rounds {
		fmt.Fprintf(&text, "%d compute %d\n", line%ranks, line+1)
	}
	path := filepath.Join(t.TempDir(), "trace.txt")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	trace, _, err := retrace.Load(t.Context(), path, retrace.LoadOptions{})
	if err != nil || trace.Len() != ranks*rounds {
		t.Fatal(err)
	}
	for r := range tracing.Rank(ranks) {
		for c := trace.Cursor(r); c.Next(); {
			if want := c.Index()*ranks + int(r) + 1; c.Line() != want || c.Action().Amount != float64(want) {
				t.Fatalf("action %d of rank %d is that of line %d", c.Index(), r, c.Line())
			}
		}
	}
}
