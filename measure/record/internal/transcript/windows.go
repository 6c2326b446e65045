package transcript

import (
	"slices"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/tracing"
)

// makeWindow gives the window a communicator of its own, which is named after its parent: win1, or split2_4.win1.
func (t *Transcript) makeWindow(c call) {
	if parent := t.commOf(c); parent != nil {
		window := parent.twin("win")
		t.windows[c.Object] = window
		t.agree(c, window)
	}
}

// windowOf returns the window of a call, or leaves a gap and returns nil.
func (t *Transcript) windowOf(c call) *comm {
	known := t.windows[c.Comm]
	if known == nil {
		t.gapFor(c, "on a window that reaches beyond this job or was made by another gap")
	}
	return known
}

// onWindow writes a transfer, or a call that synchronises.
func (t *Transcript) onWindow(c call) {
	window := t.windowOf(c)
	if window == nil {
		return
	}
	l := t.lineOf(c, c.kind)
	l.comm = window
	l.Exclusive = c.Has(ring.Exclusive)
	l.NoCheck = c.Has(ring.NoCheck)
	if c.kind.HasTarget() {
		l.Dst = tracing.Rank(c.Send.Peer)
	}
	switch {
	case c.kind.IsOneSided():
		l.SendCount, l.SendType = sized(c.Send)
		l.RecvCount, l.RecvType = sized(c.Recv)
	case c.kind == tracing.WinPost, c.kind == tracing.WinStart:
		group := comm{members: t.groups()[0]}
		l.Extra = &tracing.Extra{Group: slices.Sorted(group.each)}
	}
	if t.streams.areSeveral && !c.kind.IsOneSided() && !isFlush(c.kind) {
		t.endSpinsInEpoch(&l)
	}
	if !t.holdInSpin(c, &l) {
		t.perform(c, &l)
	}
}

// syncWindow takes an MPI_Win_sync. That is computation, unless the program does little else.
func (t *Transcript) syncWindow(c call) {
	if t.spin.rounds == 0 && t.looks.recurs {
		t.poll(c)
	} else {
		t.local(c)
	}
}

// testWindow takes an MPI_Win_test, which is a wait if it succeeds.
func (t *Transcript) testWindow(c call) {
	if c.Has(ring.Found) {
		t.onWindow(c)
	} else {
		t.poll(c)
	}
}

func (t *Transcript) freeWindow(c call) {
	t.onWindow(c)
	delete(t.windows, c.Comm)
}
