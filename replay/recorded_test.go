package replay_test

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testenv"
)

func TestRecordedProgramsEndWhenSimGridSays(t *testing.T) {
	for _, name := range []string{"stencil", "pipeline", "transpose"} {
		text, err := os.ReadFile(testenv.Root("testdata", name, "expected.json"))
		if err != nil {
			t.Fatal(err)
		}
		var want struct{ Ends []float64 }
		if err := json.Unmarshal(text, &want); err != nil {
			t.Fatal(err)
		}
		trace, options := load(t, testenv.Root("testdata", name, "trace.txt"), testenv.Root("testdata", "cluster.xml"), testenv.Root("testdata", "hostfile"))
		if got := run(t, trace, options); !near(got, want.Ends, 1e-6*slices.Max(want.Ends)) {
			t.Errorf("%s: ranks end at %v, not %v", name, got, want.Ends)
		}
	}
}
