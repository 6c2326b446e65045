package otf2_test

import (
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing/otf2"
)

func TestWhatEZTraceLosesReplaysOnlyOnRequest(t *testing.T) {
	record := otf2.Compile(t, "testdata/patterns.c")
	for pattern, cause := range map[string]string{
		"sendrecv": "MPI_Sendrecv", "halo": "the completion of a receive", "iallreduce": "MPI_Iallreduce", "matched": "MPI_Mrecv",
	} {
		t.Run(pattern, func(t *testing.T) {
			anchor := record(t, 4, pattern)
			_, _, err := retrace.Load(t.Context(), anchor, retrace.LoadOptions{})
			for _, want := range []string{"0.evt:", cause, "retrace record", "--partial"} {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("got %v, want %s", err, want)
				}
			}
			trace, _, err := retrace.Load(t.Context(), anchor, retrace.LoadOptions{Partial: true})
			if err != nil || !trace.Partial() {
				t.Fatalf("the trace does not load as a partial one: %v", err)
			}
			if _, err := replay.Run(t.Context(), trace, replay.Options{}); err != nil {
				t.Error(err)
			}
		})
	}
}

// Whatever EZTrace makes of persistent receives, they end in no deadlock.
func TestEZTracePersistentRequests(t *testing.T) {
	anchor := otf2.Compile(t, "../../testdata/programs/persistent.c")(t, 4)
	trace, _, err := retrace.Load(t.Context(), anchor, retrace.LoadOptions{Partial: true})
	if err != nil {
		t.Fatal(err)
	}
	result, err := replay.Run(t.Context(), trace, replay.Options{})
	if err != nil || !trace.Partial() && result.Jobs[0].Messages != 40 {
		t.Errorf("the trace passes for whole, and gives %+v (%v)", result, err)
	}
}
