package diff

import (
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/hash"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// requests follows the requests of a rank, for two ends. It gives every wait the envelope of its request, whatever the dialect.
// And it finds the lines that SimGrid leaves out of a re-trace, because a test has already completed their request, or there is none.
type requests struct {
	*version
	rank     tracing.Rank
	resolver request.Resolver
	// posted is indexed by the slots of the requests.
	posted []posted
	// certain counts the requests that are sure to be pending.
	certain int
	// tested holds the envelopes whose last mention was a test.
	tested map[request.Name]bool
}

type posted struct {
	envelope request.Name
	// tested says that the last mention of this very request was a test.
	tested bool
}

func (r *requests) reset(v *version, rank tracing.Rank) {
	r.version = v
	r.rank = rank
	r.resolver.Reset(v.trace, rank)
	r.certain = 0
	r.tested = nil
}

func (r *requests) post(index int, a *tracing.Action) {
	r.certain++
	if !r.resolves {
		return
	}
	id := r.resolver.Post(index, a)
	for id.Slot() >= len(r.posted) {
		r.posted = append(r.posted, posted{})
	}
	r.posted[id.Slot()] = posted{envelope: request.Envelope(r.trace, r.rank, a)}
}

// followOne takes a wait or a test.
func (r *requests) followOne(l *line) {
	a := &l.form
	leavesPending := a.Kind == tracing.Test && a.Target != tracing.ByHandle
	id := request.None
	if a.Target == tracing.Latest || a.Target == tracing.ByHandle {
		id = r.resolver.Find(a)
	}
	if id != request.None {
		p := &r.posted[id.Slot()]
		l.meaning.nameRequest(p.envelope)
		l.meaning.comm = r.comms[p.envelope.Comm]
		l.idle = p.tested
		p.tested = leavesPending
	} else {
		l.idle = r.mention(request.Wanted(a), leavesPending)
	}
	if r.resolves {
		r.resolver.Take(a)
	}
	if !l.idle {
		r.certain = max(r.certain-1, 0)
	}
}

// mention notes a wait or a test of an envelope, and reports whether the one before was a test.
func (r *requests) mention(envelope request.Name, byTest bool) (tested bool) {
	tested = r.tested[envelope]
	switch {
	case !byTest:
		delete(r.tested, envelope)
	case r.tested == nil:
		r.tested = map[request.Name]bool{envelope: true}
	default:
		r.tested[envelope] = true
	}
	return tested
}

// followSeveral takes any other completion, or a request_free.
func (r *requests) followSeveral(l *line) {
	a := &l.form
	l.idle = a.Kind == tracing.Waitall && r.certain == 0
	var taken []request.ID
	if r.resolves {
		taken = r.resolver.Take(a)
	}
	if a.Target != tracing.ByHandle {
		if a.Kind == tracing.Waitall {
			r.certain = 0
			clear(r.tested)
		}
		return
	}
	r.certain = max(r.certain-len(taken), 0)
	if left, _ := r.resolver.Pending(); left == 0 || r.ignoreTimes && takesWhatHasEnded(a.Kind) {
		return
	}
	l.meaning.requests = 1
	for _, id := range taken {
		e := r.posted[id.Slot()].envelope
		l.meaning.requests += hash.Mix(hash.Mix(hash.Pack(int32(e.Src), int32(e.Dst))) + uint64(e.Tag))
	}
}
