package collective

import (
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
)

type pair struct {
	src, dst tracing.Rank
	channel  tracing.Kind
}

// traffic returns how many sends and receives the ranks post.
func traffic(t *testing.T, a *tracing.Action, size, root tracing.Rank) (sends, recvs map[pair]int) {
	sends, recvs = map[pair]int{}, map[pair]int{}
	for rank := range size {
		var s Schedule
		if err := new(Selector).Start(&s, Call{a, size, rank, root}); err != nil {
			t.Fatal(err)
		}
		for ops := s.Next(); len(ops) > 0; ops = s.Next() {
			for _, op := range ops {
				switch {
				case op.Opcode == Wait || op.Opcode == Waitall:
				case op.Peer == rank || op.Peer < 0 || op.Peer >= size:
					t.Fatalf("%v of %d ranks: rank %d talks to %d", a.Kind, size, rank, op.Peer)
				case op.Opcode == Recv || op.Opcode == Irecv:
					recvs[pair{op.Peer, rank, op.Channel}]++
				default:
					sends[pair{rank, op.Peer, op.Channel}]++
				}
			}
		}
	}
	return sends, recvs
}

func TestEverySendHasItsReceive(t *testing.T) {
	for _, kind := range tracing.Kinds() {
		for size := tracing.Rank(1); size <= 37 && kind.IsCollective(); size++ {
			for _, count := range []int64{1, 100, 600_000} {
				a, root := tracing.NewAction(kind), tracing.Rank(0)
				a.SendCount, a.RecvCount, a.SendType, a.RecvType = count, count, tracing.Byte, tracing.Byte
				if kind.HasRoot() {
					root = size / 2
				}
				if kind.Blocking() == tracing.ReduceScatter && count > 1 {
					a.Extra = &tracing.Extra{RecvCounts: make([]int64, size)}
					a.Extra.RecvCounts[0] = count
				}
				sends, recvs := traffic(t, &a, size, root)
				for p, n := range sends {
					if recvs[p] != n {
						t.Fatalf("%v of %d ranks: %+v has %d sends and %d receives", kind, size, p, n, recvs[p])
					}
				}
				if len(sends) != len(recvs) || len(sends) < int(size)-1 {
					t.Fatalf("%v of %d ranks: %d pairs send and %d receive", kind, size, len(sends), len(recvs))
				}
			}
		}
	}
}
