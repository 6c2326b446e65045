package collective

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A schedule fills in stage n of a call. It finds s empty, a Batch and the Last.
type schedule func(c *Call, n int, s *Stage)

// choose is SimGrid's default selector.
func choose(c *Call) schedule {
	switch c.Action.Kind {
	case tracing.Barrier:
		return barrier
	case tracing.Bcast:
		return bcast
	case tracing.Reduce, tracing.Ireduce, tracing.Gather, tracing.Igather, tracing.Gatherv, tracing.Igatherv:
		return gather
	case tracing.Scatter, tracing.Iscatter, tracing.Scatterv, tracing.Iscatterv, tracing.Ibcast:
		return scatter
	case tracing.Allreduce:
		return allreduce
	case tracing.Allgather, tracing.Iallgather, tracing.Allgatherv, tracing.Iallgatherv, tracing.Iallreduce:
		return allgather
	case tracing.Alltoall:
		return chooseAlltoall(c.Size, c.Action.SendBytes())
	case tracing.Ialltoall:
		return linearAlltoall
	case tracing.Alltoallv, tracing.Ialltoallv:
		return alltoallv
	case tracing.ReduceScatter:
		return chooseReduceScatter(c.Action)
	case tracing.IreduceScatter:
		return directReduceScatter
	case tracing.Ibarrier:
		return ibarrier
	default:
		return scan
	}
}

func chooseAlltoall(ranks tracing.Rank, bytes int64) schedule {
	const k, m = 1 << 10, 1 << 20
	within := func(low, high int64) bool { return low <= bytes && bytes < high }
	var bruck, pairwise bool
	switch {
	case ranks <= 2:
		pairwise = bytes < 2 || within(4, 16) || within(64, 256) || within(4*k, 32*k) || bytes >= m
	case ranks < 8:
		pairwise = within(512*k, m)
	case ranks < 16:
	case ranks < 32:
		bruck = within(4, 512)
	case ranks < 64:
		bruck = bytes < 512
	case ranks < 256:
		bruck, pairwise = bytes < k, bytes >= 256*k
	case ranks < 512:
		bruck, pairwise = bytes < k, bytes >= 32*k
	case ranks < 1024:
		bruck, pairwise = bytes < 512, bytes >= 256*k
	case ranks < 2048:
		bruck = bytes < 512
	case ranks < 4096:
		bruck = bytes < k
	default:
		bruck = bytes < 2*k
	}
	switch {
	case bruck:
		return bruckAlltoall
	case pairwise:
		return pairwiseAlltoall
	}
	return linearAlltoall
}

func chooseReduceScatter(a *tracing.Action) schedule {
	const longElements = 524288
	if a.Extra == nil || len(a.Extra.RecvCounts) == 0 {
		return reduceThenScatter
	}
	counts := a.Extra.RecvCounts
	if slices.Min(counts) == slices.Max(counts) {
		return reduceThenScatter
	}
	var total int64
	for _, count := range counts {
		total += count
	}
	if total > longElements {
		return ringReduceScatter
	}
	return doublingReduceScatter
}
