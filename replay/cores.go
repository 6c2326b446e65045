package replay

import (
	"github.com/retrace-mpi/retrace/replay/internal/collective"
	"github.com/retrace-mpi/retrace/replay/internal/config"
	"github.com/retrace-mpi/retrace/tracing"
)

// This file prices the work that communication gives to cores, under the real protocol.

// book gives work to the core of a process, which goes on until it has to catch up.
func (e *engine) book(p *process, seconds float64) {
	if e.cores != nil && seconds > 0 {
		e.cores.Book(p.pid, e.dateOf(p), seconds)
	}
}

// catchUp puts a process to sleep until its own date, and until its core has done what is booked. It reports whether there was anything.
func (e *engine) catchUp(p *process) bool {
	if e.cores == nil {
		return false
	}
	free := e.cores.Free(p.pid)
	if e.isAhead(p) {
		p.date = max(p.date, free)
		return e.rejoin(p)
	}
	if free < e.network.Limit {
		return false
	}
	e.network.WakeSoon(p.id, free)
	return true
}

// spend has a process pay an overhead before it goes on, and reports whether it sleeps for that.
func (e *engine) spend(p *process, seconds float64) bool {
	if e.cores == nil {
		return e.sleep(p, seconds)
	}
	e.book(p, seconds)
	return e.catchUp(p)
}

// transportOf returns the network's transport if a communicator spans hosts, and else the host's.
// It prices what belongs to no single message: polls and corrections.
func (e *engine) transportOf(j *job, comm tracing.CommID) *config.Transport {
	if j.transports[comm] == nil {
		j.transports[comm] = &e.params.Real.Host
		for r := range tracing.Rank(j.trace.Size(comm)) {
			if e.hosts[j.pidOf(comm, r)] != e.hosts[j.pidOf(comm, 0)] {
				j.transports[comm] = &e.params.Real.Network
				break
			}
		}
	}
	return j.transports[comm]
}

// transportBetween returns that of the messages between two processes.
func (e *engine) transportBetween(a, b tracing.PID) *config.Transport {
	if e.hosts[a] == e.hosts[b] {
		return &e.params.Real.Host
	}
	return &e.params.Real.Network
}

// bookPolls books so many tests or probes that find nothing. Each looks at every transport that the job has.
func (e *engine) bookPolls(p *process, polls float64) {
	if e.cores != nil {
		e.book(p, polls*e.transportOf(p.job, tracing.World).Poll)
	}
}

// priceCall works out what all the costs of a collective call depend on, and books that of the call itself.
func (e *engine) priceCall(p *process, c *call, a *tracing.Action) {
	c.factor, c.factorBetween = 1, 1
	c.touched = 0
	c.reduces = a.Amount == 0 // else the trace gives its flops
	if e.cores == nil {
		return
	}
	size := p.job.trace.Size(c.comm)
	bytes, touched := footprint(a, size, p.job.trace.RankIn(c.comm, p.rank))
	c.touched = float32(touched)
	if p.job.corrected && size > 1 {
		between, inside := e.transportOf(p.job, c.comm).Corrections.Of(a.Kind, c.schedule.Algorithm(), bytes)
		c.factor, c.factorBetween = float32(inside), float32(between)
	}
	e.book(p, float64(c.factor)*e.params.Real.Call)
	if e.params.Real.HanSetup > 0 && c.schedule.NeedsHanSetup() && !e.hanIsSetUp[member{p.pid, c.comm}] {
		e.hanIsSetUp[member{p.pid, c.comm}] = true
		e.book(p, e.params.Real.HanSetup)
	}
}

// footprint returns the size of a collective as benchmarks give it, and the bytes in the buffers of one rank.
func footprint(a *tracing.Action, ranks int, me tracing.Rank) (size, touched int64) {
	sent, received := max(a.SendBytes(), 0), max(a.RecvBytes(), 0)
	all := int64(ranks)
	switch pattern := a.Kind.Pattern(); {
	case pattern == tracing.ReduceScatter && a.Extra == nil:
		return all * received, all * received
	case a.Kind.IsVector() || a.Kind.IsNeighborhood() || pattern == tracing.ReduceScatter:
		for _, count := range a.SendBlocks(ranks) {
			touched += count * a.SendType.Size()
		}
		for _, count := range a.RecvBlocks(ranks) {
			touched += count * a.RecvType.Size()
		}
		if pattern == tracing.ReduceScatter {
			return touched, touched
		}
		return touched / (2 * all), touched
	case pattern == tracing.Bcast:
		return sent, sent
	case a.Kind.IsReduction():
		return sent, 2 * sent
	case pattern == tracing.Alltoall:
		return received, 2 * all * received
	case pattern == tracing.Allgather || pattern == tracing.Gather && me == a.Root:
		return received, (all + 1) * received
	case pattern == tracing.Scatter && me == a.Root:
		return sent, (all + 1) * sent
	case pattern == tracing.Scatter:
		return received, received
	}
	return sent, sent
}

// workLocally does a reduction, a copy or an allocation of a schedule. It returns false if the process sleeps meanwhile.
//
// What the caches hold takes a known time. So does the rest, unless the ranks of the host could ask
// too much of its memory: then it is a flow, which shares the memory with their messages and their copies.
// The process then comes back to the same op after each sleep, and c.stage says which of the two parts it has done.
func (e *engine) workLocally(p *process, c *call, op *collective.Op) bool {
	costs := &e.params.Real
	bytes := float64(op.Bytes) * float64(c.factor)
	var perByte float64
	switch {
	case op.Opcode == collective.Copy:
		perByte = costs.Copy.Of(int64(c.touched))
	case op.Opcode == collective.Reduce && c.reduces:
		perByte = costs.Reduction.Of(int64(c.touched))
	case op.Opcode == collective.Allocate && op.Bytes > costs.FreshAbove:
		e.book(p, float64(op.Touched())*float64(c.factor)*costs.FreshPages)
	}
	if perByte == 0 {
		return true
	}
	missed := e.cores.Missed(p.pid, float64(c.touched))
	switch {
	case missed == 0 || !e.cores.CanCrowdMemory(p.pid, 1/perByte):
		e.book(p, bytes*perByte)
		return true
	case c.stage == unpaid:
		c.stage = paid
		if e.spend(p, (1-missed)*bytes*perByte) {
			return false
		}
		fallthrough
	case c.stage == paid:
		c.stage = streamed
		// The flow takes at least as long, so this only counts the work.
		e.book(p, missed*bytes*perByte)
		e.network.UseMemory(p.id, e.hosts[p.pid], missed*bytes, 1/perByte)
		return false
	}
	c.stage = unpaid
	return true
}
