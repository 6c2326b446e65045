package smpirun

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

// Folder returns where the files that a TI index lists belong.
func (o *Output) Folder() string { return o.Path + "_files" }

// A Retrace gathers what the engine did, to write it in the layout of SimGrid's
// recorder. Unlike the re-trace of replay, it does not keep the input's spelling.
type Retrace struct {
	tracing.NopTracer
	output *Output
	index  io.Writer
	dir    string

	contents tracing.Contents
	builder  *tracing.Builder
	writer   *tracing.Writer
}

// NewRetrace returns a tracer whose index goes to index, and whose files go to dir in place of [Output.Folder].
func (o *Output) NewRetrace(index io.Writer, dir string) *Retrace {
	builder := tracing.NewBuilder()
	return &Retrace{output: o, index: index, dir: dir, builder: builder, writer: builder.NewWriter()}
}

// Begin takes all of the trace but its actions.
func (r *Retrace) Begin(run *tracing.Run) error {
	source := run.Jobs[0].Trace.Contents()
	r.contents = source
	r.contents.Programs = nil
	for _, program := range source.Programs {
		r.contents.Programs = append(r.contents.Programs, tracing.Program{File: program.File, Stream: new(tracing.Stream)})
	}
	return nil
}

// CommIn adds an action, unless the engine has made it up.
func (r *Retrace) CommIn(e *tracing.CommInEvent) {
	if e.Index < 0 {
		return
	}
	r.writer.Select(r.contents.Programs[e.Rank].Stream)
	r.writer.Append(&e.Action, e.Position.Line, tracing.Call{})
}

// Write writes the files once the replay has ended. The findings are those of [tit.Write].
func (r *Retrace) Write(ctx context.Context) ([]tracing.Finding, error) {
	trace, err := r.builder.Build(r.contents)
	if err != nil {
		return nil, err
	}
	scratch := filepath.Join(r.dir, "scratch")
	if err := os.Mkdir(scratch, 0o777); err != nil {
		return nil, err
	}
	findings, err := tit.Write(ctx, trace, scratch, tit.WriteOptions{Split: !r.output.OneFile, Partial: true})
	if err == nil {
		err = r.arrange(scratch)
	}
	return findings, err
}

// arrange moves the files that [tit.Write] has made to the recorder's names, and lists them.
func (r *Retrace) arrange(scratch string) error {
	files := []string{"trace.txt"}
	if !r.output.OneFile {
		listing, err := os.ReadFile(filepath.Join(scratch, files[0]))
		if err != nil {
			return err
		}
		files = strings.Fields(string(listing))
	}
	var index strings.Builder
	for rank, file := range files {
		// The recorder puts the date first, which would make two runs differ.
		name := fmt.Sprintf("0.000000_rank-%d.txt", rank+1)
		if err := os.Rename(filepath.Join(scratch, file), filepath.Join(r.dir, name)); err != nil {
			return err
		}
		index.WriteString(r.output.Folder() + "/" + name + "\n")
	}
	if _, err := io.WriteString(r.index, index.String()); err != nil {
		return err
	}
	return os.RemoveAll(scratch)
}
