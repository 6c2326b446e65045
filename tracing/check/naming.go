package check

import (
	"github.com/retrace-mpi/retrace/tracing"
)

// A naming is the outcome of working out which request each wait names.
type naming struct {
	patches []patch
	// orphans are the waits that name no request.
	orphans []place
	// misses counts the orphans, and the tests whose triple no request ever had.
	misses    int
	firstMiss place
}

func (n *naming) miss(at place) {
	if n.misses++; n.misses == 1 {
		n.firstMiss = at
	}
}

func (c *checker) nameRequests(d *draft) (all naming) {
	if c.survey.all&namesRequest == 0 {
		return all
	}
	for _, part := range inParts(d, func(from, to tracing.Rank) naming {
		n := namer{draft: d, spare: !c.options.Exact}
		for r := from; r < to; r++ {
			if c.survey.classes[r]&namesRequest != 0 && !c.incomplete(r) {
				n.run(r)
			}
		}
		return n.naming
	}) {
		if all.misses == 0 {
			all.firstMiss = part.firstMiss
		}
		all.misses += part.misses
		all.patches = append(all.patches, part.patches...)
		all.orphans = append(all.orphans, part.orphans...)
	}
	return all
}

// Requests that no triple names are listed under keys with no destination.
var collectivesKey = key{src: tracing.NoRank, dst: tracing.NoRank, tag: tracing.NoTag}

func handleKey(h tracing.Handle) key {
	return key{src: tracing.Rank(h), dst: tracing.NoRank, tag: tracing.NoTag}
}

// startKey lists the persistent receives whose source no wait has told yet.
func startKey(tag tracing.Tag) key { return key{src: tracing.AnySource, dst: tracing.NoRank, tag: tag} }

// postedKey returns the name of the request that a non-blocking action makes.
func postedKey(t *tracing.Trace, r tracing.Rank, a *tracing.Action) key {
	switch {
	case a.Handle != 0:
		return handleKey(a.Handle)
	case a.Kind.IsCollective():
		return collectivesKey
	case isReceive(a):
		return key{a.Src, t.RankIn(a.Comm, r), a.Tag, a.Comm}
	}
	return key{t.RankIn(a.Comm, r), a.Dst, a.Tag, a.Comm}
}

// wantedKey returns the name that a Wait or Test gives, unless its Target is Latest.
func wantedKey(a *tracing.Action) key {
	switch a.Target {
	case tracing.ByHandle:
		return handleKey(a.Handle)
	case tracing.OldestCollective:
		return collectivesKey
	}
	return key{a.Src, a.Dst, a.Tag, a.Comm}
}

// A requestID is an index into namer.requests; 0 is none. Later requests have greater ids.
type requestID int32

type request struct {
	index int32
	next  requestID
	named bool
}

// A requestList holds the requests of one name that no wait names yet.
type requestList struct {
	// head and tail are the queue of those posted since the last waitall or
	// waitAny, and older is the stack of those before it.
	head, tail, older requestID
	// tested is the rank's latest request at the time of the last test of this name.
	tested requestID
}

// A namer follows the requests of one rank after another.
//
// A wait names the oldest request of its name posted since the last waitall or
// waitAny. Failing that it names the latest before them, which they must spare.
// Tests name nothing for good, since whether they succeed depends on the platform.
type namer struct {
	*draft
	naming
	spare bool

	rank     tracing.Rank
	requests []request
	lists    table[requestList]
	// swept is the latest request at the time of the last waitall or waitAny.
	swept requestID
	// stack holds all requests, for bare waits; guessed holds the persistent
	// receives that have their source from a mere test.
	stack, guessed []requestID
	hasStarts      bool
}

func (n *namer) run(r tracing.Rank) {
	n.rank, n.swept, n.hasStarts = r, 0, false
	n.requests, n.stack, n.guessed = append(n.requests[:0], request{}), n.stack[:0], n.guessed[:0]
	n.lists.clear()
	for at, a := range n.actionsOf(r) {
		switch {
		case a.Kind.IsNonBlocking():
			n.post(at, a)
		case a.Kind == tracing.Wait:
			n.wait(at, a)
		case a.Kind == tracing.Test && a.Target == tracing.Named:
			n.test(at, a)
		case a.Kind == tracing.Waitall && a.Target == tracing.ByHandle:
			for _, h := range handles(a) {
				n.name(at, n.take(handleKey(h)))
			}
		case n.spare && (a.Kind == tracing.Waitall || a.Kind == tracing.Waitany):
			n.swept = n.latest()
		}
	}
}

