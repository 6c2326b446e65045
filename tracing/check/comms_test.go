package check_test

import (
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/check"
)

func TestCommunicatorsAndHandles(t *testing.T) {
	const pair tracing.CommID = 1 // ranks 2 and 0 of World, in that order
	on := func(comm tracing.CommID, kind tracing.Kind, peer tracing.Rank, handle tracing.Handle) tracing.Action {
		a := tracing.NewAction(kind)
		a.Comm, a.Handle = comm, handle
		switch {
		case kind.HasRoot():
			a.Root = peer
		case kind == tracing.Recv, kind == tracing.Irecv:
			a.Src, a.Tag = peer, 1
		case kind.IsPointToPoint():
			a.Dst, a.Tag = peer, 1
		}
		return a
	}
	wait := func(handles ...tracing.Handle) tracing.Action {
		a := tracing.NewAction(tracing.Wait)
		if a.Target, a.Handle = tracing.ByHandle, handles[0]; len(handles) > 1 {
			a.Kind, a.Handle, a.Extra = tracing.Waitall, 0, &tracing.Extra{Handles: handles}
		}
		return a
	}
	barrier, bcast := on(pair, tracing.Barrier, 0, 0), on(pair, tracing.Bcast, 1, 0)
	isend, recv := func(h tracing.Handle) tracing.Action { return on(pair, tracing.Isend, 0, h) }, on(pair, tracing.Recv, 1, 0)
	for _, e := range []struct {
		name  string
		ranks [][]tracing.Action
		want  string
	}{
		{"collectives", [][]tracing.Action{{barrier, bcast}, {}, {barrier, bcast}}, ""},
		{"other kind", [][]tracing.Action{{barrier}, {}, {bcast}}, "collective-mismatch@1"},
		{"missing", [][]tracing.Action{{barrier}, {}, {}}, "collective-missing@1"},
		{"stranger", [][]tracing.Action{{barrier}, {barrier}, {barrier}}, "not-a-member@2"},
		{"root of World only", [][]tracing.Action{{on(pair, tracing.Bcast, 2, 0)}, {}, {bcast}}, "root-out-of-range@1"},
		{"handles", [][]tracing.Action{{isend(1), isend(2), wait(2), isend(2), wait(1, 2)}, {}, {recv, recv, recv}}, ""},
		{"handle left", [][]tracing.Action{{isend(1), isend(2), isend(3), wait(1, 3)}, {}, {recv, recv, recv}}, "never-waited@2"},
		{"handle unknown", [][]tracing.Action{{isend(1), wait(1, 2)}, {}, {recv}}, "no-such-request@2"},
		{"other communicator", [][]tracing.Action{{on(tracing.World, tracing.Send, 2, 0)}, {}, {recv}}, "unmatched-send@1 unmatched-receive@2"},
	} {
		trace, err := tracing.FromActions("run.otf2", e.ranks, tracing.Comm{Name: "pair", Members: []tracing.Rank{2, 0}})
		if err != nil {
			t.Fatal(err)
		}
		if repaired, findings := check.Trace(trace, check.Options{Exact: true}); brief(findings) != e.want || repaired != trace {
			t.Errorf("%s: findings are %v, want %q and no repair", e.name, brief(findings), e.want)
		}
	}
}
