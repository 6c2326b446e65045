package extrapolate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
)

// A call is one kind of action at one place in the program. It is the same in all recordings.
type call struct {
	kind tracing.Kind
	// name is what a message calls it.
	name string
	// partner leads towards the call that stands for its conversation, while those are being found.
	partner *call
	// conversation is nil for a call that meets no other rank, such as a wait.
	conversation *conversation
	// counts says how often each recording makes it, on all ranks together.
	counts []int64
}

// An identity is what two recordings must agree on for an action to be the same call.
type identity struct {
	site, region string
	kind         tracing.Kind
}

// identify returns what a site is known by in all recordings. Lines tell the calls of
// one function apart, unless the program was edited between the recordings. Its callers do not count:
// the first turn of a loop often comes by another path than the others, and is the same call.
func identify(c *tracing.Contents, id tracing.SiteID, withLines bool) string {
	if id == tracing.NoSite {
		return ""
	}
	site := c.Sites[id]
	if withLines || site.Function == "" {
		return site.String()
	}
	return site.Function
}

// callSites returns the sites of a trace that call MPI. The others are callers, or where samples happened to fall.
func callSites(t *tracing.Trace) (ids []tracing.SiteID) {
	calls := slices.Repeat([]bool{!t.HasPaths()}, len(t.Contents().Sites))
	for rank := tracing.Rank(0); int(rank) < t.Ranks() && slices.Contains(calls, false); rank++ {
		for c := t.Cursor(rank); c.NextCall(); {
			calls[c.Call().Site] = true
		}
	}
	for id := 1; id < len(calls); id++ {
		if calls[id] {
			ids = append(ids, tracing.SiteID(id))
		}
	}
	return ids
}

// linesAgree reports whether every function has a line that is the same in all recordings that have the function.
func linesAgree(traces []*tracing.Trace) bool {
	functions := map[string]int{}
	lines := map[tracing.Site]int{}
	for _, t := range traces {
		seenFunctions := map[string]bool{}
		seenLines := map[tracing.Site]bool{}
		for _, id := range callSites(t) {
			site := t.Contents().Sites[id]
			if site.Function == "" {
				continue
			}
			line := tracing.Site{Function: site.Function, Line: site.Line}
			if !seenFunctions[site.Function] {
				functions[site.Function]++
			}
			if !seenLines[line] {
				lines[line]++
			}
			seenFunctions[site.Function] = true
			seenLines[line] = true
		}
	}
	agreed := map[string]bool{}
	for line, count := range lines {
		if count == functions[line.Function] {
			agreed[line.Function] = true
		}
	}
	return len(agreed) == len(functions)
}

// A localCall is what one recording knows a call by.
type localCall struct {
	site   tracing.SiteID
	region tracing.RegionID
	kind   tracing.Kind
}

// register returns the call of an action, and makes it if it is the first of its kind.
func (m *Model) register(r *recording, local localCall) *call {
	if c := r.calls[local]; c != nil {
		return c
	}
	contents := r.Contents()
	id := identity{site: identify(&contents, local.site, m.withLines), kind: local.kind}
	if local.region != tracing.NoRegion {
		id.region = contents.Regions[local.region]
	}
	c := m.calls[id]
	if c == nil {
		c = &call{kind: local.kind, name: cmp.Or(local.kind.Function(), local.kind.String()), counts: make([]int64, len(m.recordings))}
		if local.site != tracing.NoSite {
			site := human.Name(r.Frame(local.site).CallLead().String())
			// The site of a stripped binary is named after the call already.
			if strings.HasPrefix(site, c.name+" ") {
				c.name = site
			} else {
				c.name += " in " + site
			}
		}
		m.calls[id] = c
		m.ordered = append(m.ordered, c)
	}
	r.calls[local] = c
	return c
}

// callAt returns the call of the action that a cursor is at.
func (r *recording) callAt(c *tracing.Cursor, a *tracing.Action) *call {
	return r.calls[localCall{c.Call().Site, a.Region, a.Kind}]
}

// isKnown reports whether this package knows all that an action says about other ranks.
// A kind that is added to package tracing is refused until it is listed here.
func isKnown(kind tracing.Kind) bool {
	switch kind.Blocking() {
	case tracing.Init, tracing.Finalize, tracing.Compute, tracing.Sleep, tracing.Location, tracing.Enter, tracing.Leave,
		tracing.CommSize, tracing.CommSplit, tracing.CommDup, tracing.CommCreate,
		tracing.Send, tracing.Ssend, tracing.Bsend, tracing.Isend, tracing.Issend, tracing.Ibsend,
		tracing.Recv, tracing.Irecv, tracing.SendRecv, tracing.Start, tracing.Probe, tracing.Poll, tracing.BufferFlush,
		tracing.Wait, tracing.Waitall, tracing.Waitany, tracing.Waitsome, tracing.RequestFree,
		tracing.Test, tracing.Testall, tracing.Testany, tracing.Testsome,
		tracing.Barrier, tracing.Bcast, tracing.Reduce, tracing.Allreduce, tracing.Scan, tracing.Exscan,
		tracing.Gather, tracing.Gatherv, tracing.Scatter, tracing.Scatterv, tracing.Allgather, tracing.Allgatherv,
		tracing.Alltoall, tracing.Alltoallv, tracing.Alltoallw, tracing.ReduceScatter, tracing.ReduceScatterBlock,
		tracing.NeighborAllgather, tracing.NeighborAllgatherv, tracing.NeighborAlltoall, tracing.NeighborAlltoallv, tracing.NeighborAlltoallw:
		return true
	}
	return kind.IsOnFile()
}

// isComputation reports whether an action only takes time. How often a rank polls is chance, so a Poll is one.
func isComputation(kind tracing.Kind) bool { return kind == tracing.Compute || kind == tracing.Poll }

// listsPeers reports whether a collective has a block for each peer, in both directions.
func listsPeers(kind tracing.Kind) bool {
	return kind.Pattern() == tracing.Alltoallv || kind.IsNeighborhood()
}

// checkSameProgram refuses recordings that have few calls in common with the largest.
func (m *Model) checkSameProgram() error {
	last := len(m.recordings) - 1
	for i, r := range m.recordings[:last] {
		var all, common [2]int64
		var stranger *call
		for _, c := range m.ordered {
			if c.kind == tracing.Init || c.kind == tracing.Finalize || isComputation(c.kind) {
				continue
			}
			counts := [2]int64{c.counts[i], c.counts[last]}
			isCommon := counts[0] > 0 && counts[1] > 0
			for side, count := range counts {
				all[side] += count
				if isCommon {
					common[side] += count
				}
			}
			if !isCommon && (stranger == nil || counts[0]+counts[1] > stranger.counts[i]+stranger.counts[last]) {
				stranger = c
			}
		}
		if 2*common[0] < all[0] || 2*common[1] < all[1] {
			owner := r
			if stranger.counts[last] > 0 {
				owner = m.recordings[last]
			}
			return &Refusal{
				Cause: fmt.Sprintf("%s and %s are not recordings of one program: most of their calls differ, and only %s has %s",
					r.name(), m.recordings[last].name(), owner.name(), stranger.name),
				Remedy: "give recordings of one build of one program, with the same input but for its size",
			}
		}
	}
	return nil
}
