package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
)

// A sweepDesk is a folder with a trace and a platform, in which a test runs the program.
type sweepDesk struct {
	*testing.T
	dir string
}

func newSweepDesk(t *testing.T, name string) sweepDesk {
	d := sweepDesk{t, filepath.Join(t.TempDir(), name)}
	d.must(os.CopyFS(d.dir, os.DirFS(testenv.Root("testdata", "transpose"))))
	for _, file := range []string{"cluster.xml", "hostfile"} {
		content, err := os.ReadFile(testenv.Root("testdata", file))
		d.must(err)
		d.write(file, string(content))
	}
	return d
}

func (d sweepDesk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d sweepDesk) path(name string) string { return filepath.Join(d.dir, name) }

func (d sweepDesk) write(name, content string) {
	d.must(os.WriteFile(d.path(name), []byte(content), 0o666))
}

// edit writes a file that is another with one text replaced.
func (d sweepDesk) edit(from, to, old, replacement string) {
	d.Helper()
	content, err := os.ReadFile(d.path(from))
	d.must(err)
	if !bytes.Contains(content, []byte(old)) {
		d.Fatalf("%s has no %q", from, old)
	}
	d.write(to, strings.Replace(string(content), old, replacement, 1))
}

// points returns the names in a dataset that its readers do not skip.
func (d sweepDesk) points(dataset string) (names []string) {
	entries, _ := os.ReadDir(d.path(dataset))
	for _, entry := range entries {
		if !strings.ContainsAny(entry.Name()[:1], "._") {
			names = append(names, entry.Name())
		}
	}
	return names
}

// A sweepRun is a sweep that has been started.
type sweepRun struct {
	sweepDesk
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
}

func (d sweepDesk) start(args ...string) *sweepRun {
	r := &sweepRun{sweepDesk: d, cmd: exec.CommandContext(d.Context(), "retrace", append([]string{"sweep"}, args...)...)}
	r.cmd.Dir, r.cmd.Stdout, r.cmd.Stderr = d.dir, &r.stdout, &r.stderr
	d.must(r.cmd.Start())
	return r
}

// end waits for a sweep that must exit with a status, and say some things on stderr.
func (r *sweepRun) end(status int, said ...string) *sweepRun {
	r.Helper()
	if err := r.cmd.Wait(); !errors.As(err, new(*exec.ExitError)) {
		r.must(err)
	}
	lacking := slices.ContainsFunc(said, func(text string) bool { return !strings.Contains(r.stderr.String(), text) })
	if got := r.cmd.ProcessState.ExitCode(); got != status || lacking {
		r.Fatalf("%q: status %d; want %d and %q in:\n%s", r.cmd.Args, got, status, said, &r.stderr)
	}
	return r
}

type sweepPoint struct {
	Platform, Hostfile        string
	Config                    []string
	Bandwidth, Latency, Speed float64
	SimulatedTime             float64 `json:"simulated_time"`
	Point, Error              string
}

// equalsReplays checks what a sweep with --json did, and holds each of its times to a replay of its own.
func (r *sweepRun) equalsReplays(replayed, reused, failed int) []sweepPoint {
	r.Helper()
	var report struct {
		Trace                    string
		Replayed, Reused, Failed int
		Points                   []sweepPoint
	}
	r.must(json.Unmarshal(r.stdout.Bytes(), &report))
	got, want := [...]int{report.Replayed, report.Reused, report.Failed, len(report.Points)}, [...]int{replayed, reused, failed, replayed + reused + failed}
	if got != want {
		r.Fatalf("replayed, reused, failed, in all: %v, want %v\n%s", got, want, &r.stderr)
	}
	trace, _, err := retrace.Load(r.Context(), r.path(report.Trace), retrace.LoadOptions{})
	r.must(err)
	for _, p := range report.Points {
		if p.Error != "" {
			continue
		}
		options := replay.Options{Config: p.Config, Scale: replay.Scale{Bandwidth: p.Bandwidth, Latency: p.Latency, Speed: p.Speed}}
		if p.Platform != "" {
			options.Platform, err = platform.Load(r.path(p.Platform))
			r.must(err)
		}
		if p.Hostfile != "" {
			options.Hosts, err = options.Platform.LoadHostfile(r.path(p.Hostfile))
			r.must(err)
		}
		single, err := replay.Run(r.Context(), trace, options)
		r.must(err)
		if p.SimulatedTime != single.SimulatedTime {
			r.Errorf("%+v: a single replay gives %v", p, single.SimulatedTime)
		}
	}
	return report.Points
}

// pandasSees checks that pandas reads a dataset as just these points.
func (d sweepDesk) pandasSees(dataset string, points []sweepPoint) {
	d.Run("pandas", func(t *testing.T) {
		const program = `
import json, sys, pandas
frame = pandas.read_parquet(sys.argv[1])
rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
print(json.dumps([dict(row, config=(row["config"] or "").split()) for row in rows]))`
		cmd := exec.Command(testenv.Python(t, "pandas, pyarrow"), "-c", program+pythonExit, d.path(dataset))
		cmd.Stderr = t.Output()
		out, err := cmd.Output()
		var rows []sweepPoint
		if err := errors.Join(err, json.Unmarshal(out, &rows)); err != nil {
			t.Fatal(err)
		}
		byID := func(a, b sweepPoint) int { return strings.Compare(a.Point, b.Point) }
		slices.SortFunc(rows, byID)
		if want := slices.SortedFunc(slices.Values(points), byID); !reflect.DeepEqual(rows, want) {
			t.Errorf("pandas reads\n%+v\nwant\n%+v", rows, want)
		}
	})
}

