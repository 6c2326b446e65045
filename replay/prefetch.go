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
		slab.Prefetch(&p.cursor)
		slab.Prefetch(&p.length)
	}
	for _, pid := range batch {
		prefetchStream(&e.processes[pid].cursor, 0)
	}
}

const cacheLine = 64

// prefetchStream prefetches what a cursor reads so many bytes from now.
func prefetchStream(c *tracing.Cursor, bytes int) {
	if ahead := c.Ahead(bytes); ahead != nil {
		slab.Prefetch(ahead)
	}
}

// prefetchArrivals does the same for messages that have arrived.
func (e *engine) prefetchArrivals(batch []network.Arrival) {
	for _, a := range batch {
		slab.Prefetch(&e.messages[max(a.Owner, 0)])
	}
	for _, a := range batch {
		m := &e.messages[max(a.Owner, 0)]
		slab.Prefetch(&e.processes[m.Src])
		slab.Prefetch(&e.processes[m.Dst])
	}
}
