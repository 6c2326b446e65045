package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/exporters/tit"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/tracing"
)

const soundTrace = `0 bcast 8 1 0
0 reduce 8 100 1 0
0 isend 1 5 8 0
0 wait 0 1 5
0 sendRecv 8 1 8 1 0 0
0 irecv 1 6 8 0
0 waitall 1
1 bcast 8 1 0
1 reduce 8 100 1 0
1 recv 0 5 8 0
1 sendRecv 8 0 8 0 0 0
1 send 0 6 8 0
`

// A fault changes an action, and returns any that follow it. pid gives a rank's pid in the guise of a rank.
type fault func(a *tracing.Action, pid func(tracing.Rank) tracing.Rank) []tracing.Action

// A faultyTracer stands for an engine with a fault in one kind of action of rank 0, or of all ranks.
type faultyTracer struct {
	*tit.Comparer
	kind     tracing.Kind
	fault    fault
	allRanks bool
	pids     []tracing.PID
}

func (f *faultyTracer) Begin(run *tracing.Run) error {
	f.pids = run.Jobs[0].PIDs
	return f.Comparer.Begin(run)
}

func (f *faultyTracer) CommIn(e *tracing.CommInEvent) {
	event := *e
	var extra []tracing.Action
	if (e.Rank == 0 || f.allRanks) && e.Action.Kind == f.kind {
		extra = f.fault(&event.Action, func(r tracing.Rank) tracing.Rank { return tracing.Rank(f.pids[r]) })
	}
	f.Comparer.CommIn(&event)
	for _, event.Action = range extra {
		f.Comparer.CommIn(&event)
	}
}

func pidRoot(a *tracing.Action, pid func(tracing.Rank) tracing.Rank) []tracing.Action {
	a.Root = pid(a.Root)
	return nil
}

func TestRoundtripShufflesPIDsAndCanFail(t *testing.T) {
	var out strings.Builder
	term := &terminal{stdout: &out, stderr: &out}
	w, err := new(workloadFlags).load(t.Context(), term, []string{testenv.Root("testdata", "transpose", "trace.txt")})
	if err != nil {
		t.Fatal(err)
	}
	faulty := &faultyTracer{Comparer: tit.NewComparer(tit.Options{}), kind: tracing.Bcast, fault: pidRoot, allRanks: true}
	if err := roundtrip(t.Context(), term, w, faulty, faulty.Comparer); !errors.Is(err, errReported) {
		t.Fatalf("got %v after %s", err, &out)
	}
	for _, want := range []string{"ranks/2.txt:3: the re-trace differs: a pid in place of a rank", `"2 bcast 1 2 1 "`, "8 differences"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the report lacks %q:\n%s", want, &out)
		}
	}
	if int(faulty.pids[0]) < len(faulty.pids) {
		t.Errorf("the pids %v are not shuffled", faulty.pids)
	}
}

func TestRoundtripCatchesAFaultyTracer(t *testing.T) {
	type pidOf = func(tracing.Rank) tracing.Rank
	pidPeers := func(a *tracing.Action, pid pidOf) []tracing.Action {
		a.Src, a.Dst = pid(a.Src), pid(a.Dst)
		return nil
	}
	const differs, pids = "the re-trace differs", "the re-trace differs: a pid in place of a rank"
	for _, c := range []struct {
		name  string
		kind  tracing.Kind
		fault fault
		line  int
		// In got, P0 and P1 are the pids of the ranks.
		verdict, want, got string
	}{
		{"pid for the root of bcast", tracing.Bcast, pidRoot, 1, pids, "0 bcast 8 1 0", "0 bcast 8 P1 0"},
		{"pid for the root of reduce", tracing.Reduce, pidRoot, 2, pids, "0 reduce 8 100 1 0", "0 reduce 8 100 P1 0"},
		{"pids in wait", tracing.Wait, pidPeers, 4, pids, "0 wait 0 1 5", "0 wait P0 P1 5"},
		{"pids in sendRecv", tracing.SendRecv, pidPeers, 5, pids, "0 sendRecv 8 1 8 1 0 0", "0 sendRecv 8 P1 8 P1 0 0"},
		{"wrong root that is no pid", tracing.Bcast, func(a *tracing.Action, _ pidOf) []tracing.Action {
			a.Root = 0
			return nil
		}, 1, differs, "0 bcast 8 1 0", "0 bcast 8 0 0"},
		{"wrong number in waitall", tracing.Waitall, func(a *tracing.Action, _ pidOf) []tracing.Action {
			a.Number++
			return nil
		}, 7, differs, "0 waitall 1", "0 waitall 2"},
		{"waitall written as a wait", tracing.Waitall, func(a *tracing.Action, _ pidOf) []tracing.Action {
			a.Kind, a.Src, a.Dst, a.Tag = tracing.Wait, 1, 0, 6
			return nil
		}, 7, differs, "0 waitall 1", "0 wait 1 0 6"},
		{"compute 0 after a reduction", tracing.Reduce, func(*tracing.Action, pidOf) []tracing.Action {
			return []tracing.Action{tracing.NewAction(tracing.Compute)}
		}, 2, differs, "", "0 compute 0"},
		{name: "no fault"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Chdir(folderWith(t, map[string]string{"t.txt": soundTrace}))
			var out strings.Builder
			term := &terminal{stdout: &out, stderr: &out}
			w, err := new(workloadFlags).load(t.Context(), term, []string{"t.txt"})
			if err != nil {
				t.Fatal(err)
			}
			faulty := &faultyTracer{Comparer: tit.NewComparer(tit.Options{}), kind: c.kind, fault: c.fault}
			err = roundtrip(t.Context(), term, w, faulty, faulty.Comparer)

			want, wantErr := "The re-trace is the same, byte for byte: 12 actions of 2 ranks.\n", error(nil)
			if c.fault != nil {
				got := strings.NewReplacer("P0", fmt.Sprint(faulty.pids[0]), "P1", fmt.Sprint(faulty.pids[1])).Replace(c.got)
				want = fmt.Sprintf("t.txt:%d: %s\n  trace     %s\n  re-trace  %q\n1 difference.\n", c.line, c.verdict, quoteLine(c.want), got)
				wantErr = errReported
			}
			if out.String() != want || !errors.Is(err, wantErr) {
				t.Errorf("got %v after\n%swant %v after\n%s", err, &out, wantErr, want)
			}
		})
	}
}