func TestSweepEqualsSingleReplays(t *testing.T) {
	d := newSweepDesk(t, "desk")
	d.edit("cluster.xml", "thin.xml", "40Gbps", "15Gbps")
	d.write("packed", "node-0:4\nnode-1:4\n")
	grid := []string{
		"trace.txt", "--json", "--platform=cluster.xml", "--platform=thin.xml", "--hostfile=hostfile", "--hostfile=packed",
		"--cfg=smpi/bw-factor:0:1;65472:0.5", "--cfg=smpi/bw-factor:0:0.9", "--cfg=network/crosstraffic:0",
		"--latency=1,3", "--speed=0.5,1", "--bandwidth=1,2",
	}
	points := d.start(grid...).end(0).equalsReplays(64, 0, 0)
	times := map[float64]bool{}
	for _, p := range points {
		times[p.SimulatedTime] = true
	}
	if len(times) != len(points) {
		t.Errorf("%d different times among %d points: some axis has no effect", len(times), len(points))
	}
	points = d.start(append(grid, "--bandwidth=4")...).end(0).equalsReplays(32, 64, 0)
	// Points with nulls join the same table.
	points = append(points, d.start("trace.txt", "--json").end(0).equalsReplays(1, 0, 0)...)
	d.pandasSees("sweep", points)
}

// A factor must mean what the same change in the platform's file does.
func TestSweepFactorsEqualAnEditedPlatform(t *testing.T) {
	d := newSweepDesk(t, "desk")
	d.edit("cluster.xml", "scaled.xml", `speed="10Gf"`, `speed="5Gf"`)
	d.edit("scaled.xml", "scaled.xml", `bw="10Gbps" lat="2us" bb_bw="40Gbps" bb_lat="1us"`, `bw="40Gbps" lat="4us" bb_bw="160Gbps" bb_lat="2us"`)
	scaled := d.start("trace.txt", "--json", "--platform=cluster.xml", "--speed=0.5", "--bandwidth=4", "--latency=2").end(0).equalsReplays(1, 0, 0)
	edited := d.start("trace.txt", "--json", "--platform=scaled.xml").end(0).equalsReplays(1, 0, 0)
	if ratio := scaled[0].SimulatedTime / edited[0].SimulatedTime; !(ratio > 1-1e-12 && ratio < 1+1e-12) {
		t.Errorf("factors give %v, the file %v", scaled[0].SimulatedTime, edited[0].SimulatedTime)
	}
}

func TestSweepResumesAfterKill(t *testing.T) {
	const size = 400
	d := newSweepDesk(t, "desk")
	grid := []string{"trace.txt", "--json", "--platform=cluster.xml"}
	for i := range size {
		grid = append(grid, fmt.Sprint("--bandwidth=", 1+float64(i)/16))
	}
	for range 3 {
		before := len(d.points("sweep"))
		killed := d.start(append(grid, "--workers=2")...)
		for deadline := time.Now().Add(time.Minute); len(d.points("sweep")) < before+3 && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		d.must(killed.cmd.Process.Kill())
		killed.end(-1)
	}
	kept := len(d.points("sweep"))
	if kept == 0 || kept == size {
		t.Fatalf("the kills left %d points of %d", kept, size)
	}
	d.pandasSees("sweep", d.start(grid...).end(0).equalsReplays(size-kept, kept, 0))
}

func TestSweepFollowsEditsInPlace(t *testing.T) {
	d := newSweepDesk(t, "desk")
	d.write("speed.txt", "0 1\n0.001 0.5\n")
	d.write("two.xml", `<platform version="4.1"><zone id="z" routing="Full">
<host id="node-0" speed="1Gf" speed_file="speed.txt"/><host id="node-1" speed="1Gf"/>
<link id="l" bandwidth="1GBps" latency="1us"/><route src="node-0" dst="node-1"><link_ctn id="l"/></route>
</zone></platform>`)
	d.write("hostfile", "node-0\nnode-1\n")
	grid := []string{"trace.txt", "--json", "--platform=cluster.xml", "--platform=two.xml", "--hostfile=hostfile", "--speed=1,2"}
	d.start(grid...).end(0).equalsReplays(4, 0, 0)
	for _, c := range []struct {
		file, old, edited, said string
		outdated                int
	}{
		{"cluster.xml", "40Gbps", "4Gbps", "the platform cluster.xml has changed: moved 2 points", 2},
		{"speed.txt", "0.5", "0.1", "the platform two.xml has changed: moved 2 points", 2},
		{"hostfile", "node-0\n", "node-0:3\n", "the hostfile hostfile has changed: moved 4 points", 4},
		{"ranks/3.txt", "3 finalize", "3 compute 1e9\n3 finalize", "the trace trace.txt has changed: moved 4 points", 4},
	} {
		d.edit(c.file, c.file, c.old, c.edited)
		d.start(grid...).end(0, c.said).equalsReplays(c.outdated, 4-c.outdated, 0)
		if names := d.points("sweep"); len(names) != 4 {
			t.Errorf("after an edit of %s the dataset holds %q", c.file, names)
		}
		d.edit(c.file, c.file, c.edited, c.old)
		d.start(grid...).end(0, c.said).equalsReplays(0, 4, 0)
	}
	// Contents count, not names: the rows follow a file that has moved.
	d.must(os.Rename(d.path("two.xml"), d.path("pair.xml")))
	grid[3] = "--platform=pair.xml"
	d.pandasSees("sweep", d.start(grid...).end(0).equalsReplays(0, 4, 0))
}
