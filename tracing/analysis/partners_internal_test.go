package analysis

import (
	"slices"
	"testing"
)

func TestNeighboursSurviveAnAllToAll(t *testing.T) {
	const ranks = 4096
	c := newPartnerCounter(ranks)
	for range 3 {
		for dst := range row(ranks) {
			c.add(7, dst, 8)
		}
		c.add(7, 6, 1000)
		c.add(9, 7, 1000)
	}
	got := c.report()
	if len(got.Pairs) > c.room+1 || !slices.Equal(got.Trimmed, []int{7}) {
		t.Errorf("%d pairs, trimmed %v", len(got.Pairs), got.Trimmed)
	}
	for _, want := range []TrafficCell{{7, 6, 6, 3024}, {9, 7, 3, 3000}} {
		if !slices.Contains(got.Pairs, want) {
			t.Errorf("%v is not among %v", want, got.Pairs)
		}
	}
}
