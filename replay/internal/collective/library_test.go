package collective

import (
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/tracing"
)

func TestTablesChooseFromTheirBounds(t *testing.T) {
	table := newTable(choices{
		2:  {0: "x", 8: "z", 4 * kib: "y"},
		16: {0: "y", mib: "x"},
	})
	for _, c := range []struct {
		ranks rank
		bytes int64
		want  string
	}{{1, 0, "x"}, {2, 7, "x"}, {2, 8, "z"}, {15, 4095, "z"}, {15, 4096, "y"}, {16, 0, "y"}, {1 << 20, mib - 1, "y"}, {16, mib, "x"}} {
		if got := table.at(c.ranks, c.bytes); got != c.want {
			t.Errorf("%d bytes on %d ranks give %s, not %s", c.bytes, c.ranks, got, c.want)
		}
	}
}

func TestEveryKindHasAnAlgorithmAtEveryScale(t *testing.T) {
	for name := range libraries {
		for _, setting := range selectors {
			selector, err := NewSelector(Options{Library: name, Settings: map[string]string{selectorKey: setting}, DetachedBelow: kib})
			if err != nil {
				t.Fatal(err)
			}
			for size := rank(1); size <= 8192; size *= 2 {
				nodes := NewNodes(size, func(r rank) int32 { return int32(r) })
				for _, kind := range tracing.Kinds() {
					for count := int64(1); kind.IsCollective() && count <= 8*mib; count *= 2 {
						a := tracing.Action{Kind: kind, SendCount: count, RecvCount: count, SendType: tracing.Byte, RecvType: tracing.Byte}
						if kind.Blocking() == tracing.ReduceScatter {
							a.Extra = &tracing.Extra{Recvs: []tracing.Block{{Count: count}}}
						}
						var s Schedule
						if err := selector.Start(&s, Call{Action: &a, Size: size, Nodes: nodes}); err != nil || s.algorithm.run == nil {
							t.Fatalf("%s, %s: %v of %d on %d ranks: %v", name, setting, kind, count, size, err)
						}
					}
				}
			}
		}
	}
}

func TestKindsOfOnePatternSendTheSame(t *testing.T) {
	for name := range libraries {
		for kind, like := range map[tracing.Kind]tracing.Kind{
			tracing.CommCreate: tracing.Allreduce, tracing.IcommCreate: tracing.Iallreduce,
			tracing.Alltoallw: tracing.Alltoallv, tracing.Ialltoallw: tracing.Ialltoallv,
		} {
			opsOf := func(kind tracing.Kind) [][]Op {
				ops, _ := newTrial(rand.New(rand.NewPCG(3, 4)), Options{Library: name}, kind, 40, 1, tracing.Double).ops(t)
				return ops
			}
			if _, hasOwn := libraries[name][kind]; hasOwn {
				continue
			}
			if got := opsOf(kind); len(got[0]) == 0 || !reflect.DeepEqual(got, opsOf(like)) {
				t.Errorf("under %s, %v is not like %v", name, kind, like)
			}
		}
	}
}

func TestAllgathervInPlaceGoesByTheReceiveDatatype(t *testing.T) {
	selector, _ := NewSelector(Options{Library: OpenMPI})
	for inPlace, want := range map[bool]string{false: "default", true: "bruck"} {
		a := tracing.Action{Kind: tracing.Allgatherv, InPlace: inPlace, SendCount: 1600, SendType: tracing.Byte, RecvCount: 200, RecvType: tracing.Double}
		var s Schedule
		if err := selector.Start(&s, Call{Action: &a, Size: 8}); err != nil || s.Algorithm() != want {
			t.Errorf("in place %v gives %s, not %s: %v", inPlace, s.Algorithm(), want, err)
		}
	}
}

