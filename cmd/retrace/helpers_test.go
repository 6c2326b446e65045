package main

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// pythonExit ends a script without Python's shutdown, in which a thread of pyarrow now and then waits for ever.
const pythonExit = "\nimport os, sys\nsys.stdout.flush()\nos._exit(0)"

// fullSolver keeps SimGrid's links within their bandwidth, which its default solver does not always do.
var fullSolver = []string{"--cfg=network/optim:Full", "--cfg=network/maxmin-selective-update:no"}

// execute runs a program, which must succeed, in a folder. TestMain has put retrace on the path.
func execute(t *testing.T, dir string, words ...string) (stdout, stderr string) {
	t.Helper()
	var out, log bytes.Buffer
	command := exec.CommandContext(t.Context(), words[0], words[1:]...)
	command.Dir, command.Stdout, command.Stderr = dir, &out, &log
	if err := command.Run(); err != nil {
		t.Fatalf("%q: %v\n%s%s", words, err, &out, &log)
	}
	return out.String(), log.String()
}

// folderWith returns a new folder that holds the given files.
func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func readFile(t testing.TB, elements ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(elements...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// replayed runs retrace replay, and returns its result and the end of each rank.
func replayed(t *testing.T, dir string, args ...string) (replayJSON, []float64) {
	t.Helper()
	stdout, _ := execute(t, dir, append([]string{"retrace", "replay", "--json"}, args...)...)
	var result struct {
		replayJSON
		Ranks []struct{ End float64 }
	}
	if err := json.Unmarshal([]byte(stdout), &result); err != nil {
		t.Fatalf("%v in %s", err, stdout)
	}
	var ends []float64
	for _, rank := range result.Ranks {
		ends = append(ends, rank.End)
	}
	return result.replayJSON, ends
}

// sameDate allows for the precision of SimGrid's clock and of its log.
func sameDate(a, b float64) bool { return math.Abs(a-b) <= 2e-9+1e-9*math.Abs(b) }

func wantDates(t *testing.T, got, want []float64) {
	t.Helper()
	if len(want) == 0 || !slices.EqualFunc(got, want, sameDate) {
		t.Errorf("got the dates %v\nwant          %v", got, want)
	}
}
