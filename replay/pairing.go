package replay

import "github.com/retrace-mpi/retrace/replay/internal/slab"

// A pairing holds the posts that wait for their other side, where no wildcard
// can take part. It is on the path of nearly every message, so it has no memory
// of its own but a hash table of eight bytes a slot: the posts of one envelope
// form a ring through their messages, and a slot names the latest.
type pairing struct {
	slots []pairSlot // open addressing, a power of two
	used  int
	// limit is the number of used slots at which the table grows.
	limit int
}

type pairSlot struct {
	hash   uint32
	latest side // 0 in a vacant slot
}

func (v *envelope) hash() uint32 {
	const golden, odd = 0x9e3779b97f4a7c15, 0xd6e8feb86659fd93
	h := (uint64(v.src)<<32|uint64(v.dst))*golden + (uint64(v.comm)<<32|uint64(uint32(v.channel)))*odd
	return uint32((h ^ h>>32) * odd >> 32)
}

// pair returns the message of the oldest post that one of the given end takes, or else a new one, which waits.
func (e *engine) pair(v envelope, end int) (id messageID, matched bool) {
	t, hash := &e.pairing, v.hash()
	mask := uint32(len(t.slots) - 1)
	i := hash & mask
	for ; t.slots[i].latest != 0; i = (i + 1) & mask {
		if t.slots[i].hash != hash {
			continue
		}
		latest := t.slots[i].latest
		last := &e.messages[latest.message()]
		if last.envelope != v {
			continue
		}
		oldest := last.ring
		if latest.end() == end {
			id = e.newMessage(v)
			e.messages[id].ring, e.messages[latest.message()].ring, t.slots[i].latest = oldest, id, id.side(end)
			return id, false
		}
		if oldest != latest.message() {
			last.ring = e.messages[oldest].ring
		} else if t.used--; t.slots[(i+1)&mask].latest == 0 {
			t.slots[i].latest = 0
		} else {
			t.vacate(i)
		}
		return oldest, true
	}
	id = e.newMessage(v)
	e.messages[id].ring, t.slots[i] = id, pairSlot{hash, id.side(end)}
	if t.used++; t.used > t.limit {
		t.resize(4 * len(t.slots))
	}
	return id, false
}

// vacate empties a slot, and moves back those that had been pushed past it.
func (t *pairing) vacate(hole uint32) {
	mask := uint32(len(t.slots) - 1)
	for i := (hole + 1) & mask; t.slots[i].latest != 0; i = (i + 1) & mask {
		if (i-t.slots[i].hash)&mask >= (i-hole)&mask {
			t.slots[hole], hole = t.slots[i], i
		}
	}
	t.slots[hole].latest = 0
}

// resize makes the table one of n slots. It stays sparse while it fits the cache, as collisions cost more than room.
func (t *pairing) resize(n int) {
	old, mask := t.slots, uint32(n-1)
	t.slots, t.limit = slab.Make[pairSlot](n), max(min(n/8, 1<<12), n/2-1<<14)
	for _, s := range old {
		if s.latest != 0 {
			i := s.hash & mask
			for t.slots[i].latest != 0 {
				i = (i + 1) & mask
			}
			t.slots[i] = s
		}
	}
}
