//go:build unix

package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// liquid is an input for LAMMPS with few atoms and many steps, so that it makes many calls in little time.
const liquid = `units lj
lattice fcc 0.8
region cube block 0 4 0 4 0 4
create_box 1 cube
create_atoms 1 box
mass * 1
velocity all create 1.5 1
pair_style lj/cut 2
pair_coeff * * 1 1
fix move all nve
run 10000
`

// recordLiquid records LAMMPS into a folder, and returns its path.
func (b *bench) recordLiquid(name string) string {
	b.err = cmp.Or(b.err, os.WriteFile(filepath.Join(b.dir, "liquid"), []byte(liquid), 0o666))
	b.run(b.dir, "mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "-np", "4",
		b.binary, "record", name, "--", "lmp", "-in", "liquid", "-log", "none", "-screen", "none")
	return filepath.Join(b.dir, name)
}

// commands times each output and each command on a recording, beside its plain replay.
func (b *bench) commands() {
	dir := b.recordLiquid("commands")
	timeOf := func(words ...string) measure {
		return median(5, func() measure {
			b.err = cmp.Or(b.err, os.RemoveAll(filepath.Join(dir, "out")))
			m, _ := b.run(dir, append([]string{b.binary}, words...)...)
			return m
		})
	}
	alone := timeOf("replay", "trace.txt")
	b.run(dir, b.binary, "replay", "trace.txt", "--otf2", "archive")
	for _, row := range []struct {
		command string
		target  float64
	}{
		{"check trace.txt", 0.5},
		{"replay trace.txt --explain --html out", 3},
		{"replay trace.txt --parquet out", 3},
		{"replay trace.txt --paje out", 3},
		{"replay trace.txt --perfetto out", 3},
		{"replay trace.txt --otf2 out", 3},
		{"replay trace.txt --tit out", 3},
		{"replay archive/traces.otf2", 3},
		{"convert trace.txt out", 3},
		{"diff trace.txt trace.txt", 3},
	} {
		b.ratio(row.command+" / replay", timeOf(strings.Fields(row.command)...), alone, row.target)
	}
}

// reading checks a recording beside its conversion to SimGrid's format.
func (b *bench) reading() {
	b.recordLiquid("named")
	b.run(b.dir, b.binary, "convert", "named/trace.txt", "plain")
	linesPerSecond := func(name string) float64 {
		dir := filepath.Join(b.dir, name)
		check := median(9, func() measure {
			m, _ := b.run(dir, b.binary, "check", "trace.txt")
			return m
		})
		return b.lines(dir) / check.seconds
	}
	named, plain := linesPerSecond("named"), linesPerSecond("plain")
	b.atLeast(fmt.Sprintf("LAMMPS, million lines a second: named %.1f / plain %.1f", named/1e6, plain/1e6), named/plain, 0.5)
}
