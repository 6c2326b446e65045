package syntax

import (
	"math"
	"strconv"
	"testing"
)

func TestShortTimesHaveTheDigitsOfAnyNumber(t *testing.T) {
	for n := 1.0; n < 1e5; n++ {
		for _, x := range []float64{n / 1e9, math.Nextafter(n/1e9, 0), -n / 1e9} {
			if got, want := string(appendNumber([]byte("0."), x)), "0."+strconv.FormatFloat(x, 'g', -1, 64); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}
