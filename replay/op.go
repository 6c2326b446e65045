package replay

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
)

// An op is an action of a job with its ranks turned into pids: all that the
// engine needs of the common ones, in a third of the space.
type op struct {
	bytes int64 // of its send
	// src and dst are its peers; dst is also a collective's root.
	src, dst         tracing.PID
	sendTag, recvTag tracing.Tag
	comm             tracing.CommID
	verb             verb
	mode             sendMode
	nonBlocking      bool
	// anySource is also set for a persistent receive, whose src only names it.
	anySource bool
}

// A verb says which code performs an op.
type verb uint8

const (
	doInvalid verb = iota
	doNothing
	doCompute
	doSend
	doRecv
	doSendRecv
	doWait
	doTest
	doSleep
	doInit
	doFinalize
	doCollective
)

// Actions that are not in a trace's table.
var (
	computeAction  = tracing.NewAction(tracing.Compute)
	initAction     = tracing.NewAction(tracing.Init)
	finalizeAction = tracing.NewAction(tracing.Finalize)
	barrierAction  = tracing.NewAction(tracing.Barrier)

	measuredAction = func() tracing.Action { a := computeAction; a.InSeconds = true; return a }()

	computeOp  = op{verb: doCompute}
	initOp     = op{verb: doInit}
	finalizeOp = op{verb: doFinalize}
)

// compile makes the op of an action. For one that package check would not
// have let through, the verb is doInvalid and fault says why.
func (j *job) compile(a *tracing.Action) (o op, fault string) {
	o = op{bytes: a.SendBytes(), sendTag: a.Tag, recvTag: a.Tag, comm: a.Comm, verb: verbOf(a),
		nonBlocking: a.Kind.IsNonBlocking(), anySource: a.Src == tracing.AnySource || a.Kind == tracing.Start}
	dst := a.Dst
	switch a.Kind {
	case tracing.Ssend, tracing.Issend:
		o.mode = synchronous
	case tracing.Bsend, tracing.Ibsend:
		o.mode = buffered
	case tracing.SendRecv:
		o.recvTag = a.RecvTag
	default:
		if o.verb == doCollective && !a.Kind.HasRoot() {
			dst = 0
		} else if o.verb == doCollective {
			dst = a.Root
		}
	}
	switch size := j.trace.Size(a.Comm); {
	case int(max(a.Src, dst)) >= size:
		fault = fmt.Sprintf("it names rank %d, but the ranks run from 0 to %d", max(a.Src, dst), size-1)
	case o.verb == doCollective && dst < 0:
		fault = "it has no root"
	case o.sends() && dst != tracing.ProcNull && (dst < 0 || o.sendTag < 0):
		fault = "a send needs one destination and one tag"
	case o.receives() && a.Src != tracing.ProcNull && (a.Src < 0 && !o.anySource || o.recvTag < 0 && o.recvTag != tracing.AnyTag):
		fault = "a receive needs a source and a tag"
	default:
		o.src, o.dst = j.pidOf(a.Comm, a.Src), j.pidOf(a.Comm, dst)
		return o, ""
	}
	return op{}, fault
}

func (o *op) sends() bool    { return o.verb == doSend || o.verb == doSendRecv }
func (o *op) receives() bool { return o.verb == doRecv || o.verb == doSendRecv }

func verbOf(a *tracing.Action) verb {
	switch a.Kind {
	case tracing.Send, tracing.Ssend, tracing.Bsend, tracing.Isend, tracing.Issend, tracing.Ibsend:
		return doSend
	case tracing.Recv, tracing.Irecv:
		return doRecv
	case tracing.SendRecv:
		return doSendRecv
	case tracing.Start:
		if a.Dst == tracing.NoRank {
			return doRecv
		}
		return doSend
	case tracing.Wait, tracing.Waitall, tracing.Waitany:
		return doWait
	case tracing.Test, tracing.Testall, tracing.Testany, tracing.Testsome:
		return doTest
	case tracing.Sleep:
		return doSleep
	case tracing.Init:
		return doInit
	case tracing.Finalize:
		return doFinalize
	case tracing.Location, tracing.CommSize, tracing.CommSplit, tracing.CommDup:
		return doNothing
	}
	return doCollective
}

// pidOf and rankOf are the only conversions between ranks and pids.
// Wildcards and the like keep their negative values.
func (j *job) pidOf(comm tracing.CommID, r tracing.Rank) tracing.PID {
	if r < 0 {
		return tracing.PID(r)
	}
	return j.pids[j.trace.WorldRank(comm, r)]
}

func (e *engine) rankOf(comm tracing.CommID, pid tracing.PID) tracing.Rank {
	if pid < 0 {
		return tracing.Rank(pid)
	}
	p := &e.processes[pid]
	return p.job.trace.RankIn(comm, p.rank)
}

// reject fails on the action under way.
func (e *engine) reject(p *process) bool {
	_, fault := p.job.compile(p.action)
	if fault == "" {
		fault = "its rank is no member of its communicator"
	}
	e.fail(&tracing.Finding{Code: "invalid-action", Severity: tracing.Error, Position: p.position(),
		Cause: fmt.Sprintf("this %v cannot be replayed: %s", p.action.Kind, fault), Remedy: "check the trace before replaying it"})
	return false
}
