// Package mpicc compiles the C that retrace carries with the user's MPI
// compiler, since MPI libraries have no common binary interface.
//
// [Build] makes a [Target] in the user's cache folder, under a name that stands
// for its sources and for the MPI library. A file there is always whole, so
// any number of ranks on any number of hosts may ask for it at once.
package mpicc

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// A Target is a program or a shared library that is written in C.
type Target struct {
	// Name is the name of the file to make.
	Name string
	// Sources has the files at its top.
	Sources fs.FS
	// Files are those to compile; nil means all that end in ".c".
	Files []string
	// Shared asks for a shared library in place of a program.
	Shared bool
	// Flags follow the sources on the compiler's command line, as "-lm" must.
	Flags []string
}

// Options say how to build.
type Options struct {
	// Command is the value of --mpicc: a program, perhaps followed by arguments; "" is mpicc.
	Command string
	// Afresh compiles even what the cache has.
	Afresh bool
}

// Build is [BuildAll] for one target, with the given command.
func Build(ctx context.Context, command string, target Target) (string, error) {
	paths, err := BuildAll(ctx, Options{Command: command}, target)
	if err != nil {
		return "", err
	}
	return paths[0], nil
}

// BuildAll returns the paths of the targets, and compiles those that the cache lacks. On a host
// on which the command is absent or does not work, it returns what the same command made last on another.
func BuildAll(ctx context.Context, options Options, targets ...Target) (paths []string, err error) {
	command := cmp.Or(strings.TrimSpace(options.Command), "mpicc")
	compiler, absent := find(command)
	var library string
	var answers bool
	if absent == nil {
		library, answers = compiler.library(ctx)
	}
	for _, target := range targets {
		shelf, err := shelfOf(command, target)
		if err != nil {
			return nil, err
		}
		latest := filepath.Join(shelf, "latest")
		if path, err := filepath.EvalSymlinks(filepath.Join(latest, target.Name)); err == nil && !answers && !options.Afresh {
			paths = append(paths, path)
			continue
		}
		if absent != nil {
			return nil, absent
		}

		path := filepath.Join(shelf, library, target.Name)
		if err := compiler.ensure(ctx, target, path, options.Afresh); err != nil {
			return nil, err
		}
		if current, _ := os.Readlink(latest); current != library {
			// Ranks that race here all want the same link, and only a host without a compiler misses it.
			_ = os.Remove(latest)
			_ = os.Symlink(library, latest)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// shelfOf returns the folder for all that one command makes of one version of the sources.
func shelfOf(command string, target Target) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no cache folder to build %s in: %w", target.Name, err)
	}
	identity := fmt.Appendf(nil, "%q %q %v %q", command, runtime.GOARCH, target.Shared, target.Flags)
	files, err := fs.ReadDir(target.Sources, ".")
	if err != nil {
		return "", err
	}
	for _, file := range files {
		text, err := fs.ReadFile(target.Sources, file.Name())
		if err != nil {
			return "", err
		}
		identity = fmt.Appendf(identity, " %q %x", file.Name(), sha256.Sum256(text))
	}
	return filepath.Join(cache, "retrace", target.Name+"-"+digest(identity)), nil
}

func digest(text []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(text)) }

// A compiler is the absolute path of an MPI compiler, and its first arguments.
type compiler []string

func find(command string) (compiler, error) {
	words := []string{command}
	if _, err := exec.LookPath(command); err != nil {
		words = strings.Fields(command)
	}
	path, err := exec.LookPath(words[0])
	if err != nil {
		return nil, fmt.Errorf("the MPI compiler %q was not found\n"+
			"  install your MPI library's development package, load its module, or name its C compiler with --mpicc", command)
	}
	words[0], err = filepath.Abs(path)
	return words, err
}

func (c compiler) command(ctx context.Context, arguments ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c[0], c[1:]...)
	cmd.Args = append(cmd.Args, arguments...)
	return cmd
}

// library returns a digest of the MPI library that c compiles for, and whether c has told anything of it.
func (c compiler) library(ctx context.Context) (string, bool) {
	shown, err := c.command(ctx, "-show").Output()
	if err != nil || len(bytes.TrimSpace(shown)) == 0 {
		shown = c.header(ctx)
	}
	resolved, _ := filepath.EvalSymlinks(c[0])
	description := fmt.Appendf(nil, "%q %q", resolved, shown)
	for word := range strings.FieldsSeq(string(shown)) {
		folder, ok := strings.CutPrefix(word, "-L")
		if !ok {
			continue
		}
		for _, name := range []string{"libmpi.so", "libmpich.so"} {
			versioned, _ := filepath.EvalSymlinks(filepath.Join(folder, name))
			description = fmt.Appendf(description, " %q", versioned)
		}
	}
	return digest(description), len(shown) > 0
}

// header returns mpi.h as c sees it, with its path, or nil. A compiler that does not know -show, such as
// Cray's cc, takes its library from the modules that are loaded.
func (c compiler) header(ctx context.Context) []byte {
	cmd := c.command(ctx, "-E", "-dD", "-x", "c", "-")
	cmd.Stdin = strings.NewReader("#include <mpi.h>\n")
	cmd.Dir = "/" // which a compiler may mention
	text, err := cmd.Output()
	if err != nil {
		return nil
	}
	return text
}

// ensure makes the target at path, unless it is there and need not be made afresh.
func (c compiler) ensure(ctx context.Context, target Target, path string, afresh bool) error {
	if exists(path) && !afresh {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return fmt.Errorf("cannot keep %s in the cache: %w\n  set XDG_CACHE_HOME to a folder that you can write", target.Name, err)
	}
	// The lock only saves work: on a file system without locks, each rank compiles.
	if unlock, err := lockedfile.MutexAt(path + ".lock").Lock(); err == nil {
		defer unlock()
	}
	if exists(path) && !afresh {
		return nil
	}
	return c.compile(ctx, target, path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// compile works in a folder of its own, and moves the result to path once it is whole.
func (c compiler) compile(ctx context.Context, target Target, path string) error {
	scratch, err := os.MkdirTemp(filepath.Dir(path), "build")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := os.CopyFS(scratch, target.Sources); err != nil {
		return err
	}
	sources := target.Files
	if sources == nil {
		sources, _ = fs.Glob(target.Sources, "*.c") // the pattern is valid
	}
	cmd := c.command(ctx, "-O2", "-o", target.Name)
	if target.Shared {
		cmd.Args = append(cmd.Args, "-shared", "-fPIC")
	}
	cmd.Args = append(cmd.Args, sources...)
	cmd.Args = append(cmd.Args, target.Flags...)
	cmd.Dir = scratch
	said, err := cmd.CombinedOutput()
	built := filepath.Join(scratch, target.Name)
	if err == nil && exists(built) {
		return os.Rename(built, path)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%s did not build %s\n  name the C compiler of your MPI library with --mpicc%s", c[0], target.Name, excerpt(said))
}

// excerpt returns the first lines of what a compiler said, indented.
func excerpt(said []byte) string {
	const most = 12
	lines := strings.Split(string(bytes.TrimSpace(said)), "\n")
	if lines[0] == "" {
		return ""
	}
	return "; this one said:\n    " + strings.Join(lines[:min(len(lines), most)], "\n    ")
}
