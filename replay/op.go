package replay

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/replay/internal/protocol"
	"github.com/retrace-mpi/retrace/tracing"
)

// An op is an action of a job with its ranks turned into pids, and all that the engine needs of the common ones.
type op struct {
	action *tracing.Action
	// bytes are those of its send, and unit those of one element. Like its tags, they lack the offsets of the cursor.
	bytes, unit int64
	// src and dst are its peers; dst is also a collective's root.
	src, dst         tracing.PID
	sendTag, recvTag tracing.Tag
	comm             tracing.CommID
	handle           tracing.Handle
	opcode           opcode
	mode             protocol.Mode
	nonBlocking      bool
	spared, unmet    bool
	inSeconds        bool
	// anySource is also set for a persistent receive, whose src only names it.
	anySource bool
}

// An opcode says which code performs an op.
type opcode uint8

const (
	doInvalid opcode = iota
	doNothing
	doCompute
	doSend
	doRecv
	doSendRecv
	doWait
	doWaitall
	doWaitany
	doWaitHandles
	doTest
	doFree
	doFlush
	doWindow
	doFence
	doProbe
	doPoll
	doSleep
	doInit
	doFinalize
	doCollective
	doIcollective
	doFile
)

// Ops that are not in a trace's table.
var (
	flopsOp    = madeUp(tracing.Compute, false)
	secondsOp  = madeUp(tracing.Compute, true)
	initOp     = madeUp(tracing.Init, false)
	finalizeOp = madeUp(tracing.Finalize, false)
)

func madeUp(kind tracing.Kind, inSeconds bool) op {
	a := tracing.NewAction(kind)
	a.InSeconds = inSeconds
	return op{action: &a, opcode: opcodeOf(&a), inSeconds: inSeconds}
}

// opAt returns the op of the action that a cursor is at, which is no computation.
func (j *job) opAt(c *tracing.Cursor) *op {
	if id, shared := c.Shared(); shared {
		return &j.ops[id]
	}
	return j.rareOpAt(c)
}

// rareOpAt makes a new op, since a non-blocking collective needs its action long after the cursor has moved on.
func (j *job) rareOpAt(c *tracing.Cursor) *op {
	o, _ := j.compile(new(c.Action()))
	return &o
}

// compile makes the op of an action. For one that package check would not
// have let through, the opcode is doInvalid and fault says why.
func (j *job) compile(a *tracing.Action) (o op, fault string) {
	o = op{action: a, bytes: a.SendBytes(), unit: a.SendType.Size(), sendTag: a.Tag, recvTag: a.Tag, comm: a.Comm, handle: a.Handle,
		opcode: opcodeOf(a), nonBlocking: a.Kind.IsNonBlocking(), spared: a.Spared, inSeconds: a.InSeconds,
		anySource: a.Src == tracing.AnySource || a.Kind == tracing.Start}
	dst := a.Dst
	switch {
	case a.Kind == tracing.Ssend || a.Kind == tracing.Issend:
		o.mode = protocol.Synchronous
	case a.Kind == tracing.Bsend || a.Kind == tracing.Ibsend:
		o.mode = protocol.Buffered
	case a.Kind == tracing.SendRecv:
		o.recvTag = a.RecvTag
	case a.Kind.HasRoot():
		dst = a.Root
	case a.Kind.IsCollective():
		dst = 0
	}
	switch size := j.trace.Size(a.Comm); {
	case int(max(a.Src, dst)) >= size:
		fault = fmt.Sprintf("it names rank %d, but the ranks run from 0 to %d", max(a.Src, dst), size-1)
	case a.Kind.HasRoot() && dst < 0 && (dst != tracing.ProcNull || j.trace.Boundary(a.Comm) == 0):
		fault = "it has no root"
	case a.Kind.HasTarget() && dst < 0 && dst != tracing.ProcNull:
		fault = "it has no target"
	case slices.ContainsFunc(a.Group(), func(r tracing.Rank) bool { return !j.trace.HasRank(a.Comm, r) }):
		fault = "its group has a rank that its window lacks"
	case o.sends() && dst != tracing.ProcNull && (dst < 0 || o.sendTag < 0):
		fault = "a send needs one destination and one tag"
	case (o.receives() || o.opcode == doProbe) && a.Src != tracing.ProcNull && (a.Src < 0 && !o.anySource || o.recvTag < 0 && o.recvTag != tracing.AnyTag):
		fault = "a receive needs a source and a tag"
	default:
		o.src, o.dst = j.pidOf(a.Comm, a.Src), j.pidOf(a.Comm, dst)
		o.unmet = a.Unmet
		return o, ""
	}
	return op{action: a}, fault
}

func (o *op) sends() bool    { return o.opcode == doSend || o.opcode == doSendRecv }
func (o *op) receives() bool { return o.opcode == doRecv || o.opcode == doSendRecv }

func opcodeOf(a *tracing.Action) opcode {
	switch {
	case a.Kind.IsOnFile():
		return doFile
	case a.Kind.IsCollective() && a.Kind.IsNonBlocking():
		return doIcollective
	case a.Kind == tracing.WinFence || a.Kind == tracing.WinFree:
		return doFence
	case a.Kind.IsCollective():
		return doCollective
	case a.Kind.IsOnWindow():
		return doWindow
	case a.Kind.IsCompletion() && a.Target == tracing.ByHandle:
		return doWaitHandles
	case a.Kind.IsTest():
		return doTest
	case a.Kind.IsSend():
		return doSend
	case a.Kind.IsRecv():
		return doRecv
	}
	switch a.Kind {
	case tracing.Compute:
		return doCompute
	case tracing.SendRecv:
		return doSendRecv
	case tracing.Start:
		if a.Dst == tracing.NoRank {
			return doRecv
		}
		return doSend
	case tracing.Wait:
		return doWait
	case tracing.RequestFree:
		return doFree
	case tracing.BufferFlush:
		return doFlush
	case tracing.Probe:
		return doProbe
	case tracing.Poll:
		return doPoll
	case tracing.Waitall, tracing.Waitsome:
		return doWaitall
	case tracing.Waitany:
		return doWaitany
	case tracing.Sleep:
		return doSleep
	case tracing.Init:
		return doInit
	case tracing.Finalize:
		return doFinalize
	}
	return doNothing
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
	_, fault := p.job.compile(p.op.action)
	if fault == "" {
		fault = "its rank is no member of its communicator"
	}
	e.fail(&tracing.Finding{Code: "invalid-action", Severity: tracing.Error, Position: p.position(),
		Cause: fmt.Sprintf("this %v cannot be replayed: %s", p.op.action.Kind, fault), Remedy: "check the trace before replaying it"})
	return false
}
