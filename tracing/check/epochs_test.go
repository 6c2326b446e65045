package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/check"
)

// onWindow returns a trace of three ranks in which the given lines are the first, and are on the world unless they say otherwise.
func onWindow(lines string) string {
	var text string
	for line := range strings.SplitSeq(lines, "|") {
		if !strings.Contains(line, "comm") && (strings.Contains(line, "win_") || strings.Contains(line, "put ") || strings.Contains(line, "get")) {
			line += " comm=world"
		}
		text += line + "|"
	}
	return text + "0 comm w 0|1 compute 1|2 compute 1|"
}

func TestEpochs(t *testing.T) {
	const fences = "|1 win_fence|1 win_fence|2 win_fence|2 win_fence"
	var examples []example
	for _, e := range []struct{ lines, findings, says string }{
		{"0 win_fence|0 put 1 8|0 win_fence|0 win_lock 1|0 win_lock 2 exclusive=1|0 get 2 8|0 win_flush_all|0 win_unlock 1|0 win_unlock 2" + fences, "", ""},
		{"0 win_lock_all|0 rget 2 8 req=1|0 wait req=1|0 win_flush_local 1|0 win_unlock_all|0 win_lock 1|0 win_unlock 1", "", ""},
		{"0 win_post 1|0 win_start 1|0 put 1 8|0 win_complete|0 win_wait|1 win_start 0|1 win_post 0|1 win_complete|1 win_wait", "", ""},
		{"0 win_lock -666|0 put -666 8|0 win_unlock -666", "", ""},
		{"0 win_create comm=w|0 win_free comm=w|0 win_allocate comm=w", "", ""},

		{"0 put 1 8", "outside-epoch@1", `on window "world", rank 0 accesses rank 1 outside any epoch`},
		{"0 win_lock 1|0 win_unlock 1|0 get 1 8", "outside-epoch@3", "outside any epoch"},
		{"0 win_fence|0 win_fence|0 put 1 8" + fences, "outside-epoch@3", "it ends with no win_fence after"},
		{"0 win_lock 1|0 put 2 8|0 win_unlock 1", "outside-epoch@2", "has locked only others"},
		{"0 win_start 1|0 put 2 8|0 win_complete|1 win_post 0|1 win_wait", "outside-epoch@2", "not in the group of its win_start (line 1)"},
		{"0 win_unlock 1", "no-such-epoch@1", "calls win_unlock without a win_lock of rank 1"},
		{"0 win_lock_all|0 win_unlock 1|0 win_unlock_all|0 win_unlock_all", "no-such-epoch@2 no-such-epoch@4", "without a win_lock_all"},
		{"0 win_lock 1|0 win_flush 2|0 win_unlock 1|0 win_flush_local_all", "no-such-epoch@2 no-such-epoch@4", "win_lock of rank 2"},
		{"0 win_complete|0 win_wait", "no-such-epoch@1 no-such-epoch@2", "win_wait without a win_post"},
		{"0 win_lock 1|0 win_lock 1|0 win_unlock 1", "epochs-overlap@2", "still open (line 1)"},
		{"0 win_lock 1|0 win_lock_all|0 win_unlock 1|0 win_unlock_all", "epochs-overlap@2", ""},
		{"0 win_post -|0 win_post -|0 win_wait", "epochs-overlap@2", ""},
		{"0 win_lock 3|0 put 3 8|0 win_unlock 3", "peer-out-of-range@1*3", "the target of this win_lock is rank 3"},
		{"0 win_fence comm=w", "no-such-window@1", `has not made window "w"`},
		{"0 win_create comm=w|0 win_free comm=w|0 put 0 8 comm=w", "no-such-window@3", `has freed window "w" (line 2)`},
		{"0 win_create comm=w|0 win_create comm=w", "window-made-twice@2", ""},
		{"0 win_create comm=w|0 win_lock 0 comm=w|0 win_free comm=w", "open-epoch@2", "frees the window while the epoch of this win_lock is open"},
		{"0 win_post -", "open-epoch@1", "add the win_wait"},
		{"0 win_start 1,2|0 win_complete|1 win_post 0|1 win_wait", "unmatched-epoch@1", "names rank 2, which has no win_post left"},
		{"0 win_start 1|0 win_complete|1 win_post 0|1 win_wait|1 win_post 0|1 win_wait", "unmatched-epoch@5", "no win_start left"},
		{"0 win_start 1|0 win_complete|1 win_post 0 nocheck=1|1 win_wait", "unmatched-epoch@1 unmatched-epoch@3", "both have nocheck=1"},
		{"0 win_fence" + fences, "collective-missing@5", ""},
		{"0 win_lock_all|0 rput 1 8 req=1|0 win_unlock_all", "never-waited@2", ""},
	} {
		examples = append(examples, example{name: e.lines, trace: onWindow(e.lines), findings: e.findings, says: e.says})
	}
	runExamples(t, examples)
}

func TestWhatIsLeftOfEpochs(t *testing.T) {
	for _, e := range []struct{ name, lines, want string }{
		{
			"a lock is held at the cut",
			"0 init|0 win_lock 2 exclusive=1|0 put 2 8|0 win_unlock 2|0 win_lock 2 exclusive=1|0 rput 2 8 req=1|1 win_lock 2|1 win_unlock 2",
			"2:false[] 5:true[] 7:false[]",
		},
		{
			"a holder waits for another rank",
			"0 init|0 win_lock 2 exclusive=1|0 recv 1 0 8|0 win_unlock 2|1 win_lock 2|1 win_unlock 2|1 send 0 0 8",
			"2:true[] 5:false[]",
		},
		{
			"an origin is cut",
			"0 win_post 1,2|0 win_wait|0 win_post 1,2|0 win_wait|1 init|1 win_start 0|1 win_complete|1 win_start 0|2 win_start 0|2 win_complete|2 win_start 0|2 win_complete",
			"1:false[1 2] 3:false[2] 6:false[0] 8:false[] 9:false[0] 11:false[0]",
		},
		{
			"the ends wait for each other",
			"0 init|0 win_start 1|0 win_complete|0 win_post 1|0 win_wait|1 win_start 0|1 win_complete|1 win_post 0|1 win_wait",
			"2:false[] 4:false[1] 6:false[0] 8:false[]",
		},
	} {
		repaired, findings := check.Trace(parse(t, onWindow(e.lines)), check.Options{})
		var openings []string
		for r := range tracing.Rank(repaired.Ranks()) {
			for at, a := range repaired.Calls(r) {
				if a.Kind == tracing.WinLock || a.Kind == tracing.WinPost || a.Kind == tracing.WinStart {
					openings = append(openings, fmt.Sprintf("%d:%v%v", at.Line(), a.NoCheck, a.Group()))
				}
			}
		}
		if got := strings.Join(openings, " "); got != e.want {
			t.Errorf("%s: the epochs are %s, want %s (%s)", e.name, got, e.want, brief(findings))
		}
	}
}

func TestALongSpinIsWarnedOf(t *testing.T) {
	for run, want := range map[int]string{1: "spins-as-work@3", 9: ""} {
		lines := fmt.Sprintf("0 recording 1 took=%d|0 win_lock_all|0 poll 64 0.1s spin=1|0 poll 64 0.8s|0 win_unlock_all", run)
		if _, findings := check.Trace(parse(t, onWindow(lines)), check.Options{}); brief(findings) != want {
			t.Errorf("in a run of %d s the findings are %q, want %q", run, brief(findings), want)
		}
	}
}