// The steps are those that Open MPI 4.1.4 and MPICH 4.0.2 were seen to take, on rank 1 of six.
func TestCallsInPlaceHaveTheirOwnSchedules(t *testing.T) {
	blocks := []int64{1, 2, 0, 1, 2, 0}
	for _, c := range []struct {
		library string
		kind    tracing.Kind
		want    string
	}{
		{OpenMPI, tracing.Alltoall, "irecv 2; send 0 80000; wait 0; irecv 0; send 2 80000; wait 1; " +
			"irecv 3; send 5 80000; wait 2; irecv 5; send 3 80000; wait 3; irecv 4; send 4 80000; wait 4"},
		{OpenMPI, tracing.Alltoallv, "send 0 8; recv 0; irecv 3; send 3 8; wait 0; irecv 4; send 4 16; wait 1"},
		{OpenMPI, tracing.Ialltoall, "isend 2 80000; irecv 0; waitall; isend 0 80000; irecv 2; waitall; " +
			"isend 3 80000; irecv 5; waitall; isend 5 80000; irecv 3; waitall; isend 4 80000; irecv 4; waitall"},
		{OpenMPI, tracing.Ialltoallv, "recv 0; isend 0 8; isend 3 8; irecv 3; waitall; isend 4 16; irecv 4; waitall"},
		{OpenMPI, tracing.Iallreduce, "isend 0 80000; irecv 0; waitall; isend 3 80000; isend 5 80000; waitall"},
		{MPICH, tracing.Alltoall, "irecv 0; isend 0 80000; waitall; irecv 2; isend 2 80000; waitall; " +
			"irecv 3; isend 3 80000; waitall; irecv 4; isend 4 80000; waitall; irecv 5; isend 5 80000; waitall"},
		{MPICH, tracing.Alltoallv, "irecv 0; isend 0 8; waitall; irecv 2; isend 2 0; waitall; " +
			"irecv 3; isend 3 8; waitall; irecv 4; isend 4 16; waitall; irecv 5; isend 5 0; waitall"},
	} {
		tr := newTrial(rand.New(rand.NewPCG(1, 2)), Options{Library: c.library}, c.kind, 6, 10000, tracing.Double)
		tr.makeInPlace()
		if c.kind.IsVector() {
			tr.actions[1].Extra = &tracing.Extra{SendCounts: blocks, RecvCounts: blocks}
		}
		ops, err := tr.ops(t)
		if err != nil {
			t.Fatal(err)
		}
		got, want := canonical(spell(ops[1], c.kind.IsNonBlocking())), canonical(strings.Split(c.want, "; "))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%v under %s does %q, not %q", c.kind, c.library, got, want)
		}
	}
}

// Its work must follow its messages, not the number of ranks.
func TestSparseAlltoallvPassesOverAbsentPeers(t *testing.T) {
	const size = 1 << 24
	peers := []tracing.Block{{Peer: 3, Count: 1}, {Peer: size / 2, Count: 1}}
	selector, _ := NewSelector(Options{Library: MPICH})
	for _, kind := range []tracing.Kind{tracing.Alltoallv, tracing.Ialltoallv} {
		a := tracing.Action{Kind: kind, Extra: &tracing.Extra{Sends: peers, Recvs: peers}}
		var s Schedule
		if err := selector.Start(&s, Call{Action: &a, Size: size, Rank: 1000}); err != nil {
			t.Fatal(err)
		}
		for len(s.Next()) > 0 {
		}
		if s.taken < 2 || s.taken > 5 {
			t.Errorf("%v takes %d steps", kind, s.taken)
		}
	}
}

func TestAbsurdSizesAreRefused(t *testing.T) {
	selector, _ := NewSelector(Options{Library: SimGrid, Settings: map[string]string{selectorKey: "ompi"}, DetachedBelow: kib})
	for _, c := range []struct {
		kind  tracing.Kind
		size  rank
		count int64
		want  string
	}{
		{tracing.Gather, 1 << 14, tracing.MaxBytes, "check its counts"},
		{tracing.Bcast, 8, tracing.MaxBytes, "bcast=NTSL cannot serve"},
		{tracing.Bcast, 8, 100 << 30, ""},
		{tracing.Alltoallv, tracing.MaxRanks, mib, ""},
	} {
		a := tracing.Action{Kind: c.kind, SendCount: c.count, RecvCount: c.count, SendType: tracing.Byte, RecvType: tracing.Byte}
		err := selector.Start(new(Schedule), Call{Action: &a, Size: c.size})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v of %d on %d ranks gives %v", c.kind, c.count, c.size, err)
		}
	}
}

func TestTheManualListsEveryAlgorithm(t *testing.T) {
	for name, place := range map[string]struct{ file, heading string }{
		OpenMPI: {"collectives.md", "Open MPI"},
		MPICH:   {"collectives.md", "MPICH"},
		SimGrid: {"model.md", "Collectives"},
	} {
		page, err := os.ReadFile(testenv.Root("docs", place.file))
		if err != nil {
			t.Fatal(err)
		}
		_, section, _ := strings.Cut(string(page), "\n## "+place.heading+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		for kind, m := range libraries[name] {
			names := m.names()
			if name == SimGrid {
				names = names[1:] // but for the default
			}
			row := regexp.MustCompile("`" + nameOf(kind) + "`.* \\| `" + strings.Join(names, "`, `") + "` \\|")
			if len(names) > 1 && !row.MatchString(section) {
				t.Errorf("under %s in %s, no row has %s: %s", place.heading, place.file, nameOf(kind), names)
			}
		}
	}
}
