package stacks

import (
	"maps"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Share is the part of a helper's work that was done at a site.
type Share struct {
	Site tracing.SiteID
	Part float64
}

// tally keeps a sample of a helper for that alone, in case it gets a stream of its own.
func (s *Sampler) tally(helper uint32, path []*frame, ticks float64) {
	if s.helpers[helper] == nil {
		s.helpers[helper] = map[tracing.SiteID]float64{}
	}
	s.helpers[helper][s.tree.sampleSite(path)] += ticks
}

// EndHelper returns where a helper has worked, and frees its number.
func (s *Sampler) EndHelper(helper uint32) (shares []Share) {
	ticks := s.helpers[helper]
	delete(s.helpers, helper)
	all := sum(ticks)
	for _, site := range slices.Sorted(maps.Keys(ticks)) {
		shares = append(shares, Share{site, ticks[site] / all})
	}
	return shares
}
