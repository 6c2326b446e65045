package tit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// A siteTable numbers the distinct sites of a trace.
type siteTable struct {
	sites []tracing.Site
	ids   map[tracing.Site]tracing.SiteID
}

func (t *siteTable) idOf(site tracing.Site) tracing.SiteID {
	if t.sites == nil {
		t.sites = make([]tracing.Site, 1)
		t.ids = map[tracing.Site]tracing.SiteID{}
	}
	if t.ids[site] == tracing.NoSite {
		t.ids[site] = tracing.SiteID(len(t.sites))
		t.sites = append(t.sites, site)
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
func (r *reader) defineSites(table *siteTable, ranks int, definitions []syntax.Defined[syntax.Site]) []*siteNumbers {
	slices.SortStableFunc(definitions, func(a, b syntax.Defined[syntax.Site]) int { return cmp.Compare(a.Rank, b.Rank) })
	numbers := slices.Repeat([]*siteNumbers{noSites}, ranks)
	for _, d := range definitions {
		if int(d.Rank) >= ranks {
			break
		}
		if numbers[d.Rank] == noSites {
			numbers[d.Rank] = &siteNumbers{counted: []tracing.SiteID{tracing.NoSite}}
		}
		if !numbers[d.Rank].define(d.Value.Number, table.idOf(d.Value.Site)) {
			r.reportDefinition(d.At, "give each site of a rank a number of its own", "rank %d has another site %d already", d.Rank, d.Value.Number)
		}
	}
	return numbers
}

func unknownSiteFault(rank tracing.Rank, number tracing.SiteID) *syntax.Fault {
	return &syntax.Fault{Code: codeUnknownSite, Cause: fmt.Sprintf("rank %d defines no site %d", rank, number),
		Remedy: fmt.Sprintf("add a line such as \"%d site %d main main.c 12\", or leave out site=", rank, number)}
}
