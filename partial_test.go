package retrace_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/check"
	"github.com/retrace-mpi/retrace/tracing/tit"
	"github.com/retrace-mpi/retrace/tracing/tit/simgrid"
)

// save writes files by name into a new folder, and returns the path of trace.txt.
func save(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "|", "\n")), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(folder, "trace.txt")
}

func ends(t *testing.T, trace *tracing.Trace) ([]float64, error) {
	t.Helper()
	result, err := replay.Run(t.Context(), trace, replay.Options{})
	if err != nil {
		return nil, err
	}
	var dates []float64
	for _, rank := range result.Jobs[0].Ranks {
		dates = append(dates, rank.End)
	}
	return dates, nil
}

// layouts returns a trace as SimGrid's recorder leaves it, merged rank by rank, and interleaved.
func layouts(rng *rand.Rand, text string, ranks int) []map[string]string {
	lines := make([][]string, ranks)
	for line := range strings.Lines(text) {
		var rank int
		_, _ = fmt.Sscan(line, &rank)
		lines[rank] = append(lines[rank], line)
	}
	recorded := map[string]string{}
	for rank := range ranks {
		name := fmt.Sprintf("trace.txt_files/1700000000.%06d_rank-%d.txt", 40*rank, rank+1)
		recorded[name] = strings.Join(lines[rank], "")
		recorded["trace.txt"] += name + "\n"
	}
	var interleaved strings.Builder
	for len(lines) > 0 {
		i := rng.IntN(len(lines))
		interleaved.WriteString(lines[i][0])
		lines[i] = lines[i][1:]
		lines = slices.DeleteFunc(lines, func(left []string) bool { return len(left) == 0 })
	}
	return []map[string]string{recorded, {"trace.txt": text}, {"trace.txt": interleaved.String()}}
}

func TestACutTraceIsRefusedOrHasTheWholeTimes(t *testing.T) {
	cuts, salvaged := 0, 0
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 0))
		ranks := 2 + rng.IntN(11)
		text := tracegen.Text(tracegen.Random(rng, tracegen.Options{Ranks: ranks, Phases: 8}))
		for _, files := range layouts(rng, text, ranks) {
			path := save(t, files)
			whole, _, err := retrace.Load(t.Context(), path, retrace.LoadOptions{})
			if err != nil {
				t.Fatal(seed, err)
			}
			for range 4 {
				file := whole.Contents().Files[rng.IntN(len(whole.Contents().Files))]
				data, _ := os.ReadFile(file)
				kept := rng.IntN(len(data))
				if err := os.Truncate(file, int64(kept)); err != nil {
					t.Fatal(err)
				}
				cuts++
				if judgeCut(t, path, whole, fmt.Sprintf("seed %d, %s cut at %d", seed, filepath.Base(file), kept)) {
					salvaged++
				}
				if err := os.WriteFile(file, data, 0o600); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	if salvaged < cuts*9/10 { // the others end within the first line of a rank or of an index
		t.Errorf("only %d of %d cut traces replay with Partial", salvaged, cuts)
	}
}

// judgeCut reports whether what is left replays on request.
func judgeCut(t *testing.T, path string, whole *tracing.Trace, what string) bool {
	t.Helper()
	if trace, _, err := retrace.Load(t.Context(), path, retrace.LoadOptions{}); err == nil {
		got, _ := ends(t, trace)
		want, err := ends(t, whole)
		last := tracing.Rank(trace.Ranks() - 1)
		fewerRanks := trace.Ranks() < whole.Ranks() && actionAt(trace, last, trace.Length(last)-1).Kind == tracing.Finalize
		if err != nil || !slices.Equal(got, want) && !fewerRanks {
			t.Errorf("%s: it ends at %v, and the whole at %v (%v)", what, got, want, err)
		}
		return true
	}
	trace, _, err := retrace.Load(t.Context(), path, retrace.LoadOptions{Partial: true})
	if err != nil {
		return false
	}
	if _, err := ends(t, trace); err != nil || !trace.Partial() {
		t.Errorf("%s: partial is %v, and the replay gives %v", what, trace.Partial(), err)
	}
	return true
}

// An archive may lack any line, and not only the last ones.
func TestNoGapLeadsToADeadlock(t *testing.T) {
	gap := tracing.Finding{Code: "lost", Severity: tracing.Partial}
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 1))
		programs := tracegen.Random(rng, tracegen.Options{Ranks: 2 + rng.IntN(5), Phases: 10, Files: true})
		for r := range programs {
			programs[r] = slices.DeleteFunc(programs[r], func(tracing.Action) bool { return rng.IntN(25) == 0 })
		}
		trace, err := tracing.FromActions("t", programs)
		if err != nil {
			t.Fatal(err)
		}
		if trace, _, err = simgrid.Mend(trace, simgrid.Options{PIDs: simgrid.ForbidPIDs}); err != nil {
			t.Fatal(err)
		}
		trace, findings := check.Trace(trace, check.Options{}, gap)
		if _, err := ends(t, trace); err != nil {
			t.Errorf("seed %d: %v\n%v", seed, err, findings)
		}
	}
}

