package otf2_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/exporters/otf2"
	"github.com/retrace-mpi/retrace/internal/testkit/exporttest"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	importer "github.com/retrace-mpi/retrace/tracing/otf2"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

func mustTrace(t testing.TB, ranks ...[]tracing.Action) *tracing.Trace {
	trace, err := tracing.FromActions("trace.txt", ranks)
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

// ring makes each rank pass a message on, again and again.
func ring(t testing.TB, ranks, rounds int) *tracing.Trace {
	programs := make([][]tracing.Action, ranks)
	for r := range programs {
		programs[r] = slices.Repeat([]tracing.Action{
			exporttest.Recv(tracing.Irecv, tracing.Rank((r+ranks-1)%ranks), 1, -1), amount(tracing.Compute, 1000),
			exporttest.Send(tracing.Isend, tracing.Rank((r+1)%ranks), 1, 10), tracing.NewAction(tracing.Waitall),
		}, rounds)
	}
	return mustTrace(t, programs...)
}

// wantListed checks that otf2-print lists the given texts in that order, whatever the blanks.
func wantListed(t *testing.T, anchor string, texts ...string) {
	t.Helper()
	out, err := exec.Command(testenv.Need(t, "otf2-print"), "-Werror", "-A", anchor).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	rest := strings.Join(strings.Fields(string(out)), " ")
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			t.Fatalf("%q is missing, or out of order:\n%s", text, out)
		}
	}
}

func TestEventsOfARank(t *testing.T) {
	reduce := amount(tracing.Reduce, 5e6)
	reduce.Root, reduce.SendCount, reduce.SendType = 0, 3, tracing.Double
	trace := mustTrace(t,
		[]tracing.Action{amount(tracing.Compute, 2e10), exporttest.Send(tracing.Isend, 1, 7, 100), tracing.NewAction(tracing.Waitall), reduce, amount(tracing.Sleep, 0.25)},
		[]tracing.Action{exporttest.Recv(tracing.Recv, tracing.AnySource, tracing.AnyTag, -1), reduce})
	p := cluster(t)
	anchor, _ := export(t, t.TempDir(), replay.Options{Platform: p, Hosts: p.Hosts()[:2]}, replay.Job{Trace: trace})
	wantListed(t, anchor, "MPI_COMMUNICATION_COMPLETE", "true", "Ticks per Seconds: 1000000000000",
		`SYSTEM_TREE_NODE 0 Name: "cluster.xml"`, `Name: "node-0"`, `Name: "node-1"`, `Name: "MPI Rank 1"`, `Parent: "node::node-1"`,
		`ENTER 0 0 Region: "compute"`, `METRIC 0 2000000000000 Metric: 0, 1 Value: ("flops" <0>; DOUBLE; 2e+10) LEAVE 0 2000000000000 Region: "compute"`,
		"MPI_ISEND 0 2000000000002 Receiver: 1", "Tag: 7, Length: 800, Request: 2", "MPI_ISEND_COMPLETE 0 2000000000005 Request: 2",
		"MPI_COLLECTIVE_BEGIN 0", "MPI_RECV 1", "Sender: 0", "Tag: 7, Length: 800",
		"MPI_COLLECTIVE_END 0", "Operation: REDUCE", "Root: 0", "Sent: 24, Received: 48", `("reduction_flops" <0>; DOUBLE; 5e+06)`, "2.0005e+10",
		`("sleep_seconds" <1>; DOUBLE; 0.25)`)

	// A speed overrides the metric: the two seconds of computation are then worth 6 flops.
	for options, want := range map[importer.Options]float64{{}: 2e10, {Counter: "flops"}: 2e10, {Speed: 3}: 6} {
		back, _, err := importer.Read(t.Context(), anchor, options)
		if err != nil || actionsOf(back)[0].Amount != want {
			t.Errorf("%+v: want %v flops (%v)", options, want, err)
		}
	}
}

