package mpicc

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
)

// fakeCompiler puts on the path an mpicc that copies its source, and returns it and the log of its runs.
func fakeCompiler(t *testing.T) (path, log string) {
	dir := filepath.Join(t.TempDir(), "my tools")
	path = filepath.Join(dir, "mpicc")
	log = filepath.Join(dir, "log")
	t.Setenv("XDG_CACHE_HOME", filepath.Join(dir, "cache"))
	t.Setenv("HOME", dir)
	t.Setenv("PATH", dir)
	t.Setenv("LOG", log)
	const script = `#!/bin/sh
[ -z "$BROKEN" ] || exit 1
if [ "$1" = -show ]; then [ -z "$MODULE" ] && echo "cc $LIBRARY"; exit; fi
if [ "$1" = -E ]; then echo "# 1 $MODULE/mpi.h"; exit; fi
echo run >>"$LOG"
read -r text <"$4"
if [ "$text" = bad ]; then echo "$4:1: error: bad" >&2; exit 1; fi
echo "$text" >"$3"
`
	if err := os.Mkdir(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(script), 0o777); err != nil {
		t.Fatal(err)
	}
	return path, log
}

func program(text string) Target {
	return Target{Name: "probe", Sources: fstest.MapFS{"main.c": {Data: []byte(text + "\n")}}}
}

func build(t *testing.T, command, text string) string {
	path, err := Build(t.Context(), command, program(text))
	if built, _ := os.ReadFile(path); err != nil || string(built) != text+"\n" {
		t.Errorf("built %q of %q: %v", built, text, err)
	}
	return path
}

func TestManyRanksCompileOnce(t *testing.T) {
	compiler, log := fakeCompiler(t)
	var ranks sync.WaitGroup
	for range 8 {
		ranks.Go(func() { build(t, compiler, "one") })
	}
	ranks.Wait()
	if runs, _ := os.ReadFile(log); string(runs) != "run\n" {
		t.Errorf("the compiler's log is %q", runs)
	}
}

func TestBuildsAreKeptBySourceAndLibrary(t *testing.T) {
	compiler, _ := fakeCompiler(t)
	first := build(t, "", "one")
	if build(t, "", "two") == first {
		t.Error("two sources share a build")
	}
	t.Setenv("LIBRARY", "-lmpich")
	second := build(t, "", "one")
	if second == first {
		t.Error("two libraries share a build")
	}
	if err := os.Remove(compiler); err != nil {
		t.Fatal(err)
	}
	if got := build(t, "", "one"); !strings.HasSuffix(got, second) {
		t.Errorf("a host without a compiler got %s, want %s", got, second)
	}
}

func TestACompilerWithoutShowIsKnownByItsHeader(t *testing.T) {
	_, log := fakeCompiler(t)
	t.Setenv("MODULE", "old")
	old := build(t, "", "one")
	t.Setenv("MODULE", "new")
	current := build(t, "", "one")
	if current == old || build(t, "", "one") != current {
		t.Errorf("two modules have the builds %s and %s", old, current)
	}
	if _, err := BuildAll(t.Context(), Options{Afresh: true}, program("one")); err != nil {
		t.Fatal(err)
	}
	if runs, _ := os.ReadFile(log); string(runs) != "run\nrun\nrun\n" {
		t.Errorf("after two modules and a build afresh, the compiler's log is %q", runs)
	}
	t.Setenv("BROKEN", "on compute nodes")
	if got := build(t, "", "one"); !strings.HasSuffix(got, current) {
		t.Errorf("a host whose compiler does not work got %s, want %s", got, current)
	}
}

func TestFailuresGiveCauseAndRemedy(t *testing.T) {
	fakeCompiler(t)
	for command, want := range map[string]string{"": "main.c:1: error: bad", "absent": `"absent" was not found`} {
		_, err := Build(t.Context(), command, program("bad"))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "--mpicc") {
			t.Errorf("%q: got %v, want %s", command, err, want)
		}
	}
}
