package paje_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/exporters/paje"
	"github.com/retrace-mpi/retrace/internal/testkit/exporttest"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/tracing"
)

func write(t *testing.T, s exporttest.Scenario, options paje.Options) (string, *exporttest.Log) {
	t.Helper()
	var out bytes.Buffer
	log := s.Export(t, paje.New(&out, options))
	return out.String(), log
}

func save(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out.paje")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// A dump holds the lines of pj_dump by their first field, which is left out.
type dump map[string][][]string

func pjDump(t *testing.T, text string) dump {
	t.Helper()
	out, err := exec.Command(testenv.Need(t, "pj_dump"), "-u", "-l", "9", save(t, text)).CombinedOutput()
	if err != nil {
		t.Fatalf("pj_dump: %v\n%s", err, out[max(0, len(out)-1000):])
	}
	d := dump{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Split(strings.TrimSpace(line), ", ")
		d[fields[0]] = append(d[fields[0]], fields[1:])
	}
	return d
}

// columns returns some fields of each line of a kind, sorted. A field that a line lacks is left out.
func (d dump) columns(kind string, indices ...int) (lines []string) {
	for _, fields := range d[kind] {
		var chosen []string
		for _, i := range indices {
			if i < len(fields) {
				chosen = append(chosen, fields[i])
			}
		}
		lines = append(lines, strings.Join(chosen, "|"))
	}
	slices.Sort(lines)
	return lines
}

func inTimeOrder(t *testing.T, text string) {
	t.Helper()
	dated, kind, last := map[string]bool{}, "", 0.0
	for line := range strings.Lines(text) {
		switch fields := strings.Fields(line); {
		case fields[0] == "%EventDef":
			kind = fields[2]
		case fields[0] == "%" && fields[1] == "Time":
			dated[kind] = true
		case dated[fields[0]]:
			date, err := strconv.ParseFloat(fields[1], 64)
			if _, decimals, _ := strings.Cut(fields[1], "."); err != nil || date < last || len(decimals) < 9 {
				t.Fatalf("%q comes after %v", line, last)
			}
			last = date
		}
	}
}

// expected works out from a log what pj_dump should print of states and arrows.
func expected(log *exporttest.Log, o paje.Options, name func(tracing.Process) string) (states, arrows []string) {
	to := cmp.Or(o.To, math.Inf(1))
	shown := func(p tracing.Process) bool { return len(o.Ranks) == 0 || slices.Contains(o.Ranks, p.Rank) }
	span := func(start, end float64) (string, bool) {
		return fmt.Sprintf("%.9f|%.9f", max(start, o.From), min(end, to)), start < to && (end > o.From || start >= o.From)
	}
	for _, a := range log.Actions {
		if dates, ok := span(a.Entered, a.Time); ok && shown(a.Process) {
			states = append(states, fmt.Sprintf("%s|MPI_STATE|%s|%v", name(a.Process), dates, a.Kind))
		}
	}
	for _, m := range log.Messages {
		if m.Received < 0 {
			m.Received = log.Result.SimulatedTime
		}
		dates, ok := span(m.Sent, m.Received)
		value, isInner := "PTP", m.Collective != 0
		if m.OneSided != 0 {
			value, isInner = "RMA", !m.Role.IsData()
		}
		if !ok || o.NoArrows || isInner && !o.Collectives || !shown(m.Src) || !shown(m.Dst) {
			continue
		}
		arrow := fmt.Sprintf("MPI_LINK|%s|%s|%s|%s|%d", dates, value, name(m.Src), name(m.Dst), m.ID)
		if o.Sizes {
			arrow += fmt.Sprint("|", m.Bytes)
		}
		arrows = append(arrows, arrow)
	}
	slices.Sort(states)
	slices.Sort(arrows)
	return states, arrows
}

func sameLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s: got %q, want %q", what, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%d %s, want %d", len(got), what, len(want))
	}
}
