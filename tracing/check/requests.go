package check

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/cores"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// checkRequests reports the waits that name no request, and the requests that no wait takes.
func (c *checker) checkRequests() {
	if c.survey.all&tangled == 0 {
		return
	}
	cores.InParts(c.trace, func(from, to tracing.Rank) (nothing struct{}) {
		var resolver request.Resolver
		var finder leakFinder
		for r := from; r < to; r++ {
			if c.survey.traits[r]&tangled == 0 {
				continue
			}
			var found request.Inference
			if c.survey.traits[r]&namesRequest != 0 && !c.trace.HasLostLines(r) && !c.hasGaps {
				found = resolver.Infer(c.trace, r)
			}
			// A wait that names no request was probably meant for the one that is left over.
			if len(found.Orphans) > 0 {
				c.reportOrphans(r, found.Orphans)
			} else if c.survey.traits[r]&postsRequest != 0 && !found.AllTaken && !c.incomplete(r) {
				c.reportLeaks(r, finder.find(c.trace, r))
			}
		}
		return nothing
	})
}

func (c *checker) reportOrphans(r tracing.Rank, orphans []int) {
	cursor := c.trace.Cursor(r)
	for _, index := range orphans {
		cursor.SkipTo(index)
		if a, at := cursor.Action(), (place{r, index}); !c.mayBeLost(a.Comm, a.Src) {
			c.report.add(noSuchRequest, relative(r, a.Src+a.Dst-r, a.Tag), at, 1, func() (string, string) { return c.explainOrphan(at) })
		}
	}
}

func (c *checker) reportLeaks(r tracing.Rank, found leaks) {
	if found.count == 0 {
		return
	}
	// One receive may listen until the program ends. With several, the rank goes on without data that it needs.
	code := neverWaited
	if found.awaited > 1 && !c.options.Exact {
		code = lostWaits
	}
	at := place{r, found.first}
	c.report.add(code, variant{}, at, found.count, func() (string, string) { return c.explainLeak(at) })
}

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
	for cursor, a := range c.trace.Calls(at.rank) {
		p := place{at.rank, cursor.Index()}
		if p.index >= at.index {
			break
		}
		if a.Kind.IsNonBlocking() && a.Kind.IsPointToPoint() {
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
