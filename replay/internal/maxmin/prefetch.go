package maxmin

import (
	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
)

// fetchAhead is called before the i-th flow of a list is handled.
func (s *Solver) fetchAhead(list []Flow, i int) {
	if len(s.flows) >= slab.Large {
		s.fetch(slab.Batch(list, i))
	}
}

func (s *Solver) fetchEntries(batch []eventq.Entry) {
	s.scratch = s.scratch[:0]
	for _, e := range batch {
		s.scratch = append(s.scratch, Flow(e.ID))
	}
	s.fetch(s.scratch)
}

func (s *Solver) fetchCrossing() {
	s.scratch = s.scratch[:0]
	for _, c := range s.crossing {
		s.scratch = append(s.scratch, c.flow)
		slab.Prefetch(&s.flowPlaces[c.flow])
	}
	s.fetch(s.scratch)
}

// fetch brings some flows into the cache, then their uses, then their resources. Each step
// needs the one before, so it is taken for the whole batch, whose misses then overlap.
func (s *Solver) fetch(batch []Flow) {
	for _, id := range batch {
		slab.Prefetch(&s.flows[id])
		slab.Prefetch(&s.flows[id].rateChanges)
	}
	for _, id := range batch {
		if uses := s.flows[id].uses; len(uses) > 0 {
			slab.Prefetch(&uses[0])
			slab.Prefetch(&uses[len(uses)-1])
		}
	}
	for _, id := range batch {
		for _, use := range s.flows[id].uses {
			slab.Prefetch(use.Resource)
		}
	}
}
