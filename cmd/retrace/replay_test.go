package main

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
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

func TestProgressShowsOnlyOnATerminalAndAfterAWhile(t *testing.T) {
	var out strings.Builder
	if update, _ := (&terminal{stderr: &out}).progress("replaying"); update != nil {
		t.Error("there is a bar without a terminal")
	}
	update, wipe := (&terminal{stderr: &out, interactive: true}).progress("replaying")
	if update(10, 200); out.Len() > 0 {
		t.Errorf("the bar is drawn at once: %q", &out)
	}
	time.Sleep(patience)
	update(50, 200)
	if !strings.Contains(out.String(), "replaying  25%") {
		t.Errorf("got the bar %q", &out)
	}
	if wipe(); !strings.HasSuffix(out.String(), "\r") {
		t.Errorf("the bar is not wiped: %q", &out)
	}
}
