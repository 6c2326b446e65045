package main

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
)

const preciseLayout = "--log=smpi_replay.fmt:%.12r|%i|%m%n"

// A logLine is a line in preciseLayout. Its text ends in a number of seconds, which is kept apart.
type logLine struct {
	date, seconds float64
	pid           int
	text          string
}

// parseLog returns the lines in preciseLayout, pid by pid.
func parseLog(t *testing.T, log string) (lines []logLine) {
	t.Helper()
	for text := range strings.Lines(log) {
		parts := strings.Split(strings.TrimSpace(text), "|")
		if len(parts) != 3 {
			continue
		}
		last := strings.LastIndexByte(parts[2], ' ')
		date, dateErr := strconv.ParseFloat(parts[0], 64)
		pid, pidErr := strconv.Atoi(parts[1])
		seconds, secondsErr := strconv.ParseFloat(parts[2][last+1:], 64)
		if err := cmp.Or(dateErr, pidErr, secondsErr); err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		lines = append(lines, logLine{date, seconds, pid, parts[2][:last]})
	}
	slices.SortStableFunc(lines, func(a, b logLine) int { return cmp.Compare(a.pid, b.pid) })
	return lines
}

// Each rank of this trace ends at a date of its own, so that it is certain which one logs the end.
var typedTrace = map[string]string{
	"cluster.xml": clusterXML(`bb_bw="200MBps" bb_lat="10us"`),
	"hosts":       "h5:2\nh3\n",
	"watts.xml":   strings.Replace(clusterXML(""), "/>", `><prop id="wattage_per_state" value="100:120:200"/></cluster>`, 1),
	"two":         "h5\nh3\n",
	"index.txt":   "0.txt\n1.txt\n2.txt\n",
	"0.txt": "0 init\n# a comment\n0   compute\t1e6  \n0 send 1 0 1e5\n0 isend 2 3 10 0\n0 wait 0 2 3\n0 location a.c 12\n0 comm_size 3\n" +
		"0 sendRecv 10 1 10 1 0 0\n0 barrier\n0 bcast 100 1 0 \n0 reduce 100 1e5\n0 alltoallv 3 1 1 1 3 1 1 1\n0 finalize\n",
	"1.txt": "1 init\n1 recv 0 0 100000 6\n1 waitall\n1 sendRecv 10 0 10 0 0 0\n1 barrier\n1 bcast 100 1 0 \n1 reduce 100 1e5\n" +
		"1 alltoallv 3 1 1 1 3 1 1 1\n1 compute 3333333\n1 finalize\n",
	"2.txt": "2 init\n2 sleep 0.5\n2 irecv 0 3 10 0\n2 test 0 2 3\n2 wait 0 2 3\n2 barrier\n2 bcast 100 1 0 \n2 reduce 100 1e5\n" +
		"2 alltoallv 3 1 1 1 3 1 1 1\n2 sleep 0.001\n2 finalize\n",
}

