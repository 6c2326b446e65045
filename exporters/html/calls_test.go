package html_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/exporttest"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// withPaths is a run of 10 s, in which main calls step. Three quarters of step's computation are in two lines of
// the function called name, and the rest is in flux. Rank 1 computes for 2 s only, and then waits under mp_sum.
func withPaths(t *testing.T, name string) *analysis.Report {
	t.Helper()
	var text strings.Builder
	for rank, seconds := range []int{10, 2} {
		fmt.Fprintf(&text, `%d site 1 main main.c 5
			%[1]d site 2 step main.c 11 caller=1
			%[1]d site 3 %[2]s chem.c 21 caller=2
			%[1]d site 4 %[2]s chem.c 22 caller=2
			%[1]d site 5 flux flux.c 31 caller=2
			%[1]d site 6 mp_sum mp.c 41 caller=2
			%[1]d compute %[3]ds
			%[1]d barrier site=6
			%[1]d samples 0 6 3:50,4:25,5:25
			`, rank, name, seconds)
	}
	return explain(t, replay.Options{}, replay.Job{Trace: exporttest.Typed(t, text.String())})
}

// withLargeTree gives a report a random call tree of so many nodes, with 5,000 long names.
func withLargeTree(report *analysis.Report, count int) *analysis.Report {
	random := rand.New(rand.NewPCG(3, 4))
	nodes := make([]analysis.CallNode, count)
	for i := count - 1; i >= 0; i-- {
		node, function := &nodes[i], random.IntN(5000)
		node.FunctionTally = analysis.FunctionTally{Function: fmt.Sprint(longName, function), File: "solver.C", Line: function, Total: node.Total}
		node.Own.Compute = random.ExpFloat64()
		node.Own.LateSender = random.Float64()
		node.Own.Critical = random.Float64()
		node.Own.Seconds = node.Own.Total()
		node.Total.Add(node.Own)
		if i > 0 {
			caller := &nodes[random.IntN(i)]
			caller.Callees = append(caller.Callees, node)
			caller.Total.Add(node.Total)
		}
	}
	report.CallTree = []*analysis.CallNode{&nodes[0]}
	return report
}

func TestALargeCallTreeGivesASmallPage(t *testing.T) {
	if size := len(page(t, withLargeTree(withPaths(t, "f"), 100_000))); size > 3e6 {
		t.Errorf("the page takes %d bytes", size)
	}
}
