package otf2

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A part is one rank's record of a collective. Its step is filled in once the
// parts of the other members are known.
type part struct {
	comm           *comm
	sent, received int64
	flops          float64
	step           int
	event          uint32
	me, root       tracing.Rank
	// handle is 0 if the collective blocks.
	handle tracing.Handle
	kind   tracing.Kind // its blocking form
	// These, and element, the bytes of one, are known only in an archive of retrace.
	inPlace, userDefined, nonCommutative bool
	element                              int32
}

// collective handles the event that ends a collective.
func (r *rankReader) collective(e *wire.Event) {
	var q *request
	if e.Type == wire.CollectiveComplete {
		q = r.take(e, wire.CollectiveRequest)
	}
	p, ok := r.readPart(e)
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
		p.step, p.event = r.reserve(), r.call.event
	} else {
		p.step, p.event = q.step, q.event
		p.handle = q.handle
	}
	r.parts = append(r.parts, p)
}

// readPart returns the rank's part in a collective, if it moves data and can be replayed.
func (r *rankReader) readPart(e *wire.Event) (part, bool) {
	kind, known := e.Op.Kind()
	if !known {
		r.lose(unknownEvent, r.number, fmt.Sprintf("the collective operation %d", e.Op))
	}
	if kind == 0 || kind == tracing.CommCreate && r.recorder != retrace || r.losesNeighbours() {
		return part{}, false
	}
	c, me, ok := r.communicator(e.Ref)
	if !ok {
		return part{}, false
	}
	p := part{comm: c, kind: kind, me: me, root: tracing.NoRank, flops: r.amount(wire.FlopsAttribute)}
	if kind != tracing.Barrier {
		p.sent, p.received = r.count(e.Bytes), r.count(e.Received)
	}
	p.inPlace = r.amount(wire.InPlaceAttribute) != 0
	p.userDefined = r.amount(wire.UserDefinedAttribute) != 0
	p.nonCommutative = r.amount(wire.NonCommutativeAttribute) != 0
	p.element = int32(min(r.amount(wire.ElementAttribute), tracing.MaxElementSize))
	if kind.HasRoot() {
		p.root = r.peerIn(c, e.Peer)
	}
	return p, true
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

// A member is a part, and the program that it is in.
type member struct {
	*part
	program *program
}

// addCollectives fills in the steps of all collectives. The n-th parts of the
// ranks of a communicator belong together, as far as they agree.
func (m *merger) addCollectives(ranks []program) error {
	var byComm [][][]member // by communicator and rank in it
	for rank := range ranks {
		p := &ranks[rank]
		slices.SortFunc(p.parts, func(x, y part) int { return cmp.Compare(x.step, y.step) })
		for i := range p.parts {
			part := &p.parts[i]
			id, err := m.number(part.comm, tracing.Rank(rank))
			if err != nil {
				return err
			}
			for int(id) >= len(byComm) {
				byComm = append(byComm, nil)
			}
			if byComm[id] == nil {
				byComm[id] = make([][]member, part.comm.size())
			}
			byComm[id][part.me] = append(byComm[id][part.me], member{part, p})
		}
	}
	var members []member
	for id, lists := range byComm {
		for len(lists) > 0 {
			lists = slices.DeleteFunc(lists, func(list []member) bool { return len(list) == 0 })
			members = members[:0]
			for i, list := range lists {
				members = append(members, list[0])
				lists[i] = list[1:]
			}
			m.addCollective(tracing.CommID(id), members)
		}
	}
	return nil
}

// addCollective fills in the steps of the parts that should make one collective.
func (m *merger) addCollective(comm tracing.CommID, members []member) {
	if len(members) == 0 {
		return
	}
	first := members[0]
	whole := len(members) == first.comm.size() && !slices.ContainsFunc(members, func(other member) bool {
		return other.kind != first.kind || other.root != first.root
	})
	sizes := m.sizer.size(members, whole)
	if doubt := m.sizer.doubt; doubt != noLoss && first.comm.size() > 1 {
		first.program.lose(doubt, first.event, wire.RegionName(first.kind))
	}
	for i, p := range members {
		a := tracing.NewAction(p.kind)
		a.Comm, a.Root = comm, p.root
		a.Amount = p.flops
		a.InPlace = p.inPlace
		a.UserDefined = p.userDefined
		a.NonCommutative = p.nonCommutative
		sizes[i].fill(&a, int64(p.element))
		if p.handle != 0 {
			a.Kind = a.Kind.NonBlocking()
			a.Handle = p.handle
		}
		p.program.steps[p.step] = tracing.ActionStep(m.intern(sharedAction{action: a}), p.event)
	}
}
