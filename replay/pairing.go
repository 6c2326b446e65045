package replay

import (
	"math/bits"

	"github.com/retrace-mpi/retrace/replay/internal/network"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
	"github.com/retrace-mpi/retrace/tracing"
)

// A lane is where the posts of one envelope meet, if no wildcard can take part.
// Those that wait for their other side form a ring through their messages.
type lane struct {
	key laneKey // zero in a vacant slot
	// route is nil until a transfer has given one to keep.
	route *network.Route
	// latest is the last of the posts that wait, or 0.
	latest side
	// then has, for each end, the slot that its process went to next last time.
	then [2]slotHint
}

// A slotHint is where a lane may be. It can be stale or cut short, so it is always checked.
type slotHint uint16

// A habit is what a process remembers of its last post. Programs loop, so it mostly tells the lane of the next one.
type habit struct{ last, next slotHint }

// A laneKey is an envelope in two words.
type laneKey struct{ ends, channel uint64 }

func (v envelope) laneKey() laneKey {
	return laneKey{uint64(uint32(v.src))<<32 | uint64(uint32(v.dst)), uint64(uint32(v.comm))<<32 | uint64(uint32(v.channel))}
}

func (k laneKey) hash() int {
	high, low := bits.Mul64(k.ends^0x1d8e4e27c47d124f, k.channel^0x9e3779b97f4a7c15)
	// Without a second round, keys that zero the low bits of one factor would crowd together.
	return int((high ^ low) * 0xd6e8feb86659fd93 >> 32)
}

// A laneTable keeps idle lanes too, since programs loop, but only while there is room.
type laneTable struct {
	slots []lane // open addressing, a power of two
	// room is how many more lanes it takes before it is rebuilt.
	room int
}

// roomyLanes is the size up to which a table grows for idle lanes, and stays sparse.
const roomyLanes = 1 << 16

func newLaneTable(ranks int) laneTable {
	var t laneTable
	t.resize(min(32<<bits.Len(uint(ranks-1)), roomyLanes))
	return t
}

// find returns the slot that holds a key, or else the vacant one for it.
func (t *laneTable) find(key laneKey) int {
	for i := key.hash(); ; i++ {
		i &= len(t.slots) - 1
		if l := &t.slots[i]; l.key == key || l.key.ends == 0 {
			return i
		}
	}
}

// lane returns the lane in which a process posts at one end. It holds until the next call.
func (t *laneTable) lane(p *process, key laneKey, end int) *lane {
	at := int(p.habit.next)
	if t.slots[at].key != key {
		at = t.learn(p, key)
	}
	l := &t.slots[at]
	p.habit = habit{slotHint(at), l.then[end&1]}
	slab.Prefetch(&t.slots[p.habit.next])
	return l
}

// learn returns the slot of a lane that a process was not expected in.
func (t *laneTable) learn(p *process, key laneKey) int {
	at := t.find(key)
	if t.slots[at].key.ends == 0 {
		if t.room == 0 {
			t.makeRoom()
			at = t.find(key)
		}
		t.room--
		t.slots[at].key = key
	}
	if last := &t.slots[p.habit.last]; tracing.PID(last.key.ends>>32) == p.pid {
		last.then[sender] = slotHint(at)
	} else {
		last.then[receiver] = slotHint(at)
	}
	return at
}

func (t *laneTable) makeRoom() {
	if len(t.slots) < roomyLanes {
		t.resize(2 * len(t.slots))
	} else if t.dropIdle(); t.room < len(t.slots)/8 {
		t.resize(2 * len(t.slots))
	}
}

func (t *laneTable) resize(n int) {
	old := t.slots
	if t.slots, t.room = make([]lane, n), n/2; n < roomyLanes {
		t.room = n / 3
	}
	for _, l := range old {
		if l.key.ends != 0 {
			t.slots[t.find(l.key)] = l
			t.room--
		}
	}
}

// dropIdle goes round from a vacant slot, so that a lane only ever moves back into slots that are done.
func (t *laneTable) dropIdle() {
	start := 0
	for t.slots[start].key.ends != 0 {
		start++
	}
	for i := range t.slots {
		slot := &t.slots[(start+i)&(len(t.slots)-1)]
		if l := *slot; l.latest != 0 {
			*slot = lane{}
			t.slots[t.find(l.key)] = l
		} else if l.key.ends != 0 {
			*slot = lane{}
			t.room++
		}
	}
}

// pair returns the message of the oldest post that one of the given end takes, or else a new one, which waits.
func (e *engine) pair(l *lane, v envelope, end int) (id messageID, m *message, matched bool) {
	if l.latest == 0 || l.latest.end() == end {
		id, m = e.newMessage(v)
		if m.ring = id; l.latest != 0 {
			latest := &e.messages[l.latest.message()]
			m.ring, latest.ring = latest.ring, id
		}
		l.latest = id.side(end)
		return id, m, false
	}
	latest := &e.messages[l.latest.message()]
	if id = latest.ring; id == l.latest.message() {
		l.latest = 0
		return id, latest, true
	}
	m = &e.messages[id]
	latest.ring = m.ring
	return id, m, true
}
