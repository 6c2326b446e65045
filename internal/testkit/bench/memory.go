//go:build unix

package main

import (
	"fmt"
	"strings"

	"github.com/retrace-mpi/retrace/internal/testkit/workload"
)

// longCommands run in this order, since one replays the archive that another writes.
var longCommands = []string{
	"check trace.txt",
	"replay trace.txt",
	"replay trace.txt --explain --html r.html --parquet tables",
	"replay trace.txt --paje - --perfetto p.json.gz --tit again --otf2 archive",
	"replay archive/traces.otf2",
	"convert trace.txt copy --lossless",
	"roundtrip trace.txt",
	"diff trace.txt trace.txt",
	"sweep trace.txt --latency 1,2 --out swept",
}

// memory gives the peak memory of every command on two million calls, with no more open files than is usual.
func (b *bench) memory() {
	const calls, mostMegabytes = 2_000_000, 300
	for _, w := range []workload.Workload{
		workload.Exchange.Sized(2, calls/4/2),
		workload.Exchange.Sized(1024, calls/4/1024),
		workload.Pairs.Sized(1024, calls/3/1024),
	} {
		fmt.Printf("%s on %d ranks, peak memory in MB\n", w.Name, w.Ranks)
		dir := b.write(w)
		for _, command := range longCommands {
			m, _ := b.run(dir, "sh", "-c", `ulimit -n 1024 && exec "$0" `+command, b.binary)
			b.atMost("  "+strings.ReplaceAll(command, " trace.txt", ""), m.memory/1e6, mostMegabytes)
		}
	}
}
