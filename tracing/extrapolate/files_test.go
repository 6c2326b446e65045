package extrapolate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/extrapolate"
)

// checkpoints records a program whose ranks write 64 MB together and each read 1,000 bytes, and in which one rank writes a header.
func (b bench) checkpoints(header int) (traces []*tracing.Trace) {
	for _, ranks := range []int{4, 8, 16} {
		var text strings.Builder
		fmt.Fprintf(&text, "0 comm f 0-%d\n", ranks-1)
		for r := range ranks {
			lines := []string{"site 1 main a.c 1", "site 2 header a.c 2", "init", "compute 0.01s", "file_open comm=f site=1"}
			if r == header {
				lines = append(lines, "file_write 500 comm=f site=2 took=1e-4")
			}
			lines = append(lines, fmt.Sprintf("file_write_all %d comm=f site=1 took=0.1", 64_000_000/ranks),
				"file_iread 1000 comm=f req=1 site=1 took=1e-4", "wait req=1 site=1", "file_close comm=f site=1", "finalize")
			for _, line := range lines {
				fmt.Fprintf(&text, "%d %s\n", r, line)
			}
		}
		traces = append(traces, b.load(text.String()))
	}
	return traces
}

func TestTheBytesOfFilesFollowTheirLaws(t *testing.T) {
	b := bench{t, t.TempDir()}
	options := replay.Options{Platform: platform.Default(64).WithFileSystem(platform.FileSystem{Bandwidth: 1e9})}
	made, err := retrace.Extrapolate(t.Context(), b.checkpoints(0), retrace.ExtrapolateOptions{Ranks: 64, Test: options})
	b.must(err)
	result, err := replay.Run(t.Context(), b.saved(made.Trace), options)
	b.must(err)
	if got, want := result.Jobs[0].IO, (replay.IO{Read: 64_000, Written: 64_000_500}); got != want {
		t.Errorf("64 ranks move %+v, not %+v", got, want)
	}
}

func TestFilesThatCannotBeExtrapolated(t *testing.T) {
	b := bench{t, t.TempDir()}
	_, err := extrapolate.New(t.Context(), b.checkpoints(2))
	if want := "MPI_File_write in header (a.c:2) cannot be extrapolated"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
	_, err = retrace.Extrapolate(t.Context(), b.checkpoints(0), retrace.ExtrapolateOptions{Ranks: 64})
	if want := "no file system"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}
