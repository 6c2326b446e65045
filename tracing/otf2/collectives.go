package otf2

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A contribution is what one rank's event says of a collective. Its blocks follow from those of all members.
type contribution struct {
	comm           *comm
	sent, received int64
	me, root       tracing.Rank
	kind           tracing.Kind // its blocking form
}

// contributionOf reads a collective of a draft. That is in its blocking form, with a Handle
// if it does not block. Its counts are the totals of its event, and its Number the bytes of an element.
func contributionOf(a *tracing.Action, c *comm, rank tracing.Rank) contribution {
	me, _ := c.find(rank, rank)
	return contribution{comm: c, sent: a.SendCount, received: a.RecvCount, me: me, root: a.Root, kind: a.Kind}
}

// sizeAction turns a collective of a draft into that of the trace.
func sizeAction(a *tracing.Action, b blocks) {
	plain, element := tracing.NewAction(a.Kind), a.Number
	a.SendCount = plain.SendCount
	a.RecvCount = plain.RecvCount
	a.Number = plain.Number
	b.fill(a, element)
	if a.Handle != 0 {
		a.Kind = a.Kind.NonBlocking()
	}
}

// collective handles the event that ends a collective.
func (r *rankReader) collective(e *wire.Event) {
	var q *request
	if e.Type == wire.CollectiveComplete {
		q = r.take(e, wire.CollectiveRequest)
	}
	a, ok := r.draftCollective(e)
	if e.Type == wire.CollectiveComplete && q != nil {
		ok = ok && !q.neighbourly
		q.described = ok
		r.complete(q)
	}
	if !ok {
		return
	}
	if e.Type == wire.CollectiveEnd && r.call.kind.IsNonBlocking() { // a recorder from before OTF2 3.0
		q = r.newRequest(wire.CollectiveRequest)
		r.guessCompletion(q)
	}
	if q == nil {
		r.add(&a)
		return
	}
	a.Handle = q.handle
	r.steps.set(q.step, &a)
}

// draftCollective returns a collective as [contributionOf] reads it, if it communicates and can be replayed.
func (r *rankReader) draftCollective(e *wire.Event) (tracing.Action, bool) {
	kind, known := e.Op.Kind()
	if !known {
		r.lose(unknownEvent, r.number, fmt.Sprintf("the collective operation %d", e.Op))
	}
	if kind == 0 || kind == tracing.CommCreate && !r.makesComm(e) || r.losesNeighbours() {
		return tracing.Action{}, false
	}
	c, me, ok := r.communicator(e.Ref)
	if !ok {
		return tracing.Action{}, false
	}
	a := tracing.NewAction(kind)
	a.Comm = c.id
	if kind != tracing.Barrier {
		a.SendCount = r.count(e.Bytes)
		a.RecvCount = r.count(e.Received)
	}
	if kind.HasRoot() {
		a.Root = r.rootIn(c, me, e.Peer)
	}
	// Only an archive of retrace has these.
	a.Amount = r.amount(wire.FlopsAttribute)
	a.InPlace = r.amount(wire.InPlaceAttribute) != 0
	a.UserDefined = r.amount(wire.UserDefinedAttribute) != 0
	a.NonCommutative = r.amount(wire.NonCommutativeAttribute) != 0
	a.Number = int64(min(r.amount(wire.ElementAttribute), tracing.MaxElementSize))
	return a, true
}

// makesComm reports whether an event that makes a handle is the meeting of a communicator's members
// to make another. Score-P has such events in MPI_Init too, and for windows and files.
func (r *rankReader) makesComm(e *wire.Event) bool {
	if r.recorder == retrace {
		return true
	}
	c, region := r.comms.get(e.Ref), r.call.region
	if c == nil || c.group == nil || region == nil || region.effect != harmless || region.kind == tracing.Init || r.call.described {
		return false
	}
	_, isMember := c.find(r.rank, r.rank)
	return isMember
}

// losesNeighbours reports whether the current call is a neighbourhood collective,
// and notes the loss. Score-P gives one the operation of a dense collective.
func (r *rankReader) losesNeighbours() bool {
	if r.call.region == nil || r.call.region.effect != neighbourhood {
		return false
	}
	r.lose(unnamedNeighbours, r.call.event, r.call.name())
	return true
}
