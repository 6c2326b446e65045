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
)

var regionNames = [...]string{
	tracing.Init: "MPI_Init", tracing.Finalize: "MPI_Finalize", tracing.Compute: "compute", tracing.Sleep: "sleep",
	tracing.CommSize: "MPI_Comm_size", tracing.CommSplit: "MPI_Comm_split", tracing.CommDup: "MPI_Comm_dup",

	tracing.Send: "MPI_Send", tracing.Ssend: "MPI_Ssend", tracing.Bsend: "MPI_Bsend",
	tracing.Isend: "MPI_Isend", tracing.Issend: "MPI_Issend", tracing.Ibsend: "MPI_Ibsend",
	tracing.Recv: "MPI_Recv", tracing.Irecv: "MPI_Irecv", tracing.SendRecv: "MPI_Sendrecv", tracing.Start: "MPI_Start",

	tracing.Wait: "MPI_Wait", tracing.Waitall: "MPI_Waitall", tracing.Waitany: "MPI_Waitany",
	tracing.Test: "MPI_Test", tracing.Testall: "MPI_Testall", tracing.Testany: "MPI_Testany", tracing.Testsome: "MPI_Testsome",

	tracing.Barrier: "MPI_Barrier", tracing.Ibarrier: "MPI_Ibarrier",
	tracing.Bcast: "MPI_Bcast", tracing.Ibcast: "MPI_Ibcast",
	tracing.Reduce: "MPI_Reduce", tracing.Ireduce: "MPI_Ireduce",
	tracing.Allreduce: "MPI_Allreduce", tracing.Iallreduce: "MPI_Iallreduce",
	tracing.Scan: "MPI_Scan", tracing.Iscan: "MPI_Iscan",
	tracing.Exscan: "MPI_Exscan", tracing.Iexscan: "MPI_Iexscan",
	tracing.Gather: "MPI_Gather", tracing.Igather: "MPI_Igather",
	tracing.Scatter: "MPI_Scatter", tracing.Iscatter: "MPI_Iscatter",
	tracing.Allgather: "MPI_Allgather", tracing.Iallgather: "MPI_Iallgather",
	tracing.Alltoall: "MPI_Alltoall", tracing.Ialltoall: "MPI_Ialltoall",
	tracing.Gatherv: "MPI_Gatherv", tracing.Igatherv: "MPI_Igatherv",
	tracing.Scatterv: "MPI_Scatterv", tracing.Iscatterv: "MPI_Iscatterv",
	tracing.Allgatherv: "MPI_Allgatherv", tracing.Iallgatherv: "MPI_Iallgatherv",
	tracing.Alltoallv: "MPI_Alltoallv", tracing.Ialltoallv: "MPI_Ialltoallv",
	tracing.ReduceScatter: "MPI_Reduce_scatter", tracing.IreduceScatter: "MPI_Ireduce_scatter",
}

// RegionName returns the name of the region of an action, or "" if it has none.
func RegionName(kind tracing.Kind) string { return regionNames[kind] }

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
	return Op(slices.Index(opKinds[:], kind.Blocking()))
}
