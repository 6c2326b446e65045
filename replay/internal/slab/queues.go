package slab

// A Key names a queue. The caller gives meaning to its parts.
type Key struct{ high, low uint64 }

// NewKey packs four numbers.
func NewKey(a, b, c, d int32) Key {
	return Key{uint64(uint32(a))<<32 | uint64(uint32(b)), uint64(uint32(c))<<32 | uint64(uint32(d))}
}

// A Node is a place in a queue. No node is 0.
type Node int32

// A Slot is where the queue of a key is or would go. It holds until the next Push or Remove.
type Slot int

type slot struct {
	key        Key
	head, tail Node // a slot without a head is vacant
}

type node[V any] struct {
	value      V
	prev, next Node
}

// Queues keeps first-in first-out queues by key, at a constant cost per
// operation. A built-in map of slices takes several times as long.
type Queues[V any] struct {
	slots []slot // open addressing, a power of two, at most half full, and less while that fits the cache
	shift uint8
	used  int
	nodes []node[V]
	free  Node
}

// NewQueues returns queues that are all empty.
func NewQueues[V any]() Queues[V] {
	const bits = 8
	return Queues[V]{slots: make([]slot, 1<<bits), shift: 64 - bits, nodes: make([]node[V], 1)}
}

func (s *Queues[V]) home(key Key) int {
	const golden, odd = 0x9e3779b97f4a7c15, 0xd6e8feb86659fd93
	h := key.high*golden + key.low*odd
	return int((h ^ h>>32) * odd >> (s.shift & 63))
}

// Find returns the slot of a key.
func (s *Queues[V]) Find(key Key) Slot {
	i := s.home(key)
	for s.slots[i].head != 0 && s.slots[i].key != key {
		i = (i + 1) & (len(s.slots) - 1)
	}
	return Slot(i)
}

// Head returns the oldest node of a queue and its value, or zeros.
func (s *Queues[V]) Head(at Slot) (Node, V) {
	head := s.slots[at].head
	return head, s.nodes[head].value
}

// Push appends a value to the queue of key, which Find has put at a slot.
func (s *Queues[V]) Push(at Slot, key Key, value V) Node {
	id := s.free
	if id != 0 {
		s.free = s.nodes[id].next
	} else {
		id = Node(len(s.nodes))
		s.nodes = Grow(s.nodes)
	}
	queue := &s.slots[at]
	if queue.head != 0 {
		s.nodes[id] = node[V]{value: value, prev: queue.tail}
		s.nodes[queue.tail].next, queue.tail = id, id
		return id
	}
	s.nodes[id] = node[V]{value: value}
	*queue = slot{key, id, id}
	s.used++
	if 8*s.used > len(s.slots) && (len(s.slots) < 1<<12 || 2*s.used > len(s.slots)) {
		s.grow()
	}
	return id
}

// Remove takes a node out of the queue at a slot.
func (s *Queues[V]) Remove(at Slot, id Node) {
	queue, n := &s.slots[at], &s.nodes[id]
	if n.prev != 0 {
		s.nodes[n.prev].next = n.next
	} else {
		queue.head = n.next
	}
	if n.next != 0 {
		s.nodes[n.next].prev = n.prev
	} else {
		queue.tail = n.prev
	}
	n.next, s.free = s.free, id
	if queue.head == 0 {
		s.vacate(int(at))
	}
}

// vacate moves back the slots that had been pushed past a hole.
func (s *Queues[V]) vacate(hole int) {
	s.used--
	mask := len(s.slots) - 1
	for i := (hole + 1) & mask; s.slots[i].head != 0; i = (i + 1) & mask {
		if (i-s.home(s.slots[i].key))&mask >= (i-hole)&mask {
			s.slots[hole] = s.slots[i]
			s.slots[i].head, hole = 0, i
		}
	}
}

func (s *Queues[V]) grow() {
	old := s.slots
	s.slots, s.shift = make([]slot, 2*len(old)), s.shift-1
	for _, queue := range old {
		if queue.head != 0 {
			s.slots[s.Find(queue.key)] = queue
		}
	}
}