func handles(a *tracing.Action) []tracing.Handle {
	if a.Extra == nil {
		return nil
	}
	return a.Extra.Handles
}

func (n *namer) latest() requestID { return requestID(len(n.requests) - 1) }

func (n *namer) post(at place, a *tracing.Action) {
	n.requests = append(n.requests, request{index: at.index})
	n.stack = append(n.stack, n.latest())
	k := postedKey(n.original, at.rank, a)
	if isStartReceive(a) && a.Handle == 0 {
		k, n.hasStarts = startKey(a.Tag), true
	}
	n.push(n.settle(n.lists.at(k)), n.latest())
}

func (n *namer) push(list *requestList, id requestID) {
	n.requests[id].next = 0
	if list.head == 0 {
		list.head = id
	} else {
		n.requests[list.tail].next = id
	}
	list.tail = id
}

// settle brings a list up to date: its head is then recent, and neither head nor older is named.
func (n *namer) settle(list *requestList) *requestList {
	for id := list.head; id != 0 && (id <= n.swept || n.requests[id].named); id = list.head {
		list.head = n.requests[id].next
		n.requests[id].next, list.older = list.older, id
	}
	for list.older != 0 && n.requests[list.older].named {
		list.older = n.requests[list.older].next
	}
	return list
}

// take returns the request that a wait for k names.
func (n *namer) take(k key) requestID {
	list := n.lists.find(k)
	if list == nil {
		return 0
	}
	if n.settle(list).head != 0 {
		return list.head
	}
	return list.older
}

func (n *namer) wait(at place, a *tracing.Action) {
	if a.Target == tracing.Latest {
		n.name(at, n.popUnnamed(&n.stack))
		return
	}
	persistent := n.mayNameStart(a)
	if persistent {
		n.adoptStart(a)
	}
	id := n.take(wantedKey(a))
	if id == 0 && persistent {
		id = n.takeOlderStart(a)
	}
	if id != 0 || a.Target != tracing.Named || a.Src != tracing.ProcNull && a.Dst != tracing.ProcNull {
		n.name(at, id)
	}
}

func (n *namer) popUnnamed(stack *[]requestID) requestID {
	for len(*stack) > 0 {
		id := (*stack)[len(*stack)-1]
		*stack = (*stack)[:len(*stack)-1]
		if !n.requests[id].named {
			return id
		}
	}
	return 0
}

func (n *namer) name(wait place, id requestID) {
	if id == 0 {
		n.orphans = append(n.orphans, wait)
		n.miss(wait)
		return
	}
	n.requests[id].named = true
	if id <= n.swept {
		n.patch(id, change{field: sparedField})
	}
}

func (n *namer) patch(id requestID, c change) {
	n.patches = append(n.patches, patch{place{n.rank, n.requests[id].index}, c})
}

func (n *namer) test(at place, a *tracing.Action) {
	if n.mayNameStart(a) {
		if id := n.adoptStart(a); id != 0 {
			n.guessed = append(n.guessed, id)
		}
	}
	if list := n.lists.find(wantedKey(a)); list != nil {
		list.tested = n.latest()
	} else {
		n.miss(at)
	}
}

func (n *namer) mayNameStart(a *tracing.Action) bool {
	return n.hasStarts && a.Target == tracing.Named && a.Dst == n.rank &&
		(a.Src == tracing.AnySource || n.inRange(a.Comm, a.Src)) && n.lists.find(startKey(a.Tag)) != nil
}

// adoptStart files the oldest recent persistent receive under the name that a
// wait or test gives, unless that is more likely to mean a request that has it.
func (n *namer) adoptStart(a *tracing.Action) requestID {
	list := n.settle(n.lists.at(wantedKey(a)))
	starts := n.settle(n.lists.find(startKey(a.Tag)))
	id := starts.head
	if id == 0 || list.head != 0 && (list.tail > list.tested || id <= list.tested) {
		return 0
	}
	starts.head = n.requests[id].next
	n.push(list, id)
	n.patch(id, change{sourceField, int32(a.Src)})
	return id
}

// takeOlderStart finds a persistent receive for a wait that has no other request:
// one from before the last waitall, or else one that a test was wrongly taken to name.
func (n *namer) takeOlderStart(a *tracing.Action) requestID {
	id := n.take(startKey(a.Tag))
	for id == 0 && len(n.guessed) > 0 {
		if guess := n.popUnnamed(&n.guessed); guess != 0 && n.at(place{n.rank, n.requests[guess].index}).Tag == a.Tag {
			id = guess
		}
	}
	if id != 0 {
		n.patch(id, change{sourceField, int32(a.Src)})
	}
	return id
}
