package main

import (
	"io"
	"path/filepath"
	"slices"
	"testing"

	programs "github.com/retrace-mpi/retrace/internal/testkit/workload"
)

// BenchmarkReplay runs the command on each workload, alone, with outputs and under the real protocol. Its profile is default.pgo.
func BenchmarkReplay(b *testing.B) {
	for _, w := range slices.Concat(programs.Regular, programs.Irregular) {
		dir := b.TempDir()
		if err := w.Write(dir, 1); err != nil {
			b.Fatal(err)
		}
		in := func(name string) string { return filepath.Join(dir, name) }
		measure := func(name string, more ...string) {
			args := append([]string{"replay", in("trace.txt"), "--platform", in("platform.xml"), "--hostfile", in("hostfile")}, more...)
			b.Run(name, func(b *testing.B) {
				for b.Loop() {
					if _, err := dispatch(b.Context(), &terminal{stdout: io.Discard, stderr: io.Discard}, args); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		if measure(w.Name); w.Name == programs.Wavefront.Name {
			measure("outputs", "--paje", in("run.paje"), "--tit", in("tit"), "--parquet", in("tables"))
		}
		if w.Name == programs.HaloTorus.Name || w.Name == programs.Transpose.Name {
			measure(w.Name+"-real", programs.Calibrated...)
		}
	}
}
