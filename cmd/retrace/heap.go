package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/retrace-mpi/retrace/internal/hugepage"
)

// prepareHeap suits the heap to a replay of some tens of milliseconds, which
// would otherwise spend a third of them on page faults and on collecting garbage.
func prepareHeap() {
	if os.Getenv("GOGC") != "" {
		return
	}
	// The first collection of note comes at 32 MB, not at 4. Most replays
	// are over by then, and nearly all that they allocate is live.
	usual := debug.SetGCPercent(800)
	// Go has no setting for huge pages, but it reuses the addresses of what it has freed.
	hugepage.Advise(make([]byte, 12*hugepage.Size))
	runtime.GC()
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
