package retrace_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit"
	"github.com/retrace-mpi/retrace/tracing/tit/simgrid"
)

// write saves a file whose lines are separated by bars or line ends.
func write(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "|", "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLoadListsFindingsWithoutConsequences(t *testing.T) {
	for _, e := range []struct {
		name, trace string
		// lines are those of the findings, of which errors come first.
		lines  []int
		errors int
	}{
		{"clean", "0 send 1 0 8 1|1 recv 0 0 8 1", nil, 0},
		{"warning", "0 send 1 0 8 1|1 recv 0 0 4 1", []int{2}, 0},
		{"error after warning", "0 send 1 0 8 1|1 wait 0 1 0", []int{2, 1}, 1},
		{"typo", "0 isnd 1 0 8 1|0 wait 0 1 0|1 recv 0 0 8 1", []int{1}, 1},
		{"typo and another rank's fault", "0 barier|0 send 9 0 8 1|1 barrier|1 wait 0 1 0", []int{1, 2, 4}, 3},
		{"bad flops lose no message", "0 compute 1,5|0 send 1 0 8 1|1 compute 1", []int{1, 2}, 1},
	} {
		lines := strings.Split(e.trace, "|")
		trace, findings, err := retrace.Load(t.Context(), write(t, "t.txt", e.trace), retrace.LoadOptions{})
		var got []int
		for i, f := range findings {
			got = append(got, f.Line)
			if f.Text != lines[f.Line-1] || (f.Severity == tracing.Error) != (i < e.errors) {
				t.Errorf("%s: finding %d is %+v", e.name, i, f)
			}
			if i < e.errors && (err == nil || !strings.Contains(err.Error(), f.Error())) {
				t.Errorf("%s: the error %q lacks %v", e.name, err, f)
			}
		}
		if !slices.Equal(got, e.lines) {
			t.Errorf("%s: findings are on lines %v, want %v", e.name, got, e.lines)
		}
		var finding *tracing.Finding
		if failed := e.errors > 0; errors.As(err, &finding) != failed || (trace == nil) != failed {
			t.Errorf("%s: got trace %v and error %v", e.name, trace, err)
		}
	}
}

func TestLoadTakesAnOldWaitallAsEvidenceOfPIDs(t *testing.T) {
	path := write(t, "t.txt", "0 bcast 8 1 0|0 waitall -1 0 2|1 bcast 8 1 0|1 waitall -1 0 2")
	trace, findings, err := retrace.Load(t.Context(), path, retrace.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	warned := slices.ContainsFunc(findings, func(f tracing.Finding) bool { return f.Code == "pid-in-root" })
	if root := actionAt(trace, 1, 0).Root; root != 0 || !warned {
		t.Errorf("the root is %d, with findings %v", root, findings)
	}
}

func TestLoadFailsWithoutFindings(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := retrace.Load(cancelled, write(t, "t.txt", "0 init"), retrace.LoadOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled load gives %v", err)
	}
	if _, _, err := retrace.Load(t.Context(), filepath.Join(t.TempDir(), "none"), retrace.LoadOptions{}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestLoadPicksOTF2ByExtension(t *testing.T) {
	_, findings, err := retrace.Load(t.Context(), write(t, "traces.OTF2", "0 init"), retrace.LoadOptions{})
	if err == nil || len(findings) != 1 || findings[0].Code != "damaged-archive" {
		t.Errorf("got %v and %v", findings, err)
	}
}

// Real programs are correct, so any finding but a known loss of the recorder is a false alarm.
func TestNoFalseAlarmsOnSharedCases(t *testing.T) {
	cases, err := filepath.Glob(filepath.Join(testenv.Shared(t, "cases"), "*", "*", "case.json"))
	if err != nil || len(cases) == 0 {
		t.Fatal("no cases", err)
	}
	for _, file := range cases {
		folder := filepath.Dir(file)
		spec := struct{ Expect, Trace string }{Trace: "trace.txt"}
		data, err := os.ReadFile(file)
		if err := errors.Join(err, json.Unmarshal(data, &spec)); err != nil {
			t.Fatal(err)
		}
		if spec.Expect != "ok" {
			continue
		}
		_, findings, err := retrace.Load(t.Context(), filepath.Join(folder, spec.Trace), retrace.LoadOptions{Partial: true})
		if err != nil {
			t.Error(err)
		}
		losses := []tracing.Code{"derived-datatype"}
		if filepath.Base(filepath.Dir(folder)) != "apps" {
			losses = append(losses, "never-waited", "sendrecv-tags")
		}
		for _, f := range findings {
			if !slices.Contains(losses, f.Code) {
				t.Error(f.Error())
			}
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		"0 isend 1 5 1 1|0 waitall|0 wait 1 2 5|1 irecv -333 5 1 1|1 test -333 2 5",
		"0 Start 0 3 8 0|0 test 1 0 3|0 waitAny 1|0 wait 1 0 3|1 Start 0 3 8 0",
		"0 sendRecv 1 1 1 -555 1 1|1 recv 0 5 1 -1|1 send 0 6 9 0|1 recv 0 -444 1 1",
		"0 ibcast 1 2|0 wait 0 0 -779|1 gatherv 1 2 3 1 0 0|1 reduce 1 0 2",
		"0 Isend 1 8|0 waitAll|0 wait|0 test|1 recv 0 8",
	} {
		f.Add(seed, uint8(0))
		f.Add(seed, uint8(1))
	}
	f.Fuzz(func(t *testing.T, text string, pids uint8) {
		// The first line keeps the text from being taken for an index, which names other files.
		path := write(t, "t.txt", "0 init|"+text)
		options := retrace.LoadOptions{TIT: tit.Options{Repairs: simgrid.Options{PIDs: simgrid.PIDMode(pids % 3)}}}
		trace, findings, err := retrace.Load(t.Context(), path, options)
		for _, f := range findings {
			if f.Code == "" || f.File == "" || f.Cause == "" || f.Remedy == "" {
				t.Errorf("the finding %+v is incomplete", f)
			}
		}
		if err != nil {
			return
		}
		if err := ranksInRange(trace); err != nil {
			t.Error(err)
		}
		if c, err := retrace.Diff(t.Context(), path, path, options); err != nil || len(c.Differences) > 0 {
			t.Errorf("the trace differs from itself: %v %v", c, err)
		}
	})
}

func ranksInRange(trace *tracing.Trace) error {
	for r := range tracing.Rank(trace.Ranks()) {
		for i, a := range trace.Actions(r) {
			if int(max(a.Src, a.Dst, a.Root)) >= trace.Ranks() {
				return fmt.Errorf("%v: %+v was let through", trace.Position(r, i), a)
			}
		}
	}
	return nil
}

// actionAt returns the action of a rank that has an index.
func actionAt(trace *tracing.Trace, r tracing.Rank, index int) tracing.Action {
	c := trace.Cursor(r)
	c.SkipTo(index)
	return c.Action()
}
