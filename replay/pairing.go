package replay

import "github.com/retrace-mpi/retrace/replay/internal/slab"

// A pairing holds the posts that wait for their other side, where no wildcard
// can take part. The posts of one envelope form a ring through their messages,
// and a slot names the latest. Of an envelope's two processes, the one with the
// higher pid keeps the slot if its own is vacant, which spares trees and
// pipelines a cache miss. Other slots spill into this hash table.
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

func (v envelope) hash() uint32 {
	const odd = 0xd6e8feb86659fd93
	h := uint64(v.src)*0x3c6ef372f + uint64(v.dst)*0x61c88647 + uint64(v.channel)*0x1b873593 + uint64(v.comm)
	return uint32((h ^ h>>29) * odd >> 32)
}

// pair returns the message of the oldest post that one of the given end takes, or else a new one, which waits.
func (e *engine) pair(v envelope, end int) (id messageID, matched bool) {
	t, keeper, hash := &e.pairing, &e.processes[max(v.src, v.dst)], v.hash()
	slot, i := &keeper.parked, uint32(0)
	found := e.holds(*slot, hash, v)
	if !found && (keeper.spilled > 0 || slot.latest != 0) {
		mask := uint32(len(t.slots) - 1)
		for i = hash & mask; t.slots[i].latest != 0; i = (i + 1) & mask {
			if found = e.holds(t.slots[i], hash, v); found {
				break
			}
		}
		if found || slot.latest != 0 {
			slot = &t.slots[i]
		}
	}
	if !found {
		id = e.newMessage(v)
		if e.messages[id].ring, *slot = id, (pairSlot{hash, id.side(end)}); slot != &keeper.parked {
			keeper.spilled++
			if t.used++; t.used > t.limit {
				t.resize(4 * len(t.slots))
			}
		}
		return id, false
	}
	latest := slot.latest.message()
	oldest := e.messages[latest].ring
	switch {
	case slot.latest.end() == end:
		id = e.newMessage(v)
		e.messages[id].ring, e.messages[latest].ring, slot.latest = oldest, id, id.side(end)
		return id, false
	case oldest != latest:
		e.messages[latest].ring = e.messages[oldest].ring
	case slot == &keeper.parked:
		slot.latest = 0
	default:
		keeper.spilled--
		t.vacate(i)
	}
	return oldest, true
}

// holds reports whether a slot is that of an envelope.
func (e *engine) holds(s pairSlot, hash uint32, v envelope) bool {
	return s.hash == hash && s.latest != 0 && e.messages[s.latest.message()].envelope == v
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
	t.used--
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