func TestWhatAPartialTraceKeeps(t *testing.T) {
	const a, b, c = "trace.txt_files/17.5_rank-1.txt", "trace.txt_files/17.6_rank-2.txt", "trace.txt_files/17.7_rank-3.txt"
	const first, second = "0 init|0 send 1 0 8|0 recv 2 0 8|0 finalize|", "1 init|1 recv 0 0 8|1 finalize|"
	const third = "2 init|2 send 0 0 8|2 finalize|"
	merged := func(text string) map[string]string { return map[string]string{"trace.txt": text} }
	for _, e := range []struct {
		name  string
		files map[string]string
		load  string
		// codes are those of the findings, and kept the lines of each rank that are replayed.
		codes, kept string
	}{
		{"whole", map[string]string{"trace.txt": a + "|" + b + "|" + c, a: first, b: second, c: third}, "", "", "[[1 2 3 4] [1 2 3] [1 2 3]]"},
		{"short index", map[string]string{"trace.txt": a + "|" + b, a: first, b: second, c: third}, "", "unread-ranks left-out", "[[1 2 4] [1 2 3] []]"},
		{"one file", map[string]string{a: first, b: second, c: third}, b, "unread-ranks left-out", "[[] [1 3] []]"},
		{"empty file", map[string]string{"trace.txt": a + "|" + b + "|" + c, a: first, b: second, c: ""}, "", "empty-file left-out", "[[1 2 4] [1 2 3] []]"},
		{"hole in the index", map[string]string{"trace.txt": "a|c", "a": first, "c": third}, "", "absent-ranks left-out", "[[1 3 4] [] [1 2 3]]"},
		{"a later, larger recording", map[string]string{"trace.txt": a, a: "0 barrier", "trace.txt_files/18.1_rank-1.txt": first, "trace.txt_files/18.2_rank-2.txt": second}, "", "", "[[1]]"},
		{"cut in a number", merged("0 init|0 recv 1 0 800|0 finalize|1 init|1 send 0 0 8"), "", "cut-short left-out", "[[1 3] [4]]"},
		{"cut to look untagged", merged("0 init|0 recv 1 0 8 1|0 finalize|1 init|1 send 0 0"), "", "cut-short left-out", "[[1 3] [4]]"},
		{"ranks cut off", merged("0 init|0 send 2 0 8|0 bcast 8 2|0 allgatherv 1 1 1 1 1 1 1 1 1|0 compute 1|"), "", "absent-ranks cut-short left-out", "[[1 5]]"},
		{"a request and its wait", merged("0 init|0 irecv 1 0 8|0 irecv 1 0 8|0 wait 1 0 0|0 wait 1 0 0|0 finalize|1 init|1 send 0 0 8|"), "", "cut-short left-out", "[[1 2 4 6] [7 8]]"},
		{"collectives", merged("0 init|0 barrier|0 ibarrier|0 wait 0 0 -1|0 finalize|1 init|1 barrier|"), "", "cut-short left-out", "[[1 2 5] [6 7]]"},
		{
			"the wildcard that would block", merged("0 init|0 recv -555 0 8|0 send 1 1 8|0 recv -555 0 8|0 finalize|1 init|1 recv 0 1 8|1 send 0 0 8|1 finalize|2 init|"),
			"", "cut-short left-out", "[[1 3 4 5] [6 7 8 9] [10]]",
		},
		{"small sends head to head", merged("0 init|0 send 1 0 8|0 recv 1 0 8|1 init|1 send 0 0 8|1 recv 0 0 8|"), "", "cut-short", "[[1 2 3] [4 5 6]]"},
		{"derived datatype", merged("0 send 1 0 8 -1|1 recv 0 0 8 -1"), "", "derived-datatype", "[[1] [2]]"},
		{"converted", merged("# partial: cut|0 compute 1"), "", "converted-gap", "[[2]]"},
	} {
		path := save(t, e.files)
		if e.load != "" {
			path = filepath.Join(filepath.Dir(path), e.load)
		}
		_, _, refusal := retrace.Load(t.Context(), path, retrace.LoadOptions{})
		if partial := e.codes != ""; (refusal != nil) != partial || partial && !strings.Contains(refusal.Error(), "--partial") {
			t.Errorf("%s: without Partial, Load gives %v", e.name, refusal)
		}
		trace, _, err := retrace.Load(t.Context(), path, retrace.LoadOptions{Partial: true})
		if err != nil {
			t.Errorf("%s: %v", e.name, err)
			continue
		}
		var codes []string
		for _, f := range trace.Warnings() {
			codes = append(codes, string(f.Code))
		}
		kept := make([][]uint32, trace.Ranks())
		for r := range kept {
			for c := trace.Cursor(tracing.Rank(r)); c.Next(); {
				kept[r] = append(kept[r], uint32(c.Line()))
			}
		}
		if strings.Join(codes, " ") != e.codes || fmt.Sprint(kept) != e.kept {
			t.Errorf("%s: got %v and lines %v, want %s and %s", e.name, codes, kept, e.codes, e.kept)
		}
	}
}

