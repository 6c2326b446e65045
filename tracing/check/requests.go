package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// checkRequests ties waits to requests, and reports those of either that are left over.
func (c *checker) checkRequests() {
	named := c.mendWaitPIDs()
	c.apply(named.patches)
	for _, at := range named.orphans {
		a := c.at(at)
		c.report.add(NoSuchRequest, relative(at.rank, a.Src+a.Dst-at.rank, a.Tag), at, 1, func() (string, string) {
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
		for _, at := range part {
			// A wait that names no request was probably meant for this one, and has been reported.
			if _, mistyped := slices.BinarySearchFunc(named.orphans, at.rank, compareRank); !mistyped {
				c.report.add(NeverWaited, variant{}, at, 1, func() (string, string) { return c.explainLeak(at) })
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
			"record the run again, with measurement on from the call that posts the request"
	}
	cause = fmt.Sprintf("rank %d has no request from %s to %s with %s", at.rank, rankText(wait.Src), rankText(wait.Dst), tagText(wait.Tag))
	remedy = "a wait gives the source, destination and tag of an earlier isend or irecv of its rank"
	var latest *tracing.Action
	var latestAt, sameAt place
	same := false
	for p, a := range c.actionsOf(at.rank) {
		if p.index < at.index && a.Kind.IsNonBlocking() && a.Kind.IsPointToPoint() {
			latest, latestAt = a, p
			if postedKey(c.original, at.rank, a) == wantedKey(wait) {
				same, sameAt = true, p
			}
		}
	}
	switch {
	case same:
		return fmt.Sprintf("%s left: an earlier wait takes that of line %d", cause, c.position(sameAt).Line),
			"remove one of the waits, or add the missing isend or irecv"
	case latest != nil:
		k := postedKey(c.original, at.rank, latest)
		remedy += fmt.Sprintf("; the latest (line %d) is from %s to %s with %s",
			c.position(latestAt).Line, rankText(k.src), rankText(k.dst), tagText(k.tag))
	}
	return cause, remedy
}

func (c *checker) explainLeak(at place) (cause, remedy string) {
	cause = fmt.Sprintf("rank %d never waits for this %v", at.rank, c.at(at).Kind)
	if c.options.Exact {
		return cause + ": the program freed the request, or the recording ends early",
			"the replay waits for it when the rank ends"
	}
	return cause + ", probably because MPI_Waitsome is not recorded",
		"the replay waits for it only when the rank ends; add the wait, or record with Score-P (OTF2)"
}

// A leakFinder looks for requests that nothing can complete. It reads a rank
// backwards, and lets each request use up a later wait or test that may take it.
type leakFinder struct {
	takers table[takers]
	leaks  []place
}

type takers struct {
	count int32
	// last is the index, plus one, of the last request of this name. Waits take
	// the oldest first, so that is the one left over.
	last int32
}

func (f *leakFinder) run(d *draft, r tracing.Rank) {
	f.takers.clear()
	first, takersOfAny := len(f.leaks), 0
	steps := d.Programs[r].Steps
scan:
	for i := int32(len(steps) - 1); i >= 0; i-- {
		id, ok := steps[i].Action()
		if !ok {
			continue
		}
		switch a := &d.Actions[id]; {
		case a.Kind.IsNonBlocking():
			t := f.takers.at(postedKey(d.original, r, a))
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
		case !a.Kind.IsCompletion():
		case a.Kind == tracing.Waitany, a.Kind == tracing.Testany, a.Target == tracing.Latest:
			takersOfAny++
		case a.Kind == tracing.Wait, a.Kind == tracing.Test:
			f.takers.at(wantedKey(a)).count++
		case a.Target == tracing.ByHandle:
			for _, h := range handles(a) {
				f.takers.at(handleKey(h)).count++
			}
		default:
			break scan // it may take all that came before
		}
	}
	slices.Reverse(f.leaks[first:])
}
