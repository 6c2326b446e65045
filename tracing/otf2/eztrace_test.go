package otf2

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/tracing"
)

// compile builds a program with Open MPI, and returns a function that records it with EZTrace.
func compile(t *testing.T, source string) func(t *testing.T, ranks int, arguments ...string) string {
	launcher, recorder := testenv.Need(t, "mpirun.openmpi"), testenv.Need(t, "eztrace")
	program := filepath.Join(t.TempDir(), "app")
	if out, err := exec.Command(testenv.Need(t, "mpicc.openmpi"), "-o", program, source).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return func(t *testing.T, ranks int, arguments ...string) string {
		options := strings.Fields("--allow-run-as-root --oversubscribe --timeout 120 " +
			"--mca btl self,vader --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 -np " + strconv.Itoa(ranks))
		run := exec.Command(launcher, slices.Concat(options, []string{recorder, "-t", "openmpi", program}, arguments)...)
		run.Dir = t.TempDir()
		if out, err := run.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return filepath.Join(run.Dir, "app_trace", "eztrace_log.otf2")
	}
}

type trafficCounter struct {
	tracing.NopTracer
	messages, bytes int64
}

func (c *trafficCounter) Send(e *tracing.SendEvent) {
	c.messages++
	c.bytes += e.Bytes
}

func TestEZTraceGrid(t *testing.T) {
	trace, findings, err := Read(t.Context(), compile(t, testenv.Root("testdata", "programs", "grid.c"))(t, 8), Options{})
	if err != nil {
		t.Fatal(err)
	}
	wantFindings(t, findings, "invisible-calls eztrace_log.otf2")
	var got trafficCounter
	mustReplay(t, trace, &got)
	if got.messages != 200 || got.bytes != 209_715_200 || trace.Contents().Hosts != nil {
		t.Errorf("%d messages of %d bytes, on the hosts %v", got.messages, got.bytes, trace.Contents().Hosts)
	}
}

func TestEZTracePatterns(t *testing.T) {
	record := compile(t, "testdata/patterns.c")
	computations := regexp.MustCompile(`compute [^;]*s(; |$)`)
	// read returns what rank 1 does between its computations, and the codes of the findings.
	read := func(t *testing.T, patterns ...string) (actions, codes string) {
		trace, findings, err := Read(t.Context(), record(t, 4, patterns...), Options{})
		if err != nil {
			t.Fatal(err)
		}
		mustReplay(t, trace)
		all := describe(trace, 1)
		if !strings.HasPrefix(all, "compute ") || !strings.HasSuffix(all, "s") {
			t.Errorf("the rank does not compute from its first event, and to its last: %s", all)
		}
		for _, f := range findings {
			codes += string(f.Code) + " "
		}
		return computations.ReplaceAllString(all, ""), codes
	}
	t.Run("exact", func(t *testing.T) {
		actions, codes := read(t, "isend", "line", "uneven")
		const blocks = "[800 1600 2400 3200]"
		want := "barrier; isend to 2 tag 0 160000B #1; recv from 0 tag 0 160000B; wait #1; send to 2 tag 5 80B; recv from 0 tag 5 80B; " +
			"gatherv root 1 1600B 0B receives " + blocks + "; scatterv root 1 0B 1600B sends " + blocks + "; allgatherv 1600B 0B receives " + blocks + "; "
		if actions != want || codes != "invisible-calls " {
			t.Errorf(" got %s%s\nwant %s", actions, codes, want)
		}
	})
	t.Run("estimates and a gap", func(t *testing.T) {
		actions, codes := read(t, "even", "in-place", "totals")
		const dense = "gather root 1 800B 800B; scatter root 1 800B 800B; allgather 800B 800B; alltoall 800B 800B; "
		const reductions = "reduce root 1 800B; allreduce 800B; "
		want := "barrier; bcast root 1 800B; " + reductions + dense + reductions + dense + "allgatherv 2000B 2000B; " +
			"alltoallv 0B 0B sends [800 1600 2400 3200] receives [1600 1600 1600 1600]; reducescatter 2000B; "
		if actions != want || codes != "unrecorded-call vector-collective invisible-calls " { // MPI_Scan has no end
			t.Errorf(" got %s%s\nwant %s", actions, codes, want)
		}
	})
}
