//go:build unix

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/retrace-mpi/retrace/internal/testkit/workload"
)

// A bench runs programs on workloads. After its first error it does nothing.
type bench struct {
	binary, dir string
	seed        uint64
	missed      int
	err         error
}

// A measure is of a whole process: wall time, peak memory in bytes, and the time that it predicts.
type measure struct{ seconds, memory, simulated float64 }

// write replaces the last workload, and returns its folder.
func (b *bench) write(w workload.Workload) string {
	dir := filepath.Join(b.dir, "workload")
	if b.err == nil {
		b.err = cmp.Or(os.RemoveAll(dir), w.Write(dir, b.seed))
		syscall.Sync() // or the disk would compete with what is measured
	}
	return dir
}

func (b *bench) lines(dir string) (lines int) {
	files, err := filepath.Glob(filepath.Join(dir, "ranks", "*"))
	b.err = cmp.Or(b.err, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		b.err = cmp.Or(b.err, err)
		lines += bytes.Count(text, []byte("\n"))
	}
	return lines
}

func (b *bench) simgrid(dir string, more ...string) measure {
	return b.run(dir, `([\d.]+)\|Simulation time`, slices.Concat([]string{"smpirun", "-no-privatize", "-replay", "trace.txt",
		"-platform", "platform.xml", "-hostfile", "hostfile", "--log=smpi_replay.fmt:%.12r|%m%n"}, more))
}

// retrace returns the median of several runs.
func (b *bench) retrace(dir string, runs int, more ...string) measure {
	measures := make([]measure, runs)
	for i := range measures {
		measures[i] = b.run(dir, `"simulated_time": ?([^,]+),`, slices.Concat([]string{b.binary, "replay", "trace.txt",
			"--platform", "platform.xml", "--hostfile", "hostfile", "--json"}, more))
	}
	slices.SortFunc(measures, func(a, b measure) int { return cmp.Compare(a.seconds, b.seconds) })
	return measures[runs/2]
}

func (b *bench) run(dir, timePattern string, words []string) (m measure) {
	if b.err != nil {
		return m
	}
	// Only the start of the output is kept: a child's peak memory counts this process's at the fork.
	output := &head{room: 1 << 16}
	command := exec.Command(words[0], words[1:]...)
	command.Dir, command.Stdout, command.Stderr = dir, output, output
	start := time.Now()
	err := command.Run()
	m.seconds = time.Since(start).Seconds()
	found := regexp.MustCompile(timePattern).FindSubmatch(output.text)
	if err != nil || found == nil {
		b.err = fmt.Errorf("%s printed no simulated time (%w): %s", words[0], err, output.text)
		return m
	}
	m.memory = float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		m.memory *= 1024
	}
	m.simulated, b.err = strconv.ParseFloat(string(found[1]), 64)
	return m
}

type head struct {
	text []byte
	room int
}

func (h *head) Write(p []byte) (int, error) {
	h.text = append(h.text, p[:min(len(p), h.room-len(h.text))]...)
	return len(p), nil
}
