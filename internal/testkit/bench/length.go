//go:build unix

package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// An oddTrace is a long recording in one file, of a kind that is hard to read in little memory.
type oddTrace struct {
	name  string
	ranks int
	// differs gives every call a handle, a size or a list of its own, and isCut has the last rank stop halfway.
	differs, isCut bool
}

// length gives the peak memory of a replay of two million calls, for traces that the workloads do not cover.
func (b *bench) length() {
	const calls, mostMegabytes = 2_000_000, 300
	for _, t := range []oddTrace{
		{name: "the lines of 1,024 ranks alternate", ranks: 1024},
		{name: "every call differs", ranks: 2, differs: true},
		{name: "every call differs, on 1,024 ranks", ranks: 1024, differs: true},
		{name: "a rank is cut halfway", ranks: 4, isCut: true},
	} {
		file, err := os.Create(filepath.Join(b.dir, "odd.txt"))
		if b.err = cmp.Or(b.err, err); b.err != nil {
			return
		}
		out := bufio.NewWriter(file)
		t.write(out, calls/4/t.ranks)
		b.err = cmp.Or(out.Flush(), file.Close())
		forgetPeak()
		m, _ := b.run(b.dir, b.binary, "replay", "odd.txt", "--partial")
		b.atMost(fmt.Sprintf("%s: %.1f s, peak memory in MB", t.name, m.seconds), m.memory/1e6, mostMegabytes)
	}
}

// write writes so many steps of four calls, in which neighbours exchange a message and a list.
func (t oddTrace) write(out io.Writer, steps int) {
	for rank := range t.ranks {
		fmt.Fprintf(out, "%d recording 1 ranks=%d\n%[1]d init\n", rank, t.ranks)
	}
	for step := range steps {
		for rank := range t.ranks {
			if t.isCut && rank == t.ranks-1 && step >= steps/2 {
				continue
			}
			number := 1
			if t.differs {
				number += step*t.ranks + rank/2
			}
			fmt.Fprintf(out, "%d irecv %d 0 %d 1B req=%[3]d took=2e-07\n%[1]d compute 3e-07s\n"+
				"%[1]d send %[2]d 0 %[3]d 1B took=2e-06\n%[1]d compute 3e-07s\n%[1]d wait req=%[3]d took=1e-06\n%[1]d compute 3e-07s\n"+
				"%[1]d neighbor_alltoallv %[2]d:%[3]d %[2]d:%[3]d 1B 1B took=3e-06\n%[1]d compute 3e-07s\n", rank, rank^1, number)
		}
	}
	for rank := range t.ranks {
		if !t.isCut || rank < t.ranks-1 {
			fmt.Fprintf(out, "%d finalize\n", rank)
		}
	}
}
