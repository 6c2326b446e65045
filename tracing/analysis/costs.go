package analysis

import (
	"cmp"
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
	// Callee and Under are as in [tracing.Lead], and Hottest is the function inside that callee which computes longest.
	Callee  string `json:"callee,omitzero"`
	Under   string `json:"under,omitzero"`
	Hottest string `json:"hottest,omitzero"`
	// Sampled says that it is a part of Count computations, which is done in Function. Site is then its costliest line.
	Sampled bool   `json:"sampled,omitzero"`
	Action  string `json:"action"`
	// Algorithm is that of a collective.
	Algorithm string  `json:"algorithm,omitzero"`
	Count     int     `json:"count"`
	Time      float64 `json:"time"`

	before       bool
	hottestShare float64 // the part of Time that Hottest has
	longest      float64 // the time of the one at Position
	bound        float64 // the part of Time that belongs to the bound of the run
}

// Where says in words where the actions are in the program, or returns "" for a line of the trace.
func (c Cost) Where() string {
	lead := tracing.Lead{Site: tracing.Site{Function: c.Function, File: c.Site.File, Line: c.Site.Line}, Callee: c.Callee, Under: tracing.Site{Function: c.Under}}
	return whereInWords(lead.String(), c.Function, c.Region, prepositionOf(c.before, c.Sampled))
}

const costliestLines = 10

// A visit is the time that the path spends in one action, between start and end.
type visit struct {
	rank                    tracing.Rank
	action                  actionRef
	start, end, time, bound float64
	// work and workBound are the computation in time and in bound.
	work, workBound float64
}

// split returns the computation of a visit, and the rest.
func (v *visit) split() (work, rest visit) {
	work, rest = *v, *v
	work.time, work.bound = v.work, v.workBound
	rest.time -= v.work
	rest.bound -= v.workBound
	return work, rest
}

// visits yields each action on the path once. The path may come back to a
// collective through other ranks, so a visit is open until its rank is seen in another action.
func (p *CriticalPath) visits(bound Bound, yield func(*visit)) {
	open := make([]visit, len(p.profiler.run.Jobs[p.Job].PIDs))
	for s := range p.stretches {
		v := &open[s.rank]
		if v.action != s.action {
			if v.time > 0 {
				yield(v)
			}
			*v = visit{rank: s.rank, action: s.action, start: s.start}
		}
		v.end = s.end
		v.time += s.end - s.start
		v.bound += s.parts().of(bound)
		if s.class == Compute {
			v.work += s.end - s.start
			v.workBound += s.parts().of(bound)
		}
	}
	for rank := range open {
		if open[rank].time > 0 {
			yield(&open[rank])
		}
	}
}

// A costKey is what the actions of one [Cost] have in common.
type costKey struct {
	lead      tracing.Lead
	region    string
	kind      tracing.Kind
	algorithm string
	isSampled bool
}

type costTable map[costKey]*Cost

func (t costTable) of(key costKey) *Cost {
	if t[key] == nil {
		t[key] = &Cost{Site: key.lead.Position(), Function: key.lead.Function, Region: key.region,
			Callee: key.lead.Callee, Under: key.lead.Under.String(), Sampled: key.isSampled}
	}
	return t[key]
}

func (t costTable) list() (costs []Cost) {
	for _, cost := range t {
		if cost.Count > 0 {
			costs = append(costs, *cost)
		}
	}
	return costs
}

