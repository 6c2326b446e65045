package slab

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSetBehavesLikeAMapOfSlices(t *testing.T) {
	type item struct {
		node  Node
		value int
	}
	rng := rand.New(rand.NewPCG(1, 0))
	set, model := NewQueues[int](), map[Key][]item{}
	for value := 1; value < 200_000; value++ {
		key := NewKey(rng.Int32N(10), rng.Int32N(10)-2, rng.Int32N(10)-5, rng.Int32N(2))
		at, queue := set.Find(key), model[key]
		var want item
		if len(queue) > 0 {
			want = queue[0]
		}
		if node, value := set.Head(at); (item{node, value}) != want {
			t.Fatalf("the head of %v is %v, not %v", key, item{node, value}, want)
		}
		if len(queue) == 0 || rng.IntN(3) == 0 {
			model[key] = append(queue, item{set.Push(at, key, value), value})
		} else {
			i := rng.IntN(len(queue))
			set.Remove(at, queue[i].node)
			model[key] = slices.Delete(queue, i, i+1)
		}
	}
}
