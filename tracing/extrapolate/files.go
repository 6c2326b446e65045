package extrapolate

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
)

// A call on a file keeps its place, and its bytes follow a law of their own. A collective one is a conversation like any
// other. Who makes the others must be the same at every size: all ranks, or only the first, as for a header or a log.

// findFileCallers says of each call on a file whether it is the first rank's alone, and refuses those of some other ranks only.
func (m *Model) findFileCallers() error {
	m.firstRankOnly = map[*call]bool{}
	for _, r := range m.recordings {
		callers, last := map[*call]int{}, map[*call]tracing.Rank{}
		for rank := range tracing.Rank(r.Ranks()) {
			for cursor, a := range r.Calls(rank) {
				if !a.Kind.IsOnFile() || a.Kind.IsCollective() && r.Size(a.Comm) > 1 {
					continue
				}
				if c := r.callAt(cursor, a); callers[c] == 0 || last[c] != rank {
					callers[c]++
					last[c] = rank
				}
			}
		}
		for _, c := range m.ordered {
			if callers[c] == 0 {
				continue
			}
			// The other ranks would be left with a wait for no request.
			isFirsts := last[c] == 0 && !c.kind.IsNonBlocking()
			if before, known := m.firstRankOnly[c]; !isFirsts && callers[c] < r.Ranks() || known && before != isFirsts {
				return &Refusal{fmt.Sprintf("%s cannot be extrapolated, since only some ranks call it in %s", c.name, r.name()),
					"record runs in which all ranks read and write alike, or without their output"}
			}
			m.firstRankOnly[c] = isFirsts
		}
	}
	return nil
}

// fileKey names the bytes of a call on a file.
func fileKey(c *call) seriesKey { return seriesKey{file: c} }

// onFile writes a follower's call on a file. It has no measured time, so a replay needs a file system.
func (w *lifter) onFile(f *follower, s *resized) {
	if w.firstRankOnly[s.call] && f.rank != 0 {
		return
	}
	a := s.action
	a.Comm = w.instanceOf(f, a.Comm).id
	a.Extra = nil
	a.SendCount, a.SendType = inBytes(a.SendBytes(), a.SendType, s.factor)
	a.RecvCount, a.RecvType = inBytes(a.RecvBytes(), a.RecvType, s.factor)
	w.emit(f, &a, s.site)
}
