package workload

// The workloads that are spelled as retrace record spells a run, with sites and measured times.
var (
	// Exchange has four calls a step: an exchange with a partner, and an allreduce.
	Exchange = Workload{Name: "exchange", Ranks: 2, Steps: 1000, step: exchange, network: crossbar, isRecording: true}
	// Pairs has the three calls of the exchange alone, so that no pair ever hears of another.
	Pairs = Workload{Name: "pairs", Ranks: 1024, Steps: 1000, step: pairs, network: crossbar, isRecording: true}
)

func exchange(r *rank, step int) { recordedStep(r, step, true) }

func pairs(r *rank, step int) { recordedStep(r, step, false) }

func recordedStep(r *rank, step int, reduces bool) {
	call := func(format string, args ...any) {
		r.do("compute %de-9s", 50+r.rng.IntN(1000))
		r.do(format+" site=1 took=%de-9", append(args, 50+r.rng.IntN(5000))...)
	}
	partner, count := r.id^1, 100+step/20%100
	call("irecv %d 0 %d 8B req=1", partner, count)
	call("send %d 0 %d 8B", partner, count)
	call("wait req=1")
	if reduces {
		call("allreduce 1 0 8B")
	}
}
