package platform

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// seriesIndex finds a generated host by its name, in a time that does not grow with the number of
// hosts or of clusters.
type seriesIndex struct {
	// shapes holds a group for each pair of prefix and suffix lengths, shortest prefix first.
	shapes []shape
}

type shape struct {
	prefix, suffix int
	// families maps prefix+suffix to the values in use, sorted; span.first is a HostID here.
	families map[string][]span
}

// add records a series whose hosts start at first. It returns the name of a host that a series with
// the same prefix and suffix has twice, if there is one.
func (x *seriesIndex) add(s *series, first HostID) (duplicate string, found bool) {
	key := shape{prefix: len(s.prefix), suffix: len(s.suffix)}
	i, known := slices.BinarySearchFunc(x.shapes, key, func(a, b shape) int {
		return cmp.Or(cmp.Compare(a.prefix, b.prefix), cmp.Compare(a.suffix, b.suffix))
	})
	if !known {
		key.families = map[string][]span{}
		x.shapes = slices.Insert(x.shapes, i, key)
	}
	added := slices.Clone(s.radical)
	slices.SortFunc(added, func(a, b span) int { return cmp.Compare(a.low, b.low) })
	spans := x.shapes[i].families[s.prefix+s.suffix]
	// Merging from the end leaves spans[:kept] untouched, which is all of them when values ascend.
	kept := len(spans)
	spans = append(spans, added...)
	for j, next := range slices.Backward(added) {
		for ; kept > 0 && spans[kept-1].low > next.low; kept-- {
			spans[kept+j] = spans[kept-1]
		}
		next.first += int(first)
		spans[kept+j] = next
	}
	x.shapes[i].families[s.prefix+s.suffix] = spans
	for j := max(kept, 1); j < len(spans); j++ {
		if spans[j].low <= spans[j-1].high {
			return s.name(s.radical.index(spans[j].low)), true
		}
	}
	return "", false
}

func (x *seriesIndex) find(name []byte) HostID {
	var buffer [128]byte
	for _, shape := range x.shapes {
		end := len(name) - shape.suffix
		if end <= shape.prefix {
			continue
		}
		value, ok := plainNumber(name[shape.prefix:end])
		if !ok {
			continue
		}
		spans := shape.families[string(append(append(buffer[:0], name[:shape.prefix]...), name[end:]...))]
		i := sort.Search(len(spans), func(i int) bool { return int64(spans[i].high) >= value })
		if i < len(spans) && int64(spans[i].low) <= value {
			return HostID(spans[i].first + int(value) - spans[i].low)
		}
	}
	return NoHost
}

// plainNumber reads digits as a series writes them: without a sign or leading zeros.
func plainNumber(digits []byte) (value int64, ok bool) {
	if len(digits) > 10 || len(digits) > 1 && digits[0] == '0' {
		return 0, false
	}
	for _, c := range digits {
		if c < '0' || c > '9' {
			return 0, false
		}
		value = value*10 + int64(c-'0')
	}
	return value, true
}

// mayOverlap reports whether a series could share a name with one of another shape, as prefix n1
// does with prefix n in n10. The two numbers are then in one run of digits, or the later lies in the
// suffix of the earlier: either way, some prefix ends in a digit or some suffix holds one.
func (x *seriesIndex) mayOverlap(blocks []hostBlock) bool {
	const digits = "0123456789"
	return len(x.shapes) > 1 && slices.ContainsFunc(blocks, func(block hostBlock) bool {
		s := block.names
		return s != nil && (strings.TrimRight(s.prefix, digits) != s.prefix || strings.ContainsAny(s.suffix, digits))
	})
}
