package simgrid

import (
	"fmt"
	"slices"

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

// withRanks returns the trace with the fields read as pids.
func (m *mender) withRanks(fields PIDFields) *tracing.Trace {
	return m.edited(func(a *tracing.Action) {
		if fields.apply(a) {
			a.Src = rankOfPID(a.Src)
			a.Dst = rankOfPID(a.Dst)
			a.Root = rankOfPID(a.Root)
		}
	})
}

// mendPIDs reads one kind of field as pids if the options say so, or if
// evidence, which is asked only when they can be pids, returns a reason.
func (m *mender) mendPIDs(fields PIDFields, evidence func() (at place, reason string)) {
	if m.options.PIDs == ForbidPIDs || !mayHave(m.trace, fields.apply) {
		return
	}
	code, names, writer := fields.describe()
	forced := m.options.PIDs == ForcePIDs && (m.options.PIDFields == 0 || m.options.PIDFields&fields != 0)
	if !forced && mayHave(m.trace, fields.holding(0)) { // pids start at 1
		return
	}
	at, count := find(m.trace, fields.apply)
	if count == 0 {
		return
	}
	cause := names + " are read as pids (rank + 1), as asked"
	if !forced {
		var reason string
		at, reason = evidence()
		if reason == "" {
			return
		}
		cause = fmt.Sprintf("%s are pids (rank + 1), as in %s: %s", names, writer, reason)
	} else if zero, zeros := find(m.trace, fields.holding(0)); zeros > 0 {
		m.report.add(notAPID, zero, zeros, names+" are to be read as pids, but pids start at 1 and this line has a 0",
			"force only the fields that hold pids with --pids, or leave it out")
		return
	}
	m.report.add(code, at, count, cause, "they are turned into ranks; `retrace convert` writes the mended trace")
	m.trace = m.withRanks(fields)
}

func (m *mender) mendRootPIDs() {
	m.mendPIDs(RootPIDs, func() (place, string) {
		ranks, contents := m.trace.Ranks(), m.trace.Contents()
		hasLostLines := contents.AnyDamaged || len(contents.Damaged) > 0
		// A root that only some of the ranks give is a slip, not a way of writing.
		at, count := find(m.trace, RootPIDs.holding(tracing.Rank(ranks)))
		if count >= ranks && !m.mayLackRanks() || count > 0 && hasLostLines {
			return at, fmt.Sprintf("there is no rank %d", ranks)
		}
		if m.oldRetrace {
			at, _ = find(m.trace, RootPIDs.apply)
			return at, "the waitall lines are spelled as in such a re-trace"
		}
		return at, ""
	})
}

func (m *mender) mendSendRecvPIDs() {
	m.mendPIDs(SendRecvPIDs, func() (place, string) {
		at, beyond := find(m.trace, SendRecvPIDs.holding(tracing.Rank(m.trace.Ranks())))
		if m.mayLackRanks() {
			return at, "" // nothing can be expected to pair up
		}
		everything := func(*tracing.Action) bool { return true }
		asRanks := unpaired(m.trace, everything)
		if asRanks == 0 && beyond == 0 {
			return at, ""
		}
		mended := m.withRanks(SendRecvPIDs)
		asPIDs := unpaired(mended, everything)
		if beyond > 0 && asPIDs <= asRanks+beyond {
			return at, fmt.Sprintf("there is no rank %d", m.trace.Ranks())
		}
		// Another message that is unmatched either way must not hide the pids.
		halvesPair := asPIDs <= asRanks && unpaired(mended, SendRecvPIDs.apply) == 0 && unpaired(m.trace, SendRecvPIDs.apply) > 0
		if (asPIDs == 0 || halvesPair) && exchanges(mended) {
			at, _ = find(m.trace, SendRecvPIDs.apply)
			return at, "their halves pair up only once 1 is subtracted"
		}
		return at, ""
	})
}

// exchanges reports whether some sendRecv involves another rank. One of a rank with itself always pairs up, which proves nothing.
func exchanges(t *tracing.Trace) bool {
	for rank := range tracing.Rank(t.Ranks()) {
		for _, a := range t.Calls(rank) {
			if a.Kind == tracing.SendRecv && !t.IsSelfExchange(rank, a) {
				return true
			}
		}
	}
	return false
}

// unpaired counts the halves of the chosen actions that lack a counterpart, whatever their tags.
func unpaired(t *tracing.Trace, chosen func(*tracing.Action) bool) (count int) {
	// surplus is the sends less the receives of each route, and wildcards the receives from any source of each rank.
	surplus := map[route]int{}
	wildcards := make([]int, t.Ranks())
	for rank := range tracing.Rank(t.Ranks()) {
		for _, a := range t.Calls(rank) {
			if !chosen(a) {
				continue
			}
			if e, ok := t.SendEnvelope(rank, a); ok {
				surplus[route{e.Src, e.Dst}]++
			}
			if e, ok := t.RecvEnvelope(rank, a); ok && e.Src == tracing.AnySource {
				wildcards[rank]++
			} else if ok {
				surplus[route{e.Src, e.Dst}]--
			}
		}
	}
	for r, sends := range surplus {
		if sends < 0 {
			count -= sends
		} else {
			wildcards[r.dst] -= sends
		}
	}
	for _, n := range wildcards {
		count += max(n, -n)
	}
	return count
}

func (m *mender) mendWaitPIDs() {
	m.mendPIDs(WaitPIDs, func() (place, string) {
		asRanks := missesOf(m.trace)
		if asRanks.all == 0 {
			return place{}, ""
		}
		// If a few waits are wrong either way, the trace is refused for those alone.
		if asPIDs := missesOf(m.withRanks(WaitPIDs)); asPIDs.all == 0 || asPIDs.waits > 0 && 2*asPIDs.all < asRanks.all {
			return asRanks.first, "they name their requests only once 1 is subtracted"
		}
		return place{}, ""
	})
}

// misses counts the waits that name no request and, in all, also the tests whose envelope no request ever had.
type misses struct {
	waits, all int
	first      place
}

func missesOf(t *tracing.Trace) (m misses) {
	var resolver request.Resolver
	for rank := range tracing.Rank(t.Ranks()) {
		if t.HasLostLines(rank) {
			continue
		}
		found := resolver.Infer(t, rank)
		indices := slices.Concat(found.Orphans, found.Strays)
		if m.all == 0 && len(indices) > 0 {
			first := slices.Min(indices)
			m.first = place{rank, first, t.Position(rank, first).Line}
		}
		m.waits += len(found.Orphans)
		m.all += len(indices)
	}
	return m
}
