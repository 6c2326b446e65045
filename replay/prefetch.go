package replay

import (
	"github.com/retrace-mpi/retrace/replay/internal/network"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
	"github.com/retrace-mpi/retrace/tracing"
)

// prefetchProcesses prefetches what a batch of processes will touch when they are resumed.
func (e *engine) prefetchProcesses(batch []tracing.PID) {
	for _, pid := range batch {
		p := &e.processes[pid]
		slab.Prefetch(&p.outstanding)
		slab.Prefetch(&p.steps)
	}
	for _, pid := range batch {
		p := &e.processes[pid]
		if next := int(p.index) + 1; next < len(p.steps) {
			slab.Prefetch(&p.steps[next])
		}
	}
}

// prefetchArrivals does the same for messages that have arrived.
func (e *engine) prefetchArrivals(batch []network.Arrival) {
	for _, a := range batch {
		slab.Prefetch(&e.messages[a.Owner])
	}
	for _, a := range batch {
		m := &e.messages[a.Owner]
		slab.Prefetch(&e.processes[m.Src])
		slab.Prefetch(&e.processes[m.Dst])
	}
}
