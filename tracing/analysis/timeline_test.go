package analysis_test

import (
	"math"
	"slices"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/exporttest"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// staircase makes ranks that compute in rounds and then meet in a barrier. On
// the built-in cluster, each round of rank r takes r+1 milliseconds.
func staircase(t *testing.T, ranks, rounds int) *tracing.Trace {
	t.Helper()
	programs := make([][]tracing.Action, ranks)
	for r := range programs {
		compute := tracing.NewAction(tracing.Compute)
		compute.Amount = float64(r+1) * 1e7
		programs[r] = append(slices.Repeat([]tracing.Action{compute}, rounds), tracing.NewAction(tracing.Barrier))
	}
	trace, err := exporttest.Build(tracing.Contents{Path: "stairs", Files: []string{"stairs"}, Programs: make([]tracing.Program, ranks)}, programs, nil)
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func TestLargeRunsAreAggregated(t *testing.T) {
	for name, c := range map[string]struct{ ranks, rounds, group int }{
		"many ranks":   {4100, 2, 33},
		"many actions": {200, 1600, 2},
	} {
		t.Run(name, func(t *testing.T) {
			report := explain(t, []replay.Job{{Trace: staircase(t, c.ranks, c.rounds)}}, replay.Options{})
			line := report.Timeline
			if line.Group != c.group || report.Traffic.Group != c.group || line.Columns < 2048 || line.Rows*line.Columns > 1<<19 {
				t.Fatalf("%d rows of %d ranks, %d columns", line.Rows, line.Group, line.Columns)
			}
			work := float64(c.rounds) * 1e-3
			for row := range line.Rows {
				first, start := row*line.Group, 0.0
				ranks := min(line.Group, c.ranks-first)
				for cell := range line.Cells(row) {
					if start+line.Width > work*float64(c.ranks) {
						break // the barrier's messages
					}
					want := 0.0
					for r := first; r < first+ranks; r++ {
						want += min(line.Width, max(0, work*float64(r+1)-start)) / float64(ranks)
					}
					if math.Abs(cell.Compute-want)+math.Abs(cell.Of(analysis.WaitInCollective)-(line.Width-want)) > 1e-3*line.Width {
						t.Fatalf("row %d at %v s: got %+v, want %v s of compute out of %v", row, start, cell.Times, want, line.Width)
					}
					// At the very end of a round, rounding decides.
					round := start / (1e-3 * float64(first+1))
					if got := cell.Sample.Index; got < min(c.rounds, int(round-1e-6)) || got > min(c.rounds, int(round+1e-6)) || cell.Sample.Position.Line != got+1 {
						t.Fatalf("row %d in round %v: got %+v", row, round, cell.Sample)
					}
					start += line.Width
				}
				if start < 0.99*report.SimulatedTime {
					t.Fatalf("row %d ends at %v s", row, start)
				}
			}
		})
	}
}
