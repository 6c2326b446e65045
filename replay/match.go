package replay

import (
	"github.com/retrace-mpi/retrace/replay/internal/queues"
	"github.com/retrace-mpi/retrace/tracing"
)

// A channel is the tag of a point-to-point message, or the private one of a collective.
type channel int32

const anyChannel = channel(tracing.AnyTag)

func privateChannel(kind tracing.Kind) channel { return anyChannel - channel(kind) }

// An envelope is what a send and a receive must agree on.
type envelope struct {
	src, dst tracing.PID
	channel  channel
	comm     tracing.CommID
}

// A pattern says which parts of an envelope a receive leaves open.
type pattern uint8

const (
	exact      pattern = 0
	openSource pattern = 1
	openTag    pattern = 2
	patterns           = 4
)

func patternOf(anySource, anyTag bool) (p pattern) {
	if anySource {
		p |= openSource
	}
	if anyTag {
		p |= openTag
	}
	return p
}

func (v envelope) key(p pattern) queues.Key {
	if p&openSource != 0 {
		v.src = anyPID
	}
	if p&openTag != 0 {
		v.channel = anyChannel
	}
	return queues.NewKey(int32(v.src), int32(v.dst), int32(v.channel), int32(v.comm))
}

// A matcher pairs each post with the oldest compatible one of the other kind,
// in constant time, for
// traces with wildcards. A receive waits under the key of its pattern, and a send
// under that of every pattern that the traces use. A queue therefore never
// holds both sends and receives.
type matcher struct {
	waiting queues.Set[side]
	// wildcards has bit p set for each open pattern p in use.
	wildcards uint8
	// posts is indexed by message.
	posts []post
	clock int64
}

type post struct {
	age   int64
	nodes [patterns]queues.Node
}

func (m *matcher) expect(anySource bool, tag tracing.Tag) {
	m.wildcards |= 1 << patternOf(anySource, tag == tracing.AnyTag) &^ (1 << exact)
}

func (m *matcher) uses(p pattern) bool { return p == exact || m.wildcards&(1<<p) != 0 }

// serves reports whether a receive could leave open any part of an envelope on a channel.
func (m *matcher) serves(c channel) bool { return m.wildcards != 0 && c >= anyChannel }

// matchSend returns the message of the receive that a send takes, or else a new one, which waits.
func (e *engine) matchSend(v envelope) (id messageID, matched bool) {
	m := &e.matcher
	var oldest struct {
		slot queues.Slot
		node queues.Node
	}
	for p := range pattern(patterns) {
		if !m.uses(p) {
			continue
		}
		slot := m.waiting.Find(v.key(p))
		node, s := m.waiting.Head(slot)
		if s.end() == receiver && (id == 0 || m.posts[s.message()].age < m.posts[id].age) {
			id, oldest.slot, oldest.node = s.message(), slot, node
		}
	}
	if id != 0 {
		m.waiting.Remove(oldest.slot, oldest.node)
		e.messages[id].envelope = v
		return id, true
	}
	id = e.newPost(v)
	for p := range pattern(patterns) {
		if m.uses(p) {
			m.posts[id].nodes[p] = m.waiting.Push(m.waiting.Find(v.key(p)), v.key(p), id.side(sender))
		}
	}
	return id, false
}

// matchRecv is the same for a receive.
func (e *engine) matchRecv(v envelope) (id messageID, matched bool) {
	m := &e.matcher
	slot := m.waiting.Find(v.key(exact))
	if node, s := m.waiting.Head(slot); node != 0 && s.end() == sender {
		id = s.message()
		for p := range pattern(patterns) {
			if m.uses(p) {
				m.waiting.Remove(m.waiting.Find(e.messages[id].key(p)), m.posts[id].nodes[p])
			}
		}
		return id, true
	}
	id = e.newPost(v)
	m.waiting.Push(slot, v.key(exact), id.side(receiver))
	return id, false
}

func (e *engine) newPost(v envelope) messageID {
	m := &e.matcher
	id, _ := e.newMessage(v)
	for int(id) >= len(m.posts) {
		m.posts = append(m.posts, post{})
	}
	m.clock++
	m.posts[id].age = m.clock
	return id
}
