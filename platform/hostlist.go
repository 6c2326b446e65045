package platform

import (
	"fmt"
	"iter"
	"strings"
)

// ExpandHosts reads a name that may hold ranges, as Slurm writes them: "rack[1-2]-node[01-04,07]". It
// yields the names that this stands for, and keeps leading zeros. They are made one at a time, however many there are.
func ExpandHosts(pattern string) (iter.Seq[string], error) {
	// The pattern is texts[0], a number out of ranges[0], texts[1], and so on.
	var texts []string
	var ranges [][]paddedSpan
	rest := pattern
	for {
		text, inside, opened := strings.Cut(rest, "[")
		texts = append(texts, text)
		if !opened {
			break
		}
		list, after, closed := strings.Cut(inside, "]")
		if !closed {
			return nil, fmt.Errorf("%.80q lacks a ]", pattern)
		}
		spans, err := parseSpans(list)
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, spans)
		rest = after
	}
	return func(yield func(string) bool) { yieldNames("", texts, ranges, yield) }, nil
}

// A paddedSpan is a range of numbers that are written with at least so many digits.
type paddedSpan struct {
	span
	digits int
}

func parseSpans(list string) (spans []paddedSpan, err error) {
	for item := range strings.SplitSeq(list, ",") {
		numbers, ok := parseRadical(item, maxHosts+1)
		if !ok || len(numbers) == 0 {
			return nil, fmt.Errorf("%.80q is no range of hosts", item)
		}
		low, _, _ := strings.Cut(item, "-")
		spans = append(spans, paddedSpan{numbers[0], len(strings.TrimSpace(low))})
	}
	return spans, nil
}

// yieldNames reports whether yield wants more.
func yieldNames(prefix string, texts []string, ranges [][]paddedSpan, yield func(string) bool) bool {
	if len(ranges) == 0 {
		return yield(prefix + texts[0])
	}
	for _, s := range ranges[0] {
		for n := s.low; n <= s.high; n++ {
			if !yieldNames(fmt.Sprintf("%s%s%0*d", prefix, texts[0], s.digits, n), texts[1:], ranges[1:], yield) {
				return false
			}
		}
	}
	return true
}
