package otf2

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A recorder is the tool that wrote an archive, as far as its habits matter.
type recorder uint8

const (
	// scoreP stands for all that is not known to differ from Score-P 7 and later, TAU among them.
	scoreP recorder = iota
	// oldScoreP counts a rank's own block in an allreduce, allgather or alltoall, in place or not.
	oldScoreP
	// ezTrace writes the size of one block for a total, never completes a send, and has no MPI_Init.
	ezTrace
	// retrace writes computations and sleeps as regions, and leaves no message without events.
	retrace
)

// ezTraceSign is a region that every archive of EZTrace has.
const ezTraceSign = "EZTrace finalize"

func identify(anchor *wire.Anchor, defs *wire.Definitions) recorder {
	if anchor.Creator == wire.Creator {
		return retrace
	}
	var major int
	if _, err := fmt.Sscanf(anchor.Creator, "Score-P %d", &major); err == nil && major < 7 {
		return oldScoreP
	}
	if slices.ContainsFunc(defs.Regions, func(r wire.Region) bool { return r.Name == ezTraceSign }) {
		return ezTrace
	}
	return scoreP
}

// recorderFindings returns what holds for the whole archive, because of who wrote it.
func (a *archive) recorderFindings() ([]tracing.Finding, error) {
	switch a.recorder {
	case ezTrace:
		return []tracing.Finding{{
			Code: "invisible-calls", Severity: tracing.Warning, Position: tracing.Position{File: a.path},
			Cause: "EZTrace leaves no sign of neighbourhood collectives, MPI_Exscan, MPI_Reduce_scatter_block, MPI_Alltoallw, " +
				"MPI_Mrecv, MPI-IO, and one-sided calls other than MPI_Put and MPI_Get: if the program calls them, the prediction lacks them",
			Remedy: recordWhole,
		}}, nil
	case retrace:
		return a.inheritedFindings()
	}
	return nil, nil
}
