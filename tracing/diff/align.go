package diff

import "github.com/retrace-mpi/retrace/tracing"

// The alignment of two lists of lines takes time in step with their length.
// Equal lines pair up at once. At a difference, an edit distance over a small
// window finds the way on; where that finds little in common, as after a long
// gap, the nearest long run of equal lines is looked for instead (anchor.go).
//
// The edit distance is the cheapest way to turn one window into the other, at the
// costs below. For "a b c" and "a c" it is to pair a, leave b alone, and pair c.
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

type aligner struct {
	a, b *script
	// i and j are the next lines of a and b.
	i, j int
	// visit is told each pair of lines in order, and whether their meanings are the same. One is nil where a line has no counterpart.
	visit func(a, b *line, same bool)
	// windowA and windowB are the lines that costs is about.
	windowA, windowB []key
	costs            [window + 1][window + 1]int32
}

// A key is what the edit distance needs of a line.
type key struct {
	exact, withPIDs uint64
	kind            tracing.Kind
	// lone is the cost of leaving it without a counterpart.
	lone int32
}

func (al *aligner) align() {
	al.i = 0
	al.j = 0
	lengthA, lengthB := al.a.length, al.b.length
	// Searches start beyond what earlier ones covered, which keeps their total linear.
	searched := 0
	for al.skipEqual(lengthA, lengthB) {
		if cost := al.fill(lengthA, lengthB); cost <= lostCost || al.i+al.j < searched {
			al.advance()
			continue
		}
		endA, endB, found := al.findAnchor()
		searched = endA + endB
		// In a program that repeats itself, a far anchor may be another round of a loop.
		// Trust it if it explains some of the difference in length, or is the only one.
		if found && (abs((lengthA-endA)-(lengthB-endB)) <= abs((lengthA-al.i)-(lengthB-al.j)) || al.isLoneAnchor(endA, endB)) {
			for al.skipEqual(endA, endB) {
				al.fill(endA, endB)
				al.advance()
			}
		}
	}
}

func abs(n int) int { return max(n, -n) }

// skipEqual pairs up equal lines, and reports whether any are left before the given ends.
func (al *aligner) skipEqual(endA, endB int) bool {
	for al.i < endA && al.j < endB {
		a, b := al.a.at(al.i), al.b.at(al.j)
		same := a.meaning == b.meaning
		if !same && a.fingerprinted().exact != b.fingerprinted().exact {
			break
		}
		al.visit(a, b, same)
		al.i++
		al.j++
	}
	return al.i < endA || al.j < endB
}

// step takes the next line of either script, or of both.
func (al *aligner) step(inA, inB bool) {
	var a, b *line
	if inA {
		a = al.a.at(al.i)
		al.i++
	}
	if inB {
		b = al.b.at(al.j)
		al.j++
	}
	al.visit(a, b, inA && inB && a.meaning == b.meaning)
}

func pairCost(a, b *key) int32 {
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

// keysOf sets keys to those of a window of lines from start on, as far as they lie before end.
func keysOf(s *script, start, end int, keys []key) []key {
	keys = keys[:0]
	for i := start; i < min(start+window, end); i++ {
		l := s.at(i).fingerprinted()
		k := key{l.exact, l.withPIDs, l.meaning.kind, gapCost}
		if l.idle {
			k.lone = idleCost
		}
		keys = append(keys, k)
	}
	return keys
}

// fill works out the cheapest way from each pair of lines to the edge of the
// window, and returns that from its start. An edge is free unless the list ends there.
func (al *aligner) fill(endA, endB int) int32 {
	al.windowA = keysOf(al.a, al.i, endA, al.windowA)
	al.windowB = keysOf(al.b, al.j, endB, al.windowB)
	a, b := al.windowA, al.windowB
	moreA := al.i+len(a) < endA
	moreB := al.j+len(b) < endB

	// The last row: a is at its edge, so what is left of b costs something only if a has ended.
	last := &al.costs[len(a)]
	last[len(b)] = 0
	for j := len(b) - 1; j >= 0; j-- {
		last[j] = 0
		if !moreA {
			last[j] = b[j].lone + last[j+1]
		}
	}
	for i := len(a) - 1; i >= 0; i-- {
		row := &al.costs[i]
		below := &al.costs[i+1]
		lineA := a[i]
		var cost int32
		if !moreB {
			cost = lineA.lone + below[len(b)]
		}
		row[len(b)] = cost
		for j := len(b) - 1; j >= 0; j-- {
			cost = min(pairCost(&lineA, &b[j])+below[j+1], lineA.lone+below[j], b[j].lone+cost)
			row[j] = cost
		}
	}
	return al.costs[0][0]
}

// advance follows the cheapest way through the first half of the window, which has the second to vouch for it.
func (al *aligner) advance() {
	a, b := al.windowA, al.windowB
	startA, startB := al.i, al.j
	for i, j := 0, 0; max(i, j) < window/2 && (i < len(a) || j < len(b)); i, j = al.i-startA, al.j-startB {
		switch cost := al.costs[i][j]; {
		case i == len(a):
			al.step(false, true)
		case j < len(b) && cost == pairCost(&a[i], &b[j])+al.costs[i+1][j+1]:
			al.step(true, true)
		case j == len(b) || cost == a[i].lone+al.costs[i+1][j]:
			al.step(true, false)
		default:
			al.step(false, true)
		}
	}
}