func TestSmpirunPrintsWhatSimGridPrints(t *testing.T) {
	smpirun := testenv.Need(t, "smpirun")
	dir := folderWith(t, typedTrace)
	const verbose = "--log=smpi_replay.thresh:verbose"
	for name, args := range map[string][]string{
		"plain":        {"-np", "3"},
		"map":          {"-machinefile", "hosts", "-map", "-quiet"},
		"timed":        {"-hostfile", "hosts", verbose},
		"no location":  {"-n", "3", "--log=no_loc smpi_replay.t=VERBOSE"},
		"every field":  {"-hostfile", "hosts", "-map", verbose, "--log=root.fmt:[%10.6r]%e(%i:%a@%h)%e%12c|%.3p|%.3i|%d|%l|%F|%L|%M|%%|%m%n"},
		"two layouts":  {"-np", "3", "--log=smpi.fmt:%m%n", "--log=smpi.add:yes"},
		"other stream": {"-np", "3", "--log=root.thres:critical", verbose, "--log=smpi_replay.app:stdout"},
		"short keys":   {"-np", "3", "--log=root.:critical", "--log=smpi.=info", "--log=smpi.f:%m%n", "--log=smpi.ap:stdout", "--log=smpi.a:On"},
		"energy":       {"-hostfile", "hosts", "-platform", "watts.xml", "--cfg=plugin:host_energy", "--log=kernel.fmt:%r|%c|%l|%M|%m%n"},
		"wrapping":     {"-np", "3", "-hostfile", "two", "-map", "--log=root.fmt:%c|%l|%M|%m%n"},
		"settings":     {"-np", "3", verbose, "--cfg=smpi/init:1 smpi/test:0.01", "--cfg=smpi/os:0:1e-3:0,smpi/host-speed:1Gf"},
		"barrier":      {"-np", "3", verbose, "--cfg=smpi/finalization-barrier:yes", "--log=root.fmt:%r%e%m%n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			args := slices.Concat([]string{"-no-privatize", "-replay", "index.txt", "-platform", "cluster.xml",
				"--log=xbt_cfg.thresh:warning", "--log=smpi_config.thresh:warning"}, fullSolver, args)
			wantOut, wantLog := execute(t, dir, append([]string{smpirun}, args...)...)
			gotOut, gotLog := execute(t, dir, append([]string{"retrace", "smpirun"}, args...)...)
			if !strings.Contains(wantOut+wantLog, "Simulation time") {
				t.Fatalf("SimGrid printed no time:\n%s%s", wantOut, wantLog)
			}
			// Lines of one date come in an order of each simulator's own.
			sorted := func(text string) []string { return slices.Sorted(strings.Lines(text)) }
			if !slices.Equal(sorted(gotOut), sorted(wantOut)) || !slices.Equal(sorted(gotLog), sorted(wantLog)) {
				t.Errorf("got\n%s\nand on standard error\n%s\nwant\n%s\nand\n%s", gotOut, gotLog, wantOut, wantLog)
			}
		})
	}
}

func TestSmpirunTimesEachActionAsSimGridDoes(t *testing.T) {
	smpirun := testenv.Need(t, "smpirun")
	for name, ranks := range map[string]string{"stencil": "16", "pipeline": "8", "transpose": "8"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := testenv.Root("testdata", name)
			args := append([]string{"-no-privatize", "-np", ranks, "-replay", "trace.txt", "-platform", "../cluster.xml",
				"-hostfile", "../hostfile", "--log=smpi_replay.thresh:verbose", preciseLayout}, fullSolver...)
			_, wantLog := execute(t, dir, append([]string{smpirun}, args...)...)
			_, gotLog := execute(t, dir, append([]string{"retrace", "smpirun"}, args...)...)
			got, want := parseLog(t, gotLog), parseLog(t, wantLog)
			if len(got) != len(want) || len(want) < 100 {
				t.Fatalf("got %d lines, want %d", len(got), len(want))
			}
			for i := range want {
				// A duration has six decimals, so two that are as good as equal may round apart.
				if a, b := got[i], want[i]; a.text != b.text || !sameDate(a.date, b.date) || max(a.seconds-b.seconds, b.seconds-a.seconds) > 1.5e-6 {
					t.Fatalf("got %+v, want %+v", a, b)
				}
			}
		})
	}
}

func TestSimGridReplaysTheRetraceOfSmpirun(t *testing.T) {
	smpirun := testenv.Need(t, "smpirun")
	dir := folderWith(t, typedTrace)
	common := append([]string{"-no-privatize", "-platform", "cluster.xml", "-hostfile", "hosts", preciseLayout}, fullSolver...)
	for _, oneFile := range []string{"no", "yes"} {
		_, ours := execute(t, dir, append([]string{"retrace", "smpirun", "-replay", "index.txt", "-trace-ti", "-trace-file", "out/" + oneFile,
			"--cfg=tracing/smpi/format/ti-one-file:" + oneFile}, common...)...)
		_, theirs := execute(t, dir, append([]string{smpirun, "-replay", "out/" + oneFile}, common...)...)
		if got, want := parseLog(t, ours), parseLog(t, theirs); len(got) != 1 || len(want) != 1 || !sameDate(got[0].date, want[0].date) {
			t.Errorf("got %v, and SimGrid %v", got, want)
		}
	}
}
