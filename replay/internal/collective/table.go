package collective

import (
	"maps"
	"slices"
)

// choices names an algorithm by the number of ranks, and then by a size in bytes. Each key holds up to the next:
//
//	2: {0: "binomial"},
//	8: {0: "binomial", 4 * kib: "ring"},
//
// takes the ring from 8 ranks and 4 KiB on, and else the binomial tree.
type choices map[rank]map[int64]string

// A table is choices in rising order.
type table []row

type row struct {
	ranks   rank
	entries []entry
}

type entry struct {
	bytes int64
	name  string
}

func newTable(all choices) table {
	var t table
	for _, ranks := range slices.Sorted(maps.Keys(all)) {
		r := row{ranks: ranks}
		for _, bytes := range slices.Sorted(maps.Keys(all[ranks])) {
			r.entries = append(r.entries, entry{bytes, all[ranks][bytes]})
		}
		t = append(t, r)
	}
	return t
}

// at returns the name for so many ranks and bytes. The first row also serves fewer ranks.
func (t table) at(ranks rank, bytes int64) string {
	for len(t) > 1 && t[1].ranks <= ranks {
		t = t[1:]
	}
	entries := t[0].entries
	for len(entries) > 1 && entries[1].bytes <= bytes {
		entries = entries[1:]
	}
	return entries[0].name
}

// byMessage chooses by the size of the message.
func (t table) byMessage(c view) string { return t.at(c.size, c.bytes()) }

// byShare chooses by the size of one rank's share.
func (t table) byShare(c view) string { return t.at(c.size, c.bytes()/int64(c.size)) }

// byMean chooses by the mean block of an allgatherv.
func (t table) byMean(c view) string {
	return t.at(c.size, c.received().total*c.schedule.meanUnit/int64(c.size))
}
