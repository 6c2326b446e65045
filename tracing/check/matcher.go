package check

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// none stands where there is no index of an end.
const none = -1

// An end is a send to a matcher's rank, or one of its receives. In both, peer is the source.
type end struct {
	place
	half
	// bytes is negative if it is not known.
	bytes int64
	// next links the sends of one queue.
	next int32
	// surely is a send that this receive takes on any platform, or the smallest that it can take.
	surely              int32
	matched, ofSendRecv bool
}

// A queue holds the sends that one pattern of source and tag accepts.
type queue struct {
	head, smallest  int32
	sends, receives int32
}

// A matcher pairs the messages to one rank with its receives. Which message a
// wildcard takes depends on the platform, so it looks for the kindest pairing.
type matcher struct {
	rank            tracing.Rank
	sends, receives []end
	queues          request.Table[queue]
	unmatched       int
}

func (m *matcher) load(d *draft, r tracing.Rank, sends []place) {
	m.rank = r
	// Growing step by step would take five times the memory. There mostly are as many receives as sends.
	m.sends = slices.Grow(m.sends[:0], len(sends))
	m.receives = slices.Grow(m.receives[:0], len(sends))
	for _, at := range sends {
		a := d.at(at)
		if !d.doesNothing(at.rank, &a) {
			m.sends = append(m.sends, end{place: at, half: half{at.rank, a.Tag, a.Comm}, bytes: d.payload(&a), ofSendRecv: a.Kind == tracing.SendRecv})
		}
	}
	for at, a := range d.actionsOf(r) {
		if h, ok := d.receiveHalf(a); ok && !d.doesNothing(r, a) {
			m.receives = append(m.receives, end{place: at, half: h, bytes: d.capacity(a), ofSendRecv: a.Kind == tracing.SendRecv})
		}
	}
}

// match serves the choosiest receives first.
func (m *matcher) match() {
	var used [patterns]bool
	for i := range m.sends {
		m.sends[i].matched = false
	}
	for i := range m.receives {
		m.receives[i].matched, m.receives[i].surely = false, none
		used[m.receives[i].pattern()] = true
	}
	m.unmatched = len(m.sends) + len(m.receives)
	m.queues.Clear()
	for p := range pattern(patterns) {
		if used[p] {
			m.serve(p)
		}
		if p == anySource && used[anyTag] && used[anySource] {
			m.forgiveRivals()
		}
	}
}

func (m *matcher) serve(p pattern) {
	for i := int32(len(m.sends) - 1); i >= 0; i-- {
		send := &m.sends[i]
		q := m.queues.At(send.widen(p).key())
		q.sends++
		if q.sends == 1 {
			q.head, q.smallest = none, i
		}
		if send.bytes < m.sends[q.smallest].bytes {
			q.smallest = i
		}
		if !send.matched {
			send.next, q.head = q.head, i
		}
	}
	for i := range m.receives {
		receive := &m.receives[i]
		if receive.pattern() != p {
			continue
		}
		q := m.queues.Find(receive.key())
		if q == nil {
			continue
		}
		q.receives++
		if q.head == none {
			continue
		}
		receive.surely = q.head
		if p != 0 {
			receive.surely = q.smallest
		}
		receive.matched, m.sends[q.head].matched = true, true
		m.unmatched -= 2
		q.head = m.sends[q.head].next
	}
	if p == 0 && m.unmatched > 0 {
		m.doubtOrder()
	}
}

// doubtOrder gives up the pairing by order where sends and receives differ in
// number: a wildcard or a lost line may have shifted it.
func (m *matcher) doubtOrder() {
	for i := range m.receives {
		if receive := &m.receives[i]; receive.matched {
			if q := m.queues.Find(receive.key()); q.sends != q.receives {
				receive.surely = q.smallest
			}
		}
	}
}

// forgiveRivals deals with receives of any tag having taken the messages that
// receives from any source needed. Another choice might have served both, so
// such a receive is paired with any message that one of any tag could take.
func (m *matcher) forgiveRivals() {
	next := 0
	for i := range m.receives {
		receive := &m.receives[i]
		if receive.matched || receive.pattern() != anySource || m.queues.Find(receive.key()) == nil {
			continue
		}
		for next < len(m.sends) && (m.sends[next].matched || m.queues.Find(m.sends[next].widen(anyTag).key()).receives == 0) {
			next++
		}
		if next == len(m.sends) {
			return
		}
		receive.matched, m.sends[next].matched = true, true
		m.unmatched -= 2
	}
}
