package export

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/tracing"
)

func TestNumbersAreSpeltAsStrconvDoes(t *testing.T) {
	check := func(t interface{ Fatalf(string, ...any) }, n int64) {
		if got := string(AppendInt([]byte("x"), n)); got != "x"+strconv.FormatInt(n, 10) {
			t.Fatalf("%d is spelt %q", n, got)
		}
	}
	// The two halves of eight digits are split apart, so this tries every value of each.
	for n := range int64(10_000) {
		check(t, n)
		check(t, n*10_000+9999-n)
		if got, want := string(AppendDigits(nil, uint32(n), 6)), fmt.Sprintf("%06d", n); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		check(t, rapid.Int64().Draw(t, "n"))
		x := rapid.Float64().Draw(t, "x")
		if got, err := strconv.ParseFloat(string(AppendFloat(nil, x)), 64); err != nil || got != x {
			t.Fatalf("%v comes back as %v: %v", x, got, err)
		}
	})
	if got := string(AppendFloat(nil, math.Inf(1))); got != "1.7976931348623157e+308" {
		t.Errorf("infinity is spelt %q", got)
	}
}

func TestInFlightBehavesAsAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var f InFlight[int]
		model, next := map[tracing.MessageID]int{}, tracing.MessageID(0)
		for range rapid.IntRange(1, 6).Draw(t, "bursts") {
			stride := rapid.SampledFrom([]tracing.MessageID{1, 3, 512}).Draw(t, "stride")
			for range rapid.IntRange(0, 700).Draw(t, "sends") {
				next += stride
				model[next] = int(next) + 1
				f.Add(next, model[next])
			}
			keep := rapid.IntRange(1, 50).Draw(t, "keep")
			for i, id := range slices.Sorted(maps.Keys(model)) {
				if i%keep == 0 {
					continue
				}
				if got, again := f.Take(id), f.Take(id); got != model[id] || again != 0 {
					t.Fatalf("message %d gives %d and then %d", id, got, again)
				}
				delete(model, id)
			}
		}
		var ids []tracing.MessageID
		for id := range f.All() {
			ids = append(ids, id)
		}
		if !slices.IsSorted(ids) || !maps.Equal(maps.Collect(f.All()), model) {
			t.Fatalf("%v are left, not %v", ids, model)
		}
	})
}

func TestInFlightDoesNotGrowWithMessagesGoneBy(t *testing.T) {
	var f InFlight[int]
	f.Add(1, 1) // never received
	for id := tracing.MessageID(2); id < 100_000; id++ {
		f.Add(id, 0)
		f.Take(id)
	}
	if len(f.ring) > 1024 || len(f.lapped) != 1 {
		t.Errorf("the ring has %d places, and %d messages are lapped", len(f.ring), len(f.lapped))
	}
}
