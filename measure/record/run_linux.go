package record

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/retrace-mpi/retrace/measure/internal/launch"
	"github.com/retrace-mpi/retrace/measure/internal/mpicc"
	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/measure/record/internal/transcript"
)

// The variables by which the processes of one rank find each other.
const (
	roleVariable     = "RETRACE_ROLE"
	programVariable  = "RETRACE_PROGRAM" // its pid
	jobVariable      = "RETRACE_JOB"
	ringVariable     = "RETRACE_RING"
	recorderVariable = "RETRACE_RECORDER" // its path
	needsVariable    = "RETRACE_NEEDS"    // the libraries that it is linked with, between colons
)

// The scribe is started by a starter that ends at once, so that the program has no child that it does not know.
const (
	starterRole = "starter"
	scribeRole  = "scribe"
)

func run(ctx context.Context, options Options) error {
	switch os.Getenv(roleVariable) {
	case starterRole:
		scribe := again(scribeRole)
		scribe.Stdout = os.Stdout
		// In a session of its own, it is spared the signals that a launcher sends to the rank's group.
		scribe.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		return scribe.Start()
	case scribeRole:
		transcribe(options)
		return nil
	}
	program, err := findProgram(options.Command[0])
	if err != nil {
		return err
	}
	built, err := build(ctx, mpicc.Options{Command: options.MPICC})
	if err != nil {
		return err
	}
	if err := prepareFolder(options.Dir); err != nil {
		return err
	}
	loader, err := loadable(built.loader)
	if err != nil {
		return err
	}
	if err := instructLoader(built.recorder); err != nil {
		return err
	}
	scribe, err := startScribe()
	if err != nil {
		return err
	}
	defer scribe.dismiss()
	signal.Reset() // an interrupt that was ignored at the start is so again
	if err := ctx.Err(); err != nil {
		return err
	}
	_ = os.Setenv(ringVariable, fmt.Sprint(scribe.segment))
	_ = os.Setenv("LD_PRELOAD", strings.TrimPrefix(os.Getenv("LD_PRELOAD")+":"+loader, ":"))
	err = syscall.Exec(program, options.Command, os.Environ())
	return fmt.Errorf("cannot run %q: %w", options.Command[0], err)
}

func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil && !errors.Is(err, exec.ErrDot) {
		if _, absent := exec.LookPath("./" + name); absent == nil {
			return "", fmt.Errorf("the program %q is not on the path\n  for the one in this folder, write ./%s", name, name)
		}
		return "", fmt.Errorf("cannot run %q: %w", name, errors.Unwrap(err))
	}
	if isStatic(path) {
		return "", fmt.Errorf("%q is linked statically, so the recorder cannot be loaded into it\n"+
			"  link it with the shared MPI library; or, if it only starts the MPI program, put retrace record after it", name)
	}
	return path, nil
}

func isStatic(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false // a script
	}
	defer file.Close()
	return !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

// prepareFolder makes dir, which must hold no recording. No rank makes a file there before all have come by here.
func prepareFolder(dir string) error {
	err := os.MkdirAll(dir, 0o777)
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return nil // the program is to run all the same, and the scribe will say what happened
	}
	if err == nil {
		err = unix.Access(dir, unix.W_OK)
	}
	if err != nil {
		return fmt.Errorf("cannot record into %q: %w\n  name a folder that you can write", dir, cause(err))
	}
	entries, err := os.ReadDir(dir)
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return transcript.IsFile(entry.Name()) }) {
		return fmt.Errorf("%q holds an earlier recording\n  remove it, or name another folder", dir)
	}
	return err
}

// cause strips an error of the file's name, which differs from rank to rank.
func cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

// loadable returns a path of a library that LD_PRELOAD can hold, which has no way to quote.
func loadable(path string) (string, error) {
	if !strings.ContainsAny(path, " :$") {
		return path, nil
	}
	descriptor, err := unix.Open(path, unix.O_RDONLY, 0)
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), descriptor), err
}

// again returns the command of this process, to be run in another role.
func again(role string) *exec.Cmd {
	return &exec.Cmd{Path: "/proc/self/exe", Args: os.Args, Env: append(os.Environ(), roleVariable+"="+role), Stderr: os.Stderr}
}

// A greeting is what a scribe says once it is ready, in this form; or else it says why it is not.
type greeting struct {
	pid     int
	segment ring.Segment
}

const greetingForm = "scribe %d has ring %d"

func startScribe() (greeting, error) {
	var g greeting
	starter := again(starterRole)
	starter.Env = append(starter.Env, programVariable+"="+strconv.Itoa(os.Getpid()), jobVariable+"="+launch.Current().ID)
	said, err := starter.Output()
	if err != nil {
		return g, fmt.Errorf("cannot start the process that writes the recording: %w", err)
	}
	if _, err := fmt.Sscanf(string(said), greetingForm, &g.pid, &g.segment); err != nil {
		return g, fmt.Errorf("the process that writes the recording did not start: %s", said)
	}
	return g, nil
}

// dismiss ends a scribe that will have no program, before it remarks on that.
func (g greeting) dismiss() { _ = syscall.Kill(g.pid, syscall.SIGKILL) }

// instructLoader sets the variables by which c/loader.c finds the recorder, and knows its MPI library.
func instructLoader(recorder string) error {
	file, err := elf.Open(recorder)
	if err != nil {
		return fmt.Errorf("cannot read the recorder: %w\n  make it again with retrace record --build", err)
	}
	defer file.Close()
	needed, err := file.ImportedLibraries()
	return errors.Join(err,
		os.Setenv(recorderVariable, recorder),
		os.Setenv(needsVariable, ":"+strings.Join(needed, ":")+":"),
		os.Setenv("ASAN_OPTIONS", strings.TrimSuffix("verify_asan_link_order=0:"+os.Getenv("ASAN_OPTIONS"), ":")))
}

// recordersLibrary returns the name of the MPI library that the recorder is linked with.
func recordersLibrary() string {
	for name := range strings.SplitSeq(os.Getenv(needsVariable), ":") {
		if strings.Contains(name, "mpi") {
			return name
		}
	}
	return "a static MPI library"
}
