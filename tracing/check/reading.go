package check

import (
	"slices"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// A reading is what a reader's findings say about its trace.
type reading struct {
	// hasGaps says that the recording lacks something, which may be anywhere.
	hasGaps bool
	// damaged are the ranks that have lost a line to an error, unless anyDamaged says that it may be any.
	damaged    []tracing.Rank
	anyDamaged bool
}

func readingOf(findings []tracing.Finding) (r reading) {
	for _, f := range findings {
		r.hasGaps = r.hasGaps || f.Severity == tracing.Partial
		if f.Severity != tracing.Error || f.Code == "not-a-pid" || f.Code == "not-bytes" {
			continue
		}
		// Only a line that is quoted, and stands for no others, tells which rank has lost an action.
		words := append(strings.Fields(f.Text), "", "")
		switch rank, err := strconv.ParseInt(words[0], 10, 32); {
		case err != nil || f.Count > 1 || f.Code == syntax.MixedDialects:
			r.anyDamaged = true
		case !strings.EqualFold(words[1], tracing.Compute.String()):
			r.damaged = append(r.damaged, tracing.Rank(rank))
		}
	}
	return r
}

// hasLostLines reports whether a rank may have lines that could not be read.
func (r *reading) hasLostLines(rank tracing.Rank) bool {
	return r.anyDamaged || slices.Contains(r.damaged, rank)
}

// incomplete reports whether a rank may lack lines, for whatever reason. Findings
// that a missing line would explain are then left out.
func (c *checker) incomplete(rank tracing.Rank) bool {
	return c.hasGaps || c.isCut(rank) || c.hasLostLines(rank)
}

func (c *checker) anyIncomplete() bool {
	return c.hasGaps || c.anyCut || c.anyDamaged || len(c.damaged) > 0
}
