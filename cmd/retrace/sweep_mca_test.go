package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// oneCollective runs the collective that its argument names, on 10,000 doubles.
const oneCollective = `#include <mpi.h>
#include <string.h>
enum { COUNT = 10000 };
static double a[COUNT], b[COUNT];
int main(int argc, char **argv) {
	MPI_Request request;
	MPI_Init(&argc, &argv);
	if (!strcmp(argv[1], "allreduce")) MPI_Allreduce(a, b, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	if (!strcmp(argv[1], "bcast")) MPI_Bcast(a, COUNT, MPI_DOUBLE, 0, MPI_COMM_WORLD);
	if (!strcmp(argv[1], "iallreduce")) {
		MPI_Iallreduce(a, b, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	return MPI_Finalize();
}
`

// A pairCounter holds, by source and destination, the number of messages and their bytes.
type pairCounter struct {
	tracing.NopTracer
	counts map[[2]tracing.Rank][2]int64
}

func (c pairCounter) add(src, dst tracing.Rank, messages, bytes int64) {
	if pair := [2]tracing.Rank{src, dst}; src != dst {
		c.counts[pair] = [2]int64{c.counts[pair][0] + messages, c.counts[pair][1] + bytes}
	}
}

func (c pairCounter) Send(e *tracing.SendEvent) { c.add(e.Src.Rank, e.Dst.Rank, 1, e.Bytes) }

// monitored runs a program under Open MPI, and returns the library's own count of the messages in collectives.
func monitored(t *testing.T, ranks int, args ...string) pairCounter {
	dir := t.TempDir()
	execute(t, dir, append(strings.Fields(fmt.Sprintf(`mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none -np %d
		--mca btl self,vader --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1
		--mca pml_monitoring_enable 2 --mca pml_monitoring_enable_output 3 --mca pml_monitoring_filename counted`, ranks)), args...)...)
	counter := pairCounter{counts: map[[2]tracing.Rank][2]int64{}}
	for rank := range ranks {
		for line := range strings.Lines(readFile(t, dir, fmt.Sprintf("counted.%d.prof", rank))) {
			var src, dst tracing.Rank
			var messages, bytes int64
			if _, err := fmt.Sscanf(line, "I %d %d %d bytes %d msgs", &src, &dst, &bytes, &messages); err == nil {
				counter.add(src, dst, messages, bytes)
			}
		}
	}
	return counter
}

func TestOpenMPIFollowsTheOptionsOfASweep(t *testing.T) {
	const ranks = 5
	testenv.Need(t, "mpirun.openmpi")
	build := folderWith(t, map[string]string{"one.c": oneCollective})
	execute(t, build, testenv.Need(t, "mpicc.openmpi"), "one.c", "-o", "one")
	for collective, c := range map[string]struct{ fields, algorithms string }{
		"allreduce":  {"10000 0 0", "all"},
		"bcast":      {"10000 0 0", "chain,knomial"},
		"iallreduce": {"10000 0 0", "ring,binomial"},
	} {
		t.Run(collective, func(t *testing.T) {
			var text strings.Builder
			for rank := range ranks {
				fmt.Fprintf(&text, "%d %s %s\n%[1]d waitall\n", rank, collective, c.fields)
			}
			dir := folderWith(t, map[string]string{"trace.txt": text.String()})
			trace, _, err := retrace.Load(t.Context(), filepath.Join(dir, "trace.txt"), retrace.LoadOptions{})
			if err != nil {
				t.Fatal(err)
			}
			sweep := []string{"retrace", "sweep", "trace.txt", "--mpi", "openmpi", "--algorithm", collective + "=" + c.algorithms}
			table, _ := execute(t, dir, sweep...)
			listing, _ := execute(t, dir, append(sweep, "--json")...)
			var report struct {
				Points []struct {
					Algorithms    map[string]string
					MCA           []string
					SimulatedTime float64 `json:"simulated_time"`
				}
			}
			if err := json.Unmarshal([]byte(listing), &report); err != nil || len(report.Points) < 2 {
				t.Fatal(err, listing)
			}
			fastest := report.Points[len(report.Points)-1]
			for i := len(report.Points) - 1; i >= 0; i-- {
				p := report.Points[i]
				if p.MCA != nil && p.SimulatedTime <= fastest.SimulatedTime {
					fastest = p
				}
				replayed := pairCounter{counts: map[[2]tracing.Rank][2]int64{}}
				options := replay.Options{MPI: replay.OpenMPI, Algorithms: p.Algorithms, Tracers: []tracing.Tracer{replayed}}
				result, err := replay.Run(t.Context(), trace, options)
				if err != nil || result.SimulatedTime != p.SimulatedTime {
					t.Fatalf("%+v is replayed as %+v, %v", p, result, err)
				}
				sent := monitored(t, ranks, append(p.MCA, filepath.Join(build, "one"), collective)...)
				if len(sent.counts) == 0 || !maps.Equal(sent.counts, replayed.counts) {
					t.Errorf("with %q Open MPI sends\n%v, and the replay\n%v", p.MCA, sent.counts, replayed.counts)
				}
			}
			own, err := replay.Run(t.Context(), trace, replay.Options{MPI: replay.OpenMPI})
			if err != nil {
				t.Fatal(err)
			}
			ending := "\n  " + strings.Join(fastest.MCA, " ") + "\n"
			if fastest.SimulatedTime >= 0.98*own.SimulatedTime {
				ending = "nothing beats it by more than 2%.\n"
			}
			if !strings.HasSuffix(table, ending) {
				t.Errorf("the table does not end with %q:\n%s", ending, table)
			}
		})
	}
}
