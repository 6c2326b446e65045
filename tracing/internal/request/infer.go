package request

import "github.com/retrace-mpi/retrace/tracing"

// An Inference is what the waits of a rank tell about its requests. Steps are given by their index.
type Inference struct {
	// Spared are the steps whose requests a wait names after a waitall or waitAny.
	Spared []int
	// Sources gives persistent receives the source by which their waits name them. A later entry overrides an earlier one.
	Sources []Source
	// Orphans are the completions that name no request, and Strays the tests whose name no request ever had.
	Orphans, Strays []int
}

// A Source is that of the persistent receive of a step.
type Source struct {
	Step int
	Rank tracing.Rank
}

// An inferrer holds the state of one call of Infer.
type inferrer struct {
	*Resolver
	Inference
	hasStarts bool
	// guessed holds the persistent receives that have their source from a mere test.
	guessed []ID
}

// Infer goes through a rank as it is written, before any request is spared.
//
// A wait names the oldest request of its name posted since the last waitall or
// waitAny that has no handles. Failing that it names the latest before them, which they
// must spare. Tests name nothing for good, since their success depends on the platform.
func (r *Resolver) Infer(trace *tracing.Trace, rank tracing.Rank) Inference {
	r.Reset(trace, rank)
	n := inferrer{Resolver: r}
	actions := trace.Contents().Actions
	for step, s := range trace.Steps(rank) {
		id, shared := s.Action()
		if !shared {
			continue
		}
		a := actions[id]
		s.AddOffsets(&a)
		switch {
		case a.Kind == tracing.Start && a.Dst == tracing.NoRank && a.Handle == 0:
			n.hasStarts = true
			r.PostAs(startName(a.Tag), step, false)
		case a.Kind.IsNonBlocking():
			r.Post(step, &a)
		case a.Target == tracing.ByHandle:
			for handle := range a.Requests {
				n.name(step, r.Named(OfHandle(handle)))
			}
		case a.Kind == tracing.Wait:
			n.wait(step, &a)
		case a.Kind == tracing.Test && a.Target == tracing.Named:
			n.test(step, &a)
		case a.Kind == tracing.Waitall, a.Kind == tracing.Waitany, a.Kind == tracing.Waitsome:
			r.swept = r.latest()
		}
	}
	return n.Inference
}

// startName is that of the persistent receives whose source no wait has told yet.
func startName(tag tracing.Tag) Name {
	return Name{Src: tracing.AnySource, Dst: tracing.NoRank, Tag: tag}
}

func (n *inferrer) wait(step int, a *tracing.Action) {
	persistent := n.mayNameStart(a)
	if persistent {
		n.adoptStart(a)
	}
	id := n.Find(a)
	if id == None && persistent {
		id = n.olderStart(a)
	}
	if id != None || !Wanted(a).IsNull() {
		n.name(step, id)
	}
}

func (n *inferrer) name(wait int, id ID) {
	if id == None {
		n.Orphans = append(n.Orphans, wait)
		return
	}
	n.Complete(id)
	if id <= n.swept {
		n.Spared = append(n.Spared, n.Step(id))
	}
}

func (n *inferrer) test(step int, a *tracing.Action) {
	if n.mayNameStart(a) {
		if id := n.adoptStart(a); id != None {
			n.guessed = append(n.guessed, id)
		}
	}
	if q := n.queues.Find(Wanted(a)); q != nil {
		q.tested = n.latest()
	} else {
		n.Strays = append(n.Strays, step)
	}
}

func (n *inferrer) mayNameStart(a *tracing.Action) bool {
	if !n.hasStarts || a.Target != tracing.Named || a.Dst != n.rank {
		return false
	}
	exists := a.Src >= 0 && int(a.Src) < n.trace.Size(a.Comm)
	return (exists || a.Src == tracing.AnySource) && n.queues.Find(startName(a.Tag)) != nil
}

// adoptStart moves the oldest recent persistent receive to the name that a
// wait or test gives, unless that is more likely to mean a request that has it.
func (n *inferrer) adoptStart(a *tracing.Action) ID {
	q := n.settle(n.queues.At(Wanted(a)))
	starts := n.settle(n.queues.Find(startName(a.Tag)))
	id := starts.head
	if id == None || q.head != None && (q.tail > q.tested || id <= q.tested) {
		return None
	}
	starts.head = n.requests[id].next
	n.enqueue(q, id)
	n.Sources = append(n.Sources, Source{n.Step(id), a.Src})
	return id
}

// olderStart finds a persistent receive for a wait that has no other request:
// one from before the last waitall, or else one that a test was wrongly taken to name.
func (n *inferrer) olderStart(a *tracing.Action) ID {
	id := n.Named(startName(a.Tag))
	for id == None && n.top(&n.guessed) != None {
		guess := n.top(&n.guessed)
		n.guessed = n.guessed[:len(n.guessed)-1]
		if n.trace.Action(n.trace.Steps(n.rank)[n.Step(guess)]).Tag == a.Tag {
			id = guess
		}
	}
	if id != None {
		n.Sources = append(n.Sources, Source{n.Step(id), a.Src})
	}
	return id
}
