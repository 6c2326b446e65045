package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/internal/unpack"
)

// launchers keep each library's ranks on this machine.
var launchers = map[string]string{
	"openmpi": "mpirun.openmpi --allow-run-as-root --oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1",
	"mpich":   "env UCX_TLS=self,sm mpiexec.mpich -launcher fork -localhost 127.0.0.1",
}

// mpiTools returns a folder whose mpirun, mpicc, mpicxx and mpif90 are those of a library.
func mpiTools(t testing.TB, library string) string {
	if runtime.GOOS != "linux" {
		t.Skip("programs are recorded only on Linux")
	}
	dir := t.TempDir()
	commands := map[string]string{"mpirun": "timeout 120 " + launchers[library]}
	for _, compiler := range []string{"mpicc", "mpicxx", "mpif90"} {
		commands[compiler] = testenv.Need(t, compiler+"."+library)
	}
	for name, command := range commands {
		if err := os.WriteFile(filepath.Join(dir, name), fmt.Appendf(nil, "#!/bin/sh\nexec %s \"$@\"\n", command), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// TestRecord runs testdata/record/*.txtar under each MPI library. They have what [TestScripts] has, the conditions
// [openmpi] and [mpich], the programs of $SOURCES and $TESTDATA/programs, and more commands:
//
//	text FILE     prints the file of a rank
//	actions FILE  prints the lines of a rank that are the same in every run
//	mpi4py        sets $PYTHON to an interpreter that has it
func TestRecord(t *testing.T) {
	for library := range launchers {
		t.Run(library, func(t *testing.T) {
			tools := mpiTools(t, library)
			cache := filepath.Join(t.TempDir(), "a cache: with blanks")
			if library == "mpich" {
				cache = t.TempDir()
			}
			testscript.Run(t, testscript.Params{
				Dir:                 "testdata/record",
				RequireExplicitExec: true,
				Setup: func(env *testscript.Env) error {
					env.Setenv("TESTDATA", testenv.Root("testdata"))
					env.Setenv("SOURCES", testenv.Root("measure", "record", "testdata"))
					env.Setenv("PATH", tools+":"+env.Getenv("PATH"))
					env.Setenv("HOME", env.WorkDir)
					env.Setenv("XDG_CACHE_HOME", cache)
					env.Values[testingKey{}] = env.T()
					return nil
				},
				Condition: func(name string) (bool, error) { return name == library, nil },
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"status":  scriptStatus,
					"need":    scriptNeed,
					"actions": scriptActions,
					"text":    scriptText,
					"mpi4py":  scriptMPI4Py,
				},
			})
		})
	}
}

func scriptMPI4Py(ts *testscript.TestScript, _ bool, _ []string) {
	python := testenv.Python(ts.Value(testingKey{}).(testing.TB), "mpi4py")
	ts.Setenv("PYTHON", python)
}

// unpacked returns the text of a rank's file, whose name may leave out ".zst".
func unpacked(ts *testscript.TestScript, name string) string {
	if _, err := os.Stat(ts.MkAbs(name)); err != nil {
		name += ".zst"
	}
	content, _, err := unpack.NewReader(strings.NewReader(ts.ReadFile(name)))
	ts.Check(err)
	text, err := io.ReadAll(content)
	ts.Check(err)
	return string(text)
}

func scriptText(ts *testscript.TestScript, _ bool, args []string) {
	fmt.Fprint(ts.Stdout(), unpacked(ts, args[0]))
}

func scriptActions(ts *testscript.TestScript, _ bool, args []string) {
	varyingLine := regexp.MustCompile(`^\d+ (recording|site|compute|poll|measured) `)
	varyingField := regexp.MustCompile(` (site|took)=\S+| +$`)
	for line := range strings.Lines(unpacked(ts, args[0])) {
		if !varyingLine.MatchString(line) {
			fmt.Fprintln(ts.Stdout(), varyingField.ReplaceAllString(strings.TrimSuffix(line, "\n"), ""))
		}
	}
}
