package main

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
)

func clusterXML(attributes string) string {
	return `<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="c" prefix="h" suffix="" radical="0-23" speed="1Gf" bw="125MBps" lat="50us" ` + attributes + `/>
</platform>
`
}

func TestDisjointJobsTakeTheirTimeAlone(t *testing.T) {
	stencil, transpose := testenv.Root("testdata", "stencil", "trace.txt"), testenv.Root("testdata", "transpose", "trace.txt")
	const start = 0.0625
	dir := folderWith(t, map[string]string{
		"cluster.xml": clusterXML(""),
		"jobs.ini": fmt.Sprintf("[stencil]\ntrace = %s\nhosts = h[0-15]\n[transpose]\ntrace = %s\nhosts = h[16-23]\nstart = %v\n",
			stencil, transpose, start),
	})
	_, want := replayed(t, dir, stencil, "--platform", "cluster.xml")
	_, alone := replayed(t, dir, transpose, "--platform", "cluster.xml")
	for _, end := range alone {
		want = append(want, start+end)
	}
	result, ends := replayed(t, dir, "--jobs", "jobs.ini", "--platform", "cluster.xml")
	wantDates(t, ends, want)
	if len(result.Jobs) != 2 || result.Jobs[0].End <= start {
		t.Fatalf("the jobs do not overlap: %+v", result.Jobs)
	}
	for _, job := range result.Jobs {
		if math.Abs(job.Slowdown-1) > 1e-6 {
			t.Errorf("%s has a slowdown of %v", job.Name, job.Slowdown)
		}
	}
}

// ring returns the lines of a job of four ranks that pass blocks round, numbered from first.
func ring(first, bytes int, start float64) string {
	var b strings.Builder
	for r := range 4 {
		me, next, previous := first+r, first+(r+1)%4, first+(r+3)%4
		fmt.Fprintf(&b, "%d init\n%d sleep %v\n", me, me, start)
		for step := range 3 {
			fmt.Fprintf(&b, "%d compute %d\n%d irecv %d %d %d\n%d isend %d %d %d\n%d waitall\n",
				me, (r+1)*1e6, me, previous, step, bytes*(previous-first+1), me, next, step, bytes*(r+1), me)
		}
		fmt.Fprintf(&b, "%d finalize\n", me)
	}
	return b.String()
}

func TestJobsThatShareALinkMatchSimGridOnOneTrace(t *testing.T) {
	smpirun := testenv.Need(t, "smpirun")
	dir := folderWith(t, map[string]string{
		"cluster.xml": clusterXML(`bb_bw="200MBps" bb_lat="10us"`),
		"hosts":       "h0\nh1\nh2\nh3\nh4\nh5\nh6\nh7\n",
		"jobs.ini":    "[a]\ntrace = a.txt\nhosts = h[0-3]\n[b]\ntrace = b.txt\nhosts = h[4-7]\nstart = 15ms\n",
		"a.txt":       ring(0, 1e6, 0),
		"b.txt":       ring(0, 7e5, 0),
		"both.txt":    ring(0, 1e6, 0) + ring(4, 7e5, 0.015),
		"index.txt":   "both.txt\n",
	})
	_, log := execute(t, dir, append([]string{smpirun, "-no-privatize", "-replay", "index.txt", "-platform", "cluster.xml", "-hostfile", "hosts",
		"--log=smpi_replay.thresh:verbose", preciseLayout}, fullSolver...)...)
	want := make([]float64, 8)
	for _, line := range parseLog(t, log) {
		want[line.pid-1] = line.date
	}
	result, ends := replayed(t, dir, "--jobs", "jobs.ini", "--platform", "cluster.xml")
	wantDates(t, ends, want)

	for i, name := range []string{"a.txt", "b.txt"} {
		alone, _ := replayed(t, dir, name, "--platform", "cluster.xml")
		job := result.Jobs[i]
		if want := (job.End - job.Start) / alone.SimulatedTime; want < 1.2 || math.Abs(job.Slowdown-want) > 1e-6 {
			t.Errorf("%s has a slowdown of %v, want %v, and that well above 1", job.Name, job.Slowdown, want)
		}
	}
}
