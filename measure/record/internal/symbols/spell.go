package symbols

import (
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/retrace-mpi/retrace/internal/lazy"
)

var (
	// The procedures of modules, as gfortran, Intel's compilers and flang name them.
	inModule = lazy.Regexp(`^(?:__\w+_MOD_(\w+)|[a-z]\w*_mp_(\w+)_|_Q[MF]\w*P([a-z]\w*))$`)
	external = lazy.Regexp(`^[a-z][a-z0-9_]*_$`)
	abiTag   = lazy.Regexp(`\[abi:\w+\]`)
)

func isFortranRuntime(library string) bool {
	name, _, _ := strings.Cut(library, ".")
	return strings.HasPrefix(name, "libgfortran") || strings.HasPrefix(name, "libifcore") || strings.HasPrefix(name, "libflang") ||
		name == "libmpifort" || name == "libmpi_mpifh"
}

// spell turns a symbol into the name that the programmer wrote. A function of C may
// end in an underscore, so that is taken off only in a file that has Fortran.
func spell(symbol string, hasFortran bool) string {
	// A compiler names the pieces and the copies of a function like solve.cold and solve._omp_fn.0, and a linker its versions.
	if end := strings.IndexAny(symbol, ".@"); end >= 0 {
		symbol = symbol[:end]
	}
	switch parts := inModule().FindStringSubmatch(symbol); {
	case strings.HasPrefix(symbol, "_Z"):
		name := demangle.Filter(symbol, demangle.NoParams, demangle.NoEnclosingParams, demangle.NoTemplateParams)
		return abiTag().ReplaceAllString(strings.ReplaceAll(name, "(anonymous namespace)::", ""), "")
	case parts != nil && (hasFortran || parts[2] == ""):
		return parts[1] + parts[2] + parts[3]
	case symbol == "MAIN__":
		return "MAIN"
	case hasFortran && external().MatchString(symbol):
		return strings.TrimSuffix(symbol, "_")
	}
	return symbol
}
