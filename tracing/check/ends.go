package check

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
)

// recordWhole is the remedy for what another recorder loses.
const recordWhole = "record with `mpirun -np N retrace record DIR -- PROGRAM`"

// isCut reports whether a rank begins and never ends. A typed one that does neither is whole.
func (c *checker) isCut(r tracing.Rank) bool {
	return c.survey.traits[r]&(begins|finalizes) == begins
}

// mayLackRanks reports whether a cut may have taken the last ranks with it, as in a merged file.
func (c *checker) mayLackRanks() bool { return c.isCut(c.ranks() - 1) }

// checkEnds reports the ranks that are cut short, and those that begin twice.
func (c *checker) checkEnds() {
	for r := range c.ranks() {
		if c.survey.traits[r]&misplacesInit != 0 {
			c.reportSecondInit(r)
		}
		if !c.isCut(r) || c.trace.HasLostLines(r) {
			continue
		}
		c.anyCut = true
		c.report.add(cutShort, variant{}, c.last(r), 1, func() (string, string) {
			return fmt.Sprintf("rank %d ends here, with an init but no finalize: the run was stopped, or the file was cut", r),
				"copy the file again, or let the program run to its end and " + recordWhole + "; in a typed trace, add the finalize"
		})
	}
}

func (c *checker) reportSecondInit(r tracing.Rank) {
	earlier := place{r, none}
	for cursor, a := range c.trace.Calls(r) {
		at := place{r, cursor.Index()}
		if a.Kind == tracing.Init && earlier.index != none {
			c.report.add(secondInit, variant{}, at, 1, func() (string, string) {
				return fmt.Sprintf("rank %d begins again after its %v (%v): this is a second recording", r, c.at(earlier).Kind, c.position(earlier)),
					"keep each recording in a file of its own; to replay both at once, give them as two jobs"
			})
			return
		}
		if a.Kind == tracing.Init || a.Kind == tracing.Finalize {
			earlier = at
		}
	}
}
