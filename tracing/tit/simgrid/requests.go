package simgrid

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// inferRequests marks the requests that a waitall must spare for a later wait, and gives
// persistent receives the source by which their waits name them. The recorder writes neither.
func (m *mender) inferRequests() {
	if !mayHave(m.trace, startsUnnamedReceive) && (!mayHave(m.trace, takesUnnamedRequests) || !mayHave(m.trace, namesRequests)) {
		return
	}
	var changes atomic.Bool
	inferred := m.rewritten(func(rank tracing.Rank) tracing.Editor {
		if m.trace.HasLostLines(rank) {
			return nil
		}
		found := new(request.Resolver).Infer(m.trace, rank)
		if len(found.Spared) == 0 && len(found.Sources) == 0 {
			return nil
		}
		changes.Store(true)
		return editorOf(found)
	})
	if changes.Load() {
		m.trace = inferred
	}
}

func startsUnnamedReceive(a *tracing.Action) bool {
	_, receives := a.RecvHalf()
	return a.Kind == tracing.Start && receives && a.Handle == 0
}

func takesUnnamedRequests(a *tracing.Action) bool {
	return (a.Kind == tracing.Waitall || a.Kind == tracing.Waitany || a.Kind == tracing.Waitsome) && a.Target != tracing.ByHandle
}

func namesRequests(a *tracing.Action) bool {
	return a.Kind == tracing.Wait || a.Target == tracing.ByHandle
}

func editorOf(found request.Inference) tracing.Editor {
	spared, sources := found.Spared, found.Sources
	slices.Sort(spared)
	// Of two sources for one receive, the later holds.
	slices.SortStableFunc(sources, func(a, b request.Source) int { return cmp.Compare(a.Step, b.Step) })
	return func(index int, a *tracing.Action) bool {
		for ; len(spared) > 0 && spared[0] == index; spared = spared[1:] {
			a.Spared = true
		}
		for ; len(sources) > 0 && sources[0].Step == index; sources = sources[1:] {
			a.Src = sources[0].Rank
		}
		return true
	}
}
