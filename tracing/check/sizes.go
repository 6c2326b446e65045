package check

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
func (c *checker) mendSizes() {
	forced := c.options.Sizes == SizesInBytes
	cause := "counts of datatypes above 6 are read as bytes, "
	switch {
	case c.options.Exact, c.options.Sizes == SizesInElements:
		return
	case forced:
		cause += "as asked"
	case c.report.has(pidInWait):
		cause += "as SimGrid's recorder wrote them up to 3.28, which the pids in wait show"
	case c.Untagged:
		cause += "as SimGrid's recorder wrote them up to 3.28, which the lines without tags show"
	default:
		return
	}
	at, count := c.find(syntax.MayCountBytes)
	if count == 0 {
		return
	}
	uneven, unevens := c.find(func(a *tracing.Action) bool {
		_, whole := syntax.InElements(*a)
		return !whole
	})
	switch {
	case unevens == 0:
		c.report.add(sizesInBytes, variant{}, at, count, func() (string, string) {
			return cause, "`retrace convert` writes the mended trace; if they are elements, say so with --sizes elements"
		})
		c.draft = c.inElements()
		c.survey = newSurvey(c.draft)
	case forced:
		c.report.add(notBytes, variant{}, uneven, unevens, func() (string, string) {
			return "counts are to be read as bytes, but this one is no multiple of the size of its datatype", "leave out --sizes bytes"
		})
	}
}

func (d *draft) inElements() *draft {
	divide := func(a *tracing.Action) { *a, _ = syntax.InElements(*a) }
	// Part of the count of a send or a receive is in its step.
	var patches []patch
	for r := range d.ranks() {
		for at, a := range d.actionsOf(r) {
			if a.Kind.IsPointToPoint() && syntax.MayCountBytes(a) {
				patches = append(patches, patch{at, divide})
			}
		}
	}
	return d.patched(patches).edited(func(a *tracing.Action) {
		if a.Kind.IsCollective() {
			divide(a)
		}
	})
}
