package replay_test

import (
	"testing"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

func TestJobsShareLinksButNotMessages(t *testing.T) {
	trace, options := parse(t, "0 send 1 0 999984;1 recv 0 0 999984"), plainOptions(t)
	jobs := []replay.Job{
		{Name: "a", Trace: trace, Hosts: []platform.HostID{0, 1}},
		{Name: "b", Trace: trace, Hosts: []platform.HostID{0, 2}},
		{Name: "late", Trace: trace, Hosts: []platform.HostID{0, 1}, Start: 1},
	}
	result, err := replay.RunJobs(t.Context(), jobs, options)
	if err != nil {
		t.Fatal(err)
	}
	const alone, shared = 8.1e-3, 16.1e-3
	wantEnds(t, endsOf(result.Jobs[0]), shared, shared)
	wantEnds(t, endsOf(result.Jobs[1]), shared, shared)
	wantEnds(t, endsOf(result.Jobs[2]), 1+alone, 1+alone)
	if late := result.Jobs[2]; late.Ranks[1].PID != 6 || late.Messages != 1 || late.Bytes != 999984 || late.End != result.SimulatedTime {
		t.Errorf("got %+v", late)
	}
	slowdowns, err := replay.Slowdowns(t.Context(), jobs, options, result)
	if want := []float64{shared / alone, shared / alone, 1}; err != nil || !near(slowdowns, want, 1e-9) {
		t.Errorf("slowdowns are %v, not %v: %v", slowdowns, want, err)
	}
}

func TestJobsWithoutHostsFollowEachOther(t *testing.T) {
	trace := parse(t, everyone(2, "compute 1e10"))
	result, err := replay.RunJobs(t.Context(), []replay.Job{{Trace: trace}, {Trace: trace}}, replay.Options{})
	if err != nil || result.SimulatedTime != 1 || result.Jobs[1].Ranks[0].Host != 2 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestSubCommunicators(t *testing.T) {
	bcast := func(comm tracing.CommID) []tracing.Action {
		a := tracing.NewAction(tracing.Bcast)
		a.Comm, a.Root, a.SendCount, a.SendType = comm, 1, 1000, tracing.Byte
		return []tracing.Action{a}
	}
	comms := []tracing.Comm{{Members: []tracing.Rank{0, 2}}, {Members: []tracing.Rank{3, 1}}}
	trace, err := tracing.FromActions("halves", [][]tracing.Action{bcast(1), bcast(2), bcast(1), bcast(2)}, comms...)
	if err != nil {
		t.Fatal(err)
	}
	wantEnds(t, run(t, trace, plainOptions(t)), plainTime(1000), 0, 0, plainTime(1000))

	trace, err = tracing.FromActions("stranger", [][]tracing.Action{bcast(2), nil, nil, nil}, comms...)
	if err != nil {
		t.Fatal(err)
	}
	_, err = replay.Run(t.Context(), trace, replay.Options{})
	wantError(t, err, "stranger:1", "no member")
}

func TestWaitTakesTheRequestOfItsCommunicator(t *testing.T) {
	on := func(comm tracing.CommID, kind tracing.Kind, src, dst tracing.Rank) tracing.Action {
		a := tracing.NewAction(kind)
		a.Comm, a.Src, a.Dst, a.Tag, a.SendType, a.RecvType = comm, src, dst, 0, tracing.Byte, tracing.Byte
		return a
	}
	const other, none = 1, tracing.NoRank
	sleep := tracing.NewAction(tracing.Sleep)
	sleep.Amount = 1
	trace, err := tracing.FromActions("twins", [][]tracing.Action{
		{on(other, tracing.Issend, none, 1), on(tracing.World, tracing.Issend, none, 1), on(tracing.World, tracing.Wait, 0, 1), sleep, on(other, tracing.Wait, 0, 1)},
		{on(tracing.World, tracing.Recv, 0, none), sleep, on(other, tracing.Recv, 0, none)},
	}, tracing.Comm{Members: []tracing.Rank{0, 1}})
	if err != nil {
		t.Fatal(err)
	}
	// The sleeps overlap, unless the first wait takes the older request.
	wantEnds(t, run(t, trace, plainOptions(t)), 1+2*plainTime(0), 1+2*plainTime(0))
}
