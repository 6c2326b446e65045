package main

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
)

// releasedDesk returns a copy of the files of the first release.
func releasedDesk(t *testing.T) sweepDesk {
	d := sweepDesk{t, t.TempDir()}
	d.must(os.CopyFS(d.dir, os.DirFS("testdata/released/0.1.0")))
	return d
}

func TestReleasedSweepLosesNoPoint(t *testing.T) {
	d := releasedDesk(t)
	var inputs struct{ Version string }
	d.must(json.Unmarshal([]byte(readFile(t, d.path("sweep/_inputs.json"))), &inputs))
	earlier := d.points("sweep")

	// Another version replays the points, and keeps the earlier ones aside.
	d.start(strings.Fields("trace.txt --platform cluster.xml --hostfile hostfile --bandwidth 1,2 --cfg network/crosstraffic:0 --dialect tagged --json")...).
		end(0, "retrace is no longer version "+inputs.Version+": moved 2 points").equalsReplays(2, 0, 0)
	for _, name := range earlier {
		if readFile(t, d.path("sweep/_outdated"), name) != readFile(t, "testdata/released/0.1.0/sweep", name) {
			t.Errorf("%s has changed", name)
		}
	}
}

func TestReleasedJobFileGivesTheReleasedTables(t *testing.T) {
	d := releasedDesk(t)
	execute(t, d.dir, strings.Fields("retrace replay --jobs jobs.ini --platform cluster.xml --explain --parquet today")...)
	stdout, _ := execute(t, d.dir, testenv.Python(t, "pandas, pyarrow"), "-c", `
import os, pandas
for name in sorted(os.listdir('tables')):
    released, today = (pandas.read_parquet(f'{folder}/{name}') for folder in ['tables', 'today'])
    pandas.testing.assert_frame_equal(today[released.columns], released, rtol=1e-12, atol=1e-15)
    assert released.attrs.keys() <= today.attrs.keys()
    print(name)`+pythonExit)
	if tables := strings.Fields(stdout); len(tables) != 5 {
		t.Errorf("only %q are compared", tables)
	}
}

func TestReleasedTablesGiveWayToANewRun(t *testing.T) {
	d := releasedDesk(t)
	execute(t, d.dir, "retrace", "replay", "--jobs", "jobs.ini", "--platform", "cluster.xml", "--parquet", "tables")
	if left, _ := filepath.Glob(d.path("tables/*")); len(left) != 3 {
		t.Errorf("the folder holds %q", left)
	}
}

func TestReleasedRecordingGivesTheReleasedTimes(t *testing.T) {
	const trace = "0.2.0/recording/trace.txt"
	// These are the times that release 0.2.0 gives, on a typed platform and on one that it calibrated.
	for platform, want := range map[string]float64{"0.1.0/cluster.xml": 0.0028872168122, "0.2.0/machine.xml": 0.0000775306498} {
		stdout, _ := execute(t, "testdata/released", "retrace", "replay", trace, "--platform", platform, "--json")
		var result struct {
			Time     float64 `json:"simulated_time"`
			Messages int
		}
		if err := json.Unmarshal([]byte(stdout), &result); err != nil || math.Abs(result.Time-want) > 1e-12 || result.Messages != 16 {
			t.Errorf("on %s: got %+v, %v", platform, result, err)
		}
	}
	execute(t, "testdata/released", "retrace", "roundtrip", trace)
}
