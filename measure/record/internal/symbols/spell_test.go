package symbols

import "testing"

func TestNamesAreSpelledAsInTheSource(t *testing.T) {
	for _, c := range []struct {
		symbol     string
		hasFortran bool
		want       string
	}{
		{"solve.constprop.0.isra.0", false, "solve"},
		{"solve._omp_fn.3", false, "solve"},
		{"memcpy@GLIBC_2.2.5", false, "memcpy"},
		{"_ZN4Foam9UIPstream4readEPci.cold", false, "Foam::UIPstream::read"},
		{"_ZN12_GLOBAL__N_14stepIdEEvT_", false, "step"},
		{"_Z4nameB5cxx11v", false, "name"},
		{"_ZZN3sim6advectEvENKUlvE0_clEv", false, "sim::advect::{lambda}"},
		{"_ZZZNK4Grid4stepEiENKUliE_clEiENKUlvE_clEv", false, "Grid::step::{lambda}::{lambda}"},
		{"_ZZ4mainENK3$_0clEv", false, "main::{lambda}"},
		{"__mp_MOD_mp_sum.part.0", true, "mp_sum"},
		{"grid_mp_refine_", true, "refine"},
		{"_QMgridPrefine", true, "refine"},
		{"c_bands_", true, "c_bands"},
		{"c_bands_", false, "c_bands_"},
		{"do_mp_sum_", false, "do_mp_sum_"},
		{"MAIN__._omp_fn.0", true, "MAIN"},
	} {
		if got := spell(c.symbol, c.hasFortran); got != c.want {
			t.Errorf("%s is spelled %q, want %q", c.symbol, got, c.want)
		}
	}
}
