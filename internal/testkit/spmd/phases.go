package spmd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// Followed names the phases that can be extrapolated, and Unfollowed those that cannot.
var (
	Followed = []string{"halo", "shift", "handshake", "wavefront", "neighbours", "dot", "hotspot", "overlap", "transpose", "panels",
		"collect", "shares", "uneven", "funnel", "replies", "iterate", "sockets"}
	Unfollowed = []string{"butterfly", "tree", "pairwise", "farm"}
)

// tiny is the seconds between two calls that have no work between them.
const tiny = 2e-7

var phases = map[string]func(*writer){
	"halo": (*writer).halo,

	// Blocking exchanges, whose tags name their senders, after some polls.
	"shift": func(w *writer) {
		w.call(tiny, "poll %d %.4gs", 100+w.rank%3, w.share(0.01))
		for axis := range w.sides {
			to, from := w.beside(axis, 1, true), w.beside(axis, -1, true)
			w.call(tiny, "sendRecv %d %d %[1]d %[3]d 8B 8B sendtag=%d recvtag=%[3]d", w.face(axis), to, from, w.rank)
		}
	},

	// Even ranks send first, and odd ones receive first.
	"handshake": func(w *writer) {
		axis := len(w.sides) - 1
		for turn := range 2 {
			to, from := w.beside(axis, 1, false), w.beside(axis, -1, false)
			if sends := w.at(axis)%2 == turn; sends && to >= 0 {
				w.call(tiny, "Ssend %d 70 %d 8B", to, w.face(axis))
			} else if !sends && from >= 0 {
				w.call(tiny, "probe %d 70", from)
				w.call(tiny, "recv %d 70 %d 8B", from, w.face(axis))
			}
		}
	},

	"wavefront": func(w *writer) {
		for axis := range w.sides {
			if from := w.beside(axis, -1, false); from >= 0 {
				w.call(tiny, "recv %d 80 %d 8B", from, w.face(axis))
			}
		}
		w.call(w.share(0.01), "comm_size")
		for axis := range w.sides {
			if to := w.beside(axis, 1, false); to >= 0 {
				w.call(tiny, "send %d 80 %d 8B", to, w.face(axis))
			}
		}
	},

	"neighbours": func(w *writer) {
		var blocks []string
		for axis := range w.sides {
			for _, steps := range []int{-1, 1} {
				if peer := w.beside(axis, steps, w.Wraps); peer >= 0 {
					blocks = append(blocks, fmt.Sprintf("%d:%d", peer, w.face(axis)))
				}
			}
		}
		w.call(w.share(0.01), "neighbor_alltoallv %s %[1]s 8B 8B", strings.Join(blocks, ","))
	},

	// Each rank has a few peers at random, as the parts of a mesh do.
	"mesh": func(w *writer) {
		var peers []int
		for rank := range w.ranks {
			draw := rand.New(rand.NewPCG(uint64(w.ranks), uint64(rank)))
			for range 3 {
				if peer := (rank + 1 + draw.IntN(w.ranks-1)) % w.ranks; rank == w.rank {
					peers = append(peers, peer)
				} else if peer == w.rank {
					peers = append(peers, rank)
				}
			}
		}
		w.exchange(peers, peers, func(int) (tag, doubles int) { return 90, int(w.share(50000)) })
	},

	"dot": func(w *writer) { w.call(w.share(0.05)+2e-5, "allreduce 1 0 8B") },

	// One rank in the middle has a task of its own.
	"hotspot": func(w *writer) {
		work := w.share(0.05)
		if w.rank == w.ranks/2 {
			work += 1e-3
		}
		w.call(work, "barrier")
	},

	"overlap": func(w *writer) {
		w.call(tiny, "iallreduce 16 0 8B req=1")
		w.call(w.share(0.02), "wait req=1")
	},

	"transpose": func(w *writer) {
		comm, size := w.lineComm(0)
		w.call(w.share(0.02), "alltoall %d %[1]d 8B 8B comm=%s", int(w.share(4e6))/size, comm)
	},

	"panels": func(w *writer) {
		comm, size := w.lineComm(len(w.sides) - 1)
		w.call(w.share(0.02), "bcast 2000 %d 8B comm=%s", size-1, comm)
	},

	// The root has work of its own, which grows with the ranks.
	"collect": func(w *writer) {
		own := func(rank int) int { return int(w.share(1e5)) * (2 + rank%3) }
		if w.rank > 0 {
			w.call(w.share(0.02), "gatherv %d - 0 8B 8B", own(w.rank))
			w.call(tiny, "scatter 0 4 0 8B 8B")
			return
		}
		w.call(w.share(0.02), "gatherv %d %s 0 8B 8B", own(0), w.counts(own))
		w.call(5e-6*float64(w.ranks), "scatter 4 4 0 8B 8B")
	},

	"shares": func(w *writer) {
		own := func(rank int) int { return 4 + 4*(rank%2) }
		w.call(w.share(0.02), "allgatherv %d %s 8B 8B", own(w.rank), w.counts(own))
		w.call(tiny, "reducescatter %s 0 8B", w.counts(own))
	},

	"uneven": func(w *writer) {
		comm, size := w.lineComm(0)
		var blocks []string
		for peer := range size {
			blocks = append(blocks, fmt.Sprintf("%d:%d", peer, int(w.share(1e6))/size*(3+(peer+w.at(0))%2)))
		}
		w.call(w.share(0.02), "alltoallv %s %[1]s 8B 8B comm=%s", strings.Join(blocks, ","), comm)
	},

	"funnel": func(w *writer) {
		if w.rank > 0 {
			w.call(tiny, "send 0 91 100 8B")
		}
		for from := 1; w.rank == 0 && from < w.ranks; from++ {
			w.call(3e-6, "recv %d 91 100 8B", from)
		}
	},

	// The last rank has a request for each other one.
	"replies": func(w *writer) {
		last := w.ranks - 1
		if w.rank < last {
			w.call(tiny, "recv %d 92 10 8B", last)
			return
		}
		for to := range last {
			w.call(tiny, "isend %d 92 10 8B req=%d", to, to+1)
		}
		for to := range last {
			w.call(tiny, "wait req=%d", to+1)
		}
	},

	// A solver that needs more iterations on more ranks.
	"iterate": func(w *writer) {
		for range int(math.Round(math.Sqrt(float64(w.ranks)))) {
			w.halo()
			w.call(w.share(0.005), "allreduce 2 0 8B")
		}
	},

	// Groups of four, at any size.
	"sockets": func(w *writer) {
		first := w.rank / 4 * 4
		if w.step == 0 {
			w.line("comm socket%d %[1]d-%d", first, min(first+3, w.ranks-1))
		}
		w.call(w.share(0.01), "reduce 100 0 0 8B comm=socket%d", first)
	},

	"butterfly": func(w *writer) {
		for bit := 1; bit < w.ranks; bit *= 2 {
			if peer := w.rank ^ bit; peer < w.ranks {
				w.call(tiny, "sendRecv 9000 %d 9000 %[1]d 8B 8B sendtag=93 recvtag=93", peer)
			}
		}
	},

	"tree": func(w *writer) {
		for child := 2*w.rank + 1; child < min(2*w.rank+3, w.ranks); child++ {
			w.call(tiny, "recv %d 94 9000 8B", child)
		}
		if w.rank > 0 {
			w.call(tiny, "send %d 94 9000 8B", (w.rank-1)/2)
		}
	},

	"pairwise": func(w *writer) {
		for ahead := 1; ahead < w.ranks; ahead++ {
			w.call(tiny, "sendRecv 10 %d 10 %d 8B 8B sendtag=95 recvtag=95", (w.rank+ahead)%w.ranks, (w.rank-ahead+w.ranks)%w.ranks)
		}
	},

	// A fixed number of tasks, dealt out in turn.
	"farm": func(w *writer) {
		for task := range 512 {
			if worker := 1 + task%(w.ranks-1); w.rank == 0 {
				w.call(tiny, "send %d 96 10 8B", worker)
			} else if w.rank == worker {
				w.call(1e-3, "recv 0 96 10 8B")
			}
		}
	},
}

