package tit_test

import (
	"errors"
	"os"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

func TestWriteKeepsCommunicatorsApartOrRefuses(t *testing.T) {
	const world, duplicate, reversed, self = tracing.World, 1, 2, 3
	comms := []tracing.Comm{{Name: "duplicate", Members: []tracing.Rank{0, 1}}, {Name: "reversed", Members: []tracing.Rank{1, 0}}, {Name: "self", Members: []tracing.Rank{0}}}
	send := func(comm tracing.CommID, dst tracing.Rank) tracing.Action {
		a := tracing.NewAction(tracing.Send)
		a.Comm, a.Dst, a.Tag, a.SendCount, a.SendType = comm, dst, 7, 5, tracing.Byte
		return a
	}
	recv := func(comm tracing.CommID, src tracing.Rank, tag tracing.Tag) tracing.Action {
		a := tracing.NewAction(tracing.Recv)
		a.Comm, a.Src, a.Tag, a.RecvCount, a.RecvType = comm, src, tag, 5, tracing.Byte
		return a
	}
	allreduce := func(comm tracing.CommID) tracing.Action {
		a := tracing.NewAction(tracing.Allreduce)
		a.Comm, a.SendCount, a.SendType, a.Amount = comm, 5, tracing.Byte, 9
		return a
	}
	for _, c := range []struct {
		name     string
		programs [][]tracing.Action
		// want is empty for a refusal.
		want string
	}{
		{"one tag on two", [][]tracing.Action{{send(world, 1), send(reversed, 0)}, {recv(reversed, 1, 7), recv(world, 0, 7)}},
			"0 send 1 7 5 6|0 send 1 1 5 6|1 recv 0 1 5 6|1 recv 0 7 5 6"},
		{"collective of a duplicate", [][]tracing.Action{{allreduce(duplicate)}, {allreduce(duplicate)}}, "0 allreduce 5 9 6 |1 allreduce 5 9 6 "},
		{"collective of one rank", [][]tracing.Action{{allreduce(self)}, {}}, "0 compute 9|1 init|1 finalize"},
		{"collective in another order of ranks", [][]tracing.Action{{allreduce(reversed)}, {allreduce(reversed)}}, ""},
		{"collectives in different orders", [][]tracing.Action{{allreduce(world), allreduce(duplicate)}, {allreduce(duplicate), allreduce(world)}}, ""},
		{"any tag", [][]tracing.Action{{send(world, 1), send(duplicate, 1)}, {recv(duplicate, 0, tracing.AnyTag), recv(world, 0, 7)}}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			enter(t, nil)
			trace, err := tracing.FromActions("t", c.programs, comms...)
			if err != nil {
				t.Fatal(err)
			}
			_, err = tit.Write(t.Context(), trace, "out", tit.WriteOptions{})
			got, readErr := os.ReadFile("out/trace.txt")
			if c.want != "" {
				if err != nil || string(got) != lines(c.want) {
					t.Errorf("got %v and\n%swant\n%s", err, got, lines(c.want))
				}
			} else if finding, ok := errors.AsType[*tracing.Finding](err); !ok || finding.Code != "sub-communicator" || readErr == nil {
				t.Errorf("got %v and %q, want a refusal", err, got)
			}
		})
	}
}
