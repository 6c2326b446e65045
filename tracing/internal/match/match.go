// Package match says which send meets which receive, for all who read a trace without replaying it.
//
// MPI's rule needs no clock: a new post takes the oldest post of the other end that is compatible with it,
// or else waits. A [Matcher] follows that rule for posts in any order, and [Pairs] feeds it a whole trace. Both keep
// only the posts that wait. Without wildcards the pairs are those of every replay; with them, of one possible run.
package match

import (
	"cmp"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Pattern says which fields of a receive's envelope are wildcards.
type Pattern uint8

// The patterns, from the choosiest on. Patterns is their number.
const (
	Exact Pattern = iota
	AnyTag
	AnySource
	AnyOfBoth
	Patterns
)

// PatternOf returns the pattern of a receive.
func PatternOf(e tracing.Envelope) (p Pattern) {
	if e.Tag == tracing.AnyTag {
		p |= AnyTag
	}
	if e.Src == tracing.AnySource {
		p |= AnySource
	}
	return p
}

// Widen returns the envelope of the receives of pattern p that accept a send.
func (p Pattern) Widen(send tracing.Envelope) tracing.Envelope {
	if p&AnyTag != 0 {
		send.Tag = tracing.AnyTag
	}
	if p&AnySource != 0 {
		send.Src = tracing.AnySource
	}
	return send
}

// A Matcher holds the posts that wait for their other end, each with a value of the caller's. The zero Matcher is empty.
//
// A receive waits in the queue of its own envelope. A send waits in one queue for each pattern
// that receives have had so far, so that a receive of any pattern finds its oldest send at once.
type Matcher[T any] struct {
	sends, receives map[tracing.Envelope]queue[T]
	used            [Patterns]bool
	serial          int64
	free            *Post[T]
}

// A Post is a send or a receive that waits. It is valid until it is taken or withdrawn.
type Post[T any] struct {
	envelope tracing.Envelope
	isSend   bool
	serial   int64
	// links has its neighbours in the queue of each pattern. A receive has only the first.
	links [Patterns]struct{ previous, next *Post[T] }
	value T
}

type queue[T any] struct{ first, last *Post[T] }

// TakeReceive returns the oldest waiting receive that accepts a send, if there is one, and takes it away.
func (m *Matcher[T]) TakeReceive(send tracing.Envelope) (value T, ok bool) {
	var oldest *Post[T]
	for p, used := range m.used {
		if !used {
			continue
		}
		if first := m.receives[Pattern(p).Widen(send)].first; first != nil && (oldest == nil || first.serial < oldest.serial) {
			oldest = first
		}
	}
	return m.take(oldest)
}

// TakeSend is like TakeReceive for the oldest send that a receive accepts.
func (m *Matcher[T]) TakeSend(receive tracing.Envelope) (value T, ok bool) {
	m.use(PatternOf(receive))
	return m.take(m.sends[receive].first)
}

// PeekSend is like TakeSend, but leaves the send waiting, as a probe does.
func (m *Matcher[T]) PeekSend(receive tracing.Envelope) (value T, ok bool) {
	m.use(PatternOf(receive))
	if first := m.sends[receive].first; first != nil {
		return first.value, true
	}
	return value, false
}

func (m *Matcher[T]) take(post *Post[T]) (value T, ok bool) {
	if post == nil {
		return value, false
	}
	value = post.value
	m.Withdraw(post)
	return value, true
}

// AddSend lets a send wait, after TakeReceive has found nothing for it.
func (m *Matcher[T]) AddSend(send tracing.Envelope, value T) *Post[T] {
	m.use(Exact)
	post := m.newPost(send, true, value)
	for p, used := range m.used {
		if used {
			link(m.sends, Pattern(p).Widen(send), post, Pattern(p))
		}
	}
	return post
}

// AddReceive lets a receive wait, after TakeSend has found nothing for it.
func (m *Matcher[T]) AddReceive(receive tracing.Envelope, value T) *Post[T] {
	m.use(PatternOf(receive))
	post := m.newPost(receive, false, value)
	link(m.receives, receive, post, 0)
	return post
}

// Withdraw takes away a post that waits.
func (m *Matcher[T]) Withdraw(post *Post[T]) {
	if !post.isSend {
		unlink(m.receives, post.envelope, post, 0)
	}
	for p, used := range m.used {
		if used && post.isSend {
			unlink(m.sends, Pattern(p).Widen(post.envelope), post, Pattern(p))
		}
	}
	*post = Post[T]{}
	post.links[0].next = m.free
	m.free = post
}

// Waiting returns the values of the sends and of the receives that wait, oldest first.
func (m *Matcher[T]) Waiting() (sends, receives []T) {
	for _, post := range waiting(m.sends, true) {
		sends = append(sends, post.value)
	}
	for _, post := range waiting(m.receives, false) {
		receives = append(receives, post.value)
	}
	return sends, receives
}

func waiting[T any](queues map[tracing.Envelope]queue[T], onlyExact bool) (posts []*Post[T]) {
	for envelope, q := range queues {
		for post := q.first; post != nil && (!onlyExact || PatternOf(envelope) == Exact); post = post.links[0].next {
			posts = append(posts, post)
		}
	}
	slices.SortFunc(posts, func(a, b *Post[T]) int { return cmp.Compare(a.serial, b.serial) })
	return posts
}

// use makes the queues of a pattern, the first time that a receive has it.
func (m *Matcher[T]) use(p Pattern) {
	if m.used[p] {
		return
	}
	if m.sends == nil {
		m.sends = map[tracing.Envelope]queue[T]{}
		m.receives = map[tracing.Envelope]queue[T]{}
	}
	m.used[p] = true
	for _, post := range waiting(m.sends, true) {
		link(m.sends, p.Widen(post.envelope), post, p)
	}
}

func (m *Matcher[T]) newPost(envelope tracing.Envelope, isSend bool, value T) *Post[T] {
	post := m.free
	if post == nil {
		post = new(Post[T])
	}
	m.free = post.links[0].next
	m.serial++
	*post = Post[T]{envelope: envelope, isSend: isSend, serial: m.serial, value: value}
	return post
}

// link puts a post at the end of a queue, by its links for the pattern p.
func link[T any](queues map[tracing.Envelope]queue[T], key tracing.Envelope, post *Post[T], p Pattern) {
	q := queues[key]
	post.links[p].previous = q.last
	if q.last == nil {
		q.first = post
	} else {
		q.last.links[p].next = post
	}
	q.last = post
	queues[key] = q
}

// unlink undoes link. An empty queue goes, or the map would grow with every tag that there has been.
func unlink[T any](queues map[tracing.Envelope]queue[T], key tracing.Envelope, post *Post[T], p Pattern) {
	previous, next := post.links[p].previous, post.links[p].next
	if previous == nil && next == nil {
		delete(queues, key)
		return
	}
	q := queues[key]
	if previous == nil {
		q.first = next
	} else {
		previous.links[p].next = next
	}
	if next == nil {
		q.last = previous
	} else {
		next.links[p].previous = previous
	}
	queues[key] = q
}
