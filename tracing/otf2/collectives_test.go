package otf2

import (
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
)

func TestBlocksFromTotals(t *testing.T) {
	// Rank 1 of 5, with blocks of 8 bytes unless they are uneven.
	tests := []struct {
		about          string
		kind           tracing.Kind
		isRoot         bool
		sent, received uint64
		send, recv     uint64
	}{
		{"root", tracing.Bcast, true, 40, 8, 8, 8},
		{"a root that receives nothing", tracing.Bcast, true, 40, 0, 8, 8},
		{"a root that counts only the others", tracing.Bcast, true, 32, 0, 8, 8},
		{"leaf", tracing.Bcast, false, 0, 8, 8, 8},
		{"root", tracing.Reduce, true, 8, 40, 8, 8},
		{"in place", tracing.Reduce, true, 0, 32, 8, 8},
		{"leaf", tracing.Gather, false, 8, 0, 8, 8},
		{"root", tracing.Scatter, true, 40, 8, 8, 8},
		{"in place", tracing.Scatter, true, 32, 0, 8, 8},
		{"leaf", tracing.Scatter, false, 0, 8, 8, 8},
		{"plain", tracing.Allreduce, false, 40, 40, 8, 8},
		{"in place", tracing.Allreduce, false, 32, 32, 8, 8},
		{"plain", tracing.Alltoall, false, 40, 40, 8, 8},
		{"plain", tracing.Scan, false, 32, 16, 8, 8},
		{"plain", tracing.Exscan, false, 24, 8, 8, 8},
		{"counted over all", tracing.Scan, false, 40, 40, 8, 8},
		{"root", tracing.Gatherv, true, 3, 52, 3, 10},
		{"root", tracing.Scatterv, true, 53, 3, 11, 3},
		{"uneven", tracing.Allgatherv, false, 15, 50, 3, 10},
		{"uneven", tracing.Alltoallv, false, 12, 100, 2, 20},
		{"uneven", tracing.ReduceScatter, false, 40, 5, 8, 8},
	}
	for _, test := range tests {
		totals := totals{sent: test.sent, received: test.received, ranks: 5, me: 1, isRoot: test.isRoot}
		if send, recv := totals.blocks(test.kind); send != test.send || recv != test.recv {
			t.Errorf("%v, %s: got %d and %d, want %d and %d", test.kind, test.about, send, recv, test.send, test.recv)
		}
	}
}

func TestTheMiddleRankOfAScan(t *testing.T) {
	middle := totals{sent: 24, received: 24, ranks: 5, me: 2}
	for kind, want := range map[tracing.Kind]uint64{tracing.Scan: 8, tracing.Exscan: 12} {
		if got, _ := middle.blocks(kind); got != want {
			t.Errorf("%v: got %d, want %d", kind, got, want)
		}
	}
}
