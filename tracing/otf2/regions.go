package otf2

import (
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A region is a function of the program or of MPI. The events within a call
// say what it did; its name says only how.
type region struct {
	name string
	// isCall is set when the time inside is not the program's computation.
	isCall bool
	kind   tracing.Kind
	// frees is set for MPI_Request_free, which lets go of a request without waiting.
	frees bool
	// needsEvents is set when a call that holds no event has communicated all the same.
	needsEvents bool
	// loss is what a call does that a replay lacks.
	loss loss
}

// maxRegionName is longer than the name of any function of MPI.
const maxRegionName = 64

// kindsByName maps the lower-case names of regions to the kinds of their actions.
func kindsByName() map[string]tracing.Kind {
	kinds := map[string]tracing.Kind{
		"mpi_init_thread": tracing.Init, "mpi_sendrecv_replace": tracing.SendRecv, "mpi_waitsome": tracing.Waitall,
		"mpi_alltoallw": tracing.Alltoallv, "mpi_ialltoallw": tracing.Ialltoallv,
		"mpi_reduce_scatter_block": tracing.ReduceScatter, "mpi_ireduce_scatter_block": tracing.IreduceScatter,
	}
	for _, kind := range tracing.Kinds() {
		if name := wire.RegionName(kind); name != "" && kinds[strings.ToLower(name)] == 0 && kind.Pattern() == kind.Blocking() && kind != tracing.Probe && kind != tracing.RequestFree {
			kinds[strings.ToLower(name)] = kind
		}
	}
	return kinds
}

// classify goes by the name: a paradigm is often left out, and recorders give
// MPI's also to regions that span the whole run.
func classify(name string, paradigm wire.Paradigm, ours bool, kinds map[string]tracing.Kind) *region {
	r := &region{name: name}
	if len(name) > maxRegionName {
		return r
	}
	// MPI 4 has a twin of each function for large counts.
	lower := strings.TrimSuffix(strings.ToLower(name), "_c")
	function, isMPI := strings.CutPrefix(lower, "mpi_")
	if isMPI || ours {
		r.kind = kinds[lower]
	}
	r.isCall = r.kind != 0 || isMPI && paradigm != wire.User && paradigm != wire.Compiler
	if !r.isCall {
		return r
	}
	r.needsEvents = r.kind.IsCollective() || strings.Contains(function, "neighbor_all")
	r.frees = function == "request_free"
	switch word, _, _ := strings.Cut(function, "_"); word {
	case "put", "rput", "rget", "accumulate", "raccumulate", "fetch", "compare", "win":
		r.loss = oneSided
	case "get":
		if function == "get" || function == "get_accumulate" {
			r.loss = oneSided
		}
	case "file":
		r.loss = fileIO
	}
	return r
}
