package replay

import "github.com/retrace-mpi/retrace/tracing"

// flopsOf returns what a process computes at the end of a collective: the trace's figure or, failing
// that, the real protocol's cost of combining its data once. Libraries cut large reductions up so that
// this is about what lies on the critical path.
func (e *engine) flopsOf(p *process, a *tracing.Action) float64 {
	perByte := e.params.Real.Reduction
	if a.Amount > 0 || perByte == 0 || !a.Kind.IsReduction() || !e.params.Real.On() {
		return a.Amount
	}
	size, rank := p.job.trace.Size(a.Comm), p.job.trace.RankIn(a.Comm, p.rank)
	if size == 1 || a.Kind.HasRoot() && rank != a.Root {
		return 0
	}
	bytes := a.SendBytes()
	if a.Kind.Pattern() == tracing.ReduceScatter {
		bytes = a.RecvBytesFrom(rank) * int64(size-1)
	}
	return float64(bytes) * perByte * e.options.Platform.Host(e.hosts[p.pid]).Speed
}
