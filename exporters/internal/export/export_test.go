package export

import (
	"fmt"
	"math"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestNumbersAreSpeltAsStrconvDoes(t *testing.T) {
	check := func(t interface{ Fatalf(string, ...any) }, n int64) {
		if got := string(AppendInt([]byte("x"), n)); got != "x"+strconv.FormatInt(n, 10) {
			t.Fatalf("%d is spelt %q", n, got)
		}
	}
	// The two halves of eight digits are split apart, so this tries every value of each.
	for n := range int64(10_000) {
		check(t, n)
		check(t, n*10_000+9999-n)
		if got, want := string(AppendDigits(nil, uint32(n), 6)), fmt.Sprintf("%06d", n); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		check(t, rapid.Int64().Draw(t, "n"))
		x := rapid.Float64().Draw(t, "x")
		if got, err := strconv.ParseFloat(string(AppendFloat(nil, x)), 64); err != nil || got != x {
			t.Fatalf("%v comes back as %v: %v", x, got, err)
		}
	})
	if got := string(AppendFloat(nil, math.Inf(1))); got != "1.7976931348623157e+308" {
		t.Errorf("infinity is spelt %q", got)
	}
}
