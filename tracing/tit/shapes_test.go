package tit_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

// The reader expects a line to be what followed the one before last time. These loops break that
// by one digit, wherever it stands, in lines of every length and in a file of several chunks.
func TestLinesThatNearlyRepeatAreToldApart(t *testing.T) {
	type send struct{ line, tag int }
	for seed := range uint64(48) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		var want [2][]send
		rank, rankWidth, tagWidth := 0, 1+int(seed%9), 1+int(seed%32)
		for line := 1; line <= 12_000; line++ {
			tag := line % 3
			if rng.IntN(20) == 0 {
				tag += []int{3, 10, 100_000, 100_000_000}[rng.IntN(4)]
			}
			if rng.IntN(50) == 0 {
				rank = 1 - rank
			}
			fmt.Fprintf(&text, "%0*d send 0 %0*d 8 6\n", rankWidth, rank, tagWidth, tag)
			want[rank] = append(want[rank], send{line, tag})
		}
		trace, findings := readText(t, text.String(), tit.Options{})
		for r := range tracing.Rank(len(want)) {
			var got []send
			for c := trace.Cursor(r); c.Next(); {
				got = append(got, send{c.Line(), int(c.Action().Tag)})
			}
			if len(findings) > 0 || !slices.Equal(got, want[r]) {
				t.Fatalf("seed %d: rank %d is misread, with findings %q", seed, r, brief(findings))
			}
		}
	}
}
