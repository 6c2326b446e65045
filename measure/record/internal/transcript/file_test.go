package transcript

import (
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
)

func TestACallTakesUnderTwelveBytes(t *testing.T) {
	const rounds = 20000
	for name, run := range map[string]struct{ pool, flushEvery int }{
		"fast":               {1, rounds},
		"slow":               {1, 3},
		"a pool of receives": {5000, 2000},
	} {
		r := newRecorder(t)
		random := rand.New(rand.NewPCG(1, 2))
		timed := func(record ring.Record) ring.Record {
			record.Computed = time.Millisecond + time.Duration(random.IntN(1e6))
			record.Took = time.Duration(random.IntN(1e5))
			return record
		}
		for handle := range run.pool {
			r.irecv(ring.Handle(handle))
		}
		for round := range rounds {
			handle := ring.Handle(round % run.pool)
			r.call("MPI_Send", timed(ring.Record{Send: ring.Side{Peer: 1, Count: 100, Size: 8}}))
			r.take(ring.Record{Type: ring.Request, Request: handle, Recv: ring.Side{Peer: 1, Count: 8}})
			r.call("MPI_Wait", timed(ring.Record{}))
			r.call("MPI_Irecv", timed(ring.Record{Request: handle, Recv: ring.Side{Peer: 1, Count: 1, Size: 8}}))
			if round%run.flushEvery == 0 {
				if err := r.transcript.Flush(); err != nil {
					t.Fatal(err)
				}
			}
		}
		waits := len(r.lines("wait"))
		info, err := os.Stat(r.path())
		if err != nil {
			t.Fatal(err)
		}
		perCall := float64(info.Size()) / (3 * rounds)
		t.Logf("%s: %.1f bytes a call", name, perCall)
		if waits != rounds || perCall >= 12 {
			t.Errorf("%s: %d waits, at %.1f bytes a call", name, waits, perCall)
		}
	}
}

func TestTimesKeepTheDigitsThatMeanSomething(t *testing.T) {
	for exact, want := range map[time.Duration]time.Duration{34: 30, 4538: 4540, 22221: 22200, 849512: 850000, 1004123456: 1004123000} {
		if got := rounded(exact); got != want {
			t.Errorf("%v is written as %v, want %v", exact, got, want)
		}
	}
}
