package retrace

import (
	"cmp"
	"context"
	"errors"
	"slices"

	wire "github.com/retrace-mpi/retrace/internal/otf2"
	"github.com/retrace-mpi/retrace/internal/tittext"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/check"
	"github.com/retrace-mpi/retrace/tracing/otf2"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

// LoadOptions say how to read and check a trace. The zero value suits most.
type LoadOptions struct {
	TIT   tit.Options
	OTF2  otf2.Options
	Check check.Options
}

// Load reads, checks and repairs the trace at path: the anchor of an OTF2
// archive if it ends in ".otf2", or else a merged TIT file or an index.
//
// The findings are all that is wrong with the trace, errors first. If there
// are errors, the trace is nil and err joins them, each a [*tracing.Finding].
// Any other err means that the trace could not be read.
func Load(ctx context.Context, path string, options LoadOptions) (*tracing.Trace, []tracing.Finding, error) {
	trace, findings, err := read(ctx, path, options)
	if err != nil {
		return nil, findings, err
	}
	if trace != nil {
		var more []tracing.Finding
		options.Check.Exact = options.Check.Exact || wire.IsAnchor(path)
		trace, more = check.Trace(trace, options.Check, findings...)
		if !wire.IsAnchor(path) {
			tittext.Quote(more)
		}
		findings = append(findings, more...)
	}
	slices.SortStableFunc(findings, func(a, b tracing.Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	if err := cmp.Or(ctx.Err(), joinErrors(findings)); err != nil {
		return nil, findings, err
	}
	return trace, findings, nil
}

// read returns the trace as it is written.
func read(ctx context.Context, path string, options LoadOptions) (*tracing.Trace, []tracing.Finding, error) {
	if wire.IsAnchor(path) {
		return otf2.Read(ctx, path, options.OTF2)
	}
	return tit.Read(ctx, path, options.TIT)
}

func joinErrors(findings []tracing.Finding) error {
	var errs []error
	for _, f := range findings {
		if f.Severity == tracing.Error {
			errs = append(errs, &f)
		}
	}
	return errors.Join(errs...)
}
