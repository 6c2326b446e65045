package main

import "testing"

func TestHeapGrowsByWhatIsScanned(t *testing.T) {
	const mb = 1 << 20
	for _, c := range []struct {
		live, scanned uint64
		percent       int
	}{
		{0, 0, 100}, {16 * mb, mb, 100}, {100 * mb, mb, 32}, {1000 * mb, mb, 25}, {1000 * mb, 600 * mb, 60}, {1000 * mb, 1200 * mb, 100},
	} {
		if got := gcPercent(c.live, c.scanned); got != c.percent {
			t.Errorf("%+v gives %d", c, got)
		}
	}
}
