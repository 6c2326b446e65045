package simgrid

import (
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// A SizeMode says how to read the counts of datatypes above 6, for which
// SimGrid's recorder wrote bytes up to 3.28.
type SizeMode uint8

// The modes.
const (
	DetectSizes     SizeMode = iota // as bytes where the trace shows that recorder
	SizesInBytes                    // as bytes
	SizesInElements                 // as elements
)

// mendSizes turns the bytes of the old recorder into elements.
func (m *mender) mendSizes() {
	forced := m.options.Sizes == SizesInBytes
	cause := "counts of datatypes above 6 are read as bytes, "
	switch {
	case m.options.Sizes == SizesInElements:
		return
	case forced:
		cause += "as asked"
	case m.report.folded.Has(pidInWait.code):
		cause += "as SimGrid's recorder wrote them up to 3.28, which the pids in wait show"
	case m.trace.Contents().Untagged:
		cause += "as SimGrid's recorder wrote them up to 3.28, which the lines without tags show"
	default:
		return
	}
	at, count := find(m.trace, syntax.MayCountBytes)
	if count == 0 {
		return
	}
	uneven, unevens := find(m.trace, func(a *tracing.Action) bool {
		_, whole := syntax.InElements(*a)
		return !whole
	})
	switch {
	case unevens == 0:
		m.report.add(sizesInBytes, at, count, cause, "`retrace convert` writes the mended trace; if they are elements, say so with --sizes elements")
		m.trace = m.edited(func(a *tracing.Action) { *a, _ = syntax.InElements(*a) })
	case forced:
		m.report.add(notBytes, uneven, unevens, "counts are to be read as bytes, but this one is no multiple of the size of its datatype",
			"leave out --sizes bytes")
	}
}
