package syntax

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// lastOldDatatype is the greatest id of a datatype whose elements SimGrid's
// recorder counted up to 3.28. For the others it wrote bytes.
const lastOldDatatype = 6

// oldUnit returns what that recorder wrote for one element.
func oldUnit(t tracing.Datatype) int64 {
	if t.ID() > lastOldDatatype {
		return max(t.Size(), 1)
	}
	return 1
}

// MayCountBytes reports whether the old recorder would have written other counts for a.
func MayCountBytes(a *tracing.Action) bool {
	return a.Kind != tracing.Start && max(oldUnit(a.SendType), oldUnit(a.RecvType)) > 1
}

// InElements returns what a means if the old recorder wrote it, and whether all its counts make whole elements.
func InElements(a tracing.Action) (_ tracing.Action, whole bool) {
	if !MayCountBytes(&a) {
		return a, true
	}
	whole = true
	divide := func(count *int64, t tracing.Datatype) {
		if *count > 0 {
			whole = whole && *count%oldUnit(t) == 0
			*count /= oldUnit(t)
		}
	}
	divide(&a.SendCount, a.SendType)
	divide(&a.RecvCount, a.RecvType)
	if a.Extra != nil {
		lists := *a.Extra
		lists.SendCounts, lists.RecvCounts = slices.Clone(lists.SendCounts), slices.Clone(lists.RecvCounts)
		for i := range lists.SendCounts {
			divide(&lists.SendCounts[i], a.SendType)
		}
		for i := range lists.RecvCounts {
			divide(&lists.RecvCounts[i], a.RecvType)
		}
		a.Extra = &lists
	}
	return a, whole
}

// sameCounts reports whether [InElements] has not been needed to make one action of the other.
func sameCounts(a, b *tracing.Action) bool {
	if a.Extra != nil && b.Extra != nil &&
		(!slices.Equal(a.Extra.SendCounts, b.Extra.SendCounts) || !slices.Equal(a.Extra.RecvCounts, b.Extra.RecvCounts)) {
		return false
	}
	return a.SendCount == b.SendCount && a.RecvCount == b.RecvCount
}