func (w *writer) halo() {
	var sources, destinations []int
	for axis := range w.sides {
		sources = append(sources, w.beside(axis, 1, w.Wraps), w.beside(axis, -1, w.Wraps))
		destinations = append(destinations, w.beside(axis, -1, w.Wraps), w.beside(axis, 1, w.Wraps))
	}
	w.exchange(sources, destinations, func(i int) (tag, doubles int) { return 50 + i, w.face(i / 2) })
}

// exchange posts receives and sends, but for peers of -1, and waits for all.
func (w *writer) exchange(sources, destinations []int, message func(int) (tag, doubles int)) {
	var requests []string
	for call, peers := range slices.All([][]int{sources, destinations}) {
		for i, peer := range peers {
			if tag, doubles := message(i); peer >= 0 {
				requests = append(requests, fmt.Sprint(len(requests)+1))
				w.call(tiny, "%s %d %d %d 8B req=%d", []string{"irecv", "isend"}[call], peer, tag, doubles, len(requests))
			}
		}
	}
	w.call(tiny, "waitall req=%s", strings.Join(requests, ","))
}

// counts returns a list with a count for each rank.
func (w *writer) counts(of func(rank int) int) string {
	words := make([]string, w.ranks)
	for rank := range words {
		words[rank] = fmt.Sprint(of(rank))
	}
	return strings.Join(words, " ")
}
