package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// prepareHeap suits the heap to a replay of some tens of milliseconds, which
// would otherwise spend a third of them on page faults and on collecting garbage.
func prepareHeap() {
	adviseHugePages()
	// The first collection comes at 32 MB, not at 4. Most replays are over by then, and nearly all that they allocate is live.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(800)
		paceAfterCollection()
	}
}

const (
	leastGCPercent, mostGCPercent = 25, 100
	leastHeadroom                 = 32 << 20
)

// paceAfterCollection sets how far the heap may grow, after each collection from now on.
func paceAfterCollection() {
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
		metrics.Read(samples)
		debug.SetGCPercent(gcPercent(samples[0].Value.Uint64(), samples[1].Value.Uint64()))
		paceAfterCollection()
	}, struct{}{})
}

// gcPercent lets the heap grow by as much as a collection has to scan. Go lets it double, but
// buffers and timelines hold no pointers and cost a collection nothing, so that would only waste memory.
func gcPercent(live, scanned uint64) int {
	headroom := max(scanned, leastHeadroom)
	return int(min(max(100*headroom/max(live, 1), leastGCPercent), mostGCPercent))
}
