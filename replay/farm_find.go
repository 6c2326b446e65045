package replay

import (
	"math"

	"github.com/retrace-mpi/retrace/tracing"
)

// farmLookahead is how many calls of a rank are read to see whether it works for a master.
// It keeps the search from slowing down the replay of programs that have no wildcard, and so hardly a farm.
const farmLookahead = 2048

// findMasters returns the ranks of a recording that hand out tasks to whichever worker asks first.
func findMasters(t *tracing.Trace) (masters []tracing.Rank) {
	if !t.Contents().Exact || t.HasThreads() {
		return nil
	}
	lookahead := farmLookahead
	for a := range t.Variety {
		if a.Wildcard {
			lookahead = math.MaxInt
			break
		}
	}
	asked := map[tracing.Rank]bool{tracing.NoRank: true}
	for r := range tracing.Rank(t.Ranks()) {
		if m := masterOf(t, r, lookahead); !asked[m] {
			asked[m] = true
			if takesAnyWorker(t, m) {
				masters = append(masters, m)
			}
		}
	}
	return masters
}

// masterOf returns the first peer from which a rank twice takes a message and answers it, with no other peer in between, or NoRank.
func masterOf(t *tracing.Trace, r tracing.Rank, lookahead int) tracing.Rank {
	peer, answers, received := tracing.NoRank, 0, false
	calls := 0
	for _, a := range t.Calls(r) {
		if calls++; calls > lookahead {
			break
		}
		// A worker may answer one task and ask for the next in one call.
		exchanges := a.Kind == tracing.SendRecv && a.Src == a.Dst
		sends, receives := exchanges || a.Kind.IsSend(), exchanges || a.Kind.IsRecv()
		if !sends && !receives {
			continue
		}
		if other := t.WorldRank(a.Comm, max(a.Src, a.Dst)); other != peer {
			peer, answers, received = other, 0, false
		}
		if received && sends {
			answers++
		}
		received = receives
		if answers == 2 && peer >= 0 {
			return peer
		}
	}
	return tracing.NoRank
}

// takesAnyWorker reports whether a rank receives from several others in the order in which their messages come.
//
// A wildcard says so, and so does a wait for any of several requests. A rank that polls its workers in
// turn shows it only by an irregular order, which is also all there is in a trace that keeps no wildcards.
func takesAnyWorker(t *tracing.Trace, r tracing.Rank) bool {
	var chooses bool
	mayHide := t.Contents().Programs[r].CoreWait == nil
	// before holds the source that each source has last followed, and surprises counts how often that changed.
	before := map[tracing.Rank]tracing.Rank{}
	last, receives, surprises := tracing.NoRank, 0, 0
	for _, a := range t.Calls(r) {
		switch a.Kind {
		case tracing.Waitany, tracing.Waitsome, tracing.Testany, tracing.Testsome:
			chooses = true
		case tracing.Poll:
			mayHide = true
		}
		chooses = chooses || a.Wildcard
		if !a.Kind.IsRecv() && a.Kind != tracing.SendRecv || a.Src < 0 {
			continue
		}
		if source := t.WorldRank(a.Comm, a.Src); source != last {
			if usual, known := before[source]; known && usual != last {
				surprises++
			}
			before[source] = last
			last = source
			receives++
		}
		if chooses && len(before) > 1 {
			return true
		}
	}
	return mayHide && len(before) > 1 && surprises > max(receives/8, len(before))
}
