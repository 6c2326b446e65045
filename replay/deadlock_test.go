package replay_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/replay"
)

func deadlockOf(t *testing.T, text string) *replay.DeadlockError {
	t.Helper()
	_, err := replay.Run(t.Context(), parse(t, text), replay.Options{ShufflePIDs: 1})
	deadlock, ok := errors.AsType[*replay.DeadlockError](err)
	if !ok {
		t.Fatalf("got %v", err)
	}
	return deadlock
}

func TestDeadlockNamesTheEagerLimit(t *testing.T) {
	trace := parse(t, "0 send 1 0 2000;0 recv 1 0 2000;1 send 0 0 2000;1 recv 0 0 2000")
	_, err := replay.Run(t.Context(), trace, replay.Options{Config: []string{"mpi/network/eager-limit:1000B"}})
	wantError(t, err, "2000 bytes are above mpi/network/eager-limit")
}

func TestDeadlockNamesTheProgramsOwnLines(t *testing.T) {
	got := deadlockOf(t, "0 site 1 halo p.c 4;0 site 2 VecScatter caller=1 library=vec.so;0 recv 1 0 8 site=2;1 site 1 solve p.c 9;1 probe 0 0 site=1").Error()
	for _, want := range []string{"send tag 0\n  called at halo (p.c:4) > VecScatter\n", "send tag 0\n  called at solve (p.c:9)\n"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

func TestDeadlockNamesTheNearestCounterpart(t *testing.T) {
	for text, parts := range map[string][]string{
		"0 send 1 1 1e6;1 recv 0 2 1e6": {"trace.txt:2: rank 1 waits in recv for rank 0 to send tag 2",
			"rank 0 sends tag 1, you receive tag 2", "rank 1 receives tag 2, you send tag 1"},
		"0 send 1 0 1e6;0 recv 1 0 1e6;1 send 0 0 1e6;1 recv 0 0 1e6": {"2 of them in a cycle", "rank 1 receives it at", "trace.txt:4, but is blocked"},
		"0 send 1 5 1;1 finalize;2 recv 0 5 1":                        {"rank 0 has ended", "rank 0 sends tag 5 to rank 1"},
		"0 recv 3 5 1;1 sleep 1;1 send 0 5 1;2 send 0 5 1;3 finalize": {"rank 1 sends tag 5 to rank 0"},
		"0 irecv -555 -444 1;0 waitAny 1":                             {"trace.txt:2: rank 0 waits in waitAny for any rank to send any tag", "trace.txt:1)"},
		"0 irecv 1 0 1;0 compute 1;1 finalize":                        {"trace.txt:2: rank 0 waits in finalize", "trace.txt:1)"},
		"0 barrier;0 send 1 0 1;1 recv 0 0 1;1 barrier":               {"rank 0 waits in barrier for rank 1 to send its part", "rank 1 is in recv"},
	} {
		wantError(t, deadlockOf(t, text), parts...)
	}
}

func TestDeadlockShowsTheCycleFirstAndStaysShort(t *testing.T) {
	const ranks = 100_000
	var b strings.Builder
	for r := range ranks - 1 {
		fmt.Fprintf(&b, "%d recv %d 0 1\n", r, r+1)
	}
	fmt.Fprintf(&b, "%d recv %d 0 1\n", ranks-1, ranks-3)
	deadlock := deadlockOf(t, b.String())
	if deadlock.Blocked != ranks || deadlock.Cycle != 3 || deadlock.Waits[0].Rank != ranks-3 || deadlock.Waits[2].Position.Line != ranks {
		t.Errorf("got %+v", *deadlock)
	}
	if lines := strings.Count(deadlock.Error(), "\n"); lines > 20 {
		t.Errorf("the report has %d lines", lines)
	}
}
