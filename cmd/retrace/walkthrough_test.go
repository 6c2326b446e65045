package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
)

// TestWalkthrough runs the page's commands in one shell, and checks what the page concludes from them.
func TestWalkthrough(t *testing.T) {
	tools := mpiTools(t, "openmpi")
	python := testenv.Python(t, "pandas, pyarrow")
	page, err := os.ReadFile(testenv.Root("docs", "walkthrough.md"))
	if err != nil {
		t.Fatal(err)
	}
	var pivot string
	script := "python3() { command \"$PYTHON\" \"$1\" \"$2$EXIT\"; }\n"
	for _, block := range regexp.MustCompile("(?ms)^```sh\n(.*?)^```").FindAllSubmatch(page, -1) {
		script += string(block[1])
		if strings.Contains(string(block[1]), "pivot") {
			pivot = string(block[1])
		}
	}
	script += pivot // once more, after the later steps
	clone := t.TempDir()
	if err := os.CopyFS(filepath.Join(clone, "testdata"), os.DirFS(testenv.Root("testdata"))); err != nil {
		t.Fatal(err)
	}
	shell := exec.CommandContext(t.Context(), "sh", "-euc", script)
	shell.Dir, shell.Env = clone, append(os.Environ(), "PYTHON="+python, "EXIT="+pythonExit, "PATH="+tools+":"+os.Getenv("PATH"))
	out, err := shell.CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"transpose: 0 cells are out of place", "cluster_backbone", "transpose.c:", "10 points: 10 replayed"} {
		if !strings.Contains(string(out), want) {
			t.Errorf("the output lacks %q", want)
		}
	}
	for file, want := range map[string]string{"report.html": "cluster_backbone", "faster/_plot.svg": "Simulated time by bandwidth"} {
		if content, err := os.ReadFile(filepath.Join(clone, "walk", file)); !strings.Contains(string(content), want) {
			t.Errorf("%s lacks %q (%v)", file, want, err)
		}
	}
	speedup := func(point string) float64 {
		row := regexp.MustCompile(`(?m)^` + strings.ReplaceAll(point, " ", " +") + ` +\S+ +([\d.]+)`).FindSubmatch(out)
		if row == nil {
			t.Fatalf("no table has the point %s", point)
		}
		ratio, _ := strconv.ParseFloat(string(row[1]), 64)
		return ratio
	}
	bandwidth, latency, backbone := speedup("×1 ×2"), speedup("×0.5 ×1"), speedup("wide.xml")
	if !(bandwidth > backbone && backbone > latency && latency >= 1) {
		t.Errorf("speed-ups: bandwidth %v, backbone %v, latency %v; the page has them in falling order", bandwidth, backbone, latency)
	}
}
