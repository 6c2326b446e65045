package transcript

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
)

const ms = time.Millisecond

// test makes a call that fails, or that completes request 1, after a computation of which the thread slept some.
func (r *recorder) test(name string, computed, slept time.Duration, succeeds bool) {
	r.take(ring.Record{Type: ring.OffCore, Computed: slept})
	if succeeds {
		r.take(ring.Record{Type: ring.Request, Request: 1})
	}
	r.call(name, ring.Record{Computed: computed})
}

func TestIdlePollsThatEndInTheirOwnSuccessGetALineOfTheirOwn(t *testing.T) {
	for last, want := range map[string][]string{
		"MPI_Test":    {"compute 0.007s", "poll 1 0.005s site=3", "poll 3 0.002001s idle=1 site=3"},
		"MPI_Testany": {"compute 0.007s", "poll 4 0.006001s site=3", "compute 0.001s"},
	} {
		r := newRecorder(t)
		r.irecv(1)
		r.test("MPI_Test", 7*ms, 0, false)
		r.test("MPI_Test", 5*ms, 0, false)
		r.test("MPI_Test", time.Microsecond, 0, false)
		r.test("MPI_Test", ms, ms-20*time.Microsecond, false)
		r.test(last, ms, ms, true)
		if got := r.lines("compute", "poll"); !slices.Equal(got, want) {
			t.Errorf("ended by %s: got %q, want %q", last, got, want)
		}
	}
}

func TestThreadsDecideTheCoresAndTheGap(t *testing.T) {
	// A thread has run, waited for a core and been in MPI. The first makes the call.
	type thread struct{ ran, waited, inCalls time.Duration }
	for name, c := range map[string]struct {
		threads []thread
		want    string
	}{
		"on free cores":          {[]thread{{100 * ms, 0, 0}, {90 * ms, ms, 0}, {60 * ms, 0, 0}}, "compute 0.1s; cores=3"},
		"on too few":             {[]thread{{25 * ms, 0, 0}, {25 * ms, 50 * ms, 0}, {25 * ms, 75 * ms, 0}}, "compute 0.025s; gap threads; cores=3"},
		"with a starved caller":  {[]thread{{30 * ms, 70 * ms, 0}, {70 * ms, 0, 0}}, "compute 0.07s; gap threads; cores=2"},
		"with one that idles":    {[]thread{{100 * ms, 0, 0}, {2 * ms, 40 * ms, 0}}, "compute 0.1s; cores=1"},
		"with one that was in":   {[]thread{{100 * ms, 0, 0}, {50 * ms, 50 * ms, 100 * ms}}, "compute 0.1s; cores=1"},
		"with one on a crowd":    {[]thread{{ms / 10, 80 * ms, 0}, {4 * ms, 15 * ms, 0}}, "compute 0.005s; cores=1"},
		"with one that works on": {[]thread{{ms, 0, 0}, {40 * ms, 59 * ms, 0}}, "compute 0.041s; cores=1"},
	} {
		r := newRecorder(t)
		for i, thread := range c.threads {
			record := ring.Record{Type: ring.Thread, Computed: thread.ran, Took: thread.waited}
			record.Send.Count, record.Recv.Count = int64(100*ms), int64(thread.inCalls)
			if i == 0 {
				record.Flags = ring.Calling
			}
			r.take(record)
		}
		caller := c.threads[0]
		r.take(ring.Record{Type: ring.OffCore, Computed: 100*ms - caller.ran - caller.waited, Took: caller.waited})
		r.call("MPI_Finalize", ring.Record{Computed: 100*ms - caller.waited})
		lines := r.lines("compute", "gap", "measured")
		i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "measured") })
		cores := strings.Fields(lines[i])[3]
		if got := strings.Join(append(slices.Delete(lines, i, i+1), cores), "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestALoggerOnACrowdedMachineIsNoBusyThread(t *testing.T) {
	r := newRecorder(t)
	for range 10 {
		// In 10 ms the caller has had a core for 2 ms, and the logger for 0.5 ms after a wait of 6 ms.
		caller := ring.Record{Type: ring.Thread, Flags: ring.Calling, Computed: 2 * ms, Took: 8 * ms}
		logger := ring.Record{Type: ring.Thread, Computed: ms / 2, Took: 6 * ms}
		caller.Send.Count, logger.Send.Count = int64(10*ms), int64(10*ms)
		r.take(ring.Record{Type: ring.OffCore, Took: 8 * ms})
		r.take(caller)
		r.take(logger)
		r.call("MPI_Test", ring.Record{Computed: 2 * ms})
	}
	r.call("MPI_Finalize", ring.Record{})
	got := strings.Join(r.lines("compute", "poll", "gap", "measured"), "; ")
	if !strings.HasPrefix(got, "compute 0.002s; poll 10 0.018s") || strings.Contains(got, "gap") || !strings.Contains(got, "cores=1") {
		t.Errorf("got %q, want all 20 ms, on one core and without a gap", got)
	}
}

func TestALoopMayBeginWithATestOfItsOwn(t *testing.T) {
	for slept, want := range map[time.Duration][]string{
		5 * ms: {"poll 1 0.005s idle=1 site=3"},
		0:      {"poll 1 0 site=3", "compute 0.005s"},
	} {
		r := newRecorder(t)
		r.irecv(1)
		r.test("MPI_Test", 0, 0, false)
		r.sites["MPI_Test"] = 4
		r.stack(4, "MPI_Test")
		r.test("MPI_Test", 5*ms, slept, true)
		if got := r.lines("compute", "poll"); !slices.Equal(got, want) {
			t.Errorf("after a sleep of %v: got %q, want %q", slept, got, want)
		}
	}
}
