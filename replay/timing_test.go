package replay_test

import (
	"fmt"
	"testing"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
)

func TestPollsThatWaitTakeAsLongAsTheirMessage(t *testing.T) {
	const (
		start   = "0 recording 1;0 compute 1s;0 send 1 0 0;1 site 1 loop;1 site 2 other;1 irecv 0 0 0 req=1;"
		success = ";1 test req=1 site=1"
		knows   = ";1 measured 0 9 waited=0"
	)
	arrival := 1 + plainTime(0)
	for name, c := range map[string]struct {
		trace string
		end   float64
	}{
		"sleeps":                           {"1 poll 900 9s idle=1 site=1" + success + knows, arrival},
		"spins":                            {"1 poll 90000000 9s idle=1 site=1" + success + knows, arrival},
		"works, and then spins":            {"1 poll 4 2s site=1;1 poll 70000000 7s idle=1 site=1" + success + knows, 2},
		"works":                            {"1 poll 900 9s site=1" + success + knows, 9},
		"goes on after its success":        {"1 poll 60000000 6s idle=1 site=1" + success + ";1 poll 30000000 3s site=1" + knows, 9},
		"finishes its last pass":           {"1 poll 90000000 9s idle=1 site=1" + success + ";1 poll 2 0 site=1" + knows, arrival},
		"works finely elsewhere":           {"1 poll 60000000 6s idle=1 site=1" + success + ";1 poll 30000000 3s site=2" + knows, arrival + 3},
		"spins in an older recording":      {"1 poll 90000000 9s site=1" + success, arrival},
		"may work in an older recording":   {"1 poll 900 9s site=1" + success, 9},
		"is ended by another call than it": {"1 poll 90000000 9s site=2" + success, 9},
	} {
		if ends := run(t, parse(t, start+c.trace), plainOptions(t)); !near(ends[1:], []float64{c.end}, 1e-6) {
			t.Errorf("a loop that %s ends at %g s, not %g s", name, ends[1], c.end)
		}
	}
}

func TestFinePollsAreWorkIfTheirMessageWasSentAmidSuchWork(t *testing.T) {
	const (
		sender   = "0 recording 1;0 site 1 loop;0 poll 10000000 1s site=1;0 send 1 7 0;0 compute 1s;0 send 1 8 0;1 site 1 other;"
		receiver = "1 irecv 0 %d 0 req=1;1 poll 90000000 9s idle=1 site=1;1 test req=1 site=1;1 recv 0 %d 0"
	)
	for tag, want := range map[int]float64{7: 9, 8: 2} {
		if ends := run(t, parse(t, sender+fmt.Sprintf(receiver, tag, 15-tag)), plainOptions(t)); !near(ends[1:], []float64{want}, 1e-3) {
			t.Errorf("polls for the tag %d end at %g s, not %g s", tag, ends[1], want)
		}
	}
}

func TestPollsThatMayHaveSleptAreWarnedOf(t *testing.T) {
	const trace = "0 recording 1;0 measured 0 9;0 send 1 0 0;1 site 1 loop;1 irecv 0 0 0 req=1;1 poll 900 9s site=1;1 test req=1 site=1;1 measured 0 9"
	if got := parse(t, trace).Warnings(); len(got) != 1 || got[0].Code != "polls-as-work" || got[0].Line != 6 {
		t.Errorf("got %v", got)
	}
	if got := parse(t, trace+" waited=0").Warnings(); len(got) != 0 {
		t.Errorf("a recorder that tells sleep from work gets %v", got)
	}
}

func TestARankTakesACoreForEachBusyThread(t *testing.T) {
	trace := parse(t, "0 measured 0 1 cores=4;0 compute 1s;1 measured 0 1 cores=2;1 compute 2s")
	wantEnds(t, run(t, trace, replay.Options{}), 1, 2)

	p := readPlatform(t, `<cluster id="c" prefix="n" suffix="" radical="0-1" core="4" speed="1f" bw="1GBps" lat="1us">
		<prop id="wattage_per_state" value="100:100:200"/></cluster>`)
	// Six threads share four cores until the first rank ends, and then two have theirs.
	together, err := replay.Run(t.Context(), trace, replay.Options{Platform: p, Hosts: []platform.HostID{0}})
	if err != nil {
		t.Fatal(err)
	}
	wantEnds(t, endsOf(together.Jobs[0]), 1.5, 2.5)
	if got := together.Energy.Hosts[0].Joules; !near([]float64{got}, []float64{1.5*200 + 150}, 1e-9) {
		t.Errorf("the host uses %g J", got)
	}
	wantEnds(t, run(t, trace, replay.Options{Platform: cluster(t, "")}), 4, 4)
}
