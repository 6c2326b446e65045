package retrace

import (
	"cmp"
	"context"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/diff"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// Diff compares the traces at two paths as they are written, with nothing
// repaired, so options.Check plays no part. The differences quote both lines.
// It fails if a trace cannot be read or has lines that do not parse.
func Diff(ctx context.Context, path, other string, options LoadOptions) (*diff.Comparison, error) {
	options.TIT.AsWritten = true
	var sources [2]diff.Source
	for i, name := range []string{path, other} {
		trace, findings, err := read(ctx, name, options)
		if err := cmp.Or(err, refusal(findings, tracing.Error)); err != nil {
			return nil, err
		}
		sources[i] = diff.Source{Trace: trace, IsText: !wire.IsAnchor(name)}
	}
	return diff.Sources(ctx, sources[0], sources[1], options.Diff)
}
