package stacks

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/retrace-mpi/retrace/internal/lazy"
	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/measure/record/internal/symbols"
)

// A role says what becomes of the frames of an object.
type role uint8

const (
	ordinary    role = iota
	hidden           // the recorder, the kernel's page, and Python's ways to call C and MPI
	system           // the libraries of the languages, which start programs and threads
	binding          // passes on calls of MPI from another language
	partOfMPI        // its threads do not work for the program
	openMP           // a runtime, which runs pieces of the program and waits between them
	interpreter      // of Python: its frames give way to Python's
	evalLoop         // the function of the interpreter that runs Python's frames
)

// roles go by the name of a file.
var roles = []struct {
	role  role
	names lazy.Pattern
}{
	{hidden, lazy.Regexp(`^linux-(vdso|gate)|^(loader|recorder)\.so$|^libffi[.-]|^_ctypes\.`)},
	{system, lazy.Regexp(`^(ld-|ld64\.|lib(c|m|mvec|dl|rt|pthread|gcc_s|gfortran|quadmath|stdc\+\+|c\+\+|[atl]san)[.-])`)},
	{binding, lazy.Regexp(`^libmpi(_mpifh|_usempi|_cxx|fort|cxx|chfort|chcxx)`)},
	{partOfMPI, lazy.Regexp(`^(mca_|lib(mca_|mpi[._]|mpich|open-pal|open-rte|pmix|uc[stpm]\.|fabric|psm|event))`)},
	{openMP, lazy.Regexp(`^lib(gomp|omp|iomp5|nvomp)[.-]`)},
}

// mostUnpacked is how much packed debug information a scribe reads of one file. Each rank has its scribe.
const mostUnpacked = 32 << 20

// An object is a file that the program has loaded.
type object struct {
	*symbols.File
	path  string
	flags ring.NoteFlags
	role  role
	// library is "" if it is the program's own.
	library      func() string
	mpiFunctions func() []string
}

// A version tells a file from the one that had its path before.
type version struct {
	path           string
	size, modified int64
}

func (t *Tree) addObject(note *ring.Note) {
	path, _ := note.Texts()
	key := version{path: path}
	if info, err := os.Stat(path); err == nil {
		key.size, key.modified = info.Size(), info.ModTime().UnixNano()
	}
	o := t.versions[key]
	if o == nil {
		o = &object{path: path, flags: note.Flags, role: roleOf(path, note)}
		o.File, _ = symbols.Open(path) // one that cannot be read has its addresses
		if o.role == ordinary {
			o.MostUnpacked = mostUnpacked
		}
		if o.role == ordinary && t.program != nil {
			o.Caller = t.program.File
		}
		o.mpiFunctions = sync.OnceValue(o.MPIFunctions)
		o.library = sync.OnceValue(func() string { return t.libraryOf(o) })
		t.versions[key] = o
	}
	if before := t.objects[note.Number]; before != nil && before != o {
		clear(t.named)
	}
	t.objects[note.Number] = o
	if note.Has(ring.Program) {
		t.program = o
	}
}

func roleOf(path string, note *ring.Note) role {
	name := filepath.Base(path)
	switch {
	case note.Has(ring.Recorder), packageOf(path) == "mpi4py":
		return hidden
	case note.Has(ring.Interpreter) && isPython(name):
		return interpreter
	case note.Has(ring.Program):
		return ordinary
	}
	for _, r := range roles {
		if r.names().MatchString(name) {
			return r.role
		}
	}
	return ordinary
}

func isPython(name string) bool { return strings.HasPrefix(strings.TrimPrefix(name, "lib"), "python") }

var (
	inPackage         = lazy.Regexp(`/(?:site|dist)-packages/([^/.]+)`)
	inStandardLibrary = lazy.Regexp(`/lib(?:64)?/python3[.\d]*t?/|^<frozen `)
	inSystemHeaders   = lazy.Regexp(`/include/(c\+\+)/|^/usr/include/(?:[^/]+-linux-[^/]+/)?([^/.]+)|/lib/(gcc|clang)/`)
)

// packageOf returns the package of Python that a file belongs to, or "".
func packageOf(path string) string {
	if parts := inPackage().FindStringSubmatch(path); parts != nil {
		return parts[1]
	}
	if inStandardLibrary().MatchString(path) {
		return "python"
	}
	return ""
}

// headersOf returns the library whose installed headers a source file belongs to, or "".
func headersOf(path string) string {
	if parts := inSystemHeaders().FindStringSubmatch(path); parts != nil {
		return cmp.Or(parts[1:]...)
	}
	return ""
}

func (t *Tree) libraryOf(o *object) string {
	if o.role == ordinary && t.isOwn(o) {
		return ""
	}
	return cmp.Or(packageOf(o.path), filepath.Base(o.path))
}

// isOwn reports whether an object is part of the program: its executable, or a library that was built with that.
func (t *Tree) isOwn(o *object) bool {
	name := filepath.Base(o.path)
	switch {
	case o == t.program:
		return !isPython(name)
	case t.program == nil || packageOf(o.path) != "":
		return false
	}
	// A small, stripped executable only starts its first library, as lmp does liblammps.
	const launcher = 64 << 10
	if t.isOwn(t.program) && t.program.Size() < launcher && !t.program.HasSymbols() && slices.Index(t.program.Needs(), name) == 0 {
		return true
	}
	// A build puts them beside the executable, or in lib beside its bin. An installation does so with everybody's.
	home := filepath.Dir(t.program.path)
	if filepath.Base(home) == "bin" {
		home = filepath.Dir(home)
	}
	return isProjectOf(home, o.path) || isProjectOf(t.workingFolder, o.path)
}

// isProjectOf reports whether a file lies in or below a folder that seems to hold one project.
func isProjectOf(folder, path string) bool {
	if !strings.HasPrefix(filepath.Clean(path), folder+"/") {
		return false
	}
	if filepath.Dir(path) == folder {
		return true
	}
	home, _ := os.UserHomeDir()
	_, err := os.Stat(filepath.Join(folder, "conda-meta"))
	return err != nil && !slices.Contains([]string{"/usr", "/usr/local", "/opt", home, filepath.Join(home, ".local")}, folder)
}

// passesOn reports whether an object only passes on another's call of an MPI function.
func (o *object) passesOn(call string) bool {
	return o.role == binding || o.flags&ring.Program == 0 && o.role == ordinary && slices.Contains(o.mpiFunctions(), call)
}
