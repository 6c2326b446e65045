package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/retrace-mpi/retrace/internal/testkit/spmd"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
)

func TestMain(m *testing.M) {
	// Listed as a command, it would hide SimGrid's smpirun from the tests.
	if filepath.Base(os.Args[0]) == "smpirun" {
		main()
	}
	// Under the race detector, each command would otherwise sleep for a second as it exits.
	if err := os.Setenv("GORACE", "atexit_sleep_ms=0 "+os.Getenv("GORACE")); err != nil {
		panic(err)
	}
	testscript.Main(m, map[string]func(){"retrace": main})
}

// TestScripts runs testdata/script/*.txtar. There, $TESTDATA is the project's
// folder of recorded traces, [root] holds for the superuser, and these commands are added:
//
//	status N PROGRAM ARG...  runs a program that must exit with status N
//	need PROGRAM...          skips the script, or fails it in CI, without the programs
//	spmd PHASES RANKS...     writes PHASES-RANKS.txt, a made-up recording on a plane, for each size
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("TESTDATA", testenv.Root("testdata"))
			env.Values[testingKey{}] = env.T()
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "root" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return os.Geteuid() == 0, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": scriptStatus,
			"need":   scriptNeed,
			"spmd":   scriptSPMD,
		},
	})
}

// testingKey finds the [testing.TB] of a script among its values.
type testingKey struct{}

func scriptStatus(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM ARG...")
	}
	status := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func scriptSPMD(ts *testscript.TestScript, _ bool, args []string) {
	program := spmd.Program{Axes: 2, Steps: 2, Phases: strings.Split(args[0], "+")}
	for _, size := range args[1:] {
		ranks, err := strconv.Atoi(size)
		ts.Check(err)
		ts.Check(os.WriteFile(ts.MkAbs(args[0]+"-"+size+".txt"), []byte(program.Text(ranks)), 0o666))
	}
}

func scriptNeed(ts *testscript.TestScript, _ bool, programs []string) {
	for _, program := range programs {
		testenv.Need(ts.Value(testingKey{}).(testing.TB), program)
	}
}
