package check

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// A PIDMode says how to read the fields in which some versions of SimGrid
// write a pid, which is the rank plus one.
type PIDMode uint8

// The modes.
const (
	DetectPIDs PIDMode = iota // as pids where the trace gives evidence
	ForcePIDs                 // as pids
	ForbidPIDs                // as ranks
)

// PIDFields is a set of the fields that may hold pids.
type PIDFields uint8

// The fields.
const (
	WaitPIDs     PIDFields = 1 << iota // source and destination of wait and test
	RootPIDs                           // root of bcast and reduce
	SendRecvPIDs                       // both peers of sendRecv
)

// apply reports whether a has one of the fields.
func (f PIDFields) apply(a *tracing.Action) bool {
	switch a.Kind {
	case tracing.Wait, tracing.Test:
		return f&WaitPIDs != 0 && a.Target == tracing.Named
	case tracing.Bcast, tracing.Reduce:
		return f&RootPIDs != 0
	case tracing.SendRecv:
		return f&SendRecvPIDs != 0
	}
	return false
}

// holding returns a test of whether an action has the number n in one of the fields.
func (f PIDFields) holding(n tracing.Rank) func(*tracing.Action) bool {
	return func(a *tracing.Action) bool { return f.apply(a) && (a.Src == n || a.Dst == n || a.Root == n) }
}

func (f PIDFields) describe() (code fault, fields, writer string) {
	switch f {
	case WaitPIDs:
		return pidInWait, "the source and destination of wait and test", "the recorder of SimGrid 3.20 to 3.28"
	case RootPIDs:
		return pidInRoot, "the roots of bcast and reduce", "a re-trace by SimGrid up to 3.28"
	}
	return pidInSendRecv, "the peers of sendRecv", "a re-trace by SimGrid 3.32 or later"
}

// rankOfPID leaves wildcards and the like as they are.
func rankOfPID(pid tracing.Rank) tracing.Rank {
	if pid > 0 {
		return pid - 1
	}
	return pid
}

// withRanks returns a draft in which the fields are read as pids.
func (d *draft) withRanks(fields PIDFields) *draft {
	return d.edited(func(a *tracing.Action) {
		if fields.apply(a) {
			a.Src, a.Dst = rankOfPID(a.Src), rankOfPID(a.Dst)
			a.Root = rankOfPID(a.Root)
		}
	})
}

// mendPIDs reads one kind of field as pids if the options say so, or if
// evidence, which is asked only when they can be pids, returns a reason.
func (c *checker) mendPIDs(fields PIDFields, evidence func() (at place, reason string)) bool {
	if c.options.PIDs == ForbidPIDs {
		return false
	}
	code, names, writer := fields.describe()
	forced := c.options.PIDs == ForcePIDs && (c.options.PIDFields == 0 || c.options.PIDFields&fields != 0)
	if !forced && c.anyAction(fields.holding(0)) || !c.anyAction(fields.apply) {
		return false
	}
	at, count := c.find(fields.apply)
	if count == 0 {
		return false
	}
	cause := names + " are read as pids (rank + 1), as asked"
	if !forced {
		var reason string
		at, reason = evidence()
		if reason == "" {
			return false
		}
		cause = fmt.Sprintf("%s are pids (rank + 1), as in %s: %s", names, writer, reason)
	} else if zero, zeros := c.find(fields.holding(0)); zeros > 0 {
		c.report.add(notAPID, variant{int32(fields)}, zero, zeros, func() (string, string) {
			return names + " are to be read as pids, but pids start at 1 and this line has a 0",
				"force only the fields that hold pids with --pids, or leave it out"
		})
		return false
	}
	c.report.add(code, variant{}, at, count, func() (string, string) {
		return cause, "they are turned into ranks; `retrace convert` writes the mended trace"
	})
	c.draft = c.withRanks(fields)
	return true
}

// mendPeerPIDs mends roots and the peers of sendRecv.
func (c *checker) mendPeerPIDs() {
	before := c.draft
	c.mendRootPIDs()
	c.mendSendRecvPIDs()
	if c.draft != before {
		c.survey = newSurvey(c.draft)
	}
}

