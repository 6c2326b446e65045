package tracing

// A Kind says what an action does.
type Kind uint8

// The kinds of action. The zero Kind is none.
const (
	Init Kind = iota + 1
	Finalize
	Compute
	Sleep
	Location
	CommSize
	CommSplit
	CommDup

	Send
	Ssend
	Bsend
	Isend
	Issend
	Ibsend
	Recv
	Irecv
	SendRecv
	Start // a persistent request: an isend, or an irecv from any source

	Wait
	Waitall
	Waitany
	Test
	Testall
	Testany
	Testsome

	Barrier
	Bcast
	Reduce
	Allreduce
	Scan
	Exscan
	Gather
	Scatter
	Allgather
	Alltoall
	Gatherv
	Scatterv
	Allgatherv
	Alltoallv
	ReduceScatter

	Ibarrier
	Ibcast
	Ireduce
	Iallreduce
	Iscan
	Iexscan
	Igather
	Iscatter
	Iallgather
	Ialltoall
	Igatherv
	Iscatterv
	Iallgatherv
	Ialltoallv
	IreduceScatter
)

var kindNames = [...]string{
	"none", "init", "finalize", "compute", "sleep", "location", "comm_size", "comm_split", "comm_dup",
	"send", "Ssend", "bsend", "isend", "ISsend", "ibsend", "recv", "irecv", "sendRecv", "Start",
	"wait", "waitall", "waitAny", "test", "testall", "testany", "testsome",
	"barrier", "bcast", "reduce", "allreduce", "scan", "exscan", "gather", "scatter", "allgather",
	"alltoall", "gatherv", "scatterv", "allgatherv", "alltoallv", "reducescatter",
	"ibarrier", "ibcast", "ireduce", "iallreduce", "iscan", "iexscan", "igather", "iscatter", "iallgather",
	"ialltoall", "igatherv", "iscatterv", "iallgatherv", "ialltoallv", "ireducescatter",
}

// Kinds returns every kind, in order.
func Kinds() []Kind {
	kinds := make([]Kind, len(kindNames)-1)
	for i := range kinds {
		kinds[i] = Kind(i + 1)
	}
	return kinds
}

// String returns the name that SimGrid's recorder gives the action.
func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return "unknown"
	}
	return kindNames[k]
}

// IsCollective reports whether k is a collective, blocking or not.
func (k Kind) IsCollective() bool { return k >= Barrier && k <= IreduceScatter }

// IsPointToPoint reports whether k posts a send or a receive of its own.
func (k Kind) IsPointToPoint() bool { return k >= Send && k <= Start }

// IsNonBlocking reports whether k leaves a request to be completed later.
func (k Kind) IsNonBlocking() bool {
	return k >= Isend && k <= Ibsend || k == Irecv || k == Start || k >= Ibarrier && k <= IreduceScatter
}

// IsCompletion reports whether k waits for requests or tests them.
func (k Kind) IsCompletion() bool { return k >= Wait && k <= Testsome }

// Blocking returns the blocking form of a non-blocking collective, and any other kind unchanged.
func (k Kind) Blocking() Kind {
	if k >= Ibarrier && k <= IreduceScatter {
		return k - Ibarrier + Barrier
	}
	return k
}

// HasRoot reports whether k is a collective with a root.
func (k Kind) HasRoot() bool {
	k = k.Blocking()
	return k == Bcast || k == Reduce || k == Gather || k == Scatter || k == Gatherv || k == Scatterv
}
