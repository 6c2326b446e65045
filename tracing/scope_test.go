package tracing_test

import (
	"testing"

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
