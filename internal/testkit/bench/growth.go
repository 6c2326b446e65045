//go:build unix

package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/retrace-mpi/retrace/internal/testkit/workload"
)

func (b *bench) replay(w workload.Workload, runs int) measure { return b.retrace(b.write(w), runs) }

func (b *bench) ratio(what string, larger, smaller measure, target float64) {
	b.atMost(fmt.Sprintf("%s: %.3f s / %.3f s", what, larger.seconds, smaller.seconds), larger.seconds/smaller.seconds, target)
}

// growth measures how the cost of irregular programs follows their size.
func (b *bench) growth() {
	at := func(w workload.Workload, ranks, steps int) measure { return b.replay(w.Sized(ranks, steps), 3) }
	b.ratio("alltoallv on 320 / 100 ranks", at(workload.Alltoallv, 320, 1), at(workload.Alltoallv, 100, 1), 35)
	b.ratio("sparse on 4,000 / 400 ranks", at(workload.Sparse, 4000, 2), at(workload.Sparse, 400, 2), 20)
	b.ratio("iallreduce with 2,000 / 200 outstanding", at(workload.Iallreduce, 8, 2000), at(workload.Iallreduce, 8, 200), 15)
	b.atMost("master, peak memory in MB", b.replay(workload.Master, 3).memory/1e6, 60)
	uneven, even := b.replay(workload.UnevenWavefront, 5), b.replay(workload.Wavefront, 5)
	b.ratio("wavefront with 400 sizes / one", uneven, even, 1.3)
	b.atMost("  the same for its memory", uneven.memory/even.memory, 1.3)
}

// protocol measures what the real protocol costs beside SimGrid's.
func (b *bench) protocol() {
	for _, w := range workload.Regular {
		dir := b.write(w)
		plain := b.retrace(dir, 11)
		b.ratio(w.Name+", real protocol / SimGrid's", b.retrace(dir, 11, "--cfg=mpi/protocol:real"), plain, 2)
		b.ratio("  with overheads and queues", b.retrace(dir, 11, workload.Calibrated...), plain, 2)
	}
}

func (b *bench) platforms() {
	b.duel("every route of 1,000 hosts", workload.Allreduce(1000, workload.FullSite), 1.5)
	b.duel("a graph of 3,000 hosts", workload.Allreduce(3000, workload.DijkstraSite), 20)
	on := func(hosts int) measure {
		dir := b.write(workload.Allreduce(32, workload.Crossbar(hosts)))
		b.err = cmp.Or(b.err, os.Remove(filepath.Join(dir, "hostfile")))
		return b.retrace(dir, 9)
	}
	huge, small := on(33_000_000), on(32)
	b.ratio("32 ranks on 33 million / 32 hosts", huge, small, 1.5)
	b.atMost("  the same for its memory", huge.memory/small.memory, 1.5)
}

func (b *bench) outputs() {
	all := []string{"--paje", "out.paje", "--tit", "tit", "--parquet", "tables"}
	short, long := workload.Wavefront, workload.Wavefront
	long.Steps *= 10
	dir := b.write(short)
	alone, small := b.retrace(dir, 5), b.retrace(dir, 5, all...)
	b.ratio("wavefront with Paje, TIT and Parquet / alone", small, alone, 5)
	lines := b.lines(dir)
	dir = b.write(long)
	large := b.retrace(dir, 3, all...)
	b.ratio("the same with 4,000 steps / 400 steps", large, small, 12)
	b.atMost("its growth in memory, bytes per added line", (large.memory-small.memory)/(b.lines(dir)-lines), 48)
}

func (b *bench) scale() {
	transpose, solver := workload.Transpose, workload.Solver
	b.ratio("transpose on 256 / 64 ranks", b.replay(transpose.Sized(256, transpose.Steps), 5), b.replay(transpose, 5), 40)
	solver.Merged = true
	large := b.replay(solver.Sized(1<<20, 5), 3)
	b.ratio("solver on 1,048,576 / 65,536 ranks", large, b.replay(solver.Sized(1<<16, 5), 5), 24)
	b.atMost("solver on 1,048,576 ranks, peak memory in GB", large.memory/1e9, 2)
}
