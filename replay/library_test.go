package replay_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// A tally notes the algorithms of rank 0, and the messages and bytes between each pair of ranks.
type tally struct {
	tracing.NopTracer
	algorithms []string
	traffic    map[[2]int64][2]int64
}

func (y *tally) CommIn(e *tracing.CommInEvent) {
	if e.Rank == 0 {
		y.algorithms = append(y.algorithms, e.Algorithm)
	}
}

func (y *tally) Send(e *tracing.SendEvent) {
	y.add(int64(e.Src.Rank), int64(e.Dst.Rank), 1, e.Bytes)
}

func (y *tally) add(src, dst, messages, bytes int64) {
	if y.traffic == nil {
		y.traffic = map[[2]int64][2]int64{}
	}
	sum := y.traffic[[2]int64{src, dst}]
	y.traffic[[2]int64{src, dst}] = [2]int64{sum[0] + messages, sum[1] + bytes}
}

func tallyOf(t *testing.T, trace *tracing.Trace, options replay.Options) *tally {
	t.Helper()
	y := new(tally)
	options.Tracers = []tracing.Tracer{y}
	run(t, trace, options)
	return y
}

func configured(t *testing.T, key, value string) *platform.Platform {
	return readPlatform(t, fmt.Sprintf("\n"+`<config><prop id=%q value=%q/></config>
		<cluster id="c" prefix="n" suffix="" radical="0-9" speed="1Gf" bw="125MBps" lat="50us"/>`, key, value))
}

// The dates, in microseconds, are those of SimGrid 3.32.
func TestSelectorsGiveSimGridsTimes(t *testing.T) {
	for _, c := range []struct {
		action, setting string
		ends            []float64
	}{
		{"barrier", "smpi/barrier:ompi_recursivedoubling", []float64{604.890, 604.890, 604.890, 604.890, 806.514}},
		{"bcast 20000 2", "smpi/bcast:", []float64{2394.909, 1496.634, 1257.438, 1836.544, 2169.313}},
		{"reduce 40000 0 1", "smpi/reduce:ompi", []float64{0, 2073.863, 807.569, 0, 807.569}},
		{"allreduce 1003 0", "smpi/allreduce:lr", []float64{2033.106, 2234.947, 2234.947, 2436.788, 2436.788}},
		{"allreduce 10000 0", "smpi/bcast:default", []float64{1667.986, 1272.250, 1272.250, 1272.250, 1272.250}},
		{"reducescatter 100 200 300 400 500 0", "smpi/bcast:mpich", []float64{797.439, 594.829, 594.829, 603.855, 606.221}},
	} {
		ends := run(t, parse(t, everyone(5, c.action)), replay.Options{Platform: cluster(t, ""), Config: []string{c.setting, "smpi/coll-selector:ompi"}})
		for r := range ends {
			ends[r] *= 1e6
		}
		if !near(ends, c.ends, 1e-3) {
			t.Errorf("%s ends at %.3f, not %.3f", c.action, ends, c.ends)
		}
	}
}

func TestTheLibraryIsTheOptionThenTheSettingThenTheRecordings(t *testing.T) {
	typed := parse(t, everyone(3, "allreduce 1 0"))
	contents := typed.Contents()
	contents.Library = "mpich"
	recorded, err := tracing.New(contents)
	if err != nil {
		t.Fatal(err)
	}
	openmpi := configured(t, "mpi/library", "openmpi")
	for i, c := range []struct {
		trace   *tracing.Trace
		options replay.Options
		want    replay.Library
	}{
		{typed, replay.Options{}, replay.SimGrid},
		{recorded, replay.Options{}, replay.MPICH},
		{recorded, replay.Options{Platform: openmpi}, replay.OpenMPI},
		{recorded, replay.Options{Platform: configured(t, "smpi/coll-selector", "ompi")}, replay.SimGrid},
		{recorded, replay.Options{Platform: configured(t, "smpi/coll-selector", "")}, replay.MPICH},
		{recorded, replay.Options{Platform: openmpi, Config: []string{"smpi/allreduce:rdb"}}, replay.SimGrid},
		{typed, replay.Options{Platform: openmpi, MPI: replay.MPICH}, replay.MPICH},
		{typed, replay.Options{Platform: configured(t, "smpi/coll-selector", "impi"), MPI: replay.OpenMPI}, replay.OpenMPI},
	} {
		result, err := replay.Run(t.Context(), c.trace, c.options)
		if err != nil {
			t.Fatal(err)
		}
		if foretold, _ := replay.LibraryFor(c.trace, c.options); result.Jobs[0].MPI != c.want || foretold != c.want {
			t.Errorf("case %d ran %s and foretold %s, not %s", i, result.Jobs[0].MPI, foretold, c.want)
		}
	}
}

