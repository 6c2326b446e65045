package otf2

import (
	"math"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/check"
)

// wantCalls is like wantActions for a trace that package check takes, without saying which members each call is among.
func wantCalls(t *testing.T, trace *tracing.Trace, members string, want ...string) {
	t.Helper()
	for rank := range want {
		if got := strings.ReplaceAll(describe(trace, tracing.Rank(rank)), " in "+members, ""); got != want[rank] {
			t.Errorf("rank %d:\n got %s\nwant %s", rank, got, want[rank])
		}
	}
	if _, findings := check.Trace(trace, check.Options{}); len(findings) > 0 {
		t.Errorf("the check finds %v", findings)
	}
}

// TestAccessArchives reads what the reference library writes for testdata/access.py.
func TestAccessArchives(t *testing.T) {
	load := writeArchives(t, "testdata/access.py").load

	t.Run("fences", func(t *testing.T) {
		trace := load(t, "fences", perTick)
		wantCalls(t, trace, "[0 1]",
			"win_allocate 8B; win_fence; put to 1 100B; accumulate to 1 8B; win_fence; win_free",
			"win_allocate 8B; win_fence; get to 0 200B; win_fence; win_free")
		if comms := trace.Contents().Comms; len(comms) != 2 || comms[1].Name != "MPI Window" {
			t.Errorf("want the world and the window, got %v", comms)
		}
	})
	t.Run("post and start", func(t *testing.T) {
		wantCalls(t, load(t, "epochs", perTick), "[2 0]",
			"win_create 8B; win_start with [0]; put to 0 100B; win_complete; win_free", "",
			"win_create 8B; win_post with [1]; poll; win_wait; win_free")
	})
	t.Run("a flush is known by what it completes", func(t *testing.T) {
		wantCalls(t, load(t, "locks", perTick), "[0 1 2]",
			"win_create 8B; win_lock to 2 exclusive; compare_and_swap to 2 16B 8B; win_flush to 2; compute 3; win_unlock to 2; send to 1 tag 0 8B; win_free",
			"win_create 8B; win_lock_all; put to 0 10B; put to 2 20B; win_flush_local to 0; win_flush to 0; rget to 0 30B #1; "+
				"irecv from 0 tag 0 8B #2; poll; waitall #[1 2]; rput to 2 40B #1; win_flush_all; wait #1; win_unlock_all; win_free")
	})
	t.Run("a loop that may wait for a value is in doubt", func(t *testing.T) {
		load(t, "spin", perTick, "spins-as-transfers 0.evt:9")
	})
	t.Run("a call on a window without its record is a gap", func(t *testing.T) {
		load(t, "unrecorded", perTick, "!unrecorded-call 0.evt:9", "no-target 0.evt:14", "!unrecorded-call 0.evt:16",
			"!unrecorded-call 0.evt:18", "!one-sided 0.evt:19", "!unfinished-request 0.evt:21", "!unrecorded-call 0.evt:29")
	})
	t.Run("the I/O within MPI-IO counts once", func(t *testing.T) {
		trace := load(t, "files", perTick)
		wantCalls(t, trace, "[0 1]",
			"init; file_open; file_set; file_write_all 1000B; file_close; finalize",
			"init; file_open; file_set; compute 400; file_write_all 1000B; file_close; finalize")
		if comms := trace.Contents().Comms; len(comms) != 2 || comms[1].Name != "out.h5" {
			t.Errorf("want the world and one file, got %v", comms)
		}
		// Faster cores shorten the computation, and the wait for it, but not the 115 ticks on the file.
		for speed, want := range map[float64]float64{1: 515e-6, 4: 215e-6} {
			result, err := replay.Run(t.Context(), load(t, "files", Options{}), replay.Options{Scale: replay.Scale{Speed: speed}})
			if err != nil || math.Abs(result.SimulatedTime-want) > 1e-6 {
				t.Errorf("at speed %v, got %+v (%v), want %v s", speed, result, err, want)
			}
		}
	})
	t.Run("forms of reading and writing", func(t *testing.T) {
		wantCalls(t, load(t, "forms", perTick), "[0 1]",
			"file_open in [0]; file_read in [0] 600B; compute 9; file_iwrite in [0] 50B #1; poll; wait #1; file_close in [0]; file_delete; "+
				"file_open; file_iread_all 60B #1; wait #1; file_sync; file_close")
	})
	t.Run("a call on a file without its record is a gap", func(t *testing.T) {
		trace := load(t, "unknown", perTick, "failed-open 0.evt:1", "!unrecorded-call 0.evt:6", "!unrecorded-call 0.evt:11",
			"!unfinished-request 0.evt:13", "file-io 0.evt:18")
		salvaged, _ := check.Trace(trace, check.Options{}, tracing.Finding{Severity: tracing.Partial})
		if end := mustReplay(t, salvaged)[0].End; math.Abs(end-32e-6) > 1e-6 {
			t.Errorf("what is there ends at %v s, and its six calls took 32 µs", end)
		}
	})
	t.Run("ranks count through both groups", func(t *testing.T) {
		trace := load(t, "groups", perTick)
		const other = "bcast root 1 100B; gatherv root 0 %B 0B; allgather 30B 20B"
		wantCalls(t, trace, "[4 0 1 2 3]",
			"send to 4 tag 7 10B; bcast root 1 100B; gatherv root null 0B 0B; allgather 20B 30B",
			strings.ReplaceAll(other, "%", "1"), strings.ReplaceAll(other, "%", "2"), "recv from 1 tag 7 10B; "+strings.ReplaceAll(other, "%", "3"),
			"bcast root null 0B; gatherv root 0 0B 0B receives [0 0 1 2 3]; allgather 20B 30B")
		mustReplay(t, trace)
		wantCalls(t, load(t, "manager", perTick), "[1 0 2]", "comm_create 8B", "comm_create 8B; send to 2 tag 0 10B", "comm_create 8B; recv from 0 tag 0 10B")
		load(t, "unbalanced", perTick, "!inter-communicator 0.evt:1")
	})
}
