package diff

// The alignment of two lists of lines takes time in step with their length.
// Equal lines pair up at once. At a difference, an edit distance over a small
// window finds the way on; where that finds little in common, as after a long
// gap, the nearest long run of equal lines is looked for instead.
const (
	window = 32
	// lostCost is the cost of a window above which the two lists count as out of step.
	lostCost = 4 * gapCost

	idleCost   = 1 // an idle line on one side only
	pidCost    = 1
	gapCost    = 8  // any other line on one side only
	changeCost = 9  // a line for another of its kind
	swapCost   = 15 // a line for one of another kind: just below two gaps
)

// none stands where there is no index of a line.
const none = -1

type aligner struct {
	a, b []line
	// i and j are the next lines of a and b.
	i, j int
	// visit is told each pair of indices in order. One is none where a line has no counterpart.
	visit func(i, j int)
	costs [window + 1][window + 1]int32
}

func (al *aligner) align(a, b []line) {
	al.a, al.b = a, b
	al.i, al.j = 0, 0
	// Searches start beyond what earlier ones covered, which keeps their total linear.
	searched := 0
	for al.skipEqual(len(a), len(b)) {
		if cost := al.fill(len(a), len(b)); cost <= lostCost || al.i+al.j < searched {
			al.advance(len(a), len(b))
			continue
		}
		endA, endB, found := al.findAnchor()
		searched = endA + endB
		// In a program that repeats itself, a far anchor may be another round of a loop.
		// Trust it if it explains some of the difference in length, or is the only one.
		if found && (abs((len(a)-endA)-(len(b)-endB)) <= abs((len(a)-al.i)-(len(b)-al.j)) || al.isLoneAnchor(endA, endB)) {
			for al.skipEqual(endA, endB) {
				al.fill(endA, endB)
				al.advance(endA, endB)
			}
		}
	}
}

func abs(n int) int { return max(n, -n) }

// skipEqual pairs up equal lines, and reports whether any are left before the given ends.
func (al *aligner) skipEqual(endA, endB int) bool {
	for al.i < endA && al.j < endB && al.a[al.i].exact == al.b[al.j].exact {
		al.step(1, 1)
	}
	return al.i < endA || al.j < endB
}

func (al *aligner) step(inA, inB int) {
	i, j := al.i, al.j
	al.i, al.j = i+inA, j+inB
	if inA == 0 {
		i = none
	}
	if inB == 0 {
		j = none
	}
	al.visit(i, j)
}

func pairCost(a, b *line) int32 {
	switch {
	case a.exact == b.exact:
		return 0
	case a.withPIDs == b.exact || b.withPIDs == a.exact:
		return pidCost
	case a.kind == b.kind:
		return changeCost
	}
	return swapCost
}

func loneCost(l *line) int32 {
	if l.idle {
		return idleCost
	}
	return gapCost
}

func (al *aligner) windows(endA, endB int) (a, b []line) {
	return al.a[al.i:min(al.i+window, endA)], al.b[al.j:min(al.j+window, endB)]
}

// fill works out the cheapest way from each pair of lines to the edge of the
// window, and returns that from its start. An edge is free unless the list ends there.
func (al *aligner) fill(endA, endB int) int32 {
	a, b := al.windows(endA, endB)
	moreA, moreB := al.i+len(a) < endA, al.j+len(b) < endB
	for i := len(a); i >= 0; i-- {
		for j := len(b); j >= 0; j-- {
			var cost int32
			switch {
			case i < len(a) && j < len(b):
				cost = min(pairCost(&a[i], &b[j])+al.costs[i+1][j+1],
					loneCost(&a[i])+al.costs[i+1][j], loneCost(&b[j])+al.costs[i][j+1])
			case i < len(a) && !moreB:
				cost = loneCost(&a[i]) + al.costs[i+1][j]
			case j < len(b) && !moreA:
				cost = loneCost(&b[j]) + al.costs[i][j+1]
			}
			al.costs[i][j] = cost
		}
	}
	return al.costs[0][0]
}

// advance follows the cheapest way through the first half of the window, which has the second to vouch for it.
func (al *aligner) advance(endA, endB int) {
	a, b := al.windows(endA, endB)
	for i, j := 0, 0; max(i, j) < window/2 && (i < len(a) || j < len(b)); {
		inA, inB := 0, 1
		switch cost := al.costs[i][j]; {
		case i == len(a):
		case j < len(b) && cost == pairCost(&a[i], &b[j])+al.costs[i+1][j+1]:
			inA = 1
		case j == len(b) || cost == loneCost(&a[i])+al.costs[i+1][j]:
			inA, inB = 1, 0
		}
		al.step(inA, inB)
		i, j = i+inA, j+inB
	}
}

// run returns a fingerprint of the window of lines from index on, or of what is left of them.
func run(lines []line, index int) (h uint64) {
	for i := index; i < min(index+window, len(lines)); i++ {
		h = h*0x9e3779b97f4a7c15 + lines[i].exact
	}
	return h
}

// findAnchor returns the nearest lines from which a and b agree for a whole
// window, or up to their ends. If there are none it returns the ends.
func (al *aligner) findAnchor() (i, j int, found bool) {
	inA, inB := map[uint64]int{}, map[uint64]int{}
	for i, j = al.i, al.j; i < len(al.a) || j < len(al.b); i, j = i+1, j+1 {
		if i < len(al.a) {
			h := run(al.a, i)
			if other, ok := inB[h]; ok {
				return i, other, true
			}
			if _, seen := inA[h]; !seen {
				inA[h] = i
			}
		}
		if j < len(al.b) {
			h := run(al.b, j)
			if other, ok := inA[h]; ok {
				return other, j, true
			}
			if _, seen := inB[h]; !seen {
				inB[h] = j
			}
		}
	}
	return len(al.a), len(al.b), false
}

// isLoneAnchor reports whether the run at an anchor comes no second time within the distance to it.
func (al *aligner) isLoneAnchor(i, j int) bool {
	h := run(al.a, i)
	for d := 1; d <= max(i-al.i, j-al.j); d++ {
		if run(al.a, i+d) == h || run(al.b, j+d) == h {
			return false
		}
	}
	return true
}
