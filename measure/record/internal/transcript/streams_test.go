package transcript

import (
	"strings"
	"testing"
	"time"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
)

func (r *recorder) turn(thread ring.Handle, date time.Duration) {
	r.take(ring.Record{Type: ring.Turn, Object: thread, Where: ring.Address(date)})
}

// stretch ends one of a thread, in which that was idle for some time.
func (r *recorder) stretch(thread ring.Handle, from, to, idle time.Duration) {
	r.turn(thread, to)
	r.take(ring.Record{Type: ring.Stretch, Computed: to - from,
		Send: ring.Side{Count: int64(idle), Size: int64(idle)}, Recv: ring.Side{Count: int64(from), Size: int64(to)}})
}

func (r *recorder) barrier(thread ring.Handle, returned time.Duration) {
	r.turn(thread, returned)
	r.call("MPI_Barrier", ring.Record{})
}

// In each case thread 1 is started at 10 ms, computes until 30 ms, and returns from a call at 60 ms. The main one makes its call at 100 ms.
func TestAnIdleThreadFollowsTheCallsThatReturnMeanwhile(t *testing.T) {
	const start = "compute 0.01s; thread 1; follow 0; compute 0.02s; thread 0; "
	for name, c := range map[string]struct {
		idle time.Duration
		want string
	}{
		"never idle":                     {0, "compute 0.09s"},
		"idle until that call returned":  {20 * ms, "compute 0.03s; follow 1; compute 0.04s"},
		"idle for something else, later": {80 * ms, "follow 1; compute 0.04s"},
	} {
		r := newRecorder(t)
		r.take(ring.Record{Type: ring.Fork, Object: 1, Computed: 10 * ms})
		r.turn(0, 0)
		r.stretch(1, 10*ms, 30*ms, 0)
		r.barrier(1, 60*ms)
		r.stretch(0, 0, 100*ms, c.idle)
		r.barrier(0, 100*ms)
		if got := strings.Join(r.lines("compute", "thread", "follow"), "; "); got != start+c.want {
			t.Errorf("%s: got %q, want %q", name, got, start+c.want)
		}
	}
}

func TestAJoinFollowsAThreadThatHasEndedAlready(t *testing.T) {
	const handle = 77
	r := newRecorder(t)
	r.take(ring.Record{Type: ring.Fork, Object: 1})
	r.turn(0, 0)
	r.stretch(1, 0, 10*ms, 0)
	r.barrier(1, 20*ms)
	r.stretch(1, 20*ms, 25*ms, 0)
	r.take(ring.Record{Type: ring.Exit, Object: 1, Request: handle})
	r.take(ring.Record{Type: ring.Join, Request: handle})
	r.stretch(0, 0, 50*ms, 0)
	const want = "thread 1; follow 0; compute 0.01s; compute 0.005s; thread 0; compute 0.05s; follow 1"
	if got := strings.Join(r.lines("compute", "thread", "follow"), "; "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// In each case a thread is started at 10 ms, and the main one calls MPI from 20 to 60 ms. It joins from 70 to 100 ms, and calls again at 105 ms.
func TestAWorkerGetsAStreamAtItsJoin(t *testing.T) {
	const handle = 77
	const asOne = "compute 0.01s; compute 0.01s; compute 0.045s"
	for name, c := range map[string]struct {
		ended, ran, ranAtJoin time.Duration
		want                  string
	}{
		"it works on in the join": {100 * ms, 90 * ms, 60 * ms,
			"compute 0.01s; compute 0.01s; compute 0.01s; thread 1; follow 0 3; compute 0.09s; thread 0; follow 1; compute 0.005s"},
		"it has mostly slept":        {100 * ms, 20 * ms, 10 * ms, asOne},
		"it has spun until the join": {70 * ms, 60 * ms, 60 * ms, asOne},
	} {
		r := newRecorder(t)
		r.take(ring.Record{Type: ring.Fork, Object: 1, Computed: 10 * ms, Where: ring.Address(10 * ms)})
		r.call("MPI_Barrier", ring.Record{Computed: 20 * ms, Took: 40 * ms})
		end := ring.Note{Type: ring.HelperEnd}
		*end.Life() = ring.Life{Thread: 1, Handle: handle, Began: 10 * ms, Ended: c.ended, Ran: c.ran}
		r.transcript.TakeNote(&end)
		r.take(ring.Record{Type: ring.Join, Request: handle, Computed: 10 * ms, Where: ring.Address(70 * ms),
			Send: ring.Side{Count: int64(30 * ms), Size: int64(c.ranAtJoin)}, Recv: ring.Side{Count: int64(70 * ms)}})
		r.call("MPI_Barrier", ring.Record{Computed: 45 * ms})
		if got := strings.Join(r.lines("compute", "thread", "follow"), "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
