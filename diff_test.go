package retrace_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/tracing/diff"
)

func TestDiffQuotesBothLinesAndCountsSpelling(t *testing.T) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	fmt.Fprint(zipper, "# a title\n0 init\r\n0 COMPUTE 1000\n0 bcast 5 1\n0  finalize\n")
	other := filepath.Join(t.TempDir(), "other.txt.gz")
	if zipper.Close() != nil || os.WriteFile(other, packed.Bytes(), 0o600) != nil {
		t.Fatal("cannot write", other)
	}
	c, err := retrace.Diff(t.Context(), write(t, "t.txt", "0 init|0 compute 1e3|0 bcast 5|0 barrier|0 finalize"), other, retrace.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, d := range c.Differences {
		got = append(got, fmt.Sprintf("%s*%d %q %q", d.Class, d.Count, d.Trace.Text, d.Other.Text))
	}
	want := []string{`real*1 "0 barrier" ""`, `pid*1 "0 bcast 5" "0 bcast 5 1"`, `spelling*2 "0 compute 1e3" "0 COMPUTE 1000"`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDiffRefusesBadLines(t *testing.T) {
	_, err := retrace.Diff(t.Context(), write(t, "a.txt", "0 init"), write(t, "b.txt", "0 barrier|0 barier"), retrace.LoadOptions{})
	if err == nil || !strings.Contains(err.Error(), "b.txt:2") {
		t.Errorf("got %v", err)
	}
}

func TestDiffNamesThePIDsInSimGridsRetrace(t *testing.T) {
	smpirun := testenv.Need(t, "smpirun")
	const ranks = 4
	var text strings.Builder
	for r := range ranks {
		names := strings.NewReplacer("SELF", fmt.Sprint(r), "NEXT", fmt.Sprint((r+1)%ranks), "LAST", fmt.Sprint((r+ranks-1)%ranks))
		for _, line := range []string{
			"init", "compute 1234567.8", "sendRecv 100 NEXT 100 LAST 0 0", "location ring.c 12", "irecv LAST 4 1e3", "send NEXT 4 1e3",
			"compute 1e9", "test LAST SELF 4", "wait LAST SELF 4", "waitall", "sendRecv 8 LAST 8 NEXT 1 1", "bcast 10", "finalize",
		} {
			fmt.Fprintln(&text, r, names.Replace(line))
		}
	}
	path := write(t, "ring.txt", text.String())
	platform := write(t, "platform.xml", `<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1"><cluster id="c" prefix="n" suffix="" radical="0-3" speed="1Gf" bw="1GBps" lat="10us"/></platform>`)
	command := exec.CommandContext(t.Context(), smpirun, "-no-privatize", "-np", fmt.Sprint(ranks), "-platform", platform,
		"-replay", write(t, "index", path+"|"), "-trace-ti", "-trace-file", "again.txt")
	command.Dir = t.TempDir()
	if log, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	again := filepath.Join(command.Dir, "again.txt")
	c, err := retrace.Diff(t.Context(), path, again, retrace.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if c.Real != 0 || c.PID != 2*ranks || c.Spelling == 0 || !strings.Contains(c.Differences[0].Cause, "sendRecv, the second trace has pids") {
		t.Errorf("got %+v", c)
	}

	original, _, err := retrace.Load(t.Context(), path, retrace.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	mended, findings, err := retrace.Load(t.Context(), again, retrace.LoadOptions{})
	if err != nil || len(findings) != 1 || findings[0].Code != "pid-in-sendrecv" {
		t.Fatalf("loading the re-trace gives %v and %v", findings, err)
	}
	if c := diff.Traces(original, mended, diff.Options{}); !c.Equivalent() {
		t.Errorf("the mended re-trace differs: %v", c.Differences)
	}
}
