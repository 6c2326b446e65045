package analysis

import (
	"cmp"
	"slices"
)

// Partners is the traffic between single ranks, which [Traffic] sums over groups once there are many.
type Partners struct {
	// Pairs is ordered by source and then destination. Ranks are numbered as in [Report.Ranks].
	Pairs []TrafficCell
	// Trimmed lists the ranks that send to more partners than there is room for.
	// Their lightest pairs are missing, and the counts of the others are lower bounds.
	Trimmed []int
}

// The limits keep the memory, and a page, from growing with the square of the ranks.
const (
	partnerRanks   = 1 << 15
	partnerPairs   = 1 << 18
	fewestPartners = 32
)

// A partnerCounter counts what each rank sends to each other. A rank whose list is full drops
// the lighter half, so that a first all-to-all does not keep out the neighbours that come later.
type partnerCounter struct {
	room    int
	senders []partnerList
}

type partnerList struct {
	pairs   []TrafficCell
	places  map[row]int32
	trimmed bool
}

// newPartnerCounter returns nil if the ranks are too many.
func newPartnerCounter(ranks int) *partnerCounter {
	if ranks == 0 || ranks > partnerRanks {
		return nil
	}
	return &partnerCounter{room: max(fewestPartners, partnerPairs/ranks), senders: make([]partnerList, ranks)}
}

func (c *partnerCounter) add(src, dst row, bytes int64) {
	list := &c.senders[src]
	place, known := list.places[dst]
	if !known {
		if list.places == nil {
			list.places = map[row]int32{}
		}
		if len(list.pairs) == c.room {
			list.trim()
		}
		place = int32(len(list.pairs))
		list.places[dst] = place
		list.pairs = append(list.pairs, TrafficCell{Src: int(src), Dst: int(dst)})
	}
	list.pairs[place].Messages++
	list.pairs[place].Bytes += bytes
}

func (l *partnerList) trim() {
	slices.SortFunc(l.pairs, func(a, b TrafficCell) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Messages, a.Messages), cmp.Compare(a.Dst, b.Dst))
	})
	l.pairs = l.pairs[:len(l.pairs)/2]
	l.trimmed = true
	clear(l.places)
	for place, pair := range l.pairs {
		l.places[row(pair.Dst)] = int32(place)
	}
}

func (c *partnerCounter) report() *Partners {
	if c == nil {
		return nil
	}
	partners := &Partners{}
	for src, list := range c.senders {
		partners.Pairs = append(partners.Pairs, list.pairs...)
		added := partners.Pairs[len(partners.Pairs)-len(list.pairs):]
		slices.SortFunc(added, func(a, b TrafficCell) int { return cmp.Compare(a.Dst, b.Dst) })
		if list.trimmed {
			partners.Trimmed = append(partners.Trimmed, src)
		}
	}
	return partners
}
