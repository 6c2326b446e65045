package replay

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/retrace-mpi/retrace/replay/internal/slab"
	"github.com/retrace-mpi/retrace/tracing"
)

func TestASearchByNameFindsWhatAPassOverAllRequestsDoes(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		e := &engine{requests: make([]request, 1), named: slab.NewQueues[requestID]()}
		p := &process{pid: 1, op: &op{}}
		var pending []requestID // oldest first
		for range 300 {
			n := name{src: 2, dst: p.pid, tag: tracing.Tag(rng.IntN(20))}
			if rng.IntN(2) == 0 {
				p.op.spared = seed%2 == 0 && rng.IntN(10) == 0
				id := e.newRequest(p, n)
				e.enqueue(p, id)
				pending = append(pending, id)
				continue
			}
			got := e.oldestNamed(p, n)
			i := slices.IndexFunc(pending, func(id requestID) bool { return e.requests[id].name == n })
			if i < 0 && got != 0 || i >= 0 && got != pending[i] {
				t.Fatalf("seed %d: found %d, not entry %d of %v", seed, got, i, pending)
			}
			if i >= 0 {
				e.take(p, got)
				pending = slices.Delete(pending, i, i+1)
			}
		}
	}
}