func TestVectorCollectivesKeepTheirTotals(t *testing.T) {
	lists := [][]int64{{0, 10}, {30, 0}}
	var programs [][]tracing.Action
	for r := range lists {
		a := tracing.NewAction(tracing.Alltoallv)
		a.SendType, a.RecvType, a.Extra = tracing.Double, tracing.Double, &tracing.Extra{SendCounts: lists[r], RecvCounts: []int64{lists[0][r], lists[1][r]}}
		programs = append(programs, []tracing.Action{a})
	}
	anchor, _ := export(t, t.TempDir(), replay.Options{}, replay.Job{Trace: mustTrace(t, programs...)})
	back, findings, err := importer.Read(t.Context(), anchor, importer.Options{})
	if err != nil || len(findings) != 1 || findings[0].Code != "vector-collective" {
		t.Fatal(findings, err)
	}
	if a := actionsOf(back)[0]; a.SendBytesTo(0)+a.SendBytesTo(1) != 80 || a.RecvBytesFrom(0)+a.RecvBytesFrom(1) != 240 {
		t.Errorf("got %+v", a)
	}
}

func TestSeveralJobs(t *testing.T) {
	second, err := generate(2, false)
	if err != nil {
		t.Fatal(err)
	}
	options := replay.Options{Platform: cluster(t)}
	anchor, result := export(t, t.TempDir(), options,
		replay.Job{Name: "odd\x00name\xff", Trace: ring(t, 3, 2)}, replay.Job{Name: "late", Trace: second, Start: 0.5})
	wantSameEnds(t, anchor, options, result)
	wantListed(t, anchor, "LOCATION_GROUP 2 Name: \"MPI Rank 2 (job 0, odd\uFFFDname\uFFFD)\"", `LOCATION_GROUP 3 Name: "MPI Rank 0 (job 1, late)"`,
		`COMM 0 Name: "MPI_COMM_WORLD"`, `COMM 2 Name: "MPI_COMM_WORLD (job 1, late)"`, `COMM 3 Name: "part (job 1, late)"`, "ENTER 3 500000000000")
}

func TestChunksAndRepeatability(t *testing.T) {
	job := replay.Job{Trace: ring(t, 2, 6000)}
	first, second := t.TempDir(), t.TempDir()
	anchor, result := export(t, first, replay.Options{}, job)
	export(t, second, replay.Options{ShufflePIDs: 5}, job)
	for _, name := range []string{"traces.otf2", "traces.def", "traces/0.def", "traces/1.evt"} {
		a, errA := os.ReadFile(filepath.Join(first, name))
		b, errB := os.ReadFile(filepath.Join(second, name))
		if errA != nil || errB != nil || !bytes.Equal(a, b) {
			t.Errorf("%s differs between two runs (%v, %v)", name, errA, errB)
		}
		if name == "traces/1.evt" && len(a) < 3*wire.MinChunk {
			t.Errorf("%s has only %d bytes", name, len(a))
		}
	}
	wantSameEnds(t, anchor, replay.Options{}, result)
	wantValid(t, anchor)

	// The rounds of a loop have the same handles, so that they can share their actions.
	back, _, err := importer.Read(t.Context(), anchor, importer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if rounds := actionsOf(back); !slices.EqualFunc(rounds[:4], rounds[len(rounds)-4:], func(a, b tracing.Action) bool { return a.Equal(&b) }) {
		t.Errorf("the first round is %v, and the last %v", rounds[:4], rounds[len(rounds)-4:])
	}
}

// heapWatcher notes the live memory at the end of a replay.
type heapWatcher struct {
	tracing.NopTracer
	live uint64
}

func (w *heapWatcher) CommOut(e *tracing.CommOutEvent) {
	if e.Last && e.Rank == 0 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		w.live = stats.HeapAlloc
	}
}

