package platform

import (
	"sort"
	"strconv"
	"strings"
)

// span is the values from low to high inclusive, which have the indices from first on.
type span struct{ low, high, first int }

func (s span) size() int { return s.high - s.low + 1 }

// radical is a list of numbers such as 0-3,8,20-22, kept as its ranges in written order.
type radical []span

// parseRadical reads a radical, and drops the values that follow the first limit ones.
func parseRadical(text string, limit int) (radical, bool) {
	var r radical
	for item := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		low, lowOK := parseCount(from)
		high, highOK := parseCount(to)
		if !lowOK || !highOK {
			return nil, false
		}
		if room := limit - r.size(); low <= high && room > 0 {
			r = append(r, span{low: low, high: low + min(high-low, room-1), first: r.size()})
		}
	}
	return r, true
}

func (r radical) size() int {
	if len(r) == 0 {
		return 0
	}
	last := r[len(r)-1]
	return last.first + last.size()
}

func (r radical) value(index int) int {
	s := r[sort.Search(len(r), func(i int) bool { return r[i].first > index })-1]
	return s.low + index - s.first
}

// index returns the index of a value, or -1.
func (r radical) index(value int) int {
	for _, s := range r {
		if s.low <= value && value <= s.high {
			return s.first + value - s.low
		}
	}
	return -1
}

// series names the hosts of a cluster or a cabinet.
type series struct {
	prefix, suffix string
	radical        radical
}

func (s *series) appendName(buffer []byte, index int) []byte {
	buffer = append(buffer, s.prefix...)
	buffer = strconv.AppendInt(buffer, int64(s.radical.value(index)), 10)
	return append(buffer, s.suffix...)
}

func (s *series) name(index int) string {
	var buffer [64]byte
	return string(s.appendName(buffer[:0], index))
}

// lastNumbers returns the last two runs of digits in a name, each -1 if absent or too large.
func lastNumbers(name string) (previous, last int) {
	previous, last = -1, -1
	for digits := range strings.FieldsFuncSeq(name, func(c rune) bool { return c < '0' || c > '9' }) {
		value, ok := parseCount(digits)
		if !ok {
			value = -1
		}
		previous, last = last, value
	}
	return previous, last
}
