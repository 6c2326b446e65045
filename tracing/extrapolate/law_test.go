package extrapolate

import (
	"math"
	"slices"
	"testing"
)

func TestFit(t *testing.T) {
	grids := []sides{{4, 4}, {8, 4}, {8, 8}, {16, 8}}
	target := sides{128, 32}
	for name, c := range map[string]struct {
		value func(ranks, rows float64) float64
		noise []float64
	}{
		"a share and a serial part": {value: func(ranks, _ float64) float64 { return 1/ranks + 0.002 }},
		"a share and a root's loop": {value: func(ranks, _ float64) float64 { return 1/ranks + 2e-5*ranks }},
		"a face":                    {value: func(ranks, rows float64) float64 { return rows / ranks }},
		"a block of a transpose":    {value: func(ranks, rows float64) float64 { return 1 / ranks / rows }},
		"a logarithm":               {value: func(ranks, _ float64) float64 { return math.Log2(ranks) }},
		"an odd power":              {value: func(ranks, _ float64) float64 { return math.Pow(ranks, -0.87) }},
		"a noisy constant":          {func(_, _ float64) float64 { return 1 }, []float64{-0.05, 0.02, -0.01, 0.07}},
		"a noisy share":             {func(ranks, _ float64) float64 { return 1 / ranks }, []float64{-0.03, -0.04, 0.01, 0.08}},
	} {
		at := func(s sides) float64 { return c.value(float64(s.ranks()), float64(s[0])) }
		var observations []observation
		for i, s := range grids {
			o := observation{s, at(s), 0.002}
			if c.noise != nil {
				o = observation{s, at(s) * (1 + c.noise[i]), 0.05}
			}
			observations = append(observations, o)
		}
		got := fit(observations, termsFor(false, target.all(), 1)).ratio(grids[3], target)
		if want := at(target) / at(grids[3]); math.Abs(got/want-1) > 0.01 {
			t.Errorf("%s changes by %g, want %g", name, got, want)
		}
	}
}

func TestNextSides(t *testing.T) {
	for _, c := range []struct {
		recorded []sides
		want     sides
	}{
		{[]sides{{4, 2, 2}, {4, 4, 2}, {4, 4, 4}, {8, 4, 4}}, sides{16, 16, 16}},
		{[]sides{{3, 3, 3}, {3, 3, 4}, {3, 4, 4}}, sides{5, 6, 6}},
		{[]sides{{4, 4}, {6, 4}, {12, 6}}, sides{36, 18}},
		{[]sides{{2, 8}, {4, 8}, {16, 8}}, sides{125, 8}},
		{[]sides{{8, 2}, {12, 3}, {16, 4}}, sides{64, 16}},
	} {
		m := new(Model)
		for _, s := range c.recorded {
			m.recordings = append(m.recordings, &recording{grid: grid{sides: s}})
		}
		if got := m.nextSides(c.want.ranks()); !slices.Equal(got, c.want) {
			t.Errorf("after %v come %v, want %v", c.recorded, got, c.want)
		}
	}
}
