package match

import "github.com/retrace-mpi/retrace/replay/internal/slab"

// exactQueues has one match queue for each envelope with posts that wait, all of
// one end. It is a hash table that chains the oldest post of each queue. A queue
// vanishes with its last post, so the table stays as small as the traffic under way.
type exactQueues struct {
	buckets []Post // a power of two
	posts   []exactPost
	queues  int
}

type exactPost struct {
	Envelope
	// younger is the next post of its queue.
	younger Post
	// chain is the next queue of the bucket, and youngest the last post of this one. Only the oldest post has them.
	chain, youngest Post
	end             End
}

// sparseBuckets is the size up to which the table is kept sparse, as it still fits the cache.
const sparseBuckets = 1 << 15

func newExactQueues(processes int) exactQueues {
	return exactQueues{buckets: make([]Post, 256), posts: make([]exactPost, 1, 1+2*processes)}
}

func (q *exactQueues) bucket(v Envelope) *Post {
	hash := slab.HashPair(v.Src, v.Dst, uint64(uint32(v.Comm))<<32|uint64(uint32(v.Channel)))
	return &q.buckets[hash&uint64(len(q.buckets)-1)]
}

// find returns what leads to the oldest post of an envelope, or would.
func (q *exactQueues) find(v Envelope) *Post {
	link := q.bucket(v)
	for *link != 0 && q.posts[*link].Envelope != v {
		link = &q.posts[*link].chain
	}
	return link
}

func (q *exactQueues) match(v Envelope, end End, fresh Post) Post {
	for int(fresh) >= len(q.posts) {
		q.posts = slab.Grow(q.posts)
	}
	link := q.find(v)
	id := *link
	oldest := &q.posts[id]
	switch {
	case id == 0:
		q.add(v, end, fresh)
		*link = fresh
		q.queues++
		if 8*q.queues > len(q.buckets) && (len(q.buckets) < sparseBuckets || 2*q.queues > len(q.buckets)) {
			q.grow()
		}
		return 0
	case oldest.end == end:
		q.add(v, end, fresh)
		q.posts[oldest.youngest].younger = fresh
		oldest.youngest = fresh
		return 0
	case oldest.younger == 0:
		*link = oldest.chain
		q.queues--
	default:
		heir := &q.posts[oldest.younger]
		heir.chain, heir.youngest = oldest.chain, oldest.youngest
		*link = oldest.younger
	}
	return id
}

// add sets a post field by field: a literal would be built on the stack and copied, which stalls the processor.
func (q *exactQueues) add(v Envelope, end End, id Post) {
	post := &q.posts[id]
	post.Envelope, post.end = v, end
	post.younger, post.chain, post.youngest = 0, 0, id
}

func (q *exactQueues) grow() {
	old := q.buckets
	q.buckets = make([]Post, 4*len(old))
	for _, id := range old {
		for id != 0 {
			oldest := &q.posts[id]
			next, bucket := oldest.chain, q.bucket(oldest.Envelope)
			oldest.chain, *bucket = *bucket, id
			id = next
		}
	}
}