// price fills in Lines and Actions. It returns the places that cost most of the bound, sites before trace lines.
func (p *CriticalPath) price(bound Bound) []Cost {
	bySite, byKind := costTable{}, costTable{}
	// Accounts are few and visits many, so each account looks its costs up once. One without a scope has no site.
	costsOf := make([]struct{ kind, site, work *Cost }, len(p.profiler.accounts))
	var longest, mostBound []visit
	p.visits(bound, func(v *visit) {
		a, costs := &p.profiler.accounts[v.action.account], &costsOf[v.action.account]
		if costs.kind == nil {
			costs.kind = byKind.of(costKey{kind: a.kind})
			if a.scope.Site != (tracing.Site{}) || a.scope.Region != nil || a.scope.Before || a.scope.Parts != nil && a.scope.Parts[0].Scope.Path != nil {
				costs.site = bySite.of(costKey{lead: a.scope.Lead(), region: a.scope.Region.String(), kind: a.kind, algorithm: a.algorithm})
			}
			if costs.site != nil && a.scope.Parts != nil {
				costs.work = new(Cost)
			}
		}
		p.charge(costs.kind, v)
		if costs.site == nil {
			longest = keepFirst(longest, v, visitsByTime)
			mostBound = keepFirst(mostBound, v, visitsByBound)
			return
		}
		if costs.work != nil {
			work, rest := v.split()
			p.charge(costs.work, &work)
			if rest.time > 0 {
				p.charge(costs.site, &rest)
			}
			return
		}
		p.charge(costs.site, v)
		costs.site.before = a.scope.Before
	})
	work := workTable{costs: bySite, places: map[*tracing.Scope]*workPlace{}}
	for id, costs := range costsOf {
		if costs.work != nil && costs.work.Time > 0 {
			work.divide(p.profiler, &p.profiler.accounts[id], costs.work)
		}
	}
	work.finish()
	sites := bySite.list()
	p.Lines = top(slices.Concat(p.lines(longest), sites), costliestLines, byTime)
	p.Actions = top(byKind.list(), len(byKind), byTime)
	const named = 5
	where := append(top(sites, named, byBound), p.lines(mostBound)...)
	return where[:min(named, len(where))]
}

// charge adds a visit to a cost.
func (p *CriticalPath) charge(c *Cost, v *visit) {
	if v.time > c.longest {
		a := &p.profiler.accounts[v.action.account]
		c.Position = position(&p.profiler.run.Jobs[p.Job], v.rank, v.action.line)
		c.Rank = v.rank
		c.Action = a.kind.String()
		c.Algorithm = a.algorithm
		if c.Algorithm == "default" { // which names nothing
			c.Algorithm = ""
		}
		c.Start, c.End = v.start, v.end
		c.longest = v.time
	}
	c.Count++
	c.Time += v.time
	c.bound += v.bound
}

// lines returns a cost for each visit.
func (p *CriticalPath) lines(visits []visit) []Cost {
	costs := make([]Cost, len(visits))
	for i := range visits {
		p.charge(&costs[i], &visits[i])
	}
	return costs
}

// keepFirst adds v to a sorted list if it is among the first costliestLines.
func keepFirst(list []visit, v *visit, order func(a, b *visit) int) []visit {
	at := len(list)
	for at > 0 && order(v, &list[at-1]) < 0 {
		at--
	}
	if at == costliestLines {
		return list
	}
	list = slices.Insert(list, at, *v)
	return list[:min(len(list), costliestLines)]
}

func visitsByTime(a, b *visit) int {
	return cmp.Or(cmp.Compare(b.time, a.time), cmp.Compare(a.rank, b.rank), cmp.Compare(a.action.line, b.action.line))
}

func visitsByBound(a, b *visit) int { return cmp.Or(cmp.Compare(b.bound, a.bound), visitsByTime(a, b)) }

func byTime(a, b Cost) int {
	if order := cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Action, b.Action)); order != 0 {
		return order
	}
	return cmp.Compare(a.Where(), b.Where()) // parts of one computation
}

func byBound(a, b Cost) int { return cmp.Or(cmp.Compare(b.bound, a.bound), byTime(a, b)) }

// top returns a copy of the first n costs in an order.
func top(costs []Cost, n int, order func(a, b Cost) int) []Cost {
	slices.SortFunc(costs, order)
	return append([]Cost{}, costs[:min(n, len(costs))]...)
}
