package protocol

import (
	"github.com/retrace-mpi/retrace/replay/internal/slab"
	"github.com/retrace-mpi/retrace/tracing"
)

// A pairKey names a pair by its pids.
type pairKey struct{ low, high tracing.PID }

// A pair is the two connections between two processes. It exists while they have messages under way.
type pair struct {
	key      pairKey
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

func (t *pairTable) bucket(key pairKey) **pair {
	return &t.buckets[int(slab.HashPair(key.low, key.high, 0))&(len(t.buckets)-1)]
}

// open counts one more message from src to dst, and returns its connection.
func (t *pairTable) open(src, dst tracing.PID) *connection {
	key := pairKey{min(src, dst), max(src, dst)}
	p := *t.bucket(key)
	for p != nil && p.key != key {
		p = p.next
	}
	if p == nil {
		p = t.add(key)
	}
	p.messages++
	if src == key.low {
		return &p.connections[0]
	}
	return &p.connections[1]
}

func (t *pairTable) add(key pairKey) *pair {
	p := t.free
	if p == nil {
		p = new(pair)
	}
	t.free = p.next
	*p = pair{}
	p.key = key
	up, down := &p.connections[0], &p.connections[1]
	if key.low == key.high {
		down = up
	}
	up.src, up.dst = key.low, key.high
	down.src, down.dst = key.high, key.low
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
