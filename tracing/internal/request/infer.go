package request

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// An Inference is what the waits of a rank tell about its requests. Actions are given by their index.
type Inference struct {
	// Spared are the actions whose requests a wait names after a waitall or waitAny.
	Spared []int
	// Sources gives persistent receives the source by which their waits name them. A later entry overrides an earlier one.
	Sources []Source
	// Orphans are the completions that name no request, and Strays the tests whose name no request ever had.
	Orphans, Strays []int
	// AllTaken says that a wait names each request, or a waitall follows it.
	AllTaken bool
}

// A Source is that of the persistent receive of an action.
type Source struct {
	Step int
	Rank tracing.Rank
}

// sweptKept is how many swept requests Infer keeps at first. Tests make it small.
var sweptKept int32 = 1 << 16

// An inferrer holds the state of one pass of Infer.
type inferrer struct {
	*Resolver
	Inference
	hasStarts, hasWaitany bool
	// guessed holds the persistent receives that have their source from a mere test.
	guessed []guess

	// needed are the names whose requests must not be forgotten, unless needsAll says that none may.
	needed   map[Name]bool
	needsAll bool
	// forgotten is the latest request that has been, and isVoid says that a wait may have needed such a one.
	forgotten ID
	isVoid    bool
}

type guess struct {
	id  ID
	tag tracing.Tag
}

// Infer goes through a rank as it is written, before any request is spared.
//
// A wait names the oldest request of its name posted since the last waitall or
// waitAny that has no handles. Failing that it names the latest before them, which they
// must spare. Tests name nothing for good, since their success depends on the platform.
//
// So any request that a waitall has swept might yet be named, though nearly none is. To bound its memory, Infer
// forgets the oldest of them. If a wait then misses its request, it starts again and keeps those of that name.
func (r *Resolver) Infer(trace *tracing.Trace, rank tracing.Rank) Inference {
	n := inferrer{Resolver: r}
	for {
		r.Reset(trace, rank)
		n.pass()
		if !n.isVoid {
			return n.Inference
		}
		n = inferrer{Resolver: r, needed: n.needed, needsAll: n.needsAll}
	}
}

func (n *inferrer) pass() {
	var a tracing.Action
	c := n.trace.Cursor(n.rank)
	for c.NextCall() {
		if kind := c.Kind(); !kind.IsNonBlocking() && !kind.IsCompletion() && kind != tracing.RequestFree {
			continue
		}
		c.Read(&a)
		switch step := c.Index(); {
		case a.Kind == tracing.Start && a.Dst == tracing.NoRank && a.Handle == 0:
			n.hasStarts = true
			n.PostAs(startName(a.Tag), step, a.Spared)
		case a.Kind.IsNonBlocking():
			name := Posted(n.trace, n.rank, &a)
			n.PostAs(name, step, a.Spared || n.needed != nil && n.needed[name])
		case a.Target == tracing.ByHandle:
			n.waitHandles(step, &a)
		case a.Kind == tracing.Wait:
			n.wait(step, &a)
		case a.Kind == tracing.Test && a.Target == tracing.Named:
			n.test(step, &a)
		case a.Kind == tracing.Waitall, a.Kind == tracing.Waitany, a.Kind == tracing.Waitsome:
			n.hasWaitany = n.hasWaitany || a.Kind == tracing.Waitany
			n.sweep()
		}
	}
	n.AllTaken = !n.hasWaitany && n.Find(&tracing.Action{Target: tracing.Latest}) <= n.swept
}

func (n *inferrer) sweep() {
	n.swept = n.latest()
	for n.ordinary.length > sweptKept && !n.needsAll {
		n.forgotten = n.requests[n.ordinary.first].id
		n.Complete(n.forgotten)
	}
}

// missed notes that a wait has found no request of a name, which may be because that was forgotten.
// If it is not known which name it needs, the next pass keeps all.
func (n *inferrer) missed(name Name, isKnown bool) {
	if n.forgotten == None || isKnown && n.needed[name] && !n.isVoid {
		return
	}
	if n.needed == nil {
		n.needed = map[Name]bool{}
	}
	n.needed[name] = true
	n.needsAll = n.needsAll || !isKnown
	n.isVoid = true
}

// startName is that of the persistent receives whose source no wait has told yet.
func startName(tag tracing.Tag) Name {
	return Name{Src: tracing.AnySource, Dst: tracing.NoRank, Tag: tag}
}

func (n *inferrer) waitHandles(step int, a *tracing.Action) {
	for handle := range a.Requests {
		id := n.Named(OfHandle(handle))
		if id == None {
			n.missed(OfHandle(handle), true)
		}
		n.name(step, id)
	}
}

func (n *inferrer) wait(step int, a *tracing.Action) {
	persistent := n.mayNameStart(a)
	if persistent {
		n.adoptStart(a)
	}
	id := n.Find(a)
	if id == None || a.Target == tracing.Latest && id < n.forgotten {
		n.missed(Wanted(a), !n.hasStarts && a.Target != tracing.Latest)
	}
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
			n.addGuess(guess{id, a.Tag})
		}
	}
	if q := n.find(Wanted(a)); q != nil {
		q.tested = n.latest()
	} else {
		n.Strays = append(n.Strays, step)
	}
}

func (n *inferrer) addGuess(added guess) {
	if pending, _ := n.Pending(); len(n.guessed) > 2*pending {
		n.guessed = slices.DeleteFunc(n.guessed, func(g guess) bool { return n.IsComplete(g.id) })
	}
	n.guessed = append(n.guessed, added)
}

func (n *inferrer) mayNameStart(a *tracing.Action) bool {
	if !n.hasStarts || a.Target != tracing.Named || a.Dst != n.rank {
		return false
	}
	return (n.trace.HasRank(a.Comm, a.Src) || a.Src == tracing.AnySource) && n.names.Find(startName(a.Tag)) != nil
}

// adoptStart moves the oldest recent persistent receive to the name that a
// wait or test gives, unless that is more likely to mean a request that has it.
func (n *inferrer) adoptStart(a *tracing.Action) ID {
	start := n.find(startName(a.Tag)).recent
	index := n.queueOf(Wanted(a))
	q, id := n.settle(index), n.requests[start].id
	if id == None || q.recent != 0 && (n.requests[q.last].id > q.tested || id <= q.tested) {
		return None
	}
	n.dequeue(start)
	n.enqueue(index, start)
	n.Sources = append(n.Sources, Source{n.Step(id), a.Src})
	return id
}

// olderStart finds a persistent receive for a wait that has no other request:
// one from before the last waitall, or else one that a test was wrongly taken to name.
func (n *inferrer) olderStart(a *tracing.Action) ID {
	id := n.Named(startName(a.Tag))
	for id == None && len(n.guessed) > 0 {
		last := n.guessed[len(n.guessed)-1]
		n.guessed = n.guessed[:len(n.guessed)-1]
		if last.tag == a.Tag && !n.IsComplete(last.id) {
			id = last.id
		}
	}
	if id != None {
		n.Sources = append(n.Sources, Source{n.Step(id), a.Src})
	}
	return id
}
