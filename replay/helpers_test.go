package replay_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

func write(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// parse loads a merged trace whose lines may be separated by semicolons.
func parse(t testing.TB, text string) *tracing.Trace {
	t.Helper()
	path := write(t, t.TempDir(), "trace.txt", strings.ReplaceAll(text, ";", "\n"))
	trace, _, err := retrace.Load(t.Context(), path, retrace.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

// everyone is a trace in which all ranks do the same.
func everyone(ranks int, actions ...string) string {
	var b strings.Builder
	for r := range ranks {
		for _, action := range actions {
			fmt.Fprintf(&b, "%d %s\n", r, action)
		}
	}
	return b.String()
}

func readPlatform(t testing.TB, body string) *platform.Platform {
	t.Helper()
	p, err := platform.Read(strings.NewReader(`<platform version="4.1">`+body+`</platform>`), "platform.xml")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// cluster is flat, with ten hosts of 1 Gflop/s behind links of 125 MB/s and 50 µs.
func cluster(t testing.TB, attributes string) *platform.Platform {
	t.Helper()
	return readPlatform(t, `<cluster id="c" prefix="n" suffix="" radical="0-9" speed="1Gf" bw="125MBps" lat="50us" `+attributes+`/>`)
}

// plainModel makes times easy to work out: on cluster, m bytes take 100 µs + (m + 16) × 8 ns.
var plainModel = []string{"smpi/lat-factor:1", "smpi/bw-factor:1", "network/crosstraffic:no"}

func plainTime(bytes float64) float64 { return 100e-6 + (bytes+16)*8e-9 }

func plainOptions(t testing.TB, settings ...string) replay.Options {
	return replay.Options{Platform: cluster(t, ""), Config: slices.Concat(plainModel, settings)}
}

func endsOf(job replay.JobResult) []float64 {
	ends := make([]float64, len(job.Ranks))
	for r, rank := range job.Ranks {
		ends[r] = rank.End
	}
	return ends
}

func run(t testing.TB, trace *tracing.Trace, options replay.Options) []float64 {
	t.Helper()
	result, err := replay.Run(t.Context(), trace, options)
	if err != nil {
		t.Fatal(err)
	}
	return endsOf(result.Jobs[0])
}

func near(got, want []float64, tolerance float64) bool {
	return slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= tolerance })
}

func wantEnds(t testing.TB, got []float64, want ...float64) {
	t.Helper()
	if !near(got, want, 1e-12) {
		t.Errorf("ranks end at %.12f, not %.12f", got, want)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
}
