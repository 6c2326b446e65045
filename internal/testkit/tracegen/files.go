package tracegen

import (
	"fmt"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// fileCalls opens the file of the world, reads or writes it with a size for each rank, and closes it.
func (g *generator) fileCalls() {
	g.everyone(tracing.NewAction(tracing.FileOpen))
	kind := pick(g.Rand, tracing.FileRead, tracing.FileReadAll, tracing.FileWrite, tracing.FileWriteAll)
	if g.IntN(2) == 0 {
		kind = kind.NonBlocking()
	}
	for r := range g.ranks() {
		a := tracing.NewAction(kind)
		if kind.WritesFile() {
			a.SendCount, a.SendType = g.payload(2e6)
		} else {
			a.RecvCount, a.RecvType = g.payload(2e6)
		}
		g.add(r, g.compute(), a)
	}
	if kind.IsNonBlocking() {
		pick(g.Rand, g.blocking, g.shift, g.collective)()
		wait := tracing.NewAction(tracing.Wait)
		wait.Target = tracing.OldestCollective
		g.everyone(wait)
	}
	g.everyone(tracing.NewAction(pick(g.Rand, tracing.FileSync, tracing.FileSet, tracing.FileDelete)))
	g.everyone(tracing.NewAction(tracing.FileClose))
}

// files is like fileCalls on the communicator in use. Each read or write has a measured time, which a platform without a file system needs.
func (g *recorder) files() {
	g.eachf("file_open COMM")
	name := pick(g.Rand, "file_read", "file_write", "file_iread", "file_iwrite") + pick(g.Rand, "", "_all")
	isNonBlocking := strings.HasPrefix(name, "file_i")
	for _, r := range g.members {
		line := fmt.Sprintf("%s %d%s%s", name, g.IntN(1<<20), pick(g.Rand, "", " 0", " 12B"), g.comm)
		if isNonBlocking {
			line += " req=5"
		}
		if strings.HasSuffix(name, "_all") {
			line += pick(g.Rand, "", fmt.Sprintf(" began=%.3g", g.Float64()/1e3))
		}
		g.define(r, "%s took=%.3g", line, (1+g.Float64())/1e3)
	}
	if isNonBlocking {
		g.ring()
		g.eachf("%s req=5", pick(g.Rand, "wait", "test", "waitall"))
	}
	g.eachf("%s", pick(g.Rand, "file_sync COMM", "file_set COMM", "file_delete"))
	g.eachf("file_close COMM")
}
