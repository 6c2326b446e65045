package human

import "testing"

func TestWording(t *testing.T) {
	for _, c := range [][2]string{
		{Seconds(0), "0 s"},
		{Seconds(0.035843), "35.8 ms"},
		{Seconds(0.0009999), "1 ms"},
		{Seconds(2.5e-6), "2.5 µs"},
		{Seconds(999.6), "1,000 s"},
		{Seconds(86400.2), "86,400 s"},
		{Bytes(16), "16 B"},
		{Bytes(1.25e9), "1.25 GB"},
		{Percent(0), "0%"},
		{Percent(1e-5), "<0.1%"},
		{Percent(0.0141), "1.4%"},
		{Percent(0.0999), "10%"},
		{Percent(1), "100%"},
		{Count(1, "rank"), "1 rank"},
		{Count(4096, "rank"), "4,096 ranks"},
		{Name("nœud <1>"), "nœud <1>"},
		{Name("a\x1b[2J\n"), `"a\x1b[2J\n"`},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestSecondsApart(t *testing.T) {
	for pair, want := range map[[2]float64]string{
		{1.1912, 1.1943}:       "1.191 s, 1.194 s",
		{0.0358, 2.5}:          "35.8 ms, 2.5 s",
		{1.19123, 1.19123}:     "1.19 s, 1.19 s",
		{0.99996, 1.00004}:     "999.96 ms, 1.00004 s",
		{12345.678, 12345.912}: "12,345.7 s, 12,345.9 s",
	} {
		if a, b := SecondsApart(pair[0], pair[1]); a+", "+b != want {
			t.Errorf("%v gives %s and %s, want %s", pair, a, b, want)
		}
	}
}
