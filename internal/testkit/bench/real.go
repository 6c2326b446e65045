//go:build unix

package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/retrace-mpi/retrace/internal/testkit/workload"
)

// asRecordings are the flags that replay any trace as recordings are: under the real protocol, with Open MPI's collectives.
var asRecordings = []string{"--cfg=mpi/protocol:real", "--mpi", "openmpi"}

// real measures what users replay: recordings on nodes of many cores, and anything under the real protocol.
func (b *bench) real() {
	recordings := []workload.Workload{workload.Stencil, workload.Pairs.Sized(512, 400), workload.Exchange.Sized(64, 1500)}
	b.raceReal(recordings, 30, 100, func(w workload.Workload) (theirs, ours measure) {
		dir := b.write(w)
		b.useNodes(dir, 32, 16)
		ours = b.retrace(dir, 5, "--mpi", "openmpi")

		// SimGrid gets the trace converted, and the same nodes without the settings that it does not know.
		plain := filepath.Join(dir, "plain")
		b.run(dir, b.binary, "convert", "trace.txt", plain, "--split")
		hosts := ""
		for node := range w.Ranks / 16 { // smpirun crashes on a list with room to spare
			hosts += fmt.Sprintf("n%d:16\n", node)
		}
		b.err = cmp.Or(b.err, os.WriteFile(filepath.Join(plain, "hostfile"), []byte(hosts), 0o666),
			os.WriteFile(filepath.Join(plain, "platform.xml"), []byte(simGridNodes), 0o666))
		return b.simgrid(plain), ours
	})
	b.raceReal(workload.Irregular, 40, 60, func(w workload.Workload) (theirs, ours measure) {
		dir := b.write(w)
		return b.simgrid(dir), b.retrace(dir, 5, asRecordings...)
	})

	at := func(w workload.Workload, ranks, steps int) measure {
		return b.retrace(b.write(w.Sized(ranks, steps)), 3, asRecordings...)
	}
	b.ratio("alltoallv on 320 / 100 ranks", at(workload.Alltoallv, 320, 1), at(workload.Alltoallv, 100, 1), 15)
	b.ratio("sparse on 4,000 / 400 ranks", at(workload.Sparse, 4000, 2), at(workload.Sparse, 400, 2), 15)
}

const simGridNodes = `<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="c" prefix="n" suffix="" radical="0-31" core="16" speed="10Gf" bw="12.5GBps" lat="1us"
           loopback_bw="100GBps" loopback_lat="0s" topology="FAT_TREE" topo_parameters="2;8,4;1,8;1,1"/>
</platform>
`

// raceReal is race for runs whose models differ, so that their simulated times do too.
func (b *bench) raceReal(workloads []workload.Workload, each, mean float64, round func(workload.Workload) (theirs, ours measure)) {
	product := 1.0
	for _, w := range workloads {
		theirs, ours := round(w)
		b.lead(w.Name+", real protocol", theirs, ours, each)
		product *= theirs.seconds / ours.seconds
	}
	b.atLeast("geometric mean", math.Pow(product, 1/float64(len(workloads))), mean)
}

// useNodes replaces the platform of a workload by a fat tree that retrace writes, whose cores the ranks fill.
func (b *bench) useNodes(dir string, nodes, cores int) {
	b.err = cmp.Or(b.err, os.Remove(filepath.Join(dir, "hostfile")), os.Remove(filepath.Join(dir, "platform.xml")))
	b.run(dir, b.binary, "platform", "--nodes", fmt.Sprint(nodes), "--cores", fmt.Sprint(cores), "--topology", "fattree", "-o", "platform.xml")
}

// alltoall measures a linear all-to-all, all of whose messages are under way at once.
func (b *bench) alltoall() {
	const few, many = 512, 4096
	on := func(ranks int) measure {
		dir := b.write(workload.Alltoall(ranks))
		b.useNodes(dir, 64, 64)
		return b.retrace(dir, 1, "--mpi", "openmpi", "--algorithm", "alltoall=linear")
	}
	small, large := on(few), on(many)
	b.atMost("an all-to-all on 4,096 ranks, peak memory in GB", large.memory/1e9, 1)
	b.atMost("  its time for a message, beside 512 ranks", large.seconds/(many*many)/(small.seconds/(few*few)), 2)
}
