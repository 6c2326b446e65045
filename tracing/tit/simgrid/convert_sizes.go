package simgrid

import (
	"github.com/retrace-mpi/retrace/tracing"
)

// spellSizes replaces the sizes that a line cannot give, or that SimGrid takes for something else.
func (t *translator) spellSizes(a *tracing.Action) {
	if a.RecvCount < 0 {
		// SimGrid would spend time probing for the size. Any count that is large enough does.
		a.RecvCount = t.survey.largest[t.rank]
		a.RecvType = tracing.Byte
	}
	var sendFactor, recvFactor int64
	a.SendType, sendFactor = knownDatatype(a.SendType)
	a.RecvType, recvFactor = knownDatatype(a.RecvType)
	if a.Kind.Pattern() == tracing.ReduceScatter && recvFactor != 1 {
		t.doubtElements(a, recvFactor)
	}
	if a.Kind.IsVector() && a.Extra != nil && t.rehearsal == nil {
		a.Extra = &tracing.Extra{SendCounts: t.denseList(a.SendCountTo, sendFactor), RecvCounts: t.denseList(a.RecvCountFrom, recvFactor)}
	}
	a.SendCount *= sendFactor
	a.RecvCount *= recvFactor
}

// pairwiseAbove is the number of elements above which SimGrid exchanges unequal shares of a reducescatter in pairs.
const pairwiseAbove = 524288

// doubtElements reports a reducescatter that is written with so many elements for each of its own.
func (t *translator) doubtElements(a *tracing.Action, factor int64) {
	const cause = "no datatype has the size of this derived one, and the schedule of reducescatter depends on the number of elements"
	var total int64
	equal := true
	for peer := range tracing.Rank(t.trace.Ranks()) {
		total += a.RecvCountFrom(peer)
		equal = equal && a.RecvCountFrom(peer) == a.RecvCountFrom(0)
	}
	if !equal && total <= pairwiseAbove && total*factor > pairwiseAbove {
		t.note(farOff, t.at, cause+": SimGrid would choose another", losslessRemedy)
	} else {
		t.note(inexact, t.at, cause, inexactRemedy)
	}
}

func (c *Converter) denseList(countOf func(tracing.Rank) int64, factor int64) []int64 {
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
