package tit_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/exporters/tit"
	"github.com/retrace-mpi/retrace/internal/testkit/exporttest"
	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

func loadText(t *testing.T, text string) *tracing.Trace {
	t.Helper()
	dir := t.TempDir()
	save(t, dir, map[string]string{"t.txt": text})
	return load(t, filepath.Join(dir, "t.txt"))
}

func TestRecordedOdditiesComeBack(t *testing.T) {
	for name, text := range map[string]string{
		"null peers":       "0 isend -333 5 3 1\n0 wait 0 -333 5\n0 irecv -333 6 4 1\n0 test -333 0 6\n0 wait -333 0 6\n",
		"any source":       "0 irecv -333 6 4 1\n0 wait -333 0 6\n1 send 0 6 4 1\n",
		"omitted count":    "0 gather 5 5 0 1 1\n1 gather 5 0 1 1\n",
		"scattered blocks": "0 reducescatter 0 0 0 0 0 1\n1 reducescatter 0 0 0 0 0 1\n",
		"fraction":         "0 send 1 0 10.9 55\n1 recv 0 0 10.2 55\n",
		"collective wait":  "0 ibarrier\n0 wait 7 -333 -779\n",
	} {
		t.Run(name, func(t *testing.T) {
			out := t.TempDir()
			write(t, loadText(t, text), 1, out)
			wantFiles(t, out, map[string]string{"t.txt": text})
		})
	}
}

func TestPIDsOfTheSourceBecomeRanks(t *testing.T) {
	const source, want = "# pids\r\n0 Isend 1 0 1e3 0\r\n0  wait\t1 2 0 \r\n1 recv 0 0 1e3 0", "# pids\r\n0 Isend 1 0 1e3 0\r\n0  wait\t0 1 0 \r\n1 recv 0 0 1e3 0"
	out := t.TempDir()
	differences := write(t, loadText(t, string(tracegen.Compress("gzip", []byte(source)))), 1, out)
	if len(differences) != 1 || !differences[0].PID || differences[0].Position.Line != 3 {
		t.Errorf("got the differences %+v", differences)
	}
	inflater, err := gzip.NewReader(bytes.NewReader([]byte(filesIn(t, out)["t.txt"])))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(inflater); string(got) != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

// A faultyWriter passes each action through fault, which returns what the engine is said to do.
type faultyWriter struct {
	*tit.Writer
	fault func(tracing.Action) []tracing.Action
}

func (w faultyWriter) CommIn(e *tracing.CommInEvent) {
	for _, a := range w.fault(e.Action) {
		faulty := *e
		faulty.Action = a
		w.Writer.CommIn(&faulty)
	}
}

func TestValuesComeFromTheHooks(t *testing.T) {
	const source = "0 Compute 1e6\r\n0\tBCAST  1e2\r\n1 bcast 100"
	type action = tracing.Action
	one := func(change func(*action)) func(action) []action {
		return func(a action) []action {
			change(&a)
			return []action{a}
		}
	}
	for _, c := range []struct {
		name  string
		kind  tracing.Kind
		fault func(action) []action
		want  string
	}{
		{"flops", tracing.Compute, one(func(a *action) { a.Amount++ }), "0 Compute 1000001\r\n0\tBCAST  1e2\r\n1 bcast 100"},
		{"count", tracing.Bcast, one(func(a *action) { a.SendCount = 7 }), "0 Compute 1e6\r\n0\tBCAST  7\r\n1 bcast 7"},
		{"default", tracing.Bcast, one(func(a *action) { a.SendType = tracing.Double }), "0 Compute 1e6\r\n0\tBCAST  1e2 0 0\r\n1 bcast 100 0 0"},
		{"kind", tracing.Compute, one(func(a *action) { a.Kind = tracing.Sleep }), "0 sleep 1000000\r\n0\tBCAST  1e2\r\n1 bcast 100"},
		{"dropped first", tracing.Compute, func(action) []action { return nil }, "0\tBCAST  1e2\r\n1 bcast 100"},
		{"dropped last", tracing.Bcast, func(action) []action { return nil }, "0 Compute 1e6\r\n"},
		{"added", tracing.Bcast, func(a action) []action { return []action{a, tracing.NewAction(tracing.Barrier)} },
			"0 Compute 1e6\r\n0\tBCAST  1e2\r\n0 barrier\r\n1 bcast 100\n1 barrier\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			out := t.TempDir()
			writer := faultyWriter{tit.New(out), func(a action) []action {
				if a.Kind == c.kind {
					return c.fault(a)
				}
				return []action{a}
			}}
			run(t, loadText(t, source), 1, writer)
			if err := writer.Close(); err != nil {
				t.Fatal(err)
			}
			wantFiles(t, out, map[string]string{"t.txt": c.want})
		})
	}
}

func TestAComparerCountsAllAndKeepsTheFirst(t *testing.T) {
	comparer := tit.NewComparer(tit.Options{MaxDifferences: 3})
	run(t, loadText(t, strings.Repeat("0 bcast 8 2\n1 bcast 8 2\n", 20000)), 1, comparer)
	if err := comparer.Close(); err != nil {
		t.Fatal(err)
	}
	if kept := comparer.Differences(); comparer.Count() != 40000 || len(kept) != 3 || kept[2].Position.Line != 3 {
		t.Errorf("got %d differences, and kept %+v", comparer.Count(), kept)
	}
}

func TestAChangedSourceIsRefused(t *testing.T) {
	for _, changed := range []string{"0 compute 6\n0 barrier\n", "0 compute 5\n", "0 compute 5\n0 barrier\n0 barrier\n", "\n0 compute 5\n0 barrier\n", "\x00"} {
		trace, comparer := loadText(t, "0 compute 5\n0 barrier\n"), tit.NewComparer(tit.Options{})
		run(t, trace, 1, comparer)
		save(t, "", map[string]string{trace.Path(): changed})
		if finding, ok := errors.AsType[*tracing.Finding](comparer.Close()); !ok || finding.Code != "source-changed" {
			t.Errorf("with %q, got %v", changed, finding)
		}
	}
}

func TestATraceWithoutFilesIsRefused(t *testing.T) {
	trace, err := tracing.FromActions("in memory", [][]tracing.Action{{tracing.NewAction(tracing.Init)}})
	if err != nil {
		t.Fatal(err)
	}
	_, err = replay.Run(t.Context(), trace, replay.Options{Tracers: []tracing.Tracer{tit.New(t.TempDir())}})
	if err == nil || !strings.Contains(err.Error(), "regular file") {
		t.Errorf("got %v", err)
	}
}

func TestServesOneReplay(t *testing.T) {
	s := exporttest.Of(loadText(t, "0 compute 5\n"))
	s.ServesOneReplay(t, tit.New(t.TempDir()))
	s.ServesOneReplay(t, tit.NewComparer(tit.Options{}))
}
