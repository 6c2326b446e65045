package inflight

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestTableBehavesAsAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var f Table[int64, int]
		model, next := map[int64]int{}, int64(0)
		for range rapid.IntRange(1, 6).Draw(t, "bursts") {
			stride := rapid.SampledFrom([]int64{1, 3, 512}).Draw(t, "stride")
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
				if got := f.Get(id); got != model[id] {
					t.Fatalf("message %d has %d", id, got)
				}
				if got, again := f.Take(id), f.Take(id); got != model[id] || again != 0 {
					t.Fatalf("message %d gives %d and then %d", id, got, again)
				}
				delete(model, id)
			}
		}
		var ids []int64
		for id := range f.All() {
			ids = append(ids, id)
		}
		if !slices.IsSorted(ids) || !maps.Equal(maps.Collect(f.All()), model) {
			t.Fatalf("%v are left, not %v", ids, model)
		}
	})
}

func TestTableDoesNotGrowWithMessagesGoneBy(t *testing.T) {
	var f Table[int64, int]
	f.Add(1, 1) // never received
	for id := int64(2); id < 100_000; id++ {
		f.Add(id, 0)
		f.Take(id)
	}
	if len(f.ring) > 1024 || len(f.lapped) != 1 {
		t.Errorf("the ring has %d places, and %d messages are lapped", len(f.ring), len(f.lapped))
	}
}
