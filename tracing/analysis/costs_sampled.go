package analysis

import (
	"cmp"

	"github.com/retrace-mpi/retrace/tracing"
)

// A workTable turns the costs of divided computations into those of the program's functions.
type workTable struct {
	costs costTable
	// places is keyed by the scope of a part.
	places map[*tracing.Scope]*workPlace
	// order has the same in the order in which they were met, so that ties do not depend on a map.
	order []*workPlace
}

// A workPlace is the time of one path, and the cost that it counts for.
type workPlace struct {
	cost     *Cost
	line     int
	function string
	time     float64
}

// placeOf gathers the lines of a function into one cost, but for those at which it calls a library.
func (t *workTable) placeOf(part *tracing.Scope) *workPlace {
	if t.places[part] == nil {
		key := costKey{lead: part.Lead(), region: part.Region.String(), kind: tracing.Compute, isSampled: true}
		place := &workPlace{line: key.lead.Line, function: part.Site.Function}
		if key.lead.Callee == "" {
			key.lead.Line = 0
		}
		place.cost = t.costs.of(key)
		t.places[part] = place
		t.order = append(t.order, place)
	}
	return t.places[part]
}

// divide adds the parts of what the computations of an account cost.
func (t *workTable) divide(p *Profiler, a *account, whole *Cost) {
	shares := map[*Cost]float64{}
	for part, share := range p.parts(a.scope) {
		if share > 0 {
			share /= a.workWeight // the path has only what the restriction lets in
			place := t.placeOf(part.Scope)
			place.time += share * whole.Time
			shares[place.cost] += share
		}
	}
	for c, share := range shares {
		if share*whole.longest > c.longest {
			c.Position = whole.Position
			c.Rank = whole.Rank
			c.Action = tracing.Compute.String()
			c.Start, c.End = whole.Start, whole.End
			c.longest = share * whole.longest
		}
		c.Count += whole.Count
		c.Time += share * whole.Time
		c.bound += share * whole.bound
	}
}

// finish gives each cost the line, or the function inside its library, that takes longest.
func (t *workTable) finish() {
	type detail struct {
		cost     *Cost
		line     int
		function string
	}
	times, longest := map[detail]float64{}, map[*Cost]float64{}
	for _, place := range t.order {
		c := place.cost
		key := detail{c, place.line, place.function}
		times[key] += place.time
		if times[key] <= longest[c] || place.line == 0 && c.Site.Line > 0 {
			continue
		}
		longest[c] = times[key]
		c.Site.Line = cmp.Or(place.line, c.Site.Line)
		c.Hottest = ""
		if c.Callee != "" && c.Callee != place.function {
			c.Hottest = place.function
		}
		c.hottestShare = times[key] / c.Time
	}
}
