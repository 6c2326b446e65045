package smpirun

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/platform"
)

func TestParse(t *testing.T) {
	c, err := Parse([]string{"-np", "4", "--cfg=smpi/os:0:1:0;9:2:0 smpi/init:2,smpi/hostfile:wins", "-machinefile", "hosts",
		"-platform", "my site, v2.xml", "-replay", "-trace", "replayer", "--cfg=smpi/init:3", "-map"})
	if err != nil {
		t.Fatal(err)
	}
	if c.Ranks != 4 || c.Hostfile != "wins" || c.Platform != "my site, v2.xml" || c.Trace != "-trace" || c.Map {
		t.Errorf("got %+v", c)
	}
	if want := []string{"smpi/os:0:1:0;9:2:0", "smpi/init:2", "smpi/init:3"}; !slices.Equal(c.Config, want) {
		t.Errorf("got the settings %q, want %q", c.Config, want)
	}
	if got := c.InitDelay([]platform.Setting{{Key: "smpi/init", Value: "1"}}); got != 3 {
		t.Errorf("got a delay of %v, want 3", got)
	}
	if len(c.Notes) != 1 || !strings.Contains(c.Notes[0], `"replayer -map"`) {
		t.Errorf("got the notes %q", c.Notes)
	}
}

// logged returns what one verbose line and one of priority info print on standard output and on standard error.
func logged(t *testing.T, l *Log) (string, string) {
	var stdout, stderr strings.Builder
	if err := l.Open(&stdout, &stderr, func(string) (io.Writer, error) { return io.Discard, nil }); err != nil {
		t.Fatal(err)
	}
	l.print(&entry{actionOrigin, actor{"node", 0, 1}, 0.5, "a"})
	l.print(&entry{endOrigin, actor{"node", 0, 1}, 0.5, "b"})
	if err := l.Flush(); err != nil {
		t.Fatal(err)
	}
	return stdout.String(), stderr.String()
}

const defaultLine = "[node:0:(1) 0.500000] [smpi_replay/INFO] b\n"

var logCases = []struct{ controls, stdout, stderr string }{
	{"", "", defaultLine},
	{"surf.thresh:debug surf.fmt:%m", "", defaultLine},
	{"root.thres:critical", "", ""},
	{"root.thresh:error smpi.t=Verbose root.fmt:%m", "", "ab"},
	{"smpi_replay.fmt:%.12r|%8.2h|%.3i|%%%e%m%n", "", "0.500000000000|      no|001|% b\n"},
	{"root.fmt:%m smpi_replay.app:stdout", defaultLine, ""},
	{"root.app:stdout smpi_replay.fmt:%m", "", "b"},
	{"smpi_replay.fmt:%m smpi_replay.add:yes", "", "b" + defaultLine},
	{"smpi_replay.add:no", "", ""},
	{"root.:critical", "", ""},
	{"root.:critical smpi.t:none root.f:%m", "", "ab"},
	{"smpi.f:%m smpi.ap:stdout smpi.a:1", "b", defaultLine},
}

func TestLog(t *testing.T) {
	for _, c := range logCases {
		l := newLog()
		if err := l.configure(c.controls); err != nil {
			t.Fatal(err)
		}
		if stdout, stderr := logged(t, l); stdout != c.stdout || stderr != c.stderr {
			t.Errorf("%s: got %q and %q, want %q and %q", c.controls, stdout, stderr, c.stdout, c.stderr)
		}
	}
}

// FuzzParse takes a command line with one argument on each line.
func FuzzParse(f *testing.F) {
	for _, c := range logCases {
		f.Add("--log=" + c.controls)
	}
	f.Add("-np\n2\n-trace-ti\n--cfg=tracing/precision:3,a:b\nprogram")
	f.Fuzz(func(t *testing.T, line string) {
		c, err := Parse(append([]string{"-replay", "trace"}, strings.Split(line, "\n")...))
		if err != nil || c.Help || c.Version {
			return
		}
		// Package fmt marks a format that it cannot follow with "%!".
		if out := fmt.Sprint(logged(t, c.Log)); strings.Contains(out, "%!") && !strings.Contains(line, "!") {
			t.Errorf("got %q", out)
		}
	})
}
