package symbols

import (
	"bytes"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/retrace-mpi/retrace/internal/lazy"
)

var (
	// The procedures of modules, as gfortran, Intel's compilers and flang name them.
	inModule = lazy.Regexp(`^(?:__(\w+)_MOD_(\w+)|([a-z]\w*)_mp_(\w+)_|_Q(?:M([a-z0-9_]*)|F)\w*P([a-z]\w*))$`)
	external = lazy.Regexp(`^[a-z][a-z0-9_]*_$`)
	abiTag   = lazy.Regexp(`\[abi:\w+\]`)
	// The function around a lambda or a local class keeps its brackets.
	enclosingList = lazy.Regexp(`\(\)( const)?::`)
	// The number of a lambda changes when another is written above it.
	mangledLambda = lazy.Regexp(`\{lambda.*?#\d+\}::operator\(\)|\$_\d+::operator\(\)`)
)

const (
	callOperator = "operator()"
	lambda       = "{lambda}"
)

func isFortranRuntime(library string) bool {
	name, _, _ := strings.Cut(library, ".")
	return strings.HasPrefix(name, "libgfortran") || strings.HasPrefix(name, "libifcore") || strings.HasPrefix(name, "libflang") ||
		name == "libmpifort" || name == "libmpi_mpifh"
}

// spell turns a symbol into the name that the programmer wrote. A function of C may
// end in an underscore, so that is taken off only in a file that has Fortran.
func spell(symbol string, hasFortran bool) string {
	symbol = withoutSuffix(symbol)
	switch _, procedure := splitModule(symbol, hasFortran); {
	case strings.HasPrefix(symbol, "_Z"):
		name := demangle.Filter(symbol, demangle.NoParams, demangle.NoEnclosingParams, demangle.NoTemplateParams)
		name = enclosingList().ReplaceAllString(name, "::")
		name = mangledLambda().ReplaceAllString(name, lambda)
		return abiTag().ReplaceAllString(strings.ReplaceAll(name, "(anonymous namespace)::", ""), "")
	case procedure != "":
		return procedure
	case symbol == "MAIN__":
		return "MAIN"
	case hasFortran && external().MatchString(symbol):
		return strings.TrimSuffix(symbol, "_")
	}
	return symbol
}

// withoutSuffix cuts off what marks a piece or a copy of a function, as in solve.cold and solve._omp_fn.0, or a linker's version.
func withoutSuffix(symbol string) string {
	if end := strings.IndexAny(symbol, ".@"); end >= 0 {
		return symbol[:end]
	}
	return symbol
}

// splitModule takes apart the symbol of a module's procedure. For any other, both are "".
func splitModule(symbol string, hasFortran bool) (module, procedure string) {
	parts := inModule().FindStringSubmatch(withoutSuffix(symbol))
	if parts == nil || !hasFortran && parts[3] != "" { // Intel's could be a name of C
		return "", ""
	}
	return parts[1] + parts[3] + parts[5], parts[2] + parts[4] + parts[6]
}

// namesakes has, for the name of a procedure of Fortran, the modules of a file that define one.
type namesakes map[string][]string

func (f *File) readNamesakes() namesakes {
	modules := namesakes{}
	all := f.functions()
	for _, s := range all.spans {
		// The pattern takes longer than this search.
		if symbol := all.name(s); bytes.Contains(symbol, []byte("_MOD_")) || bytes.Contains(symbol, []byte("_mp_")) || bytes.HasPrefix(symbol, []byte("_QM")) {
			module, procedure := splitModule(string(symbol), true)
			modules[procedure] = append(modules[procedure], module)
		}
	}
	return modules
}

// tellApart returns the name of a procedure, with its module if another has one of that name.
func (n namesakes) tellApart(module, procedure string) string {
	if slices.ContainsFunc(n[procedure], func(other string) bool { return other != module }) {
		return module + "::" + procedure
	}
	return procedure
}
