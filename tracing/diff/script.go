package diff

import (
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// A line is a step, made ready for alignment.
type line struct {
	// exact is the fingerprint of its meaning, and withPIDs that of the same with pids.
	exact, withPIDs uint64
	// requests is that of its meaning.
	requests uint64
	// poster is the index of the step that posted what a wait or test without a triple means, or none.
	poster int32
	kind   tracing.Kind
	// idle says that the line may be left out with no change in meaning.
	idle bool
}

// A script is the lines of one rank of one trace.
type script struct {
	trace *tracing.Trace
	rank  tracing.Rank
	lines []line
	// comms holds a fingerprint of each communicator, which does not depend on its name or its id.
	comms []uint64

	resolver request.Resolver
	// certain counts the requests that are sure to be pending, and tested marks the names whose last mention was a test.
	certain int
	tested  request.Table[bool]
}

// newScript tells communicators apart by their members and, where those are the same, by the order of their first use.
func newScript(t *tracing.Trace) script {
	comms := t.Contents().Comms
	s := script{trace: t, comms: make([]uint64, len(comms))}
	seen := map[uint64]uint64{}
	for r := 0; r < t.Ranks() && len(comms) > 1; r++ {
		for _, a := range t.Actions(tracing.Rank(r)) {
			if a.Comm == tracing.World || s.comms[a.Comm] != 0 {
				continue
			}
			var members uint64
			for _, member := range comms[a.Comm].Members {
				members = mix(members + 1 + uint64(member))
			}
			seen[members]++
			s.comms[a.Comm] = mix(members+seen[members]) | 1
		}
	}
	return s
}

func (s *script) action(index int) tracing.Action {
	return s.trace.Action(s.trace.Steps(s.rank)[index])
}

func (s *script) envelope(poster int) request.Name {
	posted := s.action(poster)
	return request.Envelope(s.trace, s.rank, &posted)
}

// meaning gives every wait for a message the triple of its request, whatever the dialect.
func (s *script) meaning(index int) meaning {
	a := s.action(index)
	if poster := s.lines[index].poster; poster != none {
		name := s.envelope(int(poster))
		a.Src, a.Dst = name.Src, name.Dst
		a.Tag, a.Comm = name.Tag, name.Comm
		a.Target = tracing.Named
		if name == request.Collectives {
			a.Target = tracing.OldestCollective
		}
	}
	m := meaningOf(&a, s.trace, s.rank)
	m.comm = s.comms[a.Comm]
	m.requests = s.lines[index].requests
	return m
}

func (s *script) load(r tracing.Rank) {
	s.rank, s.lines = r, s.lines[:0]
	s.certain = 0
	s.resolver.Reset(s.trace, r)
	s.tested.Clear()
	for i, a := range s.trace.Actions(r) {
		s.lines = append(s.lines, line{poster: none})
		l := &s.lines[i]
		s.follow(l, i, &a)
		m := s.meaning(i)
		l.kind, l.exact = m.kind, m.fingerprint()
		l.withPIDs = l.exact
		if m.namesRank() {
			l.withPIDs = m.withPIDs().fingerprint()
		}
	}
}

// follow keeps track of requests, to find the lines that SimGrid leaves out of
// a re-trace because a test has already completed theirs, or there are none.
func (s *script) follow(l *line, index int, a *tracing.Action) {
	if a.Kind.IsNonBlocking() {
		s.resolver.Post(index, a)
		s.certain++
	}
	switch a.Kind {
	case tracing.Init, tracing.Finalize, tracing.Location, tracing.CommSize, tracing.CommSplit, tracing.CommDup, tracing.Enter, tracing.Leave:
		l.idle = true
	case tracing.Compute, tracing.Sleep:
		l.idle = a.Amount == 0
	case tracing.Wait, tracing.Test:
		s.followOne(l, a)
	default:
		if a.Kind.IsCompletion() || a.Kind == tracing.RequestFree {
			s.followSeveral(l, a)
		}
	}
}

func (s *script) followOne(l *line, a *tracing.Action) {
	name := request.Wanted(a)
	if id := s.resolver.Find(a); id != request.None && (a.Target == tracing.Latest || a.Target == tracing.ByHandle) {
		l.poster = int32(s.resolver.Step(id))
		name = request.OfHandle(tracing.Handle(id)) // any name will do that is this request's alone
	}
	s.resolver.Take(a)
	tested := s.tested.At(name)
	l.idle, *tested = *tested, a.Kind == tracing.Test && a.Target != tracing.ByHandle
	if !l.idle {
		s.certain = max(s.certain-1, 0)
	}
}

func (s *script) followSeveral(l *line, a *tracing.Action) {
	l.idle = a.Kind == tracing.Waitall && s.certain == 0
	taken := s.resolver.Take(a)
	if a.Target == tracing.ByHandle {
		s.certain = max(s.certain-len(taken), 0)
		if left, _ := s.resolver.Pending(); left == 0 {
			return
		}
		l.requests = 1
		for _, id := range taken {
			name := s.envelope(s.resolver.Step(id))
			l.requests += mix(mix(pack(int32(name.Src), int32(name.Dst))) + uint64(name.Tag))
		}
	} else if a.Kind == tracing.Waitall {
		s.certain = 0
		s.tested.Clear()
	}
}
