package tit

import (
	"github.com/retrace-mpi/retrace/tracing"
)

// spellSizes replaces the sizes that a line cannot give, or that SimGrid takes for something else.
func (c *converter) spellSizes(a *tracing.Action) {
	if a.RecvCount < 0 {
		// SimGrid would spend time probing for the size. Any count that is large enough does.
		a.RecvCount, a.RecvType = c.largest[c.rank], tracing.Byte
	}
	var sendFactor, recvFactor int64
	a.SendType, sendFactor = knownDatatype(a.SendType)
	a.RecvType, recvFactor = knownDatatype(a.RecvType)
	if a.Kind.Pattern() == tracing.ReduceScatter && recvFactor != 1 {
		c.warn(codeInexact, "no datatype has the size of this derived one, and the schedule of reducescatter depends on the number of elements",
			inexactRemedy)
	}
	if a.Kind.IsVector() && a.Extra != nil {
		a.Extra = &tracing.Extra{SendCounts: c.denseList(a.SendCountTo, sendFactor), RecvCounts: c.denseList(a.RecvCountFrom, recvFactor)}
	}
	a.SendCount *= sendFactor
	a.RecvCount *= recvFactor
}

func (c *converter) denseList(countOf func(tracing.Rank) int64, factor int64) []int64 {
	counts := make([]int64, c.trace.Ranks())
	for peer := range counts {
		counts[peer] = countOf(tracing.Rank(peer)) * factor
	}
	return counts
}

// knownDatatype returns a datatype whose id says its size, and how many of its elements make one of t.
func knownDatatype(t tracing.Datatype) (tracing.Datatype, int64) {
	if !t.IsDerived() || t.Size() == 0 {
		return t, 1
	}
	for id := 0; ; id++ {
		known, ok := tracing.DatatypeByID(id)
		if !ok {
			return tracing.Byte, t.Size()
		}
		if known.Size() == t.Size() {
			return known, 1
		}
	}
}