func TestPartialExcusesNoError(t *testing.T) {
	for text, code := range map[string]tracing.Code{
		"0 init|0 finalize|0 init|0 finalize":            "second-init",
		"0 init|0 compute 1|0 init|0 finalize":           "second-init",
		"0 init|0 barrier|1 init|1 bcast 8|":             "collective-mismatch",
		"0 init|0 wait 0 1 3|1 init|":                    "no-such-request",
		"0 send 1 65 0|1 recv 0 65 0":                    "ambiguous-dialect",
		"0 init|0 barier|0 compute 1|1 init|1 finalize|": "unknown-action",
	} {
		_, findings, err := retrace.Load(t.Context(), write(t, "t.txt", text), retrace.LoadOptions{Partial: true})
		if err == nil || findings[0].Code != code {
			t.Errorf("%s: got %v, want %s", text, findings, code)
		}
	}
}

func TestTheOldRecordersBytes(t *testing.T) {
	const pids, ranks = "0 isend 1 0 32 26|0 wait 1 2 0|1 recv 0 0 32 26", "0 isend 1 0 32 26|0 wait 0 1 0|1 recv 0 0 32 26"
	for _, e := range []struct {
		text  string
		mode  simgrid.SizeMode
		bytes int64 // of the first line, or 0 for a refusal
	}{
		{pids, simgrid.DetectSizes, 32},
		{pids, simgrid.SizesInElements, 512},
		{ranks, simgrid.DetectSizes, 512},
		{ranks, simgrid.SizesInBytes, 32},
		{"0 Isend 1 32 26|0 wait|1 recv 0 32 26", simgrid.DetectSizes, 32},
		{"0 Isend 1 32 0|0 wait|1 recv 0 32 0", simgrid.DetectSizes, 256},
		{"0 Isend 1 3 26|0 wait|1 recv 0 3 26", simgrid.DetectSizes, 48},
		{"0 Isend 1 3 26|0 wait|1 recv 0 3 26", simgrid.SizesInBytes, 0},
		{"0 scatterv 32 64 32 0 26 26|1 scatterv 32 64 64 0 26 26", simgrid.SizesInBytes, 64},
	} {
		var got int64
		trace, _, err := retrace.Load(t.Context(), write(t, "t.txt", e.text), retrace.LoadOptions{TIT: tit.Options{Repairs: simgrid.Options{Sizes: e.mode}}})
		if err == nil {
			first := actionAt(trace, 0, 0)
			got = first.SendBytesTo(1)
		}
		if got != e.bytes {
			t.Errorf("%s in mode %d: %d bytes, want %d (%v)", e.text, e.mode, got, e.bytes, err)
		}
	}
}
