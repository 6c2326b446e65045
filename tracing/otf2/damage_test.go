package otf2

import (
	"bytes"
	"context"
	"errors"
	"math"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

func TestBothByteOrders(t *testing.T) {
	for _, b := range []builder{{big: false}, {big: true}} {
		anchor := b.sample().save(t)
		trace, findings, err := Read(t.Context(), anchor, perTick)
		if err != nil || findings != nil {
			t.Fatalf("%+v: %v, %v", b, findings, err)
		}
		wantActions(t, trace,
			"init; compute 290; send to 1 tag 513 66051B; compute 1590; bcast root 0 70000B; finalize",
			"init; compute 180; irecv from 0 tag 513 66051B #1; wait #1; compute 3560; bcast root 0 70000B; finalize")
		if got, want := trace.Position(1, 3), (tracing.Position{File: strings.TrimSuffix(anchor, anchorFile) + events1, Line: 6}); got != want {
			t.Errorf("the wait is at %v, want %v", got, want)
		}
		if got := trace.Contents().Measured; got != (4020-110)/1e6 {
			t.Errorf("measured %v s, want the time from the end of the first MPI_Init to the last call of MPI_Finalize", got)
		}
		if got := len(trace.Contents().Files); got != 6 {
			t.Errorf("%d files are listed, want all 6", got)
		}
		t.Run("otf2-print agrees", func(t *testing.T) {
			out, err := exec.Command(testenv.Need(t, "otf2-print"), "-Werror", anchor).CombinedOutput()
			if err != nil || bytes.Count(out, []byte("Tag: 513, Length: 66051")) != 2 {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

func TestEveryCutIsReported(t *testing.T) {
	for name, whole := range (builder{}).sample() {
		end := len(whole)
		if name == anchorFile {
			end -= 11 // the counts of snapshots and thumbnails, and the end mark, are not needed
		}
		for n := range end {
			archive := builder{}.sample()
			archive[name] = whole[:n]
			_, _, err := archive.read(Options{})
			if f, ok := errors.AsType[*tracing.Finding](err); !ok || f.File != name || f.Code != "damaged-archive" {
				t.Fatalf("%s cut to %d of %d bytes: %v", name, n, len(whole), err)
			}
		}
	}
}

func TestBadArchives(t *testing.T) {
	var b builder
	events := func(records ...[]byte) func(files) {
		return func(f files) { f[events0] = b.file(9, slices.Concat([][]byte{b.at(5)}, records)...) }
	}
	define := func(records ...[]byte) func(files) {
		return func(f files) { f[defsFile] = b.file(0, slices.Concat(records, b.definitions(9, 12))...) }
	}
	patch := func(name string, offset int, value byte) func(files) {
		return func(f files) { f[name][offset] = value }
	}
	tests := []struct {
		want   string
		damage func(files)
	}{
		{"t.otf2: this is not the anchor", func(f files) { f[anchorFile] = []byte("0 init\n") }},
		{"t.otf2: the archive is stored in SION containers [unsupported-archive]", patch(anchorFile, 28, 2)},
		{"t.otf2: the archive is compressed", patch(anchorFile, 29, 2)},
		{"t.otf2: the archive has trace format 3", patch(anchorFile, 8, 3)},
		{"t.otf2: the chunk sizes", patch(anchorFile, 17, 1)},
		{"t.def: the file has 23 definitions, and the anchor announces 99", patch(anchorFile, 38, 99)},
		{"t.def: this file of the archive is missing", func(f files) { delete(f, defsFile) }},
		{"1.evt: this file of the archive is missing", func(f files) { delete(f, events1) }},
		{"0.def: this file of the archive is missing", func(f files) { delete(f, local0) }},
		{"0.evt:1: a chunk does not start with a header", patch(events0, 1, 0)},
		{"0.evt:1: data follows the end mark of a chunk", patch(events0, 18, 0)},
		{"0.evt:1: data follows the end mark of the file", patch(events0, 18, 2)},
		{"0.evt:1: the file has 1 events, and the definitions announce 11", events(b.bare(wire.Enter, 0))},
		{"0.evt:2: time runs backwards", events(b.bare(wire.Enter, 0), b.at(4))},
		{"0.evt:1: region 77 is not defined", events(b.bare(wire.Enter, 77))},
		{"0.evt:2: MPI_Send is left, but", events(b.bare(wire.Enter, initRegion), b.bare(wire.Leave, sendRegion))},
		{"0.evt:66: 64 calls of MPI are entered", events(bytes.Repeat(b.bare(wire.Enter, 0), 70))},
		{"0.evt:1: a record of type 14 is malformed", events(b.record(wire.Send, 1, 0))},
		{"0.evt:1: communicator 9 is not defined", events(b.record(wire.Send, 1, 9, 0, 0))},
		{`0.evt:1: the communicator "MPI_COMM_WORLD", of 2 ranks, has no rank 2`, events(b.record(wire.Send, 2, 0, 0, 0))},
		{"has no rank -1", events(b.record(wire.CollectiveEnd, byte(1), 0, -1, 0, 0))},
		{"0.evt:1: -1 is not a tag", events(b.record(wire.Send, 1, 0, -1, 0))},
		{"bytes are more than the limit", events(b.record(wire.Send, 1, 0, 0, -1))},
		{"0.evt:2: request 3 completes as another kind", events(b.bare(wire.IrecvRequest, 3), b.bare(wire.IsendComplete, 3))},
		{"t.def: rank 1 is at location 5", define(b.record(wire.DefGroup, 9, 6, byte(6), 2, 0, 5, byte(4), byte(4), 0))},
		{"t.def: the archive defines no MPI ranks", define(b.record(wire.DefGroup, 9, 6, byte(6), 0, byte(4), byte(4), 0))},
		{`t.def: communicator "x" lists a rank twice`,
			define(b.record(wire.DefGroup, 9, 6, byte(4), 2, 1, 1, byte(5), byte(4), 0), b.record(wire.DefComm, 1, 6, 9, -1))},
		{`0.evt:1: rank 0 uses the communicator "x", of which it is no member`, func(f files) {
			define(b.record(wire.DefGroup, 9, 6, byte(4), 1, 1, byte(5), byte(4), 0), b.record(wire.DefComm, 1, 6, 9, -1))(f)
			events(b.record(wire.Send, 0, 1, 0, 0))(f)
		}},
		// Counts and lengths that the file does not back.
		{"t.def: a record of type 18 is malformed", define(b.record(wire.DefGroup, 9, 6, byte(4), math.MaxInt32))},
		{"t.def: the file is cut short", define(b.fields(byte(wire.DefString), byte(0xff), fixed(1<<40)))},
		{"1.def: a record of type 5 is malformed", func(f files) { f[local1] = b.file(0, b.record(wire.DefMapping, byte(3), 1<<33, byte(0))) }},
		{"1.def: a record of type 6 is malformed", func(f files) {
			f[local1] = b.file(0, bytes.Repeat(b.record(wire.DefClockOffset, fixed(1), 0, fixed(0)), 2))
		}},
	}
	for _, test := range tests {
		archive := b.sample()
		test.damage(archive)
		trace, err := readWithinBudget(t, archive, Options{})
		if f, ok := errors.AsType[*tracing.Finding](err); !ok || trace != nil || !strings.Contains(f.Error(), test.want) || f.Remedy == "" {
			t.Errorf("got %v\nwant %s", err, test.want)
		}
	}
}

// readWithinBudget fails the test if reading allocates out of proportion to the archive's bytes.
func readWithinBudget(t *testing.T, archive files, options Options) (*tracing.Trace, error) {
	budget := uint64(200 << 10)
	for _, data := range archive {
		budget += 400 * uint64(len(data))
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	trace, _, err := archive.read(options)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > budget {
		t.Errorf("%d bytes were allocated, and the files warrant %d", used, budget)
	}
	return trace, err
}

func TestCommunicatorsCannotMultiplyAGroup(t *testing.T) {
	const ranks, comms = 1000, 1000
	var b builder
	archive := files{anchorFile: b.sample()[anchorFile]}
	defs := [][]byte{b.record(wire.DefClock, 1)}
	var members, sends []byte
	for rank := range ranks {
		defs = append(defs, b.record(wire.DefLocation, rank, 0, byte(1), 0, 0))
		members = append(members, b.fields(rank)...)
		archive[filepath.Join("t", strconv.Itoa(rank)+".evt")] = b.file(0)
	}
	defs = append(defs, b.record(wire.DefGroup, 0, 0, byte(6), ranks, members), b.record(wire.DefGroup, 1, 0, byte(4), ranks, members))
	for comm := range comms {
		defs = append(defs, b.record(wire.DefComm, comm, 0, 1))
		sends = append(sends, b.record(wire.Send, 1, comm, 0, 0)...)
	}
	archive[defsFile], archive[events0] = b.file(0, defs...), b.file(comms, sends)
	if _, err := readWithinBudget(t, archive, Options{}); err == nil || !strings.Contains(err.Error(), "more members than the archive has bytes") {
		t.Errorf("got %v", err)
	}
}

func TestUnknownGroupsAndEventsAreReported(t *testing.T) {
	var b builder
	archive := b.sample()
	archive[defsFile] = b.file(0, append(b.definitions(0, 12), b.record(wire.DefInterComm, 1, 6, 1, 9, 0, 0))...)
	archive[events0] = b.file(0, b.at(1), b.record(wire.Isend, 0, 1, 0, 8, 1), b.bare(wire.IsendComplete, 1),
		b.record(wire.CollectiveEnd, byte(1), 1, 0xFFFFFFFE, 8, 8), b.record(200, 1, 2), b.bare(wire.Enter, sendRegion), b.record(wire.Send, 1, 0, 1, 2))
	trace, findings, err := archive.read(perTick)
	if err != nil {
		t.Fatal(err)
	}
	if got := describe(trace, 0); got != "send to 1 tag 1 2B" {
		t.Errorf("rank 0 does %s", got)
	}
	wantFindings(t, findings, "!inter-communicator 0.evt:1 ×2", "!unknown-event 0.evt:4", "!unfinished-call 0.evt:5")
}

func TestCallsWithinCallsAndGaps(t *testing.T) {
	var b builder
	archive := b.sample()
	archive[defsFile] = b.file(0, b.definitions(0, 12)...)
	archive[events0] = b.file(0,
		b.at(0), b.bare(wire.Enter, waitRegion),
		b.at(10), b.bare(wire.Enter, sendRegion), b.record(wire.Send, 1, 0, 1, 2), b.bare(wire.Leave, sendRegion),
		b.at(20), b.bare(wire.Leave, waitRegion),
		b.at(23), b.record(wire.MeasurementOnOff, byte(2)),
		b.at(100), b.record(wire.MeasurementOnOff, byte(1)),
		b.at(150), b.bare(wire.Leave, bcastRegion),
		b.at(154), b.record(wire.Send, 1, 0, 2, 2))
	trace, _, err := archive.read(perTick)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := describe(trace, 0), "send to 1 tag 1 2B; compute 7; send to 1 tag 2 2B"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBadOptionsAndCancellation(t *testing.T) {
	anchor := builder{}.sample().save(t)
	for want, options := range map[string]Options{
		"-1 is not a speed":      {Speed: -1},
		"NaN is not a speed":     {Speed: math.NaN()},
		"give only one":          {Speed: 1, Counter: "x"},
		"has no counters at all": {Counter: "PAPI_TOT_INS"},
	} {
		if _, _, err := Read(t.Context(), anchor, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", options, err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := Read(ctx, anchor, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, b := range []builder{{big: false}, {big: true}} {
		s := b.sample()
		f.Add(s[anchorFile], s[defsFile], s[local1], s[events0], s[events1], false)
		// The same with what retrace's own archives and counters add.
		anchor := bytes.Replace(s[anchorFile], b.fields("", "", "", []byte{0, 0, 0, 0}, fixed(1)), b.fields("", wire.Creator, "", []byte{0, 0, 0, 0}, fixed(1)), 1)
		defs := b.file(0, append(b.definitions(0, 12), b.record(wire.DefString, 9, wire.FlopsMetric), b.record(wire.DefString, 8, wire.Attributes[wire.SleepAttribute].Name),
			b.record(wire.DefMetricMember, 0, 9, 6, []byte{0, 0, 4, 1}, 0, 6), b.record(wire.DefMetricClass, 0, byte(1), 0),
			b.record(wire.DefAttribute, 0, 8, byte(10)), b.record(wire.DefGroup, 2, 6, byte(5), 0), b.record(wire.DefComm, 1, 6, 2))...)
		events := b.file(0, b.at(1), b.record(wire.Metric, 0, byte(1), byte(4), 5), b.bare(wire.Enter, waitRegion),
			b.record(wire.Isend, 0, 1, 0, 8, 1), b.record(wire.CollectiveRequest, 2), b.record(wire.CollectiveComplete, byte(14), 0, -1, 16, 8, 2),
			b.bare(wire.RequestCancelled, 1), b.record(wire.AttributeList, 1, 0, byte(10), fixed(math.Float64bits(0.5))), b.bare(wire.Leave, waitRegion))
		f.Add(anchor, defs, s[local1], events, events, true)
	}
	f.Fuzz(func(t *testing.T, anchor, defs, local, first, second []byte, byCounter bool) {
		archive := files{anchorFile: anchor, defsFile: defs, local0: local, local1: local, events0: first, events1: second}
		options := perTick
		if byCounter {
			options = Options{Counter: wire.FlopsMetric}
		}
		trace, err := readWithinBudget(t, archive, options)
		if err != nil {
			if _, ok := errors.AsType[*tracing.Finding](err); !ok {
				t.Fatalf("an error without a place and a remedy: %v", err)
			}
			return
		}
		for rank := range tracing.Rank(trace.Ranks()) {
			checkProgram(t, trace, rank)
		}
	})
}

// checkProgram checks what the engine relies on: ranks are in range, and a wait takes requests that are pending.
func checkProgram(t *testing.T, trace *tracing.Trace, rank tracing.Rank) {
	pending := map[tracing.Handle]bool{}
	for i, a := range trace.Actions(rank) {
		if int(max(a.Src, a.Dst, a.Root)) >= trace.Size(a.Comm) || trace.RankIn(a.Comm, rank) < 0 {
			t.Fatalf("action %d has a rank outside its communicator: %+v", i, a)
		}
		handles := []tracing.Handle{a.Handle}
		if a.Extra != nil && a.Extra.Handles != nil {
			handles = a.Extra.Handles
		}
		for _, handle := range handles {
			if a.Kind.IsNonBlocking() || a.Kind.IsCompletion() {
				if handle <= 0 || pending[handle] != a.Kind.IsCompletion() {
					t.Fatalf("action %d misuses handle %d: %s", i, handle, describe(trace, rank))
				}
				pending[handle] = !pending[handle]
			}
		}
	}
}

func TestALineEndMayFollowTheEndMark(t *testing.T) {
	for tail, sound := range map[string]bool{"\n": true, "\r\n": true, "\nx": false, "\x00": false} {
		archive := builder{}.sample()
		for name := range archive {
			archive[name] = append(archive[name], tail...)
		}
		if _, _, err := archive.read(Options{}); (err == nil) != sound {
			t.Errorf("%q: got %v", tail, err)
		}
	}
}

func TestThreadsMayShareACountOfEvents(t *testing.T) {
	var b builder
	archive := b.sample()
	archive[defsFile] = b.file(0, append(b.definitions(13, 14), b.record(wire.DefLocation, 2, 6, byte(1), 13, 0))...)
	archive[filepath.Join("t", "2.evt")] = b.file(2, b.at(1), b.record(57), b.record(58))
	_, findings, err := archive.read(Options{})
	if err != nil {
		t.Fatal(err)
	}
	wantFindings(t, findings, "other-threads 2.evt")
}
