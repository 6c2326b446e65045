package otf2

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/tracing"
)

// sized reads one collective from the totals of each rank.
func sized(by recorder, kind tracing.Kind, ranks, root int64, totals func(rank int64) (sent, received int64)) ([]tracing.Action, loss) {
	c := &comm{group: &group{world: make([]tracing.Rank, ranks)}}
	members := make([]*contribution, ranks)
	for rank := range ranks {
		p := &contribution{comm: c, kind: kind, me: tracing.Rank(rank), root: tracing.Rank(root)}
		p.sent, p.received = totals(rank)
		members[rank] = p
	}
	s := sizer{recorder: by}
	actions := make([]tracing.Action, ranks)
	for rank, b := range s.size(members, true) {
		actions[rank] = tracing.NewAction(kind)
		b.fill(&actions[rank], 0)
	}
	return actions, s.doubt
}

func TestEqualBlocksComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ranks, n := rapid.Int64Range(2, 9).Draw(t, "ranks"), rapid.Int64Range(1, 100).Draw(t, "block")
		root, self := rapid.Int64Range(0, ranks-1).Draw(t, "root"), rapid.Int64Range(0, 1).Draw(t, "not in place")
		all := (ranks - 1 + self) * n
		toRoot := func(rank int64) (int64, int64) {
			if rank == root {
				return self * n, all
			}
			return n, 0
		}
		fromRoot := func(rank int64) (int64, int64) {
			received, sent := toRoot(rank)
			return sent, received
		}
		dense := func(int64) (int64, int64) { return all, all }
		prefix := func(rank int64) (int64, int64) { return (ranks - 1 - rank + self) * n, (rank + self) * n }
		for kind, totals := range map[tracing.Kind]func(int64) (int64, int64){
			tracing.Bcast: fromRoot, tracing.Scatter: fromRoot, tracing.Reduce: toRoot, tracing.Gather: toRoot,
			tracing.Allreduce: dense, tracing.Allgather: dense, tracing.Alltoall: dense, tracing.Scan: prefix, tracing.Exscan: prefix,
		} {
			actions, doubt := sized(scoreP, kind, ranks, root, totals)
			isDense := kind == tracing.Allreduce || kind == tracing.Allgather || kind == tracing.Alltoall
			ambiguous := isDense && all%ranks == 0 && all%(ranks-1) == 0
			if ambiguous != (doubt == maybeInPlace) {
				t.Fatalf("%v: the doubt is %d", kind, doubt)
			}
			for rank, a := range actions {
				if a.SendBytes() != n && (!ambiguous || self == 1) {
					t.Fatalf("%v: rank %d has a block of %d", kind, rank, a.SendBytes())
				}
			}
		}
	})
}

func TestUnevenBlocksComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shares := rapid.SliceOfNDistinct(rapid.Int64Range(0, 1000), 2, 9, rapid.ID).Draw(t, "shares")
		ranks := int64(len(shares))
		root, self := rapid.Int64Range(0, ranks-1).Draw(t, "root"), rapid.Int64Range(0, 1).Draw(t, "not in place")
		// own and all are a rank's block, and all the blocks, as far as they are counted.
		own := func(rank int64) int64 { return self * shares[rank] }
		all := func(rank int64) int64 { return sum(shares) - shares[rank] + own(rank) }
		rooted := func(rank int64) (int64, int64) {
			if rank == root {
				return own(rank), all(rank)
			}
			return shares[rank], 0
		}
		dense := func(rank int64) (int64, int64) { return (ranks - 1 + self) * shares[rank], all(rank) }
		swap := func(totals func(int64) (int64, int64)) func(int64) (int64, int64) {
			return func(rank int64) (int64, int64) {
				received, sent := totals(rank)
				return sent, received
			}
		}
		for kind, totals := range map[tracing.Kind]func(int64) (int64, int64){
			tracing.Gatherv: rooted, tracing.Scatterv: swap(rooted), tracing.Allgatherv: dense, tracing.ReduceScatter: swap(dense),
		} {
			actions, doubt := sized(scoreP, kind, ranks, root, totals)
			for peer, want := range shares {
				got := actions[root].RecvBytesFrom(tracing.Rank(peer))
				if kind == tracing.Scatterv {
					got = actions[root].SendBytesTo(tracing.Rank(peer))
				}
				if travels := !kind.HasRoot() || int64(peer) != root; travels && got != want || doubt != noLoss {
					t.Fatalf("%v: block %d is %d, and the doubt %d", kind, peer, got, doubt)
				}
			}
		}
	})
}

func TestEveryRowAndColumnOfAnAlltoallvAddsUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ranks := rapid.IntRange(2, 7).Draw(t, "ranks")
		cells := rapid.SliceOfN(rapid.Int64Range(0, 1<<40), ranks*ranks, ranks*ranks).Draw(t, "matrix")
		rows, columns := make([]int64, ranks), make([]int64, ranks)
		for i, n := range cells {
			rows[i/ranks] += n
			columns[i%ranks] += n
		}
		if isEven(rows) && isEven(columns) {
			return // which is rounded to equal blocks
		}
		actions, doubt := sized(scoreP, tracing.Alltoallv, int64(ranks), 0, func(rank int64) (int64, int64) { return rows[rank], columns[rank] })
		for i, a := range actions {
			lists := a.Extra
			if sum(lists.SendCounts) != rows[i] || sum(lists.RecvCounts) != columns[i] || slices.Min(lists.SendCounts) < 0 ||
				lists.SendCounts[0] != actions[0].Extra.RecvCounts[i] || doubt != spreadTotals {
				t.Fatalf("rank %d has %+v", i, lists)
			}
		}
	})
}

func TestAnAlltoallvTooWideToSpreadIsAGap(t *testing.T) {
	_, doubt := sized(scoreP, tracing.Alltoallv, maxSpreadRanks+1, 0, func(rank int64) (int64, int64) { return rank, rank })
	if losses[doubt].severity != tracing.Partial {
		t.Errorf("the doubt is %d", doubt)
	}
}
