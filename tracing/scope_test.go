package tracing_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/tracing"
)

func TestAFunctionIsNamedWithOrWithoutItsSignature(t *testing.T) {
	for _, c := range []struct {
		full, name string
		want       bool
	}{
		{"force(double*)", "force", true},
		{"int main(int, char**)", "main", true},
		{"int main(int, char**)", "main(int, char**)", true},
		{"int main(int, char**)", "int main", true},
		{"double *Grid::row(int) const", "Grid::row", true},
		{"(anonymous namespace)::step(int)", "(anonymous namespace)::step", true},
		{"int main(int, char**)", "int", false},
		{"enforce(double*)", "force", false},
		{"forces(double*)", "force", false},
		{"run(int, void(*)())", "void", false},
		{"coarse solve", "solve", false},
		{"solve (coarse)", "solve", false},
	} {
		inCallee := tracing.Scope{Region: &tracing.Region{Name: "callee", Outer: &tracing.Region{Name: c.full}}}
		atSite := tracing.Scope{Site: tracing.Site{Function: c.full}}
		if inCallee.Is(c.name) != c.want || atSite.Is(c.name) != c.want {
			t.Errorf("%q means %q: want %t", c.name, c.full, c.want)
		}
	}
}

func TestAFunctionIsNamedAsItsProgrammerWroteIt(t *testing.T) {
	for _, c := range []struct{ function, file, names, others string }{
		{"void md::Pair<float, std::less<int> >::force<3>(double const*, int) const", "pair.cpp",
			"force|Pair::force|md::Pair::force|::md::Pair::force|Pair<float,std::less<int>>::force|force<3>|force(const double *, int)|pair.cpp:7",
			"Force|Pair|md|md::force|::force|force<4>|force(int)|less|void|air::force|pair.cpp:77"},
		{"Foam::fvMatrix<double>::solve()", "", "solve|fvMatrix::solve|solve()", "SOLVE|Foam"},
		{"Grid::operator()(int) const", "", "operator()|Grid::operator()|Grid::operator()(int)", "operator[]|Grid"},
		{"bool operator< <int>(A, A)", "", "bool operator< <int>(A, A)", "operator<<"},
		{"Out::operator<<(int)", "", "operator<<|Out::operator <<", "operator<"},
		{"run::(anonymous namespace)::step[abi:cxx11](int) [clone .cold]", "", "step|run::step", "cold|run"},
		{"chemistry._omp_fn.0", "p.c", "chemistry", "_omp_fn|0|Chemistry"},
		{"flux.constprop.0.isra.1", "", "flux", "isra"},
		{"__mp_MOD_mp_sum", "", "mp_sum|MP_SUM|mp::mp_sum|Mp::Mp_Sum", "sum|mp|other::mp_sum"},
		{"grid_mp_smooth_", "", "smooth|GRID::Smooth", "grid"},
		{"chemistry_", "", "chemistry|CHEMISTRY|chemistry_", "chem"},
		{"mp_sum", "", "mp_sum|MP_SUM|MP::MP_SUM", "mp|a::b::mp_sum"},
		{"smooth", "grid.F90", "SMOOTH|Smooth|grid_module::smooth", "grid"},
		{"smooth", "grid.c", "smooth|::smooth", "SMOOTH|grid::smooth"},
		{"Solver.step.<locals>.inner", "lib/heat.py", "inner|step.inner|heat.Solver.step.inner|heat.py:7", "step|Inner|Solver"},
		{"<module>", "heat.py", "<module>|heat.<module>", "module|heat"},
		{"pw.x+0x4a2f1e", "", "pw.x+0x4a2f1e", "pw|pw.x"},
	} {
		scope := tracing.Scope{Site: tracing.Site{Function: c.function, File: c.file, Line: 7}}
		for want, names := range map[bool]string{true: c.names, false: c.others} {
			for name := range strings.SplitSeq(names, "|") {
				if scope.Is(name) != want {
					t.Errorf("%q means %q: want %t", name, c.function, want)
				}
			}
		}
	}
}

func TestAnyTextIsItsOwnName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SampledFrom([]string{"a", "operator", "::", ".", ":", "<", ">", "(", ")", "{", "}", " ", "*", "const", "_MOD_"})
		text := strings.Join(rapid.SliceOfN(words, 1, 8).Draw(t, "words"), "")
		if scope := (tracing.Scope{Site: tracing.Site{Function: text}}); !scope.Is(text) || scope.Is("b") {
			t.Errorf("%q is not known by its name alone", text)
		}
	})
}
