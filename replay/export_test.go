package replay

import (
	"context"

	"github.com/retrace-mpi/retrace/tracing"
)

// RunInStep is Run with no process ahead of the event loop.
func RunInStep(ctx context.Context, trace *tracing.Trace, options Options) (*Result, error) {
	e, err := newEngine([]Job{{Trace: trace}}, options)
	if err != nil {
		return nil, err
	}
	e.runsAhead = false
	return e.run(ctx)
}

// RunPacedAbove is Run with a window for the linear all-to-alls of more than so many ranks.
func RunPacedAbove(ctx context.Context, ranks tracing.Rank, trace *tracing.Trace, options Options) (*Result, error) {
	e, err := newEngine([]Job{{Trace: trace}}, options)
	if err != nil {
		return nil, err
	}
	e.pacesAbove = ranks
	return e.run(ctx)
}
