package tit

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// A siteTable numbers the distinct sites of a trace.
type siteTable struct {
	sites []tracing.Site
	ids   map[tracing.Site]tracing.SiteID
	// depths counts the frames of each site's path.
	depths []int16
}

func (t *siteTable) depth(id tracing.SiteID) int16 {
	if id == tracing.NoSite {
		return 0
	}
	return t.depths[id]
}

func (t *siteTable) idOf(site tracing.Site) tracing.SiteID {
	if t.sites == nil {
		t.sites = make([]tracing.Site, 1)
		t.depths = make([]int16, 1)
		t.ids = map[tracing.Site]tracing.SiteID{}
	}
	if t.ids[site] == tracing.NoSite {
		t.ids[site] = tracing.SiteID(len(t.sites))
		t.sites = append(t.sites, site)
		t.depths = append(t.depths, t.depth(site.Caller)+1)
	}
	return t.ids[site]
}

// siteNumbers maps the numbers that one rank has for its sites to their ids.
type siteNumbers struct {
	// counted is indexed by number, as far as the rank counts up from 1 without a gap.
	counted []tracing.SiteID
	others  map[tracing.SiteID]tracing.SiteID
}

// noSites serves the ranks that define none.
var noSites = &siteNumbers{counted: []tracing.SiteID{tracing.NoSite}}

func (n *siteNumbers) idOf(number tracing.SiteID) tracing.SiteID {
	if uint(number) < uint(len(n.counted)) {
		return n.counted[number]
	}
	return n.others[number]
}

// define reports false if the number stands for another site.
func (n *siteNumbers) define(number, id tracing.SiteID) bool {
	switch known := n.idOf(number); {
	case known != tracing.NoSite:
		return known == id
	case int(number) == len(n.counted):
		n.counted = append(n.counted, id)
	case n.others == nil:
		n.others = map[tracing.SiteID]tracing.SiteID{number: id}
	default:
		n.others[number] = id
	}
	return true
}

// defineSites returns the numbers of each of so many ranks.
func (r *reader) defineSites(table *siteTable, ranks int, definitions map[tracing.Rank][]syntax.Site) []*siteNumbers {
	numbers := slices.Repeat([]*siteNumbers{noSites}, ranks)
	ids := map[frameUnder]tracing.SiteID{}
	for rank := range tracing.Rank(ranks) {
		lines := definitions[rank]
		if lines == nil {
			continue
		}
		delete(definitions, rank)
		numbers[rank] = &siteNumbers{counted: make([]tracing.SiteID, 1, 1+len(lines))}
		definer := siteDefiner{reader: r, table: table, ids: ids, rank: rank, numbers: numbers[rank], lines: lines}
		for i := range lines {
			definer.define(&lines[i])
		}
	}
	return numbers
}

// A frameUnder stands for a site, and is quicker to look up.
type frameUnder struct {
	frame  *tracing.Site
	caller tracing.SiteID
}

// A siteDefiner gives ids to the sites of one rank, each after its caller, whose line may come later.
type siteDefiner struct {
	*reader
	table   *siteTable
	ids     map[frameUnder]tracing.SiteID
	rank    tracing.Rank
	numbers *siteNumbers
	lines   []syntax.Site
	// firstLine finds a line by its number, once that is needed. waiting holds the numbers whose callers are being defined.
	firstLine map[tracing.SiteID]*syntax.Site
	waiting   map[tracing.SiteID]bool
}

func (s *siteDefiner) define(d *syntax.Site) {
	key := frameUnder{d.Frame, s.callerOf(d)}
	if s.table.depth(key.caller) == tracing.MaxDepth {
		s.reportTooDeep(d)
		key.caller = tracing.NoSite
	}
	id, known := s.ids[key]
	if !known {
		site := *d.Frame
		site.Caller = key.caller
		id = s.table.idOf(site)
		s.ids[key] = id
	}
	if !s.numbers.define(d.Number, id) {
		s.reportDefinition(d.At(), "give each site of a rank a number of its own", "rank %d has another site %d already", s.rank, d.Number)
	}
}

// callerOf returns the id of a line's caller. If that is faulty, it says so and takes it off the line, which may be met again.
func (s *siteDefiner) callerOf(d *syntax.Site) tracing.SiteID {
	caller := d.Caller
	if id := s.numbers.idOf(caller); id != tracing.NoSite || caller == tracing.NoSite {
		return id
	}
	if s.firstLine == nil {
		s.firstLine = map[tracing.SiteID]*syntax.Site{}
		s.waiting = map[tracing.SiteID]bool{}
		for i := range slices.Backward(s.lines) {
			s.firstLine[s.lines[i].Number] = &s.lines[i]
		}
	}
	s.waiting[d.Number] = true
	defer delete(s.waiting, d.Number)
	switch {
	case s.firstLine[caller] == nil:
		s.report.add(d.At(), unknownSiteFault(s.rank, caller, "caller="))
	case s.waiting[caller]:
		s.reportDefinition(d.At(), "give each frame of a recursion a site of its own, and the outermost no caller",
			"site %d of rank %d is among its own callers", d.Number, s.rank)
	case len(s.waiting) >= tracing.MaxDepth:
		s.reportTooDeep(d)
	default:
		s.define(s.firstLine[caller])
		return s.numbers.idOf(caller)
	}
	d.Caller = tracing.NoSite
	return tracing.NoSite
}

func (s *siteDefiner) reportTooDeep(d *syntax.Site) {
	s.reportDefinition(d.At(), "leave out frames in its middle", "a call path of rank %d has more than the limit of %d frames", s.rank, tracing.MaxDepth)
}

// definePools gives the programs their pools, with ids in place of the ranks' numbers.
func (r *reader) definePools(programs []tracing.Program, numbers []*siteNumbers, pools map[syntax.PoolKey]*syntax.Pool) {
	for key, pool := range pools {
		if int(key.Rank) >= len(programs) {
			continue
		}
		for site := range pool.Sites {
			id := numbers[key.Rank].idOf(*site)
			if id == tracing.NoSite && *site != tracing.NoSite {
				r.report.add(pool.At, unknownSiteFault(key.Rank, *site, fmt.Sprintf("that site in the lines \"%d samples %d %d\"", key.Rank, key.From, key.To)))
			}
			*site = id
		}
		programs[key.Rank].Pools = append(programs[key.Rank].Pools, pool.Pool)
	}
	for rank := range programs {
		programs[rank].Pools = tracing.SumPools(programs[rank].Pools) // two numbers may be one site
	}
}

func unknownSiteFault(rank tracing.Rank, number tracing.SiteID, field string) *syntax.Fault {
	return &syntax.Fault{Code: codeUnknownSite, Cause: fmt.Sprintf("rank %d defines no site %d", rank, number),
		Remedy: fmt.Sprintf("add a line such as \"%d site %d main main.c 12\", or leave out %s", rank, number, field)}
}
