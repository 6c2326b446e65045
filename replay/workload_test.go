package replay_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/testkit/workload"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

func load(t testing.TB, tracePath, platformPath, hostfile string) (*tracing.Trace, replay.Options) {
	t.Helper()
	trace, _, err := retrace.Load(t.Context(), tracePath, retrace.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var options replay.Options
	if options.Platform, err = platform.Load(platformPath); err != nil {
		t.Fatal(err)
	}
	if options.Hosts, err = options.Platform.LoadHostfile(hostfile); err != nil {
		t.Fatal(err)
	}
	return trace, options
}

func loadFolder(t testing.TB, dir string) (*tracing.Trace, replay.Options) {
	t.Helper()
	return load(t, filepath.Join(dir, "trace.txt"), filepath.Join(dir, "platform.xml"), filepath.Join(dir, "hostfile"))
}

// BenchmarkEngine leaves out reading, to profile the engine alone.
func BenchmarkEngine(b *testing.B) {
	for _, w := range slices.Concat(workload.Regular, workload.Irregular) {
		b.Run(w.Name, func(b *testing.B) {
			dir := b.TempDir()
			if err := w.Write(dir, 1); err != nil {
				b.Fatal(err)
			}
			trace, options := loadFolder(b, dir)
			for b.Loop() {
				run(b, trace, options)
			}
		})
	}
}
