package analysis

import (
	"cmp"
	"maps"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Cost is the time that some actions of one kind take on the critical path.
type Cost struct {
	// Position is the costliest of them in the trace, and Rank its rank.
	tracing.Position
	Rank tracing.Rank `json:"rank"`
	// Start and End are when the path enters and leaves that one.
	Start float64 `json:"start"`
	End   float64 `json:"end"`
	// Site, Function and Region are the place in the program that they share, if that is what groups them.
	Site     tracing.Position `json:"site,omitzero"`
	Function string           `json:"function,omitzero"`
	Region   string           `json:"region,omitzero"`
	Action   string           `json:"action"`
	// Algorithm is that of a collective.
	Algorithm string  `json:"algorithm,omitzero"`
	Count     int     `json:"count"`
	Time      float64 `json:"time"`

	before  bool
	longest float64 // the time of the one at Position
	bound   float64 // the part of Time that belongs to the bound of the run
}

// Where says in words where the actions are in the program, or returns "" for a line of the trace.
func (c Cost) Where() string {
	return Place{Site: c.Site, Function: c.Function, Region: c.Region, Before: c.before}.Where()
}

const costliestLines = 10

// A visit is the time that the path spends in one action, between start and end.
type visit struct {
	rank                    tracing.Rank
	index                   int32
	account                 accountID
	start, end, time, bound float64
}

// visits yields each action on the path once. The path may come back to a
// collective through other ranks, so a visit is open until its rank is seen in another action.
func (p *CriticalPath) visits(bound Bound, yield func(visit)) {
	open := map[tracing.Rank]visit{}
	for _, s := range p.stretches {
		v, seen := open[s.rank]
		if !seen || v.index != s.index || v.account != s.account {
			if seen {
				yield(v)
			}
			v = visit{rank: s.rank, index: s.index, account: s.account, start: s.start}
		}
		v.end = s.end
		v.time += s.end - s.start
		v.bound += s.parts().of(bound)
		open[s.rank] = v
	}
	for _, rank := range slices.Sorted(maps.Keys(open)) {
		yield(open[rank])
	}
}

// price fills in Lines and Actions. It returns the places that cost most of the bound, sites before trace lines.
func (p *CriticalPath) price(bound Bound) []Cost {
	type group struct {
		site      tracing.Site
		region    string
		kind      tracing.Kind
		algorithm string
	}
	bySite, byKind := map[group]Cost{}, map[group]Cost{}
	var lines []Cost
	p.visits(bound, func(v visit) {
		a := &p.profiler.accounts[v.account]
		kind := group{kind: a.kind}
		byKind[kind] = p.with(byKind[kind], v)
		if *a.scope == (tracing.Scope{}) {
			lines = append(lines, p.with(Cost{}, v))
			if len(lines) > 8*costliestLines {
				lines = slices.Compact(top(slices.Concat(top(lines, costliestLines, byTime), top(lines, costliestLines, byBound)), len(lines), byTime))
			}
			return
		}
		site := group{a.scope.Site, a.scope.Region.String(), a.kind, a.algorithm}
		cost := p.with(bySite[site], v)
		cost.Site, cost.Function = site.site.Position(), site.site.Function
		cost.Region, cost.before = site.region, a.scope.Before
		bySite[site] = cost
	})
	sites := slices.Collect(maps.Values(bySite))
	p.Lines = top(slices.Concat(lines, sites), costliestLines, byTime)
	p.Actions = top(slices.Collect(maps.Values(byKind)), len(byKind), byTime)
	const named = 5
	where := append(top(sites, named, byBound), top(lines, named, byBound)...)
	return where[:min(named, len(where))]
}

func (p *CriticalPath) with(c Cost, v visit) Cost {
	if v.time > c.longest {
		a := &p.profiler.accounts[v.account]
		c.Position, c.Rank = p.profiler.place(v.rank, v.index, v.account).Position, v.rank
		c.Action, c.Algorithm = a.kind.String(), a.algorithm
		if c.Algorithm == "default" { // which names nothing
			c.Algorithm = ""
		}
		c.Start, c.End = v.start, v.end
		c.longest = v.time
	}
	c.Count++
	c.Time += v.time
	c.bound += v.bound
	return c
}

func byTime(a, b Cost) int {
	return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Action, b.Action))
}

func byBound(a, b Cost) int { return cmp.Or(cmp.Compare(b.bound, a.bound), byTime(a, b)) }

// top returns a copy of the first n costs in an order.
func top(costs []Cost, n int, order func(a, b Cost) int) []Cost {
	slices.SortFunc(costs, order)
	return append([]Cost{}, costs[:min(n, len(costs))]...)
}
