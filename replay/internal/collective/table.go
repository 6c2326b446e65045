package collective

import (
	"strconv"
	"strings"
)

// A table chooses an algorithm by the number of ranks and a size. Its rows rise, and so do the entries of each.
type table []row

// A row holds from so many ranks up to the next row.
type row struct {
	ranks   rank
	entries []entry
}

// An entry holds from a size up to the next entry.
type entry struct {
	bytes int64
	name  string
}

// newTable reads rows such as "4: a 8 d 4K c", which says: from 4 ranks, the
// first of names below 8 bytes, the fourth from 8 bytes and the third from 4 KiB.
func newTable(names, rows string) (t table) {
	byLetter := strings.Fields(names)
	var bytes int64
	for word := range strings.FieldsSeq(rows) {
		if letter := word[0]; letter >= 'a' {
			r := &t[len(t)-1]
			r.entries = append(r.entries, entry{bytes, byLetter[letter-'a']})
			continue
		}
		number, _ := strconv.ParseInt(strings.TrimRight(word, ":KM"), 10, 64)
		switch word[len(word)-1] {
		case ':':
			t = append(t, row{ranks: rank(number)})
			bytes = 0
		case 'K':
			bytes = number * kib
		case 'M':
			bytes = number * mib
		default:
			bytes = number
		}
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
func (t table) byMessage(c part) string { return t.at(c.size, c.bytes()) }

// byShare chooses by the size of one rank's share.
func (t table) byShare(c part) string { return t.at(c.size, c.bytes()/int64(c.size)) }

// byMean chooses by the mean block of an allgatherv, which Open MPI measures in the send datatype, if there is one.
func (t table) byMean(c part) string {
	b, unit := c.received(), c.unit
	if c.action().InPlace {
		unit = b.unit
	}
	return t.at(c.size, b.total*unit/int64(c.size))
}
