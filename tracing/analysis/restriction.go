package analysis

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
)

// A Restriction says which part of a run to explain. The zero value is all of it.
// The replay itself, the timeline and [Analyzer.Classes] stay whole.
type Restriction struct {
	// From and To are simulated dates. A To of 0 is the end of the run.
	From float64 `json:"from,omitzero"`
	To   float64 `json:"to,omitzero"`
	// Region names a region, a function or a file:line, as [tracing.Scope.Is] takes it.
	Region string `json:"region,omitzero"`
}

// String says it in words, and is empty for the whole run.
func (r Restriction) String() string {
	var words []string
	if r.Region != "" {
		words = append(words, "in "+human.Name(r.Region))
	}
	switch {
	case r.To > 0:
		words = append(words, fmt.Sprintf("from %s to %s", exactDate(r.From), exactDate(r.To)))
	case r.From > 0:
		words = append(words, "from "+exactDate(r.From)+" on")
	}
	return strings.Join(words, ", ")
}

// exactDate keeps the digits that a user gave, since a narrow window late in a run differs only in its last ones.
func exactDate(seconds float64) string {
	prefix := ""
	if seconds < 1 {
		seconds, prefix = humanize.ComputeSI(seconds)
	}
	return strconv.FormatFloat(seconds, 'g', 14, 64) + " " + prefix + "s"
}

func (r *Restriction) covers(scope *tracing.Scope) bool { return r.Region == "" || scope.Is(r.Region) }

func (r *Restriction) end() float64 {
	if r.To == 0 {
		return math.Inf(1)
	}
	return r.To
}

func (r *Restriction) holds(date float64) bool { return r.From <= date && date < r.end() }

// overlap returns the seconds between two dates that lie in the window.
func (r *Restriction) overlap(start, end float64) float64 {
	return max(0, min(end, r.end())-max(start, r.From))
}
