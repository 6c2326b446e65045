package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/tracing"
)

// A recordBench runs programs under Open MPI, bare and recorded.
type recordBench struct {
	*testing.B
	// load is the program of measure/record/testdata/load.c, and run the folder of the latest recording.
	load, run string
}

// BenchmarkRecord measures what recording costs and how true it is. Its figures are medians, and need a quiet machine.
func BenchmarkRecord(b *testing.B) {
	b.Setenv("PATH", mpiTools(b, "openmpi")+":"+os.Getenv("PATH"))
	b.Setenv("XDG_CACHE_HOME", b.TempDir())
	r := recordBench{b, filepath.Join(b.TempDir(), "load"), filepath.Join(b.TempDir(), "run")}
	r.time("mpicc", "-O2", "-g", "-o", r.load, testenv.Root("measure", "record", "testdata", "load.c"))
	r.time("retrace", "record", "--build")
	run := func(name, unit string, measure func(recordBench) float64) {
		b.Run(name, func(b *testing.B) {
			var figures []float64
			for b.Loop() {
				figures = append(figures, measure(recordBench{b, r.load, r.run}))
			}
			slices.Sort(figures)
			b.ReportMetric(figures[len(figures)/2], unit)
			b.ReportMetric(0, "ns/op")
		})
	}
	// Both cores have a rank, so the time includes that of writing the text. Each call is under 20 frames.
	run("call", "ns-added/call", func(r recordBench) float64 {
		bare, recorded := r.compare(r.load, "nested", "1000000")
		return (recorded - bare) * 1e9 / 3e6
	})
	run("poll", "ns-added/call", func(r recordBench) float64 {
		bare, recorded := r.compare(r.load, "poll", "1000000")
		return (recorded - bare) * 1e9 / 1e6
	})
	run("lammps", "recorded/bare", func(r recordBench) float64 {
		bare, recorded := r.compare(r.lammps()...)
		return recorded / bare
	})
	run("size/loop", "B/call", func(r recordBench) float64 { return r.bytesPerCall(r.load, "exchange", "100000") })
	run("size/lammps", "B/call", func(r recordBench) float64 { return r.bytesPerCall(r.lammps()...) })
	run("memory", "peak-at-10M/peak-at-1M", func(r recordBench) float64 {
		few, many := r.peakMemory(1e6), r.peakMemory(1e7)
		r.Logf("a rank and its scribe: %d kB for a million calls, %d kB for ten million", few, many)
		return float64(many) / float64(few)
	})
	run("crowded", "one-core/two-cores", func(r recordBench) float64 {
		return r.computation("0") / r.computation("0,1")
	})
}

// lammps returns the command that melts for 3,000 steps.
func (r recordBench) lammps() []string {
	melt := readFile(r, "/usr/share/lammps/examples/melt/in.melt") + "\nrun 2750\n"
	input := filepath.Join(r.TempDir(), "in.melt")
	if err := os.WriteFile(input, []byte(melt), 0o666); err != nil {
		r.Fatal(err)
	}
	return []string{testenv.Need(r, "lmp"), "-log", "none", "-in", input}
}

// bytesPerCall records a program on two ranks, and divides the size of its files by its calls.
func (r recordBench) bytesPerCall(program ...string) float64 {
	r.time(r.recorded("mpirun -n 2", program...)...)
	trace := r.trace()
	var size, calls int
	for rank := range tracing.Rank(trace.Ranks()) {
		size += len(readFile(r, trace.File(rank)))
		for range trace.Calls(rank) {
			calls++
		}
	}
	return float64(size) / float64(calls)
}

// trace loads the latest recording.
func (r recordBench) trace() *tracing.Trace {
	trace, _, err := retrace.Load(r.Context(), filepath.Join(r.run, "trace.txt"), retrace.LoadOptions{})
	if err != nil {
		r.Fatal(err)
	}
	return trace
}

// time runs a command and returns its seconds.
func (r recordBench) time(command ...string) float64 {
	start := time.Now()
	if said, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		r.Errorf("%v: %v\n%s", command, err, said)
	}
	return time.Since(start).Seconds()
}

// recorded returns the command that records a program anew.
func (r recordBench) recorded(launcher string, program ...string) []string {
	if err := os.RemoveAll(r.run); err != nil {
		r.Fatal(err)
	}
	return slices.Concat(strings.Fields(launcher), []string{"retrace", "record", r.run, "--"}, program)
}

func (r recordBench) compare(program ...string) (bare, recorded float64) {
	return r.time(append([]string{"mpirun", "-n", "2"}, program...)...), r.time(r.recorded("mpirun -n 2", program...)...)
}

// peakMemory returns the most kB that a rank and its scribe have held over so many calls.
func (r recordBench) peakMemory(calls int) int {
	done := make(chan float64)
	command := r.recorded("mpirun -n 1", r.load, "exchange", strconv.Itoa(calls/3))
	go func() { done <- r.time(command...) }()
	peaks := map[string]int{}
	for {
		select {
		case <-done:
			return peaks[r.load] + peaks["retrace"]
		case <-time.After(50 * time.Millisecond):
		}
		processes, _ := filepath.Glob("/proc/[0-9]*")
		for _, process := range processes {
			words, _ := os.ReadFile(process + "/cmdline")
			if !bytes.Contains(words, []byte(r.load)) {
				continue
			}
			status, _ := os.ReadFile(process + "/status")
			_, highWater, _ := strings.Cut(string(status), "VmHWM:")
			program, _, _ := strings.Cut(string(words), "\x00")
			var kB int
			_, _ = fmt.Sscan(highWater, &kB)
			peaks[program] = max(peaks[program], kB)
		}
	}
}

// computation returns the seconds of computation in a recording of two ranks on the given cores.
func (r recordBench) computation(cores string) (total float64) {
	r.time(r.recorded("mpirun -n 2 --bind-to none taskset -c "+cores, r.load, "compute", "150")...)
	trace := r.trace()
	for rank := range tracing.Rank(trace.Ranks()) {
		for _, action := range trace.Actions(rank) {
			if action.InSeconds {
				total += action.Amount
			}
		}
	}
	return total
}
