package extrapolate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
)

// median returns the first of some repeats, with the median of each computation. Noise does not repeat, and
// it only adds time, so of two middle values the lower one counts. A repeat serves until its calls part from the first's.
func median(repeats []*tracing.Trace, withLines bool) (*tracing.Trace, error) {
	if len(repeats) == 1 {
		return repeats[0], nil
	}
	sites, callers := make([][]string, len(repeats)), make([][]string, len(repeats))
	for i, t := range repeats {
		contents := t.Contents()
		for id := range max(len(contents.Sites), 1) {
			sites[i] = append(sites[i], identify(&contents, tracing.SiteID(id), withLines))
		}
		for _, id := range callSites(t) {
			callers[i] = append(callers[i], sites[i][id])
		}
		if !mostlyAmong(callers[i], callers[0]) || !mostlyAmong(callers[0], callers[i]) {
			return nil, &Refusal{
				Cause:  fmt.Sprintf("%s and %s are not recordings of one program: most of their calls differ", human.Name(repeats[0].Path()), human.Name(t.Path())),
				Remedy: "give recordings of one build of one program, with the same input but for its size",
			}
		}
	}
	if err := checkSameInput(repeats); err != nil {
		return nil, err
	}
	return repeats[0].Rewrite(func(rank tracing.Rank) tracing.Editor {
		readers := make([]*gapReader, len(repeats))
		for i, t := range repeats {
			readers[i] = &gapReader{cursor: t.Cursor(rank), sites: sites[i]}
		}
		factor := medianFactor(&readers)
		return func(_ int, a *tracing.Action) bool {
			switch {
			case a.Kind == tracing.Compute:
				a.Amount *= factor
			case a.Kind != tracing.Poll:
				factor = medianFactor(&readers)
			}
			return true
		}
	})
}

// checkSameInput refuses repeats that send much more than each other, as runs with other steps
// or another problem do. The result would follow whichever of them is named first.
func checkSameInput(repeats []*tracing.Trace) error {
	const tolerated = 1.2
	differ := func(a, b int64) bool { return float64(max(a, b)) > tolerated*float64(min(a, b)) }
	first := repeats[0]
	firstCalls, firstBytes := sentBy(first)
	for _, t := range repeats[1:] {
		calls, bytes := sentBy(t)
		if err := cmp.Or(first.Err(), t.Err()); err != nil {
			return err
		}
		if differ(calls, firstCalls) || differ(bytes, firstBytes) {
			return &Refusal{
				Cause: fmt.Sprintf("%s and %s both have %s, but are no repeats: one has %d sends and collectives of %d bytes, the other %d of %d",
					human.Name(first.Path()), human.Name(t.Path()), human.Count(t.Ranks(), "rank"), firstCalls, firstBytes, calls, bytes),
				Remedy: "leave out the one that has another input or number of steps than the other sizes",
			}
		}
	}
	return nil
}

// sentBy counts the sends and collectives of all ranks, and their bytes. Those of a list of counts are left out.
func sentBy(t *tracing.Trace) (calls, bytes int64) {
	for rank := range tracing.Rank(t.Ranks()) {
		for _, a := range t.Calls(rank) {
			if _, sends := t.SendEnvelope(rank, a); sends || a.Kind.IsCollective() {
				calls++
				bytes += max(a.SendBytes(), 0)
			}
		}
	}
	return calls, bytes
}

func mostlyAmong(some, others []string) bool {
	others = slices.Sorted(slices.Values(others))
	found := 0
	for _, name := range some {
		if _, ok := slices.BinarySearch(others, name); ok {
			found++
		}
	}
	return 2*found >= len(some)
}

// A gapReader sums the computations of a rank between each two calls.
type gapReader struct {
	cursor tracing.Cursor
	sites  []string
}

// next returns the work up to the next call, and that call.
func (g *gapReader) next() (work float64, before identity) {
	for g.cursor.Next() {
		if amount, _, ok := g.cursor.Computation(); ok {
			work += amount
		} else if kind := g.cursor.Kind(); kind != tracing.Poll {
			return work, identity{site: g.sites[g.cursor.Call().Site], kind: kind}
		}
	}
	return work, identity{}
}

// medianFactor moves all readers to their next call, and drops those that are at another one than the first.
// It returns the median of their work, as a multiple of the first's.
func medianFactor(readers *[]*gapReader) float64 {
	own, call := (*readers)[0].next()
	works := []float64{own}
	kept := (*readers)[:1]
	for _, reader := range (*readers)[1:] {
		if work, other := reader.next(); other == call {
			works = append(works, work)
			kept = append(kept, reader)
		}
	}
	*readers = kept
	if own == 0 {
		return 1
	}
	slices.Sort(works)
	return works[(len(works)-1)/2] / own
}
