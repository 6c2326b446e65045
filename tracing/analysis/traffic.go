package analysis

// Traffic is the matrix of who sends how much to whom, inside collectives too.
// Ranks are numbered as in [Report.Ranks], and grouped so that there are at most 128 groups.
type Traffic struct {
	// Group is the number of consecutive ranks in a group.
	Group int `json:"ranks_per_group"`
	// Cells has the pairs of groups that exchange messages, by source and then destination.
	Cells []TrafficCell `json:"cells"`
	// Partners is nil without [Options.Timeline], and beyond 32,768 ranks.
	Partners *Partners `json:"-"`
}

// A TrafficCell counts what one group of ranks sends to another.
type TrafficCell struct {
	// Src and Dst are the first ranks of the groups.
	Src      int   `json:"src"`
	Dst      int   `json:"dst"`
	Messages int64 `json:"messages"`
	Bytes    int64 `json:"bytes"`
}

const trafficGroups = 128

type trafficCounter struct {
	group, side int
	cells       []struct{ messages, bytes int64 }
	partners    *partnerCounter
}

// groups cuts n ranks into at most limit groups, all of one size but the last.
func groups(n, limit int) (size, count int) {
	size = max(1, (n+limit-1)/limit)
	return size, (n + size - 1) / size
}

func newTrafficCounter(ranks int) (t trafficCounter) {
	t.group, t.side = groups(ranks, trafficGroups)
	t.cells = make([]struct{ messages, bytes int64 }, t.side*t.side)
	return t
}

func (t *trafficCounter) add(src, dst row, bytes int64) {
	cell := &t.cells[int(src)/t.group*t.side+int(dst)/t.group]
	cell.messages++
	cell.bytes += bytes
	if t.partners != nil {
		t.partners.add(src, dst, bytes)
	}
}

func (t *trafficCounter) report() Traffic {
	traffic := Traffic{Group: t.group, Cells: []TrafficCell{}, Partners: t.partners.report()}
	for i, cell := range t.cells {
		if cell.messages > 0 {
			traffic.Cells = append(traffic.Cells, TrafficCell{i / t.side * t.group, i % t.side * t.group, cell.messages, cell.bytes})
		}
	}
	return traffic
}
