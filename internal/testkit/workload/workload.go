// Package workload writes the synthetic programs that retrace is timed on, each with its
// platform. A [Workload] and a seed always give the same bytes.
package workload

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// A Workload is a program at a size.
type Workload struct {
	Name string
	// Ranks is a power of two, at least 32, for the regular ones.
	Ranks, Steps int
	// Merged asks for one file in place of an index.
	Merged bool

	// A program gives either one step of one rank or, if its ranks share random draws, one step of all.
	step    func(r *rank, step int)
	stepAll func(ranks []*rank)
	network Network
	// isRecording gives each rank the first lines of a recording.
	isRecording bool
}

// Calibrated are the flags of a replay under the real protocol, with all the parts that a calibration sets.
var Calibrated = []string{
	"--cfg=mpi/network/send-overhead:1us", "--cfg=mpi/network/receive-overhead:1us", "--cfg=mpi/network/header:96B",
	"--cfg=mpi/network/queue:256KiB", "--cfg=mpi/network/two-way-loss:0.05",
}

// The regular workloads at their standard sizes.
var (
	Wavefront   = Workload{Name: "wavefront", Ranks: 256, Steps: 400, step: wavefront, network: crossbar}
	HaloTorus   = Workload{Name: "halo-torus", Ranks: 512, Steps: 20, step: halo, network: torus}
	HaloFatTree = Workload{Name: "halo-fattree", Ranks: 512, Steps: 5, step: halo, network: fatTree}
	Transpose   = Workload{Name: "transpose", Ranks: 64, Steps: 6, step: transpose, network: backbone}
	Solver      = Workload{Name: "solver", Ranks: 1024, Steps: 25, step: solver, network: crossbar}

	// UnevenWavefront has a size of its own for each step.
	UnevenWavefront = Workload{Name: "uneven-wavefront", Ranks: 256, Steps: 400, step: unevenWavefront, network: crossbar}

	Regular = []Workload{Wavefront, HaloTorus, HaloFatTree, Transpose, Solver}
)

// Allreduce is one allreduce of all ranks, so that its time is mostly that of its platform.
func Allreduce(ranks int, network Network) Workload {
	step := func(r *rank, _ int) { r.do("allreduce 1 0 0 ") }
	return Workload{Name: "allreduce", Ranks: ranks, Steps: 1, step: step, network: network}
}

// Alltoall is one all-to-all of 1 kB a pair.
func Alltoall(ranks int) Workload {
	step := func(r *rank, _ int) { r.do("alltoall 1000 1000 6 6") }
	return Workload{Name: "alltoall", Ranks: ranks, Steps: 1, step: step, network: crossbar}
}

// Sized returns the workload at another size.
func (w Workload) Sized(ranks, steps int) Workload {
	w.Ranks, w.Steps = ranks, steps
	return w
}

// A rank writes its own lines.
type rank struct {
	out             io.Writer
	rng             *rand.Rand
	id, size, steps int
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
func wavefront(r *rank, step int) { sweep(r, step, 160) }

func unevenWavefront(r *rank, step int) { sweep(r, step, 1+step) }

func sweep(r *rank, step, count int) {
	forward := 1 - 2*(step/50%2)
	talk := func(action string, direction int) {
		for axis := range 2 {
			if peer, wraps := r.neighbour(2, axis, direction); !wraps {
				r.do("%s %d 1 %d 0", action, peer, count)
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
	r.do("allreduce 2 0 0 ")
	if step%5 == 0 {
		r.do("bcast 512 0 0 ")
	}
}

// program returns a function that writes the lines of a rank.
func (w Workload) program(rng *rand.Rand) func(out io.Writer, id int) {
	var texts []bytes.Buffer
	if w.stepAll != nil {
		texts = make([]bytes.Buffer, w.Ranks)
		ranks := make([]*rank, w.Ranks)
		for id := range ranks {
			ranks[id] = &rank{&texts[id], rng, id, w.Ranks, w.Steps}
		}
		for range w.Steps {
			w.stepAll(ranks)
		}
	}
	return func(out io.Writer, id int) {
		r := rank{out, rng, id, w.Ranks, w.Steps}
		if w.isRecording {
			r.do("recording 1 ranks=%d library=openmpi", w.Ranks)
			r.do("site 1 main")
		}
		r.do("init")
		if w.stepAll != nil {
			fmt.Fprint(out, &texts[id])
		} else {
			for step := range w.Steps {
				w.step(&r, step)
			}
		}
		r.do("finalize")
	}
}

// Write writes trace.txt, platform.xml and hostfile into a folder.
func (w Workload) Write(dir string, seed uint64) error {
	program := w.program(rand.New(rand.NewPCG(seed, 0)))
	var errs []error
	write := func(name string, fill func(*bufio.Writer)) {
		errs = append(errs, writeFile(filepath.Join(dir, name), fill))
	}
	write("platform.xml", func(out *bufio.Writer) { writePlatform(out, w.network, w.Ranks) })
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
