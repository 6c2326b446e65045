package workload

import (
	"fmt"
	"math"
	"strings"
)

// The workloads with uneven sizes and partners, at their standard sizes.
var (
	Sparse     = Workload{Name: "sparse", Ranks: 128, Steps: 60, stepAll: sparse, network: thinFatTree}
	Master     = Workload{Name: "master", Ranks: 200, Steps: 800, stepAll: master, network: thinFatTree}
	Alltoallv  = Workload{Name: "alltoallv", Ranks: 16, Steps: 800, stepAll: alltoallv, network: thinFatTree}
	Poll       = Workload{Name: "poll", Ranks: 100, Steps: 300, stepAll: poll, network: thinFatTree}
	Iallreduce = Workload{Name: "iallreduce", Ranks: 8, Steps: 200, step: iallreduce, network: thinFatTree}

	// Irregular has those that SimGrid can replay.
	Irregular = []Workload{Sparse, Master, Alltoallv, Poll}
)

// between draws a number whose logarithm is uniform.
func (r *rank) between(low, high float64) int { return int(low * math.Pow(high/low, r.rng.Float64())) }

// sparse sends to six random peers of each rank, as a graph or particle code does.
func sparse(ranks []*rank) {
	type message struct{ from, to, tag, size int }
	var messages []message
	for _, r := range ranks {
		for tag := range 6 {
			to := (r.id + 1 + r.rng.IntN(r.size-1)) % r.size
			messages = append(messages, message{r.id, to, tag, r.between(1e3, 1e6)})
		}
	}
	for _, m := range messages {
		ranks[m.to].do("irecv %d %d %d 6", m.from, m.tag, m.size)
	}
	for _, m := range messages {
		ranks[m.from].do("isend %d %d %d 6", m.to, m.tag, m.size)
	}
	for _, r := range ranks {
		r.do("waitall 1")
		r.do("compute %d", r.between(1e5, 1e6))
	}
}

// master has rank 0 hand out tasks, and take the results as they come.
func master(ranks []*rank) {
	const anySource = -555
	for _, worker := range ranks[1:] {
		size := worker.between(1e3, 2e5)
		ranks[0].do("send %d 1 %d 6", worker.id, size)
		worker.do("recv 0 1 %d 6", size)
		worker.do("compute %d", worker.between(1e5, 1e8))
		worker.do("send 0 2 %d 6", worker.between(1e3, 2e5))
	}
	for range ranks[1:] {
		ranks[0].do("recv %d 2 200000 6", anySource)
	}
}

// alltoallv gives every pair its own size.
func alltoallv(ranks []*rank) {
	n := len(ranks)
	sizes := make([]int, n*n)
	for i := range sizes {
		if from, to := i/n, i%n; from != to {
			sizes[i] = ranks[from].between(1e3, 1e5)
		}
	}
	counts := func(first, stride int) string {
		var list strings.Builder
		total := 0
		for i := range n {
			total += sizes[first+i*stride]
			fmt.Fprintf(&list, " %d", sizes[first+i*stride])
		}
		return fmt.Sprint(total, list.String())
	}
	for _, r := range ranks {
		r.do("compute %d", r.between(1e5, 1e6))
		r.do("alltoallv %s %s 6 6", counts(r.id*n, 1), counts(r.id, n))
	}
}

// poll is a ring that tests its receive between short computations.
func poll(ranks []*rank) {
	sizes := make([]int, len(ranks))
	for _, r := range ranks {
		sizes[r.id] = r.between(1e4, 1e7)
	}
	for _, r := range ranks {
		left, right := (r.id+r.size-1)%r.size, (r.id+1)%r.size
		r.do("irecv %d 0 %d 6", left, sizes[left])
		r.do("isend %d 0 %d 6", right, sizes[r.id])
		for range 20 {
			r.do("compute %d", r.between(1e4, 1e5))
			r.do("test %d %d 0", left, r.id)
		}
		r.do("waitall 2")
	}
}

// iallreduce leaves the collectives of all steps pending until the last.
func iallreduce(r *rank, step int) {
	r.do("iallreduce %d 0 0", 100+step)
	if step == r.steps-1 {
		r.do("waitall %d", r.steps)
	}
}