func TestEventsDoNotStayInMemory(t *testing.T) {
	job, dir := replay.Job{Trace: ring(t, 2, 100_000)}, t.TempDir()
	var without, with heapWatcher
	if _, err := replay.Run(t.Context(), job.Trace, replay.Options{Tracers: []tracing.Tracer{&without}}); err != nil {
		t.Fatal(err)
	}
	export(t, dir, replay.Options{Tracers: []tracing.Tracer{&with}}, job)
	info, err := os.Stat(filepath.Join(dir, "traces", "0.evt"))
	if err != nil {
		t.Fatal(err)
	}
	if extra := int64(with.live) - int64(without.live); without.live == 0 || extra > 10<<20 || info.Size() < 15<<20 {
		t.Errorf("the writer holds %d bytes, for two files of %d", extra, info.Size())
	}
}

func TestAFailedReplayLeavesAValidArchive(t *testing.T) {
	dir := t.TempDir()
	writer := otf2.New(dir)
	stuck := mustTrace(t, []tracing.Action{exporttest.Send(tracing.Send, 1, 1, 1)}, []tracing.Action{exporttest.Recv(tracing.Recv, 0, 2, -1)})
	if _, err := replay.Run(t.Context(), stuck, replay.Options{Tracers: []tracing.Tracer{writer}}); err == nil {
		t.Fatal("want a deadlock")
	}
	if err := errors.Join(writer.Close(), writer.Close()); err != nil {
		t.Fatal(err)
	}
	wantListed(t, filepath.Join(dir, "traces.otf2"), "MPI_COMMUNICATION_COMPLETE", "false", `LEAVE 1 1 Region: "MPI_Recv"`)
}

func TestFailuresLeaveNoAnchor(t *testing.T) {
	for want, spoil := range map[string]func(dir string) *tracing.Trace{
		"104 days": func(string) *tracing.Trace { return mustTrace(t, []tracing.Action{amount(tracing.Sleep, 1e7)}) },
		"1.evt": func(dir string) *tracing.Trace {
			if err := os.MkdirAll(filepath.Join(dir, "traces", "1.evt"), 0o777); err != nil {
				t.Fatal(err)
			}
			return ring(t, 2, 1)
		},
	} {
		dir := t.TempDir()
		writer := otf2.New(dir)
		_, _ = replay.Run(t.Context(), spoil(dir), replay.Options{Tracers: []tracing.Tracer{writer}})
		if err := writer.Close(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		if _, err := os.Stat(filepath.Join(dir, "traces.otf2")); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: an anchor is left (%v)", want, err)
		}
	}
	if err := otf2.New(t.TempDir()).Close(); err != nil {
		t.Errorf("closing without a replay: %v", err)
	}
}

func TestServesOneReplay(t *testing.T) {
	exporttest.TwoJobs(t).ServesOneReplay(t, otf2.New(t.TempDir()))
}

