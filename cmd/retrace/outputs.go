package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"

	"github.com/retrace-mpi/retrace/cmd/retrace/internal/output"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// An exporter is a tracer that writes something, and has finished once it is closed.
type exporter interface {
	tracing.Tracer
	io.Closer
}

// outputs holds the tracers of one replay, and the files that they write.
type outputs struct {
	set     *output.Set
	tracers []tracing.Tracer
	// open holds the exporters that are not closed yet.
	open []exporter
	// analyzer is nil unless some output needs its report, which is there by the time of onSuccess.
	analyzer *analysis.Analyzer
	report   *analysis.Report
	// profiler is nil unless there are measured times to compare with, and no report on the whole run does that.
	profiler *analysis.Profiler
	// energy is that of the replay by the time of onSuccess, or nil.
	energy *tracing.Energy
	// onSuccess holds what is left to write once the replay has ended well.
	onSuccess []func() error
	files     []io.Writer
	written   []writtenOutput
}

// A writtenOutput names an output for the summary.
type writtenOutput struct {
	Format string `json:"format"`
	Path   string `json:"path"`
}

func newOutputs(w *workload) *outputs { return &outputs{set: output.New(w.inputs()...)} }

func (o *outputs) file(ctx context.Context, format, path string) (io.Writer, error) {
	if path == "-" {
		path = os.Stdout.Name()
	}
	w, err := o.set.File(ctx, path)
	o.files = append(o.files, w)
	o.written = append(o.written, writtenOutput{format, path})
	return w, err
}

func (o *outputs) dir(format, path string, files ...string) (string, error) {
	o.written = append(o.written, writtenOutput{format, path})
	return o.set.Dir(path, files...)
}

func (o *outputs) attach(e exporter) {
	o.tracers = append(o.tracers, e)
	o.open = append(o.open, e)
}

// takes reports whether an output is written to the given stream.
func (o *outputs) takes(stream io.Writer) bool { return slices.Contains(o.files, stream) }

func (o *outputs) close() (err error) {
	for _, e := range o.open {
		err = cmp.Or(err, e.Close())
	}
	o.open = nil
	return err
}

// finish completes the outputs, which are then ready to be committed.
func (o *outputs) finish() error {
	// Closing comes first, since it frees the exporters' buffers.
	if err := o.close(); err != nil {
		return err
	}
	for _, write := range o.onSuccess {
		if err := write(); err != nil {
			return err
		}
	}
	return nil
}

// discard removes what is not committed.
func (o *outputs) discard() {
	_ = o.close() // only after a failure, which is the one to report
	o.set.Discard()
}
