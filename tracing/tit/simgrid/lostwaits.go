package simgrid

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
)

// findLostWaits reports the ranks that post more receives than all their completions can take.
//
// The recorder leaves out MPI_Waitsome. Where nothing else completes the requests, package check
// sees that. But a later waitall takes all that are pending, and would hide the loss. Its number has no
// effect on a replay, and in a typed trace may be anything, but the recorder writes the true one.
func (m *mender) findLostWaits() {
	if !mayHave(m.trace, takesAll) {
		return
	}
	for rank := range tracing.Rank(m.trace.Ranks()) {
		if !IsRecorded(m.trace.File(rank)) || m.trace.HasLostLines(rank) {
			continue
		}
		if at, lost := lostWaitsOf(m.trace, rank); lost > 1 {
			m.report.addUnder(lostWaits, "", at, 1,
				fmt.Sprintf("rank %d gets here with %d more receives than its waits and tests were given, probably because MPI_Waitsome is not recorded", rank, lost),
				"the replay waits for them only here; record with `mpirun -np N retrace record DIR -- PROGRAM`")
		}
	}
}

// takesAll reports whether a completion may take any number of requests in a replay.
func takesAll(a *tracing.Action) bool {
	return a.Kind == tracing.Waitall || a.Kind == tracing.Testall || a.Kind == tracing.Testsome
}

// lostWaitsOf returns how many receives are left over after a rank's last completion that takes all, and that completion.
func lostWaitsOf(t *tracing.Trace, rank tracing.Rank) (last place, lost int64) {
	// pending is the fewest receives that can be pending, and swept how many of those a replay has taken all the same.
	var pending, swept int64
	for c, a := range t.Calls(rank) {
		half, receives := a.RecvHalf()
		switch {
		case receives && a.Kind.IsNonBlocking() && half.Peer != tracing.ProcNull:
			pending++
		case takesAll(a) && a.Number < 0:
			pending = 0
			swept = 0
		case takesAll(a):
			pending = max(pending-a.Number, 0)
			swept = pending
			last = placeOf(rank, c)
		case a.Kind.IsCompletion():
			pending = max(pending-1, 0)
		}
		swept = min(swept, pending)
	}
	return last, swept
}
