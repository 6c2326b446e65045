package otf2

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A worker of OpenMP begins at 500 µs and sends at 1,500, while the master waits in a barrier from 600 on.
func TestAThreadThatCallsMPIIsReplayed(t *testing.T) {
	const parallel, barrier = finalizeRegion + 1, finalizeRegion + 2
	var b builder
	cross := func(time int, id wire.RecordID, region int) []byte {
		return slices.Concat(b.at(time), b.bare(id, region))
	}
	defs := append(b.definitions(6, 14),
		b.record(wire.DefString, 8, "parallel"), b.record(wire.DefString, 9, "barrier"),
		b.record(wire.DefRegion, parallel, 8, 6, byte(0), 6, 0, 0, 8, byte(5), byte(3), 0),
		b.record(wire.DefRegion, barrier, 9, 6, byte(0), 6, 0, 0, 9, byte(wire.RoleImplicitBarrier), byte(3), 0),
		b.record(wire.DefLocation, 2, 6, byte(1), 5, 0))
	archive := b.sample()
	archive[defsFile] = b.file(0, defs...)
	archive[events0] = b.file(6, cross(100, wire.Enter, initRegion), cross(110, wire.Leave, initRegion),
		cross(600, wire.Enter, barrier), cross(1530, wire.Leave, barrier), cross(2000, wire.Enter, finalizeRegion), cross(2010, wire.Leave, finalizeRegion))
	archive[filepath.Join("t", "2.evt")] = b.file(5, cross(500, wire.Enter, parallel),
		cross(1500, wire.Enter, sendRegion), b.record(wire.Send, 1, 0, 513, 66051), cross(1510, wire.Leave, sendRegion), cross(1520, wire.Leave, parallel))
	trace, _, err := archive.read(Options{Speed: 1e6})
	if err != nil {
		t.Fatal(err)
	}
	wantActions(t, trace, "init; compute 390; thread; follow; thread; compute 100; thread; enter parallel; compute 1000; send to 1 tag 513 66051B; "+
		"compute 10; leave parallel; thread; follow; enter barrier; compute 10; leave barrier; compute 470; finalize",
		"init; compute 180; irecv from 0 tag 513 66051B #1; wait #1; compute 3560; bcast root 0 70000B; finalize")
}
