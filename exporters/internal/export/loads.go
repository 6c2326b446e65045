package export

import (
	"math"

	"github.com/retrace-mpi/retrace/tracing"
)

// A LoadFilter picks the changes of links' loads that are worth writing. When
// N messages share a link, the end of each changes the rate of all the others,
// and so the load of N links, by one part in N. Leaving out such small changes
// keeps a file linear in its messages, and each load within a fifth of the true one.
type LoadFilter struct {
	run   *tracing.Run
	links map[tracing.LinkID]*shownLoad
	// allowance is how many more small changes pass, so that a run without crowds keeps them all.
	allowance int
}

type shownLoad struct{ load, bandwidth float64 }

const (
	smallChange            = 0.2
	smallChangesPerMessage = 4
)

// NewLoadFilter returns the filter of a run.
func NewLoadFilter(run *tracing.Run) LoadFilter {
	return LoadFilter{run: run, links: map[tracing.LinkID]*shownLoad{}}
}

// CountMessage is to be called for every message that is sent.
func (f *LoadFilter) CountMessage() { f.allowance += smallChangesPerMessage }

// Keeps reports whether to write a change. It always keeps one by which a link becomes idle or full.
func (f *LoadFilter) Keeps(e *tracing.LinkLoadEvent) bool {
	shown := f.links[e.Link]
	if shown == nil {
		shown = &shownLoad{bandwidth: f.run.Link(e.Link).Bandwidth}
		f.links[e.Link] = shown
	}
	full := shown.bandwidth * (1 - 1e-9)
	switch {
	case math.Abs(e.Load-shown.load) > smallChange*e.Load, e.Load >= full && shown.load < full:
	case f.allowance > 0:
		f.allowance--
	default:
		return false
	}
	shown.load = e.Load
	return true
}
