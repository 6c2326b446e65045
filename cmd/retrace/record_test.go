package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/internal/unpack"
)

// An mpiLibrary is one that the tests record under: Debian's, or conda-forge's in the folder where .ci/run puts it.
type mpiLibrary struct {
	family string
	conda  bool
	// options keep the ranks on this machine.
	options string
}

const (
	openMPIOptions = "--allow-run-as-root --oversubscribe --mca mpi_yield_when_idle 1 --mca pml ob1 "
	mpichOptions   = "-genv UCX_TLS self,sm -launcher fork -localhost 127.0.0.1"
)

var mpiLibraries = map[string]mpiLibrary{
	"openmpi":  {"openmpi", false, openMPIOptions + "--mca btl self,vader --mca oob_tcp_if_include lo"},
	"openmpi5": {"openmpi", true, openMPIOptions + "--mca btl self,sm"},
	"mpich":    {"mpich", false, mpichOptions},
	"mpich5":   {"mpich", true, mpichOptions},
}

// userCache is found before a test moves it.
var userCache, _ = os.UserCacheDir()

func (l mpiLibrary) prefix() string { return filepath.Join(userCache, "retrace-conda", l.family) }

// tool returns the command of the library's mpirun or of one of its compilers, which are to call the system's.
func (l mpiLibrary) tool(t testing.TB, name string) string {
	if runtime.GOOS != "linux" {
		t.Skip("programs are recorded only on Linux")
	}
	if !l.conda {
		return testenv.Need(t, name+"."+l.family)
	}
	const compilers = "env OMPI_CC=gcc OMPI_CXX=g++ OMPI_FC=gfortran MPICH_CC=gcc MPICH_CXX=g++ MPICH_FC=gfortran "
	return compilers + testenv.Need(t, filepath.Join(l.prefix(), "bin", name))
}

// mpiTools returns a folder whose mpirun, mpicc, mpicxx and mpif90 are those of a library.
func mpiTools(t testing.TB, name string) string {
	library := mpiLibraries[name]
	commands := map[string]string{"mpirun": "timeout 120 " + library.tool(t, "mpirun") + " " + library.options}
	for _, compiler := range []string{"mpicc", "mpicxx", "mpif90"} {
		commands[compiler] = library.tool(t, compiler)
		if library.conda {
			commands[compiler] += " -Wl,-rpath," + filepath.Join(library.prefix(), "lib")
		}
	}
	dir := t.TempDir()
	for name, command := range commands {
		if err := os.WriteFile(filepath.Join(dir, name), fmt.Appendf(nil, "#!/bin/sh\nexec %s \"$@\"\n", command), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// TestRecord runs testdata/record/*.txtar under each MPI library. They have what [TestScripts] has; the conditions
// [openmpi] and [mpich] for any release, and [openmpi5], [mpich5] and [conda] for the later ones, which lie in $PREFIX;
// the programs of $SOURCES and $TESTDATA/programs; and more commands:
//
//	text FILE     prints the file of a rank
//	actions FILE  prints the lines of a rank that are the same in every run
//	paths FILE    prints the call path of each of its actions, as "barrier main:7 > step:3", and then of its samples and sleeps
//	mpi4py        sets $PYTHON to an interpreter that has it
//	between FIELD LOW HIGH ARGUMENT...  replays, and wants a time of the JSON in that range
func TestRecord(t *testing.T) {
	for name, library := range mpiLibraries {
		t.Run(name, func(t *testing.T) {
			tools := mpiTools(t, name)
			cache := filepath.Join(t.TempDir(), "a cache: with blanks")
			if library.family == "mpich" {
				cache = t.TempDir()
			}
			testscript.Run(t, testscript.Params{
				Dir:                 "testdata/record",
				RequireExplicitExec: true,
				Setup: func(env *testscript.Env) error {
					env.Setenv("TESTDATA", testenv.Root("testdata"))
					env.Setenv("SOURCES", testenv.Root("measure", "record", "testdata"))
					env.Setenv("PATH", tools+":"+env.Getenv("PATH"))
					env.Setenv("PREFIX", library.prefix())
					env.Setenv("TRIES", cmp.Or(os.Getenv("RETRACE_TRIES"), "25"))
					env.Setenv("HOME", env.WorkDir)
					env.Setenv("XDG_CACHE_HOME", cache)
					env.Values[testingKey{}] = env.T()
					return nil
				},
				Condition: func(condition string) (bool, error) {
					return condition == name || condition == library.family || condition == "conda" && library.conda, nil
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"status":  scriptStatus,
					"need":    scriptNeed,
					"actions": scriptActions,
					"paths":   scriptPaths,
					"text":    scriptText,
					"mpi4py":  scriptMPI4Py,
					"between": scriptBetween,
				},
			})
		})
	}
}

func scriptMPI4Py(ts *testscript.TestScript, _ bool, _ []string) {
	python := testenv.Python(ts.Value(testingKey{}).(testing.TB), "mpi4py")
	ts.Setenv("PYTHON", python)
}

func scriptBetween(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("retrace", append([]string{"replay", "--json"}, args[3:]...)...))
	var fields map[string]any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &fields))
	low, _ := strconv.ParseFloat(args[1], 64)
	high, _ := strconv.ParseFloat(args[2], 64)
	time, given := fields[args[0]].(float64)
	if !given && args[0] == "adapted_time" { // the recorded order has happened to be a good one
		time, given = fields["simulated_time"].(float64)
	}
	if !given || time < low || time > high {
		ts.Fatalf("%s is %g, not from %g to %g", args[0], time, low, high)
	}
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
	varyingLine := regexp.MustCompile(`^\d+ (recording|site|samples|compute|poll|measured) `)
	varyingField := regexp.MustCompile(` (site|took|began)=\S+| +$`)
	for line := range strings.Lines(unpacked(ts, args[0])) {
		if !varyingLine.MatchString(line) {
			fmt.Fprintln(ts.Stdout(), varyingField.ReplaceAllString(strings.TrimSuffix(line, "\n"), ""))
		}
	}
}

func scriptPaths(ts *testscript.TestScript, _ bool, args []string) {
	var (
		definition = regexp.MustCompile(`^\d+ site (\d+) (\S+)(?: \S+ (\d+))?(?: caller=(\d+))?(?: library=(\S+))?`)
		action     = regexp.MustCompile(`^\d+ (\w+) .*\bsite=(\d+)`)
		samples    = regexp.MustCompile(`^\d+ samples \d+ \d+ (\S+ )?seconds=\S+(?: asleep=(\S+))?`)
		weight     = regexp.MustCompile(`(\d+):`)
	)
	paths := map[string]string{}
	var sampled []string
	for line := range strings.Lines(unpacked(ts, args[0])) {
		if parts := definition.FindStringSubmatch(line); parts != nil {
			frame := strings.TrimSuffix(parts[2]+":"+parts[3], ":") + strings.TrimSuffix("@"+parts[5], "@")
			paths[parts[1]] = strings.TrimPrefix(paths[parts[4]]+" > "+frame, " > ")
		} else if parts := action.FindStringSubmatch(line); parts != nil {
			fmt.Fprintln(ts.Stdout(), parts[1], paths[parts[2]])
		} else if parts := samples.FindStringSubmatch(line); parts != nil {
			for i, kind := range []string{"sample", "sleep"} {
				for _, site := range weight.FindAllStringSubmatch(parts[i+1], -1) {
					sampled = append(sampled, kind+" "+paths[site[1]]+"\n")
				}
			}
		}
	}
	fmt.Fprint(ts.Stdout(), strings.Join(sampled, ""))
}