func TestEventsNameTheAlgorithmThatRuns(t *testing.T) {
	trace := parse(t, everyone(4, "allreduce 1000 0", "compute 1", "allreduce 3 0", "allreduce 0 0", "iallreduce 8 0", "waitall"))
	got := tallyOf(t, trace, replay.Options{MPI: replay.OpenMPI, Algorithms: map[string]string{"allreduce": "ring"}}).algorithms
	if want := []string{"ring", "", "recursive_doubling", "none", "binomial", ""}; !slices.Equal(got, want) {
		t.Errorf("the algorithms are %q, not %q", got, want)
	}
}

func TestWhatCannotRunIsRefusedBeforeTheReplay(t *testing.T) {
	trace := parse(t, everyone(3, "compute 1", "allreduce 1 0", "alltoall 1 1"))
	force := func(library replay.Library, collective, name string) replay.Options {
		return replay.Options{MPI: library, Algorithms: map[string]string{collective: name}}
	}
	for _, c := range []struct {
		options replay.Options
		parts   []string
	}{
		{replay.Options{MPI: "lam"}, []string{`"lam"`, "openmpi, mpich or simgrid"}},
		{force(replay.OpenMPI, "allreduc", "ring"), []string{`"allreduc"`, "allreduce, gather"}},
		{force(replay.OpenMPI, "barrier", "double_ring"), []string{`"double_ring"`, "linear, recursive_doubling, bruck, tree"}},
		{force(replay.MPICH, "bcast", "smp"), []string{`"smp"`, "binomial"}},
		{force(replay.OpenMPI, "alltoall", "two_proc"), []string{"trace.txt:3", "3 ranks", "linear, pairwise"}},
		{replay.Options{Config: []string{"smpi/alltoall:2dmesh"}}, []string{"smpi/alltoall:2dmesh", "trace.txt:3", "basic_linear"}},
		{replay.Options{Config: []string{"smpi/allreduce:redbcast", "smpi/bcast:arrival_scatter"}}, []string{"arrival_scatter", "trace.txt:2", "NTSL"}},
		{replay.Options{Platform: configured(t, "smpi/coll-selector", "mvapich2")}, []string{"platform.xml:2", "trace.txt:2", "default, ompi, mpich"}},
	} {
		y := new(tally)
		c.options.Tracers = []tracing.Tracer{y}
		_, err := replay.Run(t.Context(), trace, c.options)
		wantError(t, err, c.parts...)
		if errors.Is(err, replay.ErrCannotServe) != (c.options.Algorithms["alltoall"] != "") || len(y.algorithms) > 0 {
			t.Errorf("%v: it is of the wrong kind, or came after %d actions", err, len(y.algorithms))
		}
	}
}

func TestALackingSelectorHarmsNoOtherCollective(t *testing.T) {
	trace := parse(t, everyone(3, "scan 100 0", "ibcast 100", "waitall", "allreduce 100 0"))
	want := run(t, trace, replay.Options{})
	wantEnds(t, run(t, trace, replay.Options{Config: []string{"smpi/coll-selector:mvapich2", "smpi/allreduce:default"}}), want...)
}

