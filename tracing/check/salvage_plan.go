package check

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// A plan is a trace reduced to what can block: operations, and the order in which each rank posts and awaits them.
type plan struct {
	*draft
	operations []operation
	// moves is indexed by rank.
	moves    [][]move
	mentions []mention
}

// An operationID is an index into plan.operations.
type operationID int32

const noOperation operationID = -1

// An operation is a send, a receive, a probe or one rank's part in a collective.
type operation struct {
	place
	// half is the envelope, whose peer is the source. Of a collective it has only the communicator.
	half
	// inbox is the rank that the message is for, and number counts the collectives before this one on its communicator.
	inbox   tracing.Rank
	number  int32
	partner operationID
	role    role
	// buffered says that a send never blocks, and small that it need not.
	buffered, small bool
	// pooled marks a request that a waitAny may take.
	pooled bool
	// The dry run sets these. An operation that is done blocks no more, and is either kept or lost.
	done, kept, awaited bool
}

func (op *operation) isLost() bool { return !op.kept }

type role uint8

const (
	sending role = iota
	receiving
	probing
	meeting
	roles
)

// smallBytes is the size below which SimGrid's sends do not wait for their receives.
const smallBytes = 64 << 10

// A move is a step of a dry run.
type move struct {
	opcode opcode
	// op is the operation, or for awaitAny the index of the step.
	op operationID
}

type opcode uint8

const (
	post opcode = iota
	await
	awaitAny
	release // the rank lets a request go without waiting
)

// A mention is a step that completes or tests certain operations.
type mention struct {
	place
	of []operationID
}

// A planner makes the plan of one rank after another.
type planner struct {
	*plan
	agreed   []int32
	resolver request.Resolver
	// posted is indexed by request.ID.
	posted      []operationID
	collectives request.Table[int32]
	// offered are the requests that a waitAny may have taken. No wait names them, but a waitall takes what is left.
	offered []operationID
}

// newPlan makes a plan in which only the first agreed[comm] collectives of a communicator can meet.
func newPlan(d *draft, agreed []int32) *plan {
	p := &planner{plan: &plan{draft: d, moves: make([][]move, d.ranks())}, agreed: agreed}
	for r := range d.ranks() {
		p.resolver.Reset(d.trace, r)
		p.posted = append(p.posted[:0], noOperation)
		p.offered = p.offered[:0]
		p.collectives.Clear()
		for at, a := range d.actionsOf(r) {
			if a.Kind.IsCompletion() || a.Kind == tracing.RequestFree {
				p.addCompletion(at, a)
			} else {
				p.addOperations(at, a)
			}
		}
	}
	return p.plan
}

func (p *planner) addMove(r tracing.Rank, code opcode, op operationID) {
	p.moves[r] = append(p.moves[r], move{code, op})
}

func (p *planner) addOperations(at place, a *tracing.Action) {
	first := operationID(len(p.operations))
	switch {
	case p.doesNothing(at.rank, a):
	case a.Kind.IsCollective():
		number := p.collectives.At(request.Name{Comm: a.Comm})
		p.add(operation{place: at, half: half{comm: a.Comm}, number: *number, role: meeting, done: *number >= p.agreed[a.Comm]})
		*number++
	case a.Kind == tracing.Probe:
		h, exists := p.from(a, a.Tag)
		p.addHalf(operation{place: at, half: h, inbox: at.rank, role: probing}, exists, a.Src)
	case a.Kind.IsPointToPoint():
		p.addHalves(at, a)
	}
	if a.Kind.IsNonBlocking() {
		p.operations[first].pooled = !a.Spared
		p.resolver.Post(int(at.index), a)
		p.posted = append(p.posted, first)
		return
	}
	for id := first; int(id) < len(p.operations); id++ {
		p.addMove(at.rank, await, id)
	}
}

func (p *planner) addHalves(at place, a *tracing.Action) {
	if !isReceive(a) {
		h, exists := p.sendHalf(a)
		p.addHalf(operation{place: at, half: half{at.rank, h.tag, h.comm}, inbox: h.peer, role: sending,
			buffered: a.Kind == tracing.Bsend || a.Kind == tracing.Ibsend,
			small:    a.Kind != tracing.Ssend && a.Kind != tracing.Issend && a.SendBytes() < smallBytes}, exists, a.Dst)
	}
	if isReceive(a) || a.Kind == tracing.SendRecv {
		h, exists := p.receiveHalf(a)
		p.addHalf(operation{place: at, half: h, inbox: at.rank, role: receiving}, exists, a.Src)
	}
}

// addHalf adds an operation that is over at once if its peer does not exist, and then lost unless that is MPI_PROC_NULL.
func (p *planner) addHalf(op operation, exists bool, peer tracing.Rank) {
	op.done = !exists
	op.kept = !exists && peer == tracing.ProcNull
	p.add(op)
}

func (p *planner) add(op operation) {
	op.partner = noOperation
	p.addMove(op.rank, post, operationID(len(p.operations)))
	p.operations = append(p.operations, op)
}

func (p *planner) addCompletion(at place, a *tracing.Action) {
	byHandle := a.Target == tracing.ByHandle
	var taken []operationID
	for _, id := range p.resolver.Take(a) {
		taken = append(taken, p.posted[id])
		if a.Kind == tracing.RequestFree {
			p.addMove(at.rank, release, p.posted[id])
		} else {
			p.addMove(at.rank, await, p.posted[id])
		}
	}
	switch {
	case byHandle, a.Kind == tracing.Wait:
		p.mentions = append(p.mentions, mention{at, taken})
	case a.Kind == tracing.Test:
		tested := slices.DeleteFunc([]operationID{p.posted[p.resolver.Find(a)]}, func(id operationID) bool { return id == noOperation })
		p.mentions = append(p.mentions, mention{at, tested})
	case a.Kind == tracing.Waitany:
		p.addMove(at.rank, awaitAny, operationID(at.index))
		waitall := tracing.NewAction(tracing.Waitall)
		for _, id := range p.resolver.Take(&waitall) {
			p.offered = append(p.offered, p.posted[id])
		}
	case a.Kind == tracing.Waitall, a.Kind == tracing.Waitsome:
		for _, id := range p.offered {
			p.addMove(at.rank, await, id)
		}
		p.offered = p.offered[:0]
	}
}