func (c *checker) mendRootPIDs() {
	c.mendPIDs(RootPIDs, func() (place, string) {
		// A root that only some of the ranks give is a slip, not a way of writing.
		at, count := c.find(RootPIDs.holding(c.ranks()))
		if count >= len(c.Programs) && !c.mayLackRanks() || count > 0 && (c.anyDamaged || len(c.damaged) > 0) {
			return at, fmt.Sprintf("there is no rank %d", c.ranks())
		}
		if c.oldRetrace {
			at, _ = c.find(RootPIDs.apply)
			return at, "the waitall lines are spelled as in such a re-trace"
		}
		return at, ""
	})
}

func (c *checker) mendSendRecvPIDs() {
	c.mendPIDs(SendRecvPIDs, func() (place, string) {
		at, beyond := c.find(SendRecvPIDs.holding(c.ranks()))
		if c.mayLackRanks() {
			return at, "" // nothing can be expected to pair up
		}
		everything := func(*tracing.Action) bool { return true }
		asRanks := c.unpaired(everything)
		if asRanks == 0 && beyond == 0 {
			return at, ""
		}
		mended := c.withRanks(SendRecvPIDs)
		asPIDs := mended.unpaired(everything)
		if beyond > 0 && asPIDs <= asRanks+beyond {
			return at, fmt.Sprintf("there is no rank %d", c.ranks())
		}
		// Another message that is unmatched either way must not hide the pids.
		halvesPair := asPIDs <= asRanks && mended.unpaired(SendRecvPIDs.apply) == 0 && c.unpaired(SendRecvPIDs.apply) > 0
		if (asPIDs == 0 || halvesPair) && mended.exchanges() {
			at, _ = c.find(SendRecvPIDs.apply)
			return at, "their halves pair up only once 1 is subtracted"
		}
		return at, ""
	})
}

// exchanges reports whether some sendRecv involves another rank. One of a rank with itself always pairs up, which proves nothing.
func (d *draft) exchanges() bool {
	for r := range d.ranks() {
		for _, a := range d.actionsOf(r) {
			if a.Kind == tracing.SendRecv && !d.doesNothing(r, a) {
				return true
			}
		}
	}
	return false
}

// unpaired counts the halves of the chosen actions that lack a counterpart, whatever their tags.
func (d *draft) unpaired(chosen func(*tracing.Action) bool) (count int) {
	var surplus request.Table[int]
	wildcards := make([]int32, d.ranks())
	for r := range d.ranks() {
		for _, a := range d.actionsOf(r) {
			if !chosen(a) {
				continue
			}
			if h, ok := d.sendHalf(a); ok {
				*surplus.At(request.Name{Src: r, Dst: h.peer})++
			}
			if h, ok := d.receiveHalf(a); ok && h.peer == tracing.AnySource {
				wildcards[r]++
			} else if ok {
				*surplus.At(request.Name{Src: h.peer, Dst: r})--
			}
		}
	}
	for pair, sends := range surplus.All {
		if sends < 0 {
			count -= sends
		} else {
			wildcards[pair.Dst] -= int32(sends)
		}
	}
	for _, n := range wildcards {
		count += int(max(n, -n))
	}
	return count
}

// mendWaitPIDs returns the naming of the requests, after reading pids in waits where that is called for.
func (c *checker) mendWaitPIDs() naming {
	asRanks := c.nameRequests(c.draft)
	if c.options.Exact || asRanks.misses == 0 && c.options.PIDs != ForcePIDs {
		return asRanks
	}
	if !c.mendPIDs(WaitPIDs, func() (place, string) {
		// If a few waits are wrong either way, the trace is refused for those alone.
		asPIDs := c.nameRequests(c.withRanks(WaitPIDs))
		if asRanks.misses > 0 && asPIDs.misses == 0 || len(asPIDs.orphans) > 0 && 2*asPIDs.misses < asRanks.misses {
			return asRanks.firstMiss, "they name their requests only once 1 is subtracted"
		}
		return place{}, ""
	}) {
		return asRanks
	}
	return c.nameRequests(c.draft)
}
