package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// prepareHeap suits the heap to a replay of some tens of milliseconds, which
// would otherwise spend a third of them on page faults and on collecting garbage.
func prepareHeap() {
	adviseHugePages()
	// The first collection comes at 32 MB, not at 4. Most replays are over by then, and nearly all that they allocate is live.
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(800)
		runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
	}
}
