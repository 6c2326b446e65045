package replay

import (
	"math/rand/v2"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
)

func TestLanesKeepTheirPostsAndIdleOnesMakeWay(t *testing.T) {
	for _, c := range []struct{ waitingPercent, mostSlots int }{{2, roomyLanes}, {50, 8 * roomyLanes}} {
		rng := rand.New(rand.NewPCG(1, 0))
		table, p := newLaneTable(1), &process{pid: 1}
		waiting := map[laneKey]side{}
		for i := range 8 * roomyLanes {
			// Half of the envelopes come back in a loop, and the others seldom.
			v := envelope{p.pid, tracing.PID(1 + i%7), channel(i % 10), tracing.World}
			if i%2 == 0 {
				v.channel = channel(rng.IntN(roomyLanes))
			}
			key := v.laneKey()
			l := table.lane(p, key, sender)
			if l.key != key || l.latest != waiting[key] {
				t.Fatalf("post %d of %v finds %+v, not %d", i, v, *l, waiting[key])
			}
			if l.latest = 0; rng.IntN(100) < c.waitingPercent {
				l.latest = side(1 + i)
			}
			waiting[key] = l.latest
		}
		if len(table.slots) > c.mostSlots {
			t.Errorf("with %d%% waiting, the table has %d slots", c.waitingPercent, len(table.slots))
		}
	}
}

func TestLanesOfOnePairSpreadOverTheTable(t *testing.T) {
	const tags = 256
	for dst := range tracing.PID(1 << 13) {
		var taken [roomyLanes]bool
		clashes := 0
		for tag := range channel(tags) {
			slot := &taken[envelope{1, dst, tag, tracing.World}.laneKey().hash()%roomyLanes]
			if *slot {
				clashes++
			}
			*slot = true
		}
		if clashes > tags/16 {
			t.Fatalf("%d of %d lanes to pid %d clash", clashes, tags, dst)
		}
	}
}
