//go:build unix

package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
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

// reading records LAMMPS, and checks the recording beside its conversion to SimGrid's format.
func (b *bench) reading() {
	b.err = cmp.Or(b.err, os.WriteFile(filepath.Join(b.dir, "liquid"), []byte(liquid), 0o666))
	b.run(b.dir, "mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "-np", "4",
		b.binary, "record", "named", "--", "lmp", "-in", "liquid", "-log", "none", "-screen", "none")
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
