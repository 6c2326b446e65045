package transcript

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
)

func TestOnlyALoopThatDoesNothingButLookIsASpin(t *testing.T) {
	const window, rounds = 9, 20
	// A step is a call with its target, after some work and some sleep.
	type step struct {
		name          string
		target        int32
		worked, slept time.Duration
	}
	for name, c := range map[string]struct {
		round []step
		spins bool
	}{
		"flushes":                   {[]step{{"Win_flush", 1, 0, 0}}, true},
		"flushes with sleep":        {[]step{{"Win_flush_all", 0, 0, ms / 2}}, true},
		"syncs":                     {[]step{{"Win_sync", 0, 0, 0}}, true},
		"probes":                    {[]step{{"Iprobe", 0, 0, 0}}, true},
		"syncs and probes":          {[]step{{"Win_sync", 0, 0, 0}, {"Iprobe", 0, 0, 0}}, true},
		"its own lock":              {[]step{{"Win_lock", 0, 0, ms / 2}, {"Win_sync", 0, 0, 0}, {"Win_unlock", 0, 0, 0}}, true},
		"flushes of puts":           {[]step{{"Put", 1, 0, 0}, {"Win_flush", 1, 0, 0}}, false},
		"flushes amid work":         {[]step{{"Win_flush", 1, ms / 2, 0}}, false},
		"syncs amid work":           {[]step{{"Win_sync", 0, ms / 2, 0}}, false},
		"probes amid work":          {[]step{{"Iprobe", 0, ms / 2, 0}}, false},
		"the lock of another":       {[]step{{"Win_lock", 1, 0, 0}, {"Win_unlock", 1, 0, 0}}, false},
		"its own, held for a while": {[]step{{"Win_lock", 0, 0, 0}, {"Win_unlock", 0, 0, ms / 2}}, false},
	} {
		r := newRecorder(t)
		r.call("MPI_Win_create", ring.Record{Object: window})
		for round := range rounds { // each takes a millisecond, the rest of which is the recorder's
			for _, s := range c.round {
				record := ring.Record{Comm: window, Computed: s.worked + s.slept, Where: ring.Address(time.Duration(round) * ms)}
				record.Send.Peer = s.target
				if s.name == "Iprobe" {
					record.Comm = world
				}
				r.take(ring.Record{Type: ring.OffCore, Computed: s.slept})
				r.call("MPI_"+s.name, record)
			}
		}
		polls := r.lines("poll")
		i := slices.IndexFunc(polls, func(line string) bool { return strings.Contains(line, "spin=1") })
		if c.spins != (i >= 0) {
			t.Errorf("%s: the polls are %q", name, polls)
		} else if c.spins {
			if length, _ := time.ParseDuration(strings.Fields(polls[i])[2]); length < (rounds-2)*ms || length >= rounds*ms {
				t.Errorf("%s: %q lacks the length of the loop", name, polls[i])
			}
		}
	}
}

func TestTheReadsOfOneThreadComeBeforeTheUnlockOfAnother(t *testing.T) {
	const window = 9
	r := newRecorder(t)
	r.call("MPI_Win_create", ring.Record{Object: window})
	r.call("MPI_Win_lock_all", ring.Record{Comm: window})
	r.turn(1, ms)
	for range 2 {
		r.call("MPI_Get", ring.Record{Comm: window, Flags: ring.Repeated})
		r.call("MPI_Win_flush", ring.Record{Comm: window})
	}
	r.turn(0, 2*ms)
	r.call("MPI_Win_unlock_all", ring.Record{Comm: window})
	if lines := r.lines("get", "win_flush", "win_unlock_all"); len(lines) != 5 || !strings.HasPrefix(lines[4], "win_unlock_all") {
		t.Errorf("got %q", lines)
	}
}
