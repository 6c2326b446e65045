package tit

import (
	"github.com/retrace-mpi/retrace/internal/tittext"
	"github.com/retrace-mpi/retrace/tracing"
)

// Format returns the line of an action in today's dialect, with every field and
// all digits. ranks is the size of its communicator. What TIT has no field for,
// such as a handle or a communicator, is left out.
func Format(rank tracing.Rank, a *tracing.Action, ranks int) string {
	return string(tittext.AppendLine(nil, rank, a, ranks))
}
