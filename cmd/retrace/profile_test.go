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
	for _, w := range slices.Concat(programs.Regular, programs.Irregular, []programs.Workload{programs.Stencil, programs.Exchange.Sized(64, 1500)}) {
		dir := b.TempDir()
		if err := w.Write(dir, 1); err != nil {
			b.Fatal(err)
		}
		in := func(name string) string { return filepath.Join(dir, name) }
		machine := []string{"--platform", in("platform.xml"), "--hostfile", in("hostfile")}
		measure := func(name string, more ...string) {
			args := slices.Concat([]string{"replay", in("trace.txt")}, machine, more)
			b.Run(name, func(b *testing.B) {
				for b.Loop() {
					if _, err := dispatch(b.Context(), &terminal{stdout: io.Discard, stderr: io.Discard}, args); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		if w.Name == programs.Stencil.Name || w.Name == programs.Exchange.Name {
			// Recordings go on the built-in cluster, with its typical figures.
			machine = []string{"--ranks-per-node", "16"}
		}
		if measure(w.Name); w.Name == programs.Wavefront.Name {
			measure("outputs", "--paje", in("run.paje"), "--tit", in("tit"), "--parquet", in("tables"))
		}
		if w.Name == programs.HaloTorus.Name || w.Name == programs.Transpose.Name {
			measure(w.Name+"-real", programs.Calibrated...)
		}
		if w.Name == programs.Exchange.Name {
			measure("explained", "--explain", "--html", in("report.html"))
			measure("tables", "--parquet", in("tables"))
		}
		if w.Name == programs.Sparse.Name {
			measure(w.Name+"-real", "--cfg=mpi/protocol:real")
		}
	}
}
