package syntax

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestNumbersAreTheSameAWordAndADigitAtATime(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	endings := []string{"", "s", "\n", "e", "e-", "e-0", "e-07", "E-07", "e-00", "e-09", "e-10", "e-075", "e+03", "e5", ".", ":", "/", "\xff", "\xb5"}
	for range 200_000 {
		text := strconv.Itoa(rng.IntN(12)) + "."
		for range rng.IntN(11) {
			text += strconv.Itoa(rng.IntN(10))
		}
		text += endings[rng.IntN(len(endings))] + endings[rng.IntN(len(endings))] + " 12345678 90123456"[:rng.IntN(18)]
		got, length := scanNumber([]byte(text))
		if want, wantLength := scanAnyNumber([]byte(text)); got != want || length != wantLength {
			t.Fatalf("%q: got %v of length %d, want %v of length %d", text, got, length, want, wantLength)
		}
		if want, _ := strconv.ParseFloat(text[:length], 64); got != want {
			t.Fatalf("%q: got %v, and strconv %v", text, got, want)
		}
	}
}
