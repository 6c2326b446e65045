package workload

// The workloads that are spelled as retrace record spells a run, with sites and measured times.
var (
	// Exchange has four calls a step: an exchange with a partner, and an allreduce.
	Exchange = Workload{Name: "exchange", Ranks: 2, Steps: 1000, step: exchange, network: crossbar, isRecording: true}
	// Pairs has the three calls of the exchange alone, so that no pair ever hears of another.
	Pairs = Workload{Name: "pairs", Ranks: 1024, Steps: 1000, step: pairs, network: crossbar, isRecording: true}
	// Stencil has an exchange with six neighbours a step, and an allreduce.
	Stencil = Workload{Name: "stencil", Ranks: 512, Steps: 30, step: stencil, network: fatTree, isRecording: true}
)

func stencil(r *rank, _ int) {
	for flip, action := range []string{"irecv", "isend"} {
		for face := range 6 {
			peer, _ := r.neighbour(3, face/2, 1-2*(face%2))
			r.recordedCall("%s %d %d %d 8B req=%d", action, peer, face^flip^1, 1024<<(face/2), 1+6*flip+face)
		}
	}
	r.recordedCall("waitall req=1,2,3,4,5,6,7,8,9,10,11,12")
	r.do("compute %de-6s", 900+r.rng.IntN(200))
	r.do("allreduce 1 0 8B site=1 took=1e-5")
}

// recordedCall writes a short computation, and a call with its site and its measured time.
func (r *rank) recordedCall(format string, args ...any) {
	r.do("compute %de-9s", 50+r.rng.IntN(1000))
	r.do(format+" site=1 took=%de-9", append(args, 50+r.rng.IntN(5000))...)
}

func exchange(r *rank, step int) { recordedStep(r, step, true) }

func pairs(r *rank, step int) { recordedStep(r, step, false) }

func recordedStep(r *rank, step int, reduces bool) {
	call := r.recordedCall
	partner, count := r.id^1, 100+step/20%100
	call("irecv %d 0 %d 8B req=1", partner, count)
	call("send %d 0 %d 8B", partner, count)
	call("wait req=1")
	if reduces {
		call("allreduce 1 0 8B")
	}
}
