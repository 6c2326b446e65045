package match

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
)

func TestEachPostTakesTheOldestCompatibleOne(t *testing.T) {
	type waiting struct {
		Envelope
		end End
		id  Post
	}
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 0))
		anySource, anyTag, tags := seed&1 != 0, seed&2 != 0, 1+rng.IntN(100)
		m := New(1)
		m.Expect(anySource, false)
		m.Expect(false, anyTag)
		m.Expect(anySource, anyTag)
		var list []waiting
		free := []Post{1}
		for i := range 3000 {
			end := End(rng.IntN(2))
			v := Envelope{tracing.PID(1 + rng.IntN(3)), tracing.PID(1 + rng.IntN(3)), Channel(rng.IntN(tags)), tracing.CommID(rng.IntN(2))}
			switch {
			case rng.IntN(5) == 0:
				v.Channel = Private(1 + rng.Int32N(2))
			case end == Receiver:
				if anySource && rng.IntN(3) == 0 {
					v.Src = AnySource
				}
				if anyTag && rng.IntN(3) == 0 {
					v.Channel = AnyTag
				}
			}
			if len(free) == 0 {
				free = append(free, Post(len(list)+1))
			}
			fresh, want := free[len(free)-1], Post(0)
			at := slices.IndexFunc(list, func(w waiting) bool {
				return w.end != end && (end == Receiver && v.Accepts(w.Envelope) || end == Sender && w.Accepts(v))
			})
			if at >= 0 {
				want = list[at].id
				list, free = slices.Delete(list, at, at+1), append(free, want)
			} else {
				list, free = append(list, waiting{v, end, fresh}), free[:len(free)-1]
			}
			if got := m.Match(v, end, fresh); got != want {
				t.Fatalf("seed %d: post %d, %+v, takes %d, not %d", seed, i, v, got, want)
			}
		}
	}
}

func TestTagsOfOnePairSpreadOverTheTable(t *testing.T) {
	const tags = 256
	q := exactQueues{buckets: make([]Post, 1<<16)}
	for dst := range tracing.PID(1 << 12) {
		clashes := 0
		for tag := range Channel(tags) {
			bucket := q.bucket(Envelope{1, dst, tag, tracing.World})
			if *bucket == Post(dst+1) {
				clashes++
			}
			*bucket = Post(dst + 1)
		}
		if clashes > tags/16 {
			t.Fatalf("%d of %d tags to pid %d clash", clashes, tags, dst)
		}
	}
}