// Calls of several rounds overtake each other, and must not take each other's messages.
func TestOverlappingCollectivesSendWhatEachSendsAlone(t *testing.T) {
	calls := []string{"iallreduce 100000 0", "iallreduce 10 0", "ibarrier", "ireduce 70000 0 2", "allreduce 5000 0", "ibcast 90000 3"}
	for _, library := range []replay.Library{replay.OpenMPI, replay.MPICH} {
		options := replay.Options{MPI: library, Platform: cluster(t, ""), Hosts: []platform.HostID{0, 1, 2}}
		serial := strings.Split(strings.Join(calls, ",waitall,")+",waitall", ",")
		want := tallyOf(t, parse(t, everyone(7, serial...)), options).traffic
		got := tallyOf(t, parse(t, everyone(7, append(calls, "waitall")...)), options).traffic
		if len(got) == 0 || !maps.Equal(got, want) {
			t.Errorf("%s sends %v, not %v", library, got, want)
		}
	}
}

const collectivesProgram = `#include <mpi.h>
static char a[1 << 20], b[1 << 20];
int main(int argc, char **argv) {
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Bcast(a, 5000, MPI_BYTE, 1, MPI_COMM_WORLD);
  MPI_Reduce(a, b, 7000, MPI_UINT8_T, MPI_SUM, 2, MPI_COMM_WORLD);
  MPI_Allreduce(a, b, 11003, MPI_UINT8_T, MPI_SUM, MPI_COMM_WORLD);
  MPI_Ibcast(a, 1300, MPI_BYTE, 3, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}`

func TestOpenMPIObeysTheMCAOptions(t *testing.T) {
	const ranks = 6
	dir := t.TempDir()
	execute := func(program string, arguments ...string) {
		command := exec.Command(testenv.Need(t, program), arguments...)
		command.Dir = dir
		if out, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", program, err, out)
		}
	}
	execute("mpicc.openmpi", write(t, dir, "main.c", collectivesProgram), "-o", "main")
	trace := parse(t, everyone(ranks, "bcast 5000 1", "reduce 7000 0 2", "allreduce 11003 0", "ibcast 1300 3", "waitall"))
	counted := regexp.MustCompile(`(?m)^[EI]\s+(\d+)\s+(\d+)\s+(\d+) bytes\s+(\d+) msgs`)
	for _, algorithms := range []map[string]string{
		{"bcast": "chain", "reduce": "in-order_binary", "allreduce": "ring", "ibcast": "basic_linear", "scan": "linear"},
		{"bcast": "split_binary_tree", "reduce": "chain", "allreduce": "nonoverlapping"},
	} {
		options, err := replay.MCAOptions(algorithms)
		if err != nil {
			t.Fatal(err)
		}
		launch := strings.Fields(`--allow-run-as-root --oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1
			--mca pml_monitoring_enable 2 --mca pml_monitoring_enable_output 3 --mca pml_monitoring_filename counted -n ` + strconv.Itoa(ranks))
		execute("mpirun.openmpi", slices.Concat(launch, options, []string{"./main"})...)
		var seen tally
		for r := range ranks {
			profile, err := os.ReadFile(filepath.Join(dir, fmt.Sprintf("counted.%d.prof", r)))
			if err != nil {
				t.Fatal(err)
			}
			for _, fields := range counted.FindAllStringSubmatch(string(profile), -1) {
				var src, dst, bytes, messages int64
				if _, err := fmt.Sscan(strings.Join(fields[1:], " "), &src, &dst, &bytes, &messages); err != nil {
					t.Fatal(err)
				}
				if messages > 0 {
					seen.add(src, dst, messages, bytes)
				}
			}
		}
		if got := tallyOf(t, trace, replay.Options{MPI: replay.OpenMPI, Algorithms: algorithms}).traffic; !maps.Equal(got, seen.traffic) {
			t.Errorf("with %s the replay sends\n%v, but Open MPI\n%v", options, got, seen.traffic)
		}
	}
}