func TestCaveatsAndSecondsComeBack(t *testing.T) {
	measured := amount(tracing.Compute, 0.25)
	measured.InSeconds = true
	trace := exporttest.WithCaveats(mustTrace(t, []tracing.Action{measured, amount(tracing.Compute, 7)}))
	p := cluster(t)
	anchor, _ := export(t, t.TempDir(), replay.Options{Platform: p, Hosts: p.Hosts()[3:4]}, replay.Job{Trace: trace})
	back, findings, err := importer.Read(t.Context(), anchor, importer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(findings, trace.Warnings(), func(got, want tracing.Finding) bool {
		return got.Code == want.Code && got.Severity == want.Severity && strings.Contains(got.Cause, want.Position.String())
	}) {
		t.Errorf("got %v, want %v", findings, trace.Warnings())
	}
	steps := actionsOf(back)
	if len(steps) != 2 || steps[0] != measured || steps[1] != amount(tracing.Compute, 7) {
		t.Errorf("the computations come back as %v", steps)
	}
	if hosts := back.Contents().Hosts; !slices.Equal(hosts, []string{p.HostName(p.Hosts()[3])}) {
		t.Errorf("the hosts come back as %v", hosts)
	}
	wantListed(t, anchor, "PARTIAL", "RETRACE::PARTIAL", "RETRACE::WARNINGS", "a-gap", "a-doubt")
}

// testdata/v0.1.0 is what version 0.1.0 wrote of testdata/every-action.txt.
func TestAnArchiveOfTheFirstReleaseReplays(t *testing.T) {
	trace, _, err := retrace.Load(t.Context(), "testdata/every-action.txt", retrace.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	want, err := replay.Run(t.Context(), trace, replay.Options{})
	if err != nil {
		t.Fatal(err)
	}
	wantSameEnds(t, "testdata/v0.1.0/traces.otf2", replay.Options{}, want)
}

func TestNoTwoEventsOfARankShareATick(t *testing.T) {
	for _, options := range []replay.Options{{}, {IdealNetwork: true}} {
		anchor, _ := export(t, t.TempDir(), options, replay.Job{Trace: exporttest.Ring(t, 1, 3, 20)})
		out, err := exec.Command(testenv.Python(t, "otf2"), "testdata/ticks.py", anchor).CombinedOutput()
		if events, _ := strconv.Atoi(string(bytes.TrimSpace(out))); err != nil || events < 1000 {
			t.Errorf("%v\n%s", err, out)
		}
	}
}

// actionsOf returns the actions of rank 0.
func actionsOf(trace *tracing.Trace) (actions []tracing.Action) {
	for _, a := range trace.Actions(0) {
		actions = append(actions, a)
	}
	return actions
}

// The reader sizes a collective when all members have reached it, which these never do at once.
func TestCollectivesOfTwoCommunicatorsInOppositeOrders(t *testing.T) {
	gather := func(comm tracing.CommID, rank, round int) tracing.Action {
		counts := []int64{int64(100 + round), 7000 * int64(comm+1)}
		a := tracing.NewAction(tracing.Allgatherv.NonBlocking())
		a.Comm, a.SendType, a.RecvType = comm, tracing.Byte, tracing.Byte
		a.SendCount, a.Extra = counts[rank], &tracing.Extra{RecvCounts: counts}
		return a
	}
	programs := make([][]tracing.Action, 2)
	for round := range 20 {
		for rank := range programs {
			first := tracing.CommID(rank)
			programs[rank] = append(programs[rank], gather(first, rank, round), amount(tracing.Compute, 1e6), gather(1-first, rank, round), tracing.NewAction(tracing.Waitall))
		}
	}
	trace, err := tracing.FromActions("crossed", programs, tracing.Comm{Name: "twin", Members: []tracing.Rank{0, 1}})
	if err != nil {
		t.Fatal(err)
	}
	anchor, result := export(t, t.TempDir(), replay.Options{}, replay.Job{Trace: trace})
	wantSameEnds(t, anchor, replay.Options{}, result)
	back, _, err := importer.Read(t.Context(), anchor, importer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for i, a := range actionsOf(back) {
		if want := programs[0][i]; a.Kind != want.Kind || a.Kind.IsCollective() && !slices.Equal(a.Extra.RecvCounts, want.Extra.RecvCounts) {
			t.Fatalf("action %d is %+v, want %+v", i, a, want)
		}
	}
}

func TestWhatChoosesAnAlgorithmComesBack(t *testing.T) {
	a := tracing.NewAction(tracing.Allreduce)
	a.SendCount, a.SendType = 1001, tracing.Double
	a.InPlace, a.UserDefined, a.NonCommutative = true, true, true
	anchor, _ := export(t, t.TempDir(), replay.Options{MPI: "mpich"}, replay.Job{Trace: mustTrace(t, []tracing.Action{a}, []tracing.Action{a})})
	back, _, err := importer.Read(t.Context(), anchor, importer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := actionsOf(back)[0]; got.SendCount != 1001 || got.SendBytes() != 8008 || !got.InPlace || !got.UserDefined || !got.NonCommutative {
		t.Errorf("got %+v", got)
	}
}
