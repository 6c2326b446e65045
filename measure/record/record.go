// Package record runs an MPI program as it is, and writes what it does as a trace.
//
// [Run] is called once for each rank, inside the launcher. It starts a second
// process, the scribe, and then becomes the program, with c/loader.c
// preloaded: the pid, files, signals and status are the program's own. That
// loads the recorder into the process that loads MPI, where c/redirect.c puts
// its wrappers in the place of the library's functions. The recorder is the C of the folder c, which [Build] compiles for the user's MPI
// library. It only times calls, takes stacks, and appends them to shared memory. The
// scribe keeps the communicators and requests, names the frames, and writes
// the rank's file.
//
// c/transfers.h is the table of the calls that move data, and c/gaps.c has those
// that cannot be replayed. internal/transcript turns their records into lines.
//
// Nothing that befalls the scribe or the disk stops the program. A rank's file
// has a finalize line only if it is whole.
package record

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"

	"github.com/retrace-mpi/retrace/measure/internal/launch"
	"github.com/retrace-mpi/retrace/measure/internal/mpicc"
)

//go:embed c
var sources embed.FS

// Options say what to record, and where.
type Options struct {
	// Dir gets the index trace.txt, and a file for each rank.
	Dir string
	// Command is the program and its arguments.
	Command []string
	// MPICC is the C compiler of the program's MPI library; "" is mpicc.
	MPICC string
	// Regions promises that MPI_Pcontrol(1, …) and MPI_Pcontrol(-1, …) are given a name, and makes them regions.
	Regions bool
	// NoSamples leaves the computations unsampled. The stacks of calls are kept all the same.
	NoSamples bool
	// Plain writes the ranks' files as text, and not with zstd.
	Plain bool
}

var errNotLinux = errors.New("programs can be recorded only on Linux; their recordings replay here too")

// Build compiles the recorder with the given MPI compiler, whether or not the user's cache has it, and returns its path.
func Build(ctx context.Context, compiler string) (string, error) {
	built, err := build(ctx, mpicc.Options{Command: compiler, Afresh: true})
	return built.recorder, err
}

// libraries are the paths of the two that make up the recorder.
type libraries struct{ recorder, loader string }

func build(ctx context.Context, options mpicc.Options) (libraries, error) {
	if runtime.GOOS != "linux" {
		return libraries{}, errNotLinux
	}
	c, err := fs.Sub(sources, "c")
	if err != nil {
		return libraries{}, err
	}
	files, _ := fs.Glob(c, "*.c") // the pattern is valid
	// Exceptions pass through the wrappers from the error handlers of C++. The loader is not to need the MPI library.
	flags := []string{"-O1", "-std=gnu11", "-fexceptions", "-fvisibility=hidden", "-pthread", "-Wl,--as-needed", "-ldl"}
	recorder := mpicc.Target{Name: "recorder.so", Sources: c, Shared: true, Flags: flags}
	recorder.Files = slices.DeleteFunc(files, func(name string) bool { return name == "loader.c" })
	loader := recorder
	loader.Name = "loader.so"
	loader.Files = []string{"loader.c", "redirect.c", "ring.c"}

	paths, err := mpicc.BuildAll(ctx, options, recorder, loader)
	if err != nil {
		return libraries{}, err
	}
	return libraries{paths[0], paths[1]}, nil
}

// Run replaces this process with the recorded program, and returns only if it
// cannot. The scribe is this executable again, with the same arguments, so they
// must lead to Run once more; there it returns nil when the recording is over.
func Run(ctx context.Context, options Options) error { return run(ctx, options) }

// Complain writes an error of [Run] or [Build] to standard error, once for all the ranks of a job.
func Complain(err error) { launch.Current().Say(os.Stderr, err.Error()) }
