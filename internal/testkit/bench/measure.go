//go:build unix

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/retrace-mpi/retrace/internal/testkit/workload"
	"github.com/retrace-mpi/retrace/internal/unpack"
)

// A bench runs programs on workloads. After its first error it does nothing.
type bench struct {
	binary, dir    string
	seed           uint64
	rounds, missed int
	err            error
}

// A measure is of a whole process: wall time, peak memory in bytes, and the time that it predicts.
type measure struct{ seconds, memory, simulated float64 }

// write replaces the last workload, and returns its folder.
func (b *bench) write(w workload.Workload) string {
	dir := filepath.Join(b.dir, "workload")
	if b.err == nil {
		b.err = cmp.Or(os.RemoveAll(dir), w.Write(dir, b.seed))
		forgetPeak()
		syscall.Sync() // or the disk would compete with what is measured
	}
	return dir
}

// forgetPeak makes this process small, and tells Linux that it always was: a child's peak memory counts its parent's.
func forgetPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

// lines counts the lines of the trace in a folder, where trace.txt is its index or its one file.
func (b *bench) lines(dir string) (lines float64) {
	index, err := os.ReadFile(filepath.Join(dir, "trace.txt"))
	b.err = cmp.Or(b.err, err)
	if bytes.Contains(index, []byte(" ")) {
		return float64(bytes.Count(index, []byte("\n")))
	}
	for name := range strings.FieldsSeq(string(index)) {
		text, err := readUnpacked(filepath.Join(dir, name))
		b.err = cmp.Or(b.err, err)
		lines += float64(bytes.Count(text, []byte("\n")))
	}
	return lines
}

func readUnpacked(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	plain, _, err := unpack.NewReader(file)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}

func (b *bench) simgrid(dir string, more ...string) measure {
	return b.simulate(dir, `([\d.]+)\|Simulation time`, slices.Concat([]string{"smpirun", "-no-privatize", "-replay", "trace.txt",
		"-platform", "platform.xml", "-hostfile", "hostfile", "--log=smpi_replay.fmt:%.12r|%m%n"}, more))
}

// retrace returns the median of several replays.
func (b *bench) retrace(dir string, runs int, more ...string) measure {
	words := slices.Concat([]string{b.binary, "replay", "trace.txt", "--platform", "platform.xml", "--json"}, more)
	if _, err := os.Stat(filepath.Join(dir, "hostfile")); err == nil {
		words = append(words, "--hostfile", "hostfile")
	}
	return median(runs, func() measure { return b.simulate(dir, `"simulated_time": ?([^,]+),`, words) })
}

func median(runs int, run func() measure) measure {
	measures := make([]measure, runs)
	for i := range measures {
		measures[i] = run()
	}
	slices.SortFunc(measures, func(a, b measure) int { return cmp.Compare(a.seconds, b.seconds) })
	return measures[runs/2]
}

// simulate runs a program that prints a simulated time.
func (b *bench) simulate(dir, timePattern string, words []string) measure {
	m, output := b.run(dir, words...)
	if b.err != nil {
		return m
	}
	found := regexp.MustCompile(timePattern).FindSubmatch(output)
	if found == nil {
		b.err = fmt.Errorf("%s printed no simulated time: %s", words[0], output)
		return m
	}
	m.simulated, b.err = strconv.ParseFloat(string(found[1]), 64)
	return m
}

// run returns only the start of the output: see forgetPeak.
func (b *bench) run(dir string, words ...string) (m measure, start []byte) {
	if b.err != nil {
		return m, nil
	}
	output := &head{room: 1 << 16}
	command := exec.Command(words[0], words[1:]...)
	command.Dir = dir
	command.Stdout, command.Stderr = output, output
	began := time.Now()
	if err := command.Run(); err != nil {
		b.err = fmt.Errorf("%s: %w: %s", words[0], err, output.text)
		return m, nil
	}
	m.seconds = time.Since(began).Seconds()
	m.memory = float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		m.memory *= 1024
	}
	return m, output.text
}

type head struct {
	text []byte
	room int
}

func (h *head) Write(p []byte) (int, error) {
	h.text = append(h.text, p[:min(len(p), h.room-len(h.text))]...)
	return len(p), nil
}
