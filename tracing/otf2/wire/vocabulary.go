package wire

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// The names by which the importer knows what the exporter adds to MPI's events.
const (
	// Creator is in the anchor of our archives.
	Creator = "retrace"
	// FlopsMetric counts the flops that a rank has computed.
	FlopsMetric = "flops"
	// FlopsAttribute, on the end of a reduction, is the flops of its operator.
	FlopsAttribute = "reduction_flops"
	// SleepAttribute, on a Leave, is the seconds of a sleep or of a test's pause.
	SleepAttribute = "sleep_seconds"
	// SecondsAttribute, on the Leave of a computation, is its length if that was measured in seconds.
	SecondsAttribute = "compute_seconds"
	// PartialProperty is "true" if the trace that was replayed is partial.
	PartialProperty = "RETRACE::PARTIAL"
	// WarningsProperty holds the warnings of that trace, as a JSON list of findings.
	WarningsProperty = "RETRACE::WARNINGS"
)

// RegionName returns the name of the region of an action, or "" if it has none.
func RegionName(kind tracing.Kind) string {
	if kind == tracing.Compute || kind == tracing.Sleep {
		return kind.String()
	}
	return kind.Function()
}

// An Op is the operation of a collective.
type Op uint8

// The operations that their kind of action does not tell.
const (
	OpReduceScatterBlock Op = 16
	// Those up to lastOp make or free communicators and windows.
	lastOp Op = 22
)

var opKinds = [...]tracing.Kind{
	tracing.Barrier, tracing.Bcast, tracing.Gather, tracing.Gatherv, tracing.Scatter, tracing.Scatterv,
	tracing.Allgather, tracing.Allgatherv, tracing.Alltoall, tracing.Alltoallv, tracing.Alltoallv,
	tracing.Allreduce, tracing.Reduce, tracing.ReduceScatter, tracing.Scan, tracing.Exscan, tracing.ReduceScatter,
}

// Kind returns the blocking action of op. It is 0 for an operation that moves
// no data, and ok is false for an unknown one.
func (op Op) Kind() (kind tracing.Kind, ok bool) {
	if int(op) < len(opKinds) {
		return opKinds[op], true
	}
	return 0, op <= lastOp
}

// OpOf returns the operation of a collective action.
func OpOf(kind tracing.Kind) Op {
	return Op(slices.Index(opKinds[:], kind.Pattern()))
}
