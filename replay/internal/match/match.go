// Package match says which send meets which receive.
//
// A new post takes the oldest compatible post of the other end, or else waits
// in a match queue. Sizes and dates play no part. Each post costs constant time,
// however many wait and however many tags there are.
//
// A [Matcher] has two sets of match queues. Where a receive could leave its
// source or its tag open, a send must be found under several keys; everywhere
// else an [Envelope] has just one queue, which is cheaper.
package match

import "github.com/retrace-mpi/retrace/tracing"

// An End is the sending or the receiving end of a message.
type End uint8

// The ends.
const (
	Sender End = iota
	Receiver
)

// Other returns the opposite end.
func (e End) Other() End { return e ^ 1 }

// A Post is the caller's number for a send or a receive that waits. It is
// positive and small, and may be used again once it has been taken.
type Post int32

// A Channel is the tag of a point-to-point message, or a private one of collectives.
type Channel int32

// The wildcards of a receive.
const (
	AnySource = tracing.PID(tracing.AnySource)
	AnyTag    = Channel(tracing.AnyTag)
)

// Private returns the channel of the given number, from 1, that no wildcard accepts.
func Private(number int32) Channel { return AnyTag - Channel(number) }

// IsPrivate reports whether c is no tag.
func (c Channel) IsPrivate() bool { return c < AnyTag }

// An Envelope is what a send and a receive must agree on.
type Envelope struct {
	Src, Dst tracing.PID
	Channel  Channel
	Comm     tracing.CommID
}

// Accepts reports whether a receive of envelope v would take a send.
func (v Envelope) Accepts(send Envelope) bool {
	return v.Dst == send.Dst && v.Comm == send.Comm &&
		(v.Src == send.Src || v.Src == AnySource) &&
		(v.Channel == send.Channel || v.Channel == AnyTag && !send.Channel.IsPrivate())
}

// A Matcher holds the posts that wait for their other end.
type Matcher struct {
	exact    exactQueues
	wildcard wildcardQueues
}

// New returns a matcher for about so many processes.
func New(processes int) Matcher {
	return Matcher{exact: newExactQueues(processes), wildcard: newWildcardQueues()}
}

// Expect announces a receive's wildcards. All are announced before the first post.
func (m *Matcher) Expect(anySource, anyTag bool) { m.wildcard.expect(anySource, anyTag) }

// Match returns the post that a new one takes. If there is none, it returns 0, and the new one waits as fresh.
func (m *Matcher) Match(v Envelope, end End, fresh Post) Post {
	switch {
	case !m.wildcard.serves(v.Channel):
		return m.exact.match(v, end, fresh)
	case end == Sender:
		return m.wildcard.send(v, fresh)
	}
	return m.wildcard.recv(v, fresh)
}

// HasSend reports whether a send waits that a receive would take.
func (m *Matcher) HasSend(v Envelope) bool {
	if m.wildcard.serves(v.Channel) {
		_, id := m.wildcard.queues.Head(m.wildcard.queues.Find(v.key(closed)))
		return id != 0 && m.wildcard.posts[id].end == Sender
	}
	id := *m.exact.find(v)
	return id != 0 && m.exact.posts[id].end == Sender
}
