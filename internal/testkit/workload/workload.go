// Package workload writes the synthetic programs that retrace is timed on, each with its cluster.
package workload

import (
	"bufio"
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// A Workload is a program at a size.
type Workload struct {
	Name string
	// Ranks is a power of two, at least 32.
	Ranks, Steps int
	// Merged asks for one file in place of an index.
	Merged bool

	step    func(r *rank, step int)
	network func(hosts int) string
}

// The workloads at their standard sizes.
var (
	Wavefront   = Workload{Name: "wavefront", Ranks: 256, Steps: 400, step: wavefront, network: crossbar}
	HaloTorus   = Workload{Name: "halo-torus", Ranks: 512, Steps: 20, step: halo, network: torus}
	HaloFatTree = Workload{Name: "halo-fattree", Ranks: 512, Steps: 5, step: halo, network: fatTree}
	Transpose   = Workload{Name: "transpose", Ranks: 64, Steps: 6, step: transpose, network: backbone}
	Solver      = Workload{Name: "solver", Ranks: 1024, Steps: 25, step: solver, network: crossbar}

	All = []Workload{Wavefront, HaloTorus, HaloFatTree, Transpose, Solver}
)

// A rank writes its own lines.
type rank struct {
	out      *bufio.Writer
	rng      *rand.Rand
	id, size int
}

func (r *rank) do(format string, args ...any) {
	fmt.Fprintf(r.out, "%d %s\n", r.id, fmt.Sprintf(format, args...))
}

// compute varies by a tenth either way, and has the six digits of a recording.
func (r *rank) compute(flops float64) { r.do("compute %.6g", flops*(0.9+0.2*r.rng.Float64())) }

// side is the length of one axis of the most even grid of n points.
func side(n, dimensions, axis int) int {
	return 1 << ((bits.TrailingZeros(uint(n)) + dimensions - 1 - axis) / dimensions)
}

// neighbour returns the rank one place along an axis, and whether that wraps round.
func (r *rank) neighbour(dimensions, axis, direction int) (peer int, wraps bool) {
	stride := 1
	for lower := range axis {
		stride *= side(r.size, dimensions, lower)
	}
	length := side(r.size, dimensions, axis)
	here := r.id / stride % length
	there := (here + direction + length) % length
	return r.id + (there-here)*stride, there != here+direction
}

// wavefront sweeps small blocking messages across a plane, turning round every 50 steps.
func wavefront(r *rank, step int) {
	forward := 1 - 2*(step/50%2)
	talk := func(action string, direction int) {
		for axis := range 2 {
			if peer, wraps := r.neighbour(2, axis, direction); !wraps {
				r.do("%s %d 1 160 0", action, peer)
			}
		}
	}
	talk("recv", -forward)
	r.compute(1e5)
	talk("send", forward)
}

// halo exchanges the six faces of a periodic box, and reduces a residual.
func halo(r *rank, _ int) {
	for flip, action := range []string{"irecv", "isend"} {
		for face := range 6 {
			peer, _ := r.neighbour(3, face/2, 1-2*(face%2))
			r.do("%s %d %d 16384 0", action, peer, face^flip^1)
		}
	}
	r.do("waitall 12")
	r.compute(2e6)
	r.do("allreduce 1 0 0 ")
}

func transpose(r *rank, _ int) {
	r.compute(5e6)
	r.do("alltoall 1024 1024 0 0")
}

func solver(r *rank, step int) {
	r.compute(5e5)
	if r.do("allreduce 2 0 0 "); step%5 == 0 {
		r.do("bcast 512 0 0 ")
	}
}

func crossbar(int) string { return `bb_bw="400GBps" bb_lat="1us" bb_sharing_policy="FATPIPE"` }

func backbone(int) string { return `bb_bw="100GBps" bb_lat="1us"` }

func fatTree(hosts int) string {
	return fmt.Sprintf(`topology="FAT_TREE" topo_parameters="2;16,%d;1,8;1,1"`, hosts/16)
}

func torus(hosts int) string {
	return fmt.Sprintf(`topology="TORUS" topo_parameters="%d,%d,%d"`, side(hosts, 3, 0), side(hosts, 3, 1), side(hosts, 3, 2))
}

const platformXML = `<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="c" prefix="n" suffix="" radical="0-%d" speed="10Gf" bw="12.5GBps" lat="1us" %s/>
</platform>
`

// Write writes trace.txt, platform.xml and hostfile into a folder.
func (w Workload) Write(dir string, seed uint64) error {
	rng := rand.New(rand.NewPCG(seed, 0))
	program := func(out *bufio.Writer, id int) {
		r := rank{out, rng, id, w.Ranks}
		r.do("init")
		for step := range w.Steps {
			w.step(&r, step)
		}
		r.do("finalize")
	}
	var errs []error
	write := func(name string, fill func(*bufio.Writer)) {
		errs = append(errs, writeFile(filepath.Join(dir, name), fill))
	}
	write("platform.xml", func(out *bufio.Writer) { fmt.Fprintf(out, platformXML, w.Ranks-1, w.network(w.Ranks)) })
	write("hostfile", func(out *bufio.Writer) {
		for host := range w.Ranks {
			fmt.Fprintf(out, "n%d\n", host)
		}
	})
	write("trace.txt", func(out *bufio.Writer) {
		for id := range w.Ranks {
			if w.Merged {
				program(out, id)
				continue
			}
			name := fmt.Sprintf("ranks/%d.txt", id)
			fmt.Fprintln(out, name)
			write(name, func(out *bufio.Writer) { program(out, id) })
		}
	})
	return errors.Join(errs...)
}

func writeFile(path string, fill func(*bufio.Writer)) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	fill(out)
	return errors.Join(out.Flush(), file.Close())
}
