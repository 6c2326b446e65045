package replay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/replay"
)

// reversed has rank 0 post n sends of distinct tags, which rank 1 receives,
// and rank 0 waits for, last first.
func reversed(n int) string {
	var b strings.Builder
	for tag := range n {
		fmt.Fprintf(&b, "0 isend 1 %d 99984 6\n", tag)
	}
	for tag := n - 1; tag >= 0; tag-- {
		fmt.Fprintf(&b, "1 recv 0 %d 99984 6\n0 wait 0 1 %[1]d\n", tag)
	}
	return b.String()
}

func TestManyPendingRequests(t *testing.T) {
	const n = 200_000
	want := n * plainTime(99984)
	if got := run(t, parse(t, reversed(n)), plainOptions(t)); !near(got, []float64{want, want}, 1e-9*want) {
		t.Errorf("ranks end at %v, not %v", got, want)
	}
}

// The cost of a request, loading included, should not depend on their number.
func BenchmarkPendingRequests(b *testing.B) {
	for _, n := range []int{20_000, 200_000, 2_000_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			path := write(b, b.TempDir(), "trace.txt", reversed(n))
			for b.Loop() {
				trace, _, err := retrace.Load(b.Context(), path, retrace.LoadOptions{})
				if err != nil {
					b.Fatal(err)
				}
				run(b, trace, replay.Options{})
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/request")
		})
	}
}
