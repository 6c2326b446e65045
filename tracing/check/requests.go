package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// A naming is the outcome of working out which request each wait names.
type naming struct {
	// orphans are the waits that name no request.
	orphans []place
}

func (c *checker) nameRequests(d *draft) (all naming) {
	if c.survey.all&namesRequest == 0 {
		return all
	}
	for _, part := range inParts(d, func(from, to tracing.Rank) (n naming) {
		var resolver request.Resolver
		for r := from; r < to; r++ {
			if c.survey.classes[r]&namesRequest != 0 && !c.hasLostLines(r) {
				n.add(r, resolver.Infer(d.trace, r))
			}
		}
		return n
	}) {
		all.orphans = append(all.orphans, part.orphans...)
	}
	return all
}

func (n *naming) add(r tracing.Rank, found request.Inference) {
	for _, step := range found.Orphans {
		n.orphans = append(n.orphans, place{r, int32(step)})
	}
}

// checkRequests ties waits to requests, and reports those of either that are left over.
func (c *checker) checkRequests() {
	named := c.nameRequests(c.draft)
	for _, at := range named.orphans {
		a := c.at(at)
		if c.hasGaps || c.mayBeLost(a.Comm, a.Src) {
			continue
		}
		c.report.add(noSuchRequest, relative(at.rank, a.Src+a.Dst-at.rank, a.Tag), at, 1, func() (string, string) {
			return c.explainOrphan(at)
		})
	}
	if c.survey.all&postsRequest == 0 {
		return
	}
	for _, part := range inParts(c.draft, func(from, to tracing.Rank) []place {
		var finder leakFinder
		for r := from; r < to; r++ {
			if c.survey.classes[r]&postsRequest != 0 && !c.incomplete(r) {
				finder.run(c.draft, r)
			}
		}
		return finder.leaks
	}) {
		awaited := map[tracing.Rank]int{}
		for _, at := range part {
			if a := c.at(at); isReceive(&a) || a.Kind.IsCollective() {
				awaited[at.rank]++
			}
		}
		for _, at := range part {
			// One receive may listen until the program ends. With several, the rank goes on without data that it needs.
			code := neverWaited
			if awaited[at.rank] > 1 && !c.options.Exact {
				code = lostWaits
			}
			// A wait that names no request was probably meant for this one, and has been reported.
			if _, mistyped := slices.BinarySearchFunc(named.orphans, at.rank, compareRank); !mistyped {
				c.report.add(code, variant{}, at, 1, func() (string, string) { return c.explainLeak(at) })
			}
		}
	}
}

func compareRank(p place, r tracing.Rank) int { return cmp.Compare(p.rank, r) }

func (c *checker) explainOrphan(at place) (cause, remedy string) {
	wait := c.at(at)
	switch wait.Target {
	case tracing.Latest:
		return fmt.Sprintf("rank %d has no request left to wait for", at.rank),
			"remove the wait, or add the Isend or Irecv that it belongs to"
	case tracing.OldestCollective:
		return fmt.Sprintf("rank %d has no non-blocking collective left to wait for, which is what a negative tag means", at.rank),
			"correct the tag, or add the collective that the wait belongs to"
	case tracing.ByHandle:
		return fmt.Sprintf("rank %d completes a request that it has not posted", at.rank),
			"give a non-blocking action before it the same req; in an archive, see that measurement is on for the call that posts it"
	}
	cause = fmt.Sprintf("rank %d has no request from %s to %s with %s", at.rank, rankText(wait.Src), rankText(wait.Dst), tagText(wait.Tag))
	remedy = "a wait gives the source, destination and tag of an earlier isend or irecv of its rank"
	latestAt, sameAt := place{index: none}, place{index: none}
	for p, a := range c.actionsOf(at.rank) {
		if p.index < at.index && a.Kind.IsNonBlocking() && a.Kind.IsPointToPoint() {
			latestAt = p
			if request.Posted(c.trace, at.rank, a) == request.Wanted(&wait) {
				sameAt = p
			}
		}
	}
	switch {
	case sameAt.index != none:
		return fmt.Sprintf("%s left: an earlier wait takes that of line %d", cause, c.position(sameAt).Line),
			"remove one of the waits, or add the missing isend or irecv"
	case latestAt.index != none:
		latest := c.at(latestAt)
		k := request.Posted(c.trace, at.rank, &latest)
		remedy += fmt.Sprintf("; the latest (line %d) is from %s to %s with %s",
			c.position(latestAt).Line, rankText(k.Src), rankText(k.Dst), tagText(k.Tag))
	}
	return cause, remedy
}

func (c *checker) explainLeak(at place) (cause, remedy string) {
	cause = fmt.Sprintf("rank %d never waits for this %v", at.rank, c.at(at).Kind)
	if c.options.Exact {
		return cause + ", and does not free it",
			"the replay waits for it when the rank ends"
	}
	return cause + ", probably because MPI_Waitsome is not recorded",
		"the replay waits for it only when the rank ends; add the wait, or " + recordWhole
}

// A leakFinder looks for requests that nothing can complete. It reads a rank
// backwards, and lets each request use up a later wait or test that may take it.
type leakFinder struct {
	takers request.Table[takers]
	leaks  []place
}

type takers struct {
	count int32
	// last is the index, plus one, of the last request of this name. Waits take
	// the oldest first, so that is the one left over.
	last int32
}

func (f *leakFinder) run(d *draft, r tracing.Rank) {
	f.takers.Clear()
	first, takersOfAny := len(f.leaks), 0
	steps := d.Programs[r].Steps
scan:
	for i := int32(len(steps) - 1); i >= 0; i-- {
		id, ok := steps[i].Action()
		if !ok {
			continue
		}
		action := d.Actions[id]
		steps[i].AddOffsets(&action)
		switch a := &action; {
		case a.Kind.IsNonBlocking():
			t := f.takers.At(request.Posted(d.trace, r, a))
			if t.last == 0 || a.Handle != 0 {
				t.last = i + 1
			}
			switch {
			case t.count > 0:
				t.count--
			case takersOfAny > 0:
				takersOfAny--
			case a.Src != tracing.ProcNull && a.Dst != tracing.ProcNull:
				f.leaks = append(f.leaks, place{r, t.last - 1})
			}
		case a.Target == tracing.ByHandle:
			for h := range a.Requests {
				f.takers.At(request.OfHandle(h)).count++
			}
		case !a.Kind.IsCompletion():
		case a.Kind == tracing.Waitany, a.Kind == tracing.Testany, a.Target == tracing.Latest:
			takersOfAny++
		case a.Kind == tracing.Wait, a.Kind == tracing.Test:
			f.takers.At(request.Wanted(a)).count++
		default:
			break scan // it may take all that came before
		}
	}
	slices.Reverse(f.leaks[first:])
}
