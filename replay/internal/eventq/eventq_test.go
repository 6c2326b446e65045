package eventq

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/retrace-mpi/retrace/replay/internal/slab"
)

func earliest(dates map[ID]float64) float64 {
	return slices.Min(append(slices.Collect(maps.Values(dates)), math.Inf(1)))
}

func TestQueueGivesTheEarliestEntry(t *testing.T) {
	for seed := range uint64(50) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var q Queue
		dates := map[ID]float64{}
		for id := range ID(500) {
			// Mostly in order, as the dates of a run are.
			dates[id] = float64(int(id)/3 + rng.IntN(1+int(seed)))
			q.Push(dates[id], id, uint32(id)+7)
			for len(dates) > 0 && rng.IntN(100) < 45 {
				first, stamp := q.First().ID, q.First().Stamp
				if date, ok := dates[first]; !ok || date != earliest(dates) || stamp != uint32(first)+7 {
					t.Fatalf("seed %d: the first is %d with stamp %d, of %v", seed, first, stamp, dates)
				}
				delete(dates, first)
				q.Pop()
			}
			if q.Next() != earliest(dates) || q.Len() != len(dates) || len(slices.Collect(q.All)) != len(dates) {
				t.Fatalf("seed %d: %d entries from %v on, for %v", seed, q.Len(), q.Next(), dates)
			}
		}
	}
}

func TestQueueSortsACrowd(t *testing.T) {
	const n = 3 * slab.Large
	var q Queue
	for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(n) {
		q.Push(float64(i), ID(i), 0)
	}
	q.Push(math.Inf(1), n, 0)
	for want := ID(0); want <= n; {
		for _, e := range q.Take(math.Inf(1)) {
			if e.ID != want {
				t.Fatalf("entry %d is %d", want, e.ID)
			}
			want++
		}
		if q.Len() != int(n+1-want) {
			t.Fatalf("after %d entries, %d are left", want, q.Len())
		}
	}
}

func TestTakeGivesInOrderWhatIsBeforeTheLimit(t *testing.T) {
	for seed := range uint64(50) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var q Queue
		var dates []float64
		for now := 0.0; now < 300; now++ {
			for range rng.IntN(10) {
				dates = append(dates, now+float64(rng.IntN(1+2*int(seed)))/2)
				q.Push(dates[len(dates)-1], 0, 0)
			}
			var got []float64
			for q.Next() < now+1 {
				for _, e := range q.Take(now + 1) {
					got = append(got, e.Date())
				}
			}
			slices.Sort(dates)
			due, _ := slices.BinarySearch(dates, now+1)
			if !slices.Equal(got, dates[:due]) {
				t.Fatalf("seed %d: got %v, not %v", seed, got, dates[:due])
			}
			dates = dates[due:]
		}
	}
}

func TestScheduleKeepsTheLatestDateOfEachID(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	var s Schedule
	places := make(Places, 100)
	dates := map[ID]float64{}
	for range 20_000 {
		id := ID(rng.IntN(100))
		if len(dates) > 0 && rng.IntN(4) == 0 {
			id = s[0].ID
		}
		if rng.IntN(3) == 0 {
			s.Cancel(places, id)
			delete(dates, id)
		} else {
			dates[id] = float64(rng.IntN(300))
			s.Set(places, id, dates[id])
		}
		if s.Next() != earliest(dates) || len(dates) > 0 && dates[s[0].ID] != s.Next() {
			t.Fatalf("the next date is %v, for %v", s.Next(), dates)
		}
	}
}
