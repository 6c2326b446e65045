package symbols

import (
	"cmp"
	"slices"
	"sort"
)

// A span gives a value to the addresses from low up to high.
type span[T any] struct {
	low, high uint64
	value     T
}

// spans do not overlap, and are sorted before they are searched.
type spans[T any] []span[T]

// add leaves out code that the linker has dropped, whose address is 0.
func (s *spans[T]) add(low, high uint64, value T) {
	if low != 0 && low < high {
		*s = append(*s, span[T]{low, high, value})
	}
}

func (s spans[T]) sort() {
	slices.SortFunc(s, func(a, b span[T]) int { return cmp.Compare(a.low, b.low) })
}

func (s spans[T]) find(address uint64) (value T, found bool) {
	above := firstAbove(len(s), func(i int) uint64 { return s[i].low }, address)
	if above == 0 || address >= s[above-1].high {
		return value, false
	}
	return s[above-1].value, true
}

// firstAbove searches n rising addresses.
func firstAbove(n int, at func(int) uint64, address uint64) int {
	return sort.Search(n, func(i int) bool { return at(i) > address })
}
