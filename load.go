package retrace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/check"
	"github.com/retrace-mpi/retrace/tracing/diff"
	"github.com/retrace-mpi/retrace/tracing/otf2"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
	"github.com/retrace-mpi/retrace/tracing/tit"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// LoadOptions say how to read and check a trace. The zero value suits most.
type LoadOptions struct {
	TIT   tit.Options
	OTF2  otf2.Options
	Check check.Options
	// Diff is for [Diff] alone.
	Diff diff.Options
	// Partial accepts a recording that lacks messages, sizes or the end of the
	// run. What cannot be matched is left out, and [tracing.Trace.Partial] is true.
	Partial bool
}

// partialOffer ends the message with which a partial trace is refused.
const partialOffer = "to replay only what is there, add --partial; the time will not be that of the run"

// Load reads, checks and repairs the trace at path: the anchor of an OTF2
// archive if it ends in ".otf2", or else a merged TIT file or an index.
//
// The findings are all that is wrong with the trace: errors, then gaps, then
// warnings. If there are errors, or gaps without options.Partial, the trace is
// nil and err joins them, each a [*tracing.Finding]. Any other err means that
// the trace could not be read. A trace carries its findings as its Warnings.
func Load(ctx context.Context, path string, options LoadOptions) (*tracing.Trace, []tracing.Finding, error) {
	trace, findings, err := read(ctx, path, options)
	if err != nil {
		return nil, findings, err
	}
	if trace != nil {
		var more []tracing.Finding
		trace, more = check.Trace(trace, options.Check, findings...)
		if !wire.IsAnchor(path) {
			syntax.Quote(more)
		}
		findings = append(findings, more...)
	}
	slices.SortStableFunc(findings, func(a, b tracing.Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	if err := cmp.Or(ctx.Err(), refusal(findings, tracing.Error)); err != nil {
		return nil, findings, err
	}
	if err := refusal(findings, tracing.Partial); err != nil && !options.Partial {
		return nil, findings, fmt.Errorf("%w\n  %s", err, partialOffer)
	}
	return trace.WithWarnings(findings), findings, nil
}

// read returns the trace as it is written.
func read(ctx context.Context, path string, options LoadOptions) (*tracing.Trace, []tracing.Finding, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, nil, folderError(path)
	}
	if wire.IsAnchor(path) {
		return otf2.Read(ctx, path, options.OTF2)
	}
	return tit.Read(ctx, path, options.TIT)
}

// folderError says which file to name in place of a folder.
func folderError(path string) error {
	likely := []string{filepath.Join(path, "traces.otf2"), filepath.Join(path, "trace.txt"), filepath.Join(path, "smpi_simgrid.txt")}
	if index, ok := strings.CutSuffix(filepath.Clean(path), "_files"); ok {
		likely = append(likely, index)
	}
	for _, file := range likely {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			return fmt.Errorf("%s is a folder, not a trace\n  did you mean %s?", path, file)
		}
	}
	return fmt.Errorf("%s is a folder, not a trace\n  name a merged file, an .otf2 anchor, or an index that lists the file of each rank on a line", path)
}

// refusal joins the findings of one severity, and is nil if there are none.
func refusal(findings []tracing.Finding, severity tracing.Severity) error {
	var errs []error
	for _, f := range findings {
		if f.Severity == severity {
			errs = append(errs, &f)
		}
	}
	return errors.Join(errs...)
}
