package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Factors is a sorted set of factors, and the value of a flag.
type Factors []float64

// Set adds a list such as "0.5,3" or "1..16", which doubles from 1 up to 16.
func (f *Factors) Set(list string) error {
	for item := range strings.SplitSeq(list, ",") {
		first, last, isRange := strings.Cut(item, "..")
		if !isRange {
			last = first
		}
		low, lowErr := ParseFactor(first)
		high, highErr := ParseFactor(last)
		if err := cmp.Or(lowErr, highErr); err != nil {
			return fmt.Errorf("%w, a list 0.5,1,2 or a range 1..16", err)
		}
		if low > high || strings.HasPrefix(last, ".") && isRange {
			return errors.New("write a range as LOW..HIGH, such as 0.25..4")
		}
		for ; low < high; low *= 2 {
			*f = append(*f, low)
		}
		*f = append(*f, high)
	}
	slices.Sort(*f)
	*f = slices.Compact(*f)
	return nil
}

// ParseFactor reads one factor.
func ParseFactor(text string) (float64, error) {
	const extreme = 1e12 // as in the engine
	factor, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(factor >= 1/extreme && factor <= extreme) {
		return 0, fmt.Errorf("%q is no factor; give numbers from %g to %g without a unit, such as 0.5", text, 1/extreme, extreme)
	}
	return factor, nil
}

func (f *Factors) String() string { return strings.Join(f.texts(), ",") }

// Type names the value in a flag's help.
func (f *Factors) Type() string { return "factors" }

func (f *Factors) texts() []string {
	texts := make([]string, len(*f))
	for i, factor := range *f {
		texts[i] = strconv.FormatFloat(factor, 'g', -1, 64)
	}
	return texts
}
