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
	// EndProperty is the tick at which the replay ended. The last events may be some ticks later, since no two share one.
	EndProperty = "RETRACE::END"
	// LibraryProperty names the MPI library whose collective algorithms ran.
	LibraryProperty = "RETRACE::MPI"
	// ReleaseProperty is its release.
	ReleaseProperty = "RETRACE::MPI_RELEASE"
	// PartialProperty is "true" if the trace that was replayed is partial.
	PartialProperty = "RETRACE::PARTIAL"
	// WarningsProperty holds the warnings of that trace, as a JSON list of findings.
	WarningsProperty = "RETRACE::WARNINGS"
)

// The attributes of our archives, as indices into [Attributes]. All are of type [Double], and left out when 0.
const (
	FlopsAttribute   Ref = iota // on the end of a reduction
	SleepAttribute              // on a Leave
	SecondsAttribute            // on a Leave
	PollsAttribute              // on the Leave of MPI_Test
	PollFlopsAttribute
	ProbeCommAttribute // on the Leave of MPI_Probe
	ProbeSourceAttribute
	ProbeTagAttribute
	ElementAttribute // on the end of a collective
	InPlaceAttribute
	UserDefinedAttribute
	NonCommutativeAttribute
	FlushCommAttribute // on the Leave of MPI_Buffer_flush
	LaterSendsAttribute
	NoCheckAttribute  // on a lock or the start of an epoch
	FileCommAttribute // on the Leave of MPI_File_set_view
)

// Attributes defines them. An archive of an earlier version has only the first ones.
var Attributes = []Attribute{
	{FlopsAttribute, "reduction_flops", "Flops of the reduction's operator"},
	{SleepAttribute, "sleep_seconds", "Seconds of the sleep, or of the test's pause"},
	{SecondsAttribute, "compute_seconds", "Seconds that the computation was measured to take"},
	{PollsAttribute, "polls", "Tests and probes that failed"},
	{PollFlopsAttribute, "poll_flops", "Flops between them"},
	{ProbeCommAttribute, "probe_communicator", "Communicator of the probe"},
	{ProbeSourceAttribute, "probe_source", "Its source; -2 is any, and -3 none"},
	{ProbeTagAttribute, "probe_tag", "Its tag; -2 is any"},
	{ElementAttribute, "element_bytes", "Bytes of one element of the collective"},
	{InPlaceAttribute, "in_place", "1 for MPI_IN_PLACE"},
	{UserDefinedAttribute, "user_defined", "1 for an operation of the program's own"},
	{NonCommutativeAttribute, "non_commutative", "1 for an operation that is not commutative"},
	{FlushCommAttribute, "flush_communicator", "Communicator whose buffered sends are waited for"},
	{LaterSendsAttribute, "later_sends", "The latest buffered sends, which are not"},
	{NoCheckAttribute, "no_check", "1 for MPI_MODE_NOCHECK"},
	{FileCommAttribute, "file_communicator", "Communicator of the file whose view or size is set"},
}

// RegionName returns the name of the region of an action, or "" if it has none.
func RegionName(kind tracing.Kind) string {
	if kind == tracing.Compute || kind == tracing.Sleep {
		return kind.String()
	}
	return kind.Function()
}

// An Op is the operation of a collective.
type Op uint8

// The operations after those of opKinds free communicators, or make and free windows.
const (
	destroyHandle     Op = 18
	createAndAllocate Op = 21
	lastOp            Op = 22
)

var opKinds = [...]tracing.Kind{
	tracing.Barrier, tracing.Bcast, tracing.Gather, tracing.Gatherv, tracing.Scatter, tracing.Scatterv,
	tracing.Allgather, tracing.Allgatherv, tracing.Alltoall, tracing.Alltoallv, tracing.Alltoallw,
	tracing.Allreduce, tracing.Reduce, tracing.ReduceScatter, tracing.Scan, tracing.Exscan, tracing.ReduceScatterBlock,
	tracing.CommCreate,
}

// Kind returns the blocking action of op. It is 0 for an operation that has
// none, and ok is false for an unknown one.
func (op Op) Kind() (kind tracing.Kind, ok bool) {
	if int(op) < len(opKinds) {
		return opKinds[op], true
	}
	return 0, op <= lastOp
}

// OpOf returns the operation of a collective action, or else that of its pattern.
func OpOf(kind tracing.Kind) Op {
	switch kind {
	case tracing.WinCreate, tracing.WinCreateDynamic:
		kind = tracing.CommCreate
	case tracing.WinAllocate, tracing.WinAllocateShared:
		return createAndAllocate
	case tracing.WinFree:
		return destroyHandle
	}
	if op := slices.Index(opKinds[:], kind.Blocking()); op >= 0 {
		return Op(op)
	}
	return Op(slices.Index(opKinds[:], kind.Pattern()))
}

// TransferOf returns the event of a one-sided action, and its mode if it is an [Atomic].
func TransferOf(kind tracing.Kind) (RecordID, Mode) {
	switch kind {
	case tracing.Put, tracing.Rput:
		return Put, 0
	case tracing.Get, tracing.Rget:
		return Get, 0
	case tracing.Accumulate, tracing.Raccumulate:
		return Atomic, Accumulate
	case tracing.CompareAndSwap:
		return Atomic, CompareAndSwap
	}
	return Atomic, FetchAndAccumulate
}
