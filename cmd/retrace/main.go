// Retrace replays MPI traces on a simulated platform. Run "retrace --help".
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

func main() { os.Exit(run(os.Args)) }

// commands lists the commands in the order of the help.
func commands() []command {
	return []command{
		recordCommand,
		nameCommand,
		replayCommand,
		roundtripCommand,
		compareCommand,
		checkCommand,
		diffCommand,
		convertCommand,
		sweepCommand,
		scalingCommand,
		extrapolateCommand,
		platformCommand,
		calibrateCommand,
		smpirunCommand,
		versionCommand,
	}
}

// The exit statuses.
const (
	statusOK     = 0
	statusFailed = 1 // bad input, a deadlock, findings or a difference
	statusUsage  = 2
)

// errReported ends a command that has already said what is wrong.
var errReported = errors.New("reported")

// errUsageReported is like errReported, for a fault in the command line.
var errUsageReported = errors.New("usage reported")

// A usageError is a fault in the command line itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func run(argv []string) int {
	prepareHeap()
	ctx := interruptible()
	args := argv[1:]
	if filepath.Base(argv[0]) == "smpirun" {
		args = append([]string{"smpirun"}, args...)
	}
	term := newTerminal(os.Stdout, os.Stderr)
	name, err := dispatch(ctx, term, args)
	switch {
	case err == nil:
		return statusOK
	case errors.Is(err, errUsageReported):
		return statusUsage
	case errors.As(err, new(usageError)):
		fmt.Fprintf(term.stderr, "%s: %v\nRun '%s --help' for usage.\n", name, err, name)
		return statusUsage
	case errors.Is(err, errReported), isClosedStdout(err):
	case ctx.Err() != nil:
		fmt.Fprintf(term.stderr, "retrace: interrupted: %v\n", context.Cause(ctx))
	default:
		fmt.Fprintf(term.stderr, "retrace: %v\n", err)
	}
	return statusFailed
}

// isClosedStdout reports whether err only says that a reader such as head has seen enough.
func isClosedStdout(err error) bool {
	failed, ok := errors.AsType[*os.PathError](err)
	return ok && failed.Path == os.Stdout.Name() && errors.Is(err, syscall.EPIPE)
}
