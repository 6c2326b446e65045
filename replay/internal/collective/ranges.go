package collective

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// Auto, as the name of an algorithm in [Ranges], leaves the choice to the library.
const Auto = "auto"

// Ranges chooses the algorithm of a collective by the size of its message. They rise.
type Ranges []Range

// A Range serves the sizes above its threshold, up to the next one. A threshold of 0 serves the size 0 too.
type Range struct {
	Above     int64
	Algorithm string
}

// ParseRanges reads a text such as "0:auto;65536:ring". A name alone serves all sizes.
func ParseRanges(text string) (Ranges, error) {
	var ranges Ranges
	for entry := range strings.SplitSeq(text, ";") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		threshold, name, hasThreshold := strings.Cut(entry, ":")
		if !hasThreshold {
			threshold, name = "0", threshold
		}
		above, err := strconv.ParseInt(strings.TrimSpace(threshold), 10, 64)
		switch {
		case err != nil || above < 0:
			return nil, fmt.Errorf("%q is no number of bytes; write ABOVE:NAME;ABOVE:NAME, such as 0:%s;65536:ring", threshold, Auto)
		case slices.ContainsFunc(ranges, func(r Range) bool { return r.Above == above }):
			return nil, fmt.Errorf("it has two algorithms above %d bytes; keep one of them", above)
		}
		ranges = append(ranges, Range{above, strings.TrimSpace(name)})
	}
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Above, b.Above) })
	return ranges, nil
}

// String returns a text that [ParseRanges] reads.
func (ranges Ranges) String() string {
	var entries []string
	for _, r := range ranges {
		entries = append(entries, fmt.Sprint(r.Above, ":", r.Algorithm))
	}
	return strings.Join(entries, ";")
}

// CheckRanges returns an error unless the library has the collective, and those algorithms for it.
func CheckRanges(library, collective string, ranges Ranges) error {
	r, err := findRelease(library)
	if err == nil {
		_, _, err = r.resolve(collective, ranges)
	}
	return err
}

// A preference is a [Range] with its algorithm looked up, which is nil for [Auto].
type preference struct {
	above     int64
	algorithm *algorithm
}

func (r *release) resolve(collective string, ranges Ranges) (tracing.Kind, []preference, error) {
	kind, _, err := r.findMenu(collective)
	if err != nil {
		return 0, nil, err
	}
	preferences := make([]preference, len(ranges))
	for i, entry := range ranges {
		preferences[i].above = entry.Above
		if entry.Algorithm == Auto {
			continue
		}
		if _, preferences[i].algorithm, err = r.findAlgorithm(collective, entry.Algorithm); err != nil {
			return 0, nil, err
		}
	}
	return kind, preferences, nil
}

// preferred returns the algorithm that the ranges give a whole call, or nil. They
// come from benchmarks, so they say nothing of an operation that is not built in.
func (ch *choice) preferred(c view) *algorithm {
	if ch.preferences == nil || !isBuiltIn(c) {
		return nil
	}
	bytes := c.bytes()
	switch c.kind.Pattern() {
	case tracing.Allgatherv:
		b := c.received()
		bytes = b.total * b.unit / int64(c.size)
	case tracing.Alltoallv: // whose ranks have no size in common
		bytes = 0
	}
	var a *algorithm
	for _, p := range ch.preferences {
		if bytes > p.above || p.above == 0 {
			a = p.algorithm
		}
	}
	if a != nil && a.needs != nil && !a.needs.holds(c.size) {
		return nil
	}
	return a
}
