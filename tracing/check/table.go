package check

import "github.com/retrace-mpi/retrace/tracing"

// A key names a list of requests or of messages.
type key struct {
	src, dst tracing.Rank
	tag      tracing.Tag
	comm     tracing.CommID
}

func (k key) hash() uint64 {
	return mix(pack(int32(k.src), int32(k.dst))*0x9e3779b97f4a7c15 + pack(int32(k.tag), int32(k.comm)))
}

func pack(high, low int32) uint64 { return uint64(uint32(high))<<32 | uint64(uint32(low)) }

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// A table is a map that is emptied in constant time, so that one serves a
// million ranks in turn, however large the largest of them made it.
type table[V any] struct {
	entries []tableEntry[V]
	// slots holds indices into entries. One is in use if its entry exists and points back.
	slots []int32
}

type tableEntry[V any] struct {
	key   key
	slot  int32
	value V
}

func (t *table[V]) clear() { t.entries = t.entries[:0] }

// lookup returns the slot of k, and its value if it has one.
func (t *table[V]) lookup(k key) (int32, *V) {
	mask := int32(len(t.slots) - 1)
	for slot := int32(k.hash()) & mask; ; slot = (slot + 1) & mask {
		i := int(t.slots[slot])
		if i >= len(t.entries) || t.entries[i].slot != slot {
			return slot, nil
		}
		if t.entries[i].key == k {
			return slot, &t.entries[i].value
		}
	}
}

// find returns the value of k, or nil. It is valid until the next call of at.
func (t *table[V]) find(k key) *V {
	if len(t.entries) == 0 {
		return nil
	}
	_, value := t.lookup(k)
	return value
}

// at is like find, but adds the zero value if k has none.
func (t *table[V]) at(k key) *V {
	if 2*len(t.entries) >= len(t.slots) {
		t.grow()
	}
	slot, value := t.lookup(k)
	if value != nil {
		return value
	}
	t.slots[slot] = int32(len(t.entries))
	t.entries = append(t.entries, tableEntry[V]{key: k, slot: slot})
	return &t.entries[len(t.entries)-1].value
}

func (t *table[V]) grow() {
	old := t.entries
	t.slots = make([]int32, max(64, 2*len(t.slots)))
	t.entries = make([]tableEntry[V], 0, len(t.slots)/2)
	for i := range old {
		*t.at(old[i].key) = old[i].value
	}
}
