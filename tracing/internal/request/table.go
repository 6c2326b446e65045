package request

// A Table is a map from names that is emptied in constant time, so that one serves a
// million ranks in turn, however large the largest of them made it.
type Table[V any] struct {
	entries []tableEntry[V]
	// slots holds indices into entries. One is in use if its entry exists and points back.
	slots []int32
}

type tableEntry[V any] struct {
	name  Name
	slot  int32
	value V
}

// Clear empties the table.
func (t *Table[V]) Clear() { t.entries = t.entries[:0] }

// lookup returns the slot of k, and its value if it has one.
func (t *Table[V]) lookup(k Name) (int32, *V) {
	mask := int32(len(t.slots) - 1)
	for slot := int32(k.hash()) & mask; ; slot = (slot + 1) & mask {
		i := int(t.slots[slot])
		if i >= len(t.entries) || t.entries[i].slot != slot {
			return slot, nil
		}
		if t.entries[i].name == k {
			return slot, &t.entries[i].value
		}
	}
}

// Find returns the value of k, or nil. It is valid until the next call of At.
func (t *Table[V]) Find(k Name) *V {
	if len(t.entries) == 0 {
		return nil
	}
	_, value := t.lookup(k)
	return value
}

// At is like Find, but adds the zero value if k has none.
func (t *Table[V]) At(k Name) *V {
	if 2*len(t.entries) >= len(t.slots) {
		t.grow()
	}
	slot, value := t.lookup(k)
	if value != nil {
		return value
	}
	t.slots[slot] = int32(len(t.entries))
	t.entries = append(t.entries, tableEntry[V]{name: k, slot: slot})
	return &t.entries[len(t.entries)-1].value
}

func (t *Table[V]) grow() {
	old := t.entries
	t.slots = make([]int32, max(64, 2*len(t.slots)))
	t.entries = make([]tableEntry[V], 0, len(t.slots)/2)
	for i := range old {
		*t.At(old[i].name) = old[i].value
	}
}

// Len returns the number of names.
func (t *Table[V]) Len() int { return len(t.entries) }

// DeleteFunc removes the names for whose values del returns true.
func (t *Table[V]) DeleteFunc(del func(V) bool) {
	old := t.entries
	t.Clear()
	// Each entry moves towards the front, so none is overwritten before its turn.
	for _, entry := range old {
		if !del(entry.value) {
			*t.At(entry.name) = entry.value
		}
	}
}

// Each is like All, but lets the values be changed.
func (t *Table[V]) Each(yield func(Name, *V) bool) {
	for i := range t.entries {
		if !yield(t.entries[i].name, &t.entries[i].value) {
			return
		}
	}
}

// All yields the names and their values, in the order in which they were added.
func (t *Table[V]) All(yield func(Name, V) bool) {
	for _, entry := range t.entries {
		if !yield(entry.name, entry.value) {
			return
		}
	}
}

func (n Name) hash() uint64 {
	peers := uint64(uint32(n.Src))<<32 | uint64(uint32(n.Dst))
	rest := uint64(uint32(n.Tag))<<32 | uint64(uint32(n.Comm))
	x := peers*0x9e3779b97f4a7c15 + rest
	return (x ^ x>>32) * 0xbf58476d1ce4e5b9 >> 32
}
