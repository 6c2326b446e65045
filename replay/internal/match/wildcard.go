package match

import (
	"slices"

	"github.com/retrace-mpi/retrace/replay/internal/slab"
)

// A pattern says which parts of an envelope a receive leaves open.
type pattern uint8

const (
	closed     pattern = 0
	openSource pattern = 1
	openTag    pattern = 2
	patterns           = 4
)

func (v Envelope) key(p pattern) slab.Key {
	if p&openSource != 0 {
		v.Src = AnySource
	}
	if p&openTag != 0 {
		v.Channel = AnyTag
	}
	return slab.NewKey(int32(v.Src), int32(v.Dst), int32(v.Channel), int32(v.Comm))
}

// In wildcardQueues a receive waits under the key of its pattern, and a send under
// that of every pattern in use. A queue therefore never holds both sends and receives.
type wildcardQueues struct {
	queues slab.Queues[Post]
	// inUse lists the patterns of the receives, the closed one first.
	inUse []pattern
	posts []wildcardPost
	clock int64
}

type wildcardPost struct {
	Envelope
	age   int64
	nodes [patterns]slab.Node
	end   End
}

func newWildcardQueues() wildcardQueues {
	return wildcardQueues{queues: slab.NewQueues[Post](), inUse: []pattern{closed}, posts: make([]wildcardPost, 1)}
}

func (q *wildcardQueues) expect(anySource, anyTag bool) {
	p := closed
	if anySource {
		p |= openSource
	}
	if anyTag {
		p |= openTag
	}
	if !slices.Contains(q.inUse, p) {
		q.inUse = append(q.inUse, p)
	}
}

// serves reports whether a receive could leave open any part of an envelope on a channel.
func (q *wildcardQueues) serves(c Channel) bool { return len(q.inUse) > 1 && !c.IsPrivate() }

func (q *wildcardQueues) send(v Envelope, fresh Post) Post {
	var oldest struct {
		id   Post
		slot slab.Slot
		node slab.Node
	}
	for _, p := range q.inUse {
		slot := q.queues.Find(v.key(p))
		node, id := q.queues.Head(slot)
		if q.posts[id].end == Receiver && (oldest.id == 0 || q.posts[id].age < q.posts[oldest.id].age) {
			oldest.id, oldest.slot = id, slot
			oldest.node = node
		}
	}
	if oldest.id != 0 {
		q.queues.Remove(oldest.slot, oldest.node)
		return oldest.id
	}
	post := q.add(v, Sender, fresh)
	for _, p := range q.inUse {
		post.nodes[p] = q.queues.Push(q.queues.Find(v.key(p)), v.key(p), fresh)
	}
	return 0
}

func (q *wildcardQueues) recv(v Envelope, fresh Post) Post {
	slot := q.queues.Find(v.key(closed))
	if _, id := q.queues.Head(slot); id != 0 && q.posts[id].end == Sender {
		send := &q.posts[id]
		for _, p := range q.inUse {
			q.queues.Remove(q.queues.Find(send.key(p)), send.nodes[p])
		}
		return id
	}
	q.add(v, Receiver, fresh)
	q.queues.Push(slot, v.key(closed), fresh)
	return 0
}

func (q *wildcardQueues) add(v Envelope, end End, id Post) *wildcardPost {
	for int(id) >= len(q.posts) {
		q.posts = slab.Grow(q.posts)
	}
	q.clock++
	post := &q.posts[id]
	post.Envelope, post.age, post.end = v, q.clock, end
	return post
}
