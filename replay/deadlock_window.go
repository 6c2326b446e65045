package replay

import (
	"fmt"

	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/tracing"
)

// awaitedLock returns the access of a stuck side, if that is an answer. Only a lock can hold one up for ever.
func (e *engine) awaitedLock(s side) *targetAccess {
	if !e.messages[s.message()].Role.IsAnswer() {
		return nil
	}
	return e.windows.errands[s.message()].access
}

// holder returns the first rank that holds the lock of an access, which some rank does.
func (a *targetAccess) holder(target tracing.Rank) tracing.PID {
	for _, s := range a.window.shares {
		if other := s.accesses[target]; other != nil && other.tenure != unlocked {
			return other.origin
		}
	}
	return a.target
}

// awaitedRank returns the process that would have to act for a stuck side to be done.
func (e *engine) awaitedRank(s side) tracing.PID {
	m := &e.messages[s.message()]
	if a := e.awaitedLock(s); a != nil {
		return a.holder(e.rankOf(m.Comm, a.target))
	}
	return m.owner(s.end().Other())
}

// windowCause says what a stuck side waits for, if that is a lock or the other end of an epoch.
func (e *engine) windowCause(p *process, s side) string {
	m := &e.messages[s.message()]
	peer := e.rankName(e.awaitedRank(s))
	window := p.job.trace.Contents().Comms[m.Comm].Name
	switch a := e.awaitedLock(s); {
	case a != nil:
		how := [...]string{sharedTenure: "shared", exclusiveTenure: "exclusively"}[a.lock.tenure]
		return fmt.Sprintf("the lock of window %s at %s, which %s holds %s", window, e.rankName(a.target), peer, how)
	case m.Channel == match.Private(int32(tracing.WinPost)):
		return fmt.Sprintf("%s to post window %s to it", peer, window)
	case m.Channel == match.Private(int32(tracing.WinComplete)):
		return fmt.Sprintf("%s to start and complete its epoch on window %s", peer, window)
	}
	return ""
}
