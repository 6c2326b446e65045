package protocol

import (
	"github.com/retrace-mpi/retrace/replay/internal/slab"
	"github.com/retrace-mpi/retrace/tracing"
)

// A pair is the two connections between two processes. It exists while they have messages under way.
type pair struct {
	key      uint64
	messages int
	// next links the pairs of a bucket, or the free ones.
	next *pair
	// connections has first the one from the lower pid. A process has only one to itself.
	connections [2]connection
}

// A pairTable finds a pair by its pids. Most pairs last for one message, and a map that
// inserts and deletes so often costs more than the rest of the protocol.
type pairTable struct {
	buckets []*pair
	count   int
	free    *pair
}

func newPairTable() pairTable { return pairTable{buckets: make([]*pair, 1<<6)} }

func (t *pairTable) bucket(key uint64) **pair {
	return &t.buckets[int(slab.HashPair(int32(key>>32), int32(key), 0))&(len(t.buckets)-1)]
}

// open counts one more message from src to dst, and returns its connection.
func (t *pairTable) open(src, dst tracing.PID) *connection {
	low, high := min(src, dst), max(src, dst)
	key := uint64(low)<<32 | uint64(high)
	p := *t.bucket(key)
	for p != nil && p.key != key {
		p = p.next
	}
	if p == nil {
		p = t.add(key, low, high)
	}
	p.messages++
	if src == low {
		return &p.connections[0]
	}
	return &p.connections[1]
}

func (t *pairTable) add(key uint64, low, high tracing.PID) *pair {
	p := t.free
	if p == nil {
		p = new(pair)
	}
	t.free = p.next
	*p = pair{}
	p.key = key
	up, down := &p.connections[0], &p.connections[1]
	if low == high {
		down = up
	}
	up.src, up.dst = low, high
	down.src, down.dst = high, low
	up.back, down.back = down, up
	up.pair, down.pair = p, p
	t.count++
	if 2*t.count > len(t.buckets) {
		t.grow()
	}
	t.link(p)
	return p
}

func (t *pairTable) link(p *pair) {
	head := t.bucket(p.key)
	p.next, *head = *head, p
}

func (t *pairTable) grow() {
	old := t.buckets
	t.buckets = make([]*pair, 2*len(old))
	for _, p := range old {
		for p != nil {
			next := p.next
			t.link(p)
			p = next
		}
	}
}

// close counts one message less.
func (t *pairTable) close(p *pair) {
	p.messages--
	if p.messages > 0 {
		return
	}
	at := t.bucket(p.key)
	for *at != p {
		at = &(*at).next
	}
	*at = p.next
	p.next, t.free = t.free, p
	t.count--
}
