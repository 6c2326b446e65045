package main

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/retrace-mpi/retrace/exporters/tit"
	"github.com/retrace-mpi/retrace/internal/testenv"
	"github.com/retrace-mpi/retrace/tracing"
)

func TestRecordedTracesEndAsUnderSimGrid(t *testing.T) {
	for _, name := range []string{"stencil", "pipeline", "transpose"} {
		t.Run(name, func(t *testing.T) {
			var expected struct{ Ends []float64 }
			if err := json.Unmarshal([]byte(readFile(t, testenv.Root("testdata", name, "expected.json"))), &expected); err != nil {
				t.Fatal(err)
			}
			_, ends := replayed(t, testenv.Root("testdata"), name+"/trace.txt", "--platform", "cluster.xml", "--hostfile", "hostfile")
			wantDates(t, ends, expected.Ends)
		})
	}
}

// pidRoots stands for an engine that confuses pids with ranks.
type pidRoots struct {
	*tit.Comparer
	pids []tracing.PID
}

func (p *pidRoots) Begin(run *tracing.Run) error {
	p.pids = run.Jobs[0].PIDs
	return p.Comparer.Begin(run)
}

func (p *pidRoots) CommIn(e *tracing.CommInEvent) {
	faulty := *e
	if e.Action.Kind == tracing.Bcast {
		faulty.Action.Root = tracing.Rank(p.pids[e.Action.Root])
	}
	p.Comparer.CommIn(&faulty)
}

func TestRoundtripShufflesPIDsAndCanFail(t *testing.T) {
	var out strings.Builder
	term := &terminal{stdout: &out, stderr: &out}
	w, err := new(workloadFlags).load(t.Context(), term, []string{testenv.Root("testdata", "transpose", "trace.txt")})
	if err != nil {
		t.Fatal(err)
	}
	faulty := &pidRoots{Comparer: tit.NewComparer(tit.Options{})}
	if err := roundtrip(t.Context(), term, w, faulty, faulty.Comparer); !errors.Is(err, errReported) {
		t.Fatalf("got %v after %s", err, &out)
	}
	for _, want := range []string{"ranks/2.txt:3: the re-trace differs: a pid in place of a rank", `"2 bcast 1 2 1 "`, "8 differences"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the report lacks %q:\n%s", want, &out)
		}
	}
	if int(faulty.pids[0]) < len(faulty.pids) {
		t.Errorf("the pids %v are not shuffled", faulty.pids)
	}
}

func TestProgressShowsOnlyOnATerminalAndAfterAWhile(t *testing.T) {
	var out strings.Builder
	if update, _ := (&terminal{stderr: &out}).progress("replaying"); update != nil {
		t.Error("there is a bar without a terminal")
	}
	update, wipe := (&terminal{stderr: &out, interactive: true}).progress("replaying")
	time.Sleep(patience)
	if out.Len() > 0 {
		t.Errorf("the bar is drawn before any progress: %q", &out)
	}
	update(50, 200)
	if !strings.Contains(out.String(), "replaying  25%") {
		t.Errorf("got the bar %q", &out)
	}
	if wipe(); !strings.HasSuffix(out.String(), "\r") {
		t.Errorf("the bar is not wiped: %q", &out)
	}
}
