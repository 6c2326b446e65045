package transcript

import (
	"slices"
	"time"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/tracing"
)

// A look is a call that a loop makes so that its loads from a window see what others have put there:
// a flush, an MPI_Win_sync, a probe, or a lock of the rank's own share. One that comes again, with
// no other call and no work in between, has nothing else to do. That is how a spin without a read shows.
type look struct {
	site   tracing.SiteID
	comm   ring.Handle
	target int32
}

// looks holds those since the thread has last worked or made another call. recurs says that the call at hand is one of them.
type looks struct {
	seen   []look
	recurs bool
}

// noteLook takes each call, with the computation before it.
func (t *Transcript) noteLook(c call, computed, slept time.Duration) {
	all := &t.looks
	isLook := len(t.windows) > 0 && t.isLook(c, computed)
	if !isLook || !isIdle(computed, slept) || len(all.seen) > longestRound {
		all.seen = all.seen[:0]
	}
	this := look{c.id, c.Comm, c.Send.Peer}
	all.recurs = slices.Contains(all.seen, this)
	if isLook && !all.recurs {
		all.seen = append(all.seen, this)
	}
}

// isLook reports whether a call is one, after so much computation or sleep.
func (t *Transcript) isLook(c call, computed time.Duration) bool {
	if c.kind != tracing.WinLock && c.kind != tracing.WinUnlock {
		return isPassive(c.kind) || isProbeOrSync(c)
	}
	// A lock that is awaited or held for long is one with which ranks take turns.
	length := c.Took
	if c.kind == tracing.WinUnlock {
		length = computed
	}
	window := t.windows[c.Comm]
	return window != nil && window.rank == tracing.Rank(c.Send.Peer) && length <= longestStep
}

// isProbeOrSync reports whether a call is one of the looks that leave no line of their own.
func isProbeOrSync(c call) bool {
	return c.kind == tracing.Probe && !c.Has(ring.Found) || c.name == "MPI_Win_sync"
}
