package diff_test

import (
	"math/rand/v2"
	"reflect"
	"runtime"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/diff"
)

func TestCoresFindWhatOneDoes(t *testing.T) {
	// sends has four long ranks, each of whose lines has one of so many odd sizes by a chance of one in every.
	sends := func(seed uint64, sizes, every int) *tracing.Trace {
		rng, ranks := rand.New(rand.NewPCG(seed, 0)), make([][]tracing.Action, 4)
		for r := range ranks {
			for range 1 << 17 {
				a := tracing.NewAction(tracing.Send)
				a.Dst, a.Tag, a.SendType = 0, 0, tracing.Byte
				if sizes > 0 && r > 0 && rng.IntN(every) == 0 {
					a.SendCount = int64(1 + rng.IntN(sizes))
				}
				ranks[r] = append(ranks[r], a)
			}
		}
		trace, err := tracing.FromActions("t", ranks)
		if err != nil {
			t.Fatal(err)
		}
		return trace
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	plain := sends(0, 0, 0)
	for seed, c := range []struct{ sizes, every int }{{30, 10_000}, {1 << 30, 14}} {
		other := sends(uint64(seed), c.sizes, c.every)
		runtime.GOMAXPROCS(1)
		want := diff.Traces(plain, other, diff.Options{})
		runtime.GOMAXPROCS(2)
		if got := diff.Traces(plain, other, diff.Options{}); want.Real == 0 || !reflect.DeepEqual(got, want) {
			t.Errorf("%v: got %v, want %v", c, got, want)
		}
	}
}
