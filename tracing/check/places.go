package check

import (
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/fold"
)

// A place is one action of one rank.
type place struct {
	rank  tracing.Rank
	index int
}

// none stands where there is no index.
const none = -1

func (p place) order() fold.Order { return fold.Order{Major: int(p.rank), Minor: p.index} }

func (c *checker) ranks() tracing.Rank { return tracing.Rank(c.trace.Ranks()) }

func (c *checker) last(r tracing.Rank) place { return place{r, c.trace.Length(r) - 1} }

// position and at look a place up, which takes too long for anything but the text of a finding.
func (c *checker) position(p place) tracing.Position { return c.trace.Position(p.rank, p.index) }

func (c *checker) at(p place) tracing.Action {
	cursor := c.trace.Cursor(p.rank)
	cursor.SkipTo(p.index)
	return cursor.Action()
}
