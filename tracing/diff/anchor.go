package diff

// An anchor is a pair of lines from which the two scripts agree for a whole window, or up to
// their ends. After a long gap, the nearest anchor is where the alignment finds its place again.
//
// The search goes down both scripts at once. It notes the fingerprint of the run of lines that starts
// at each, and stops at the first that it has already seen in the other script.
const (
	// horizon is how many lines ahead the search gives up.
	horizon = 1 << 20
	// Beyond denseLines it notes only one run in sparseStep, and so finds a long agreement a little after its start.
	denseLines = 1 << 14
	sparseStep = 16
)

// A run is the fingerprint of a window of lines: a polynomial of theirs, so that it moves on in constant time.
type run struct {
	script *script
	start  int
	hash   uint64
}

const runBase = 0x9e3779b97f4a7c15

// firstFactor is that of the first line of a run.
var firstFactor = func() (power uint64) {
	power = 1
	for range window - 1 {
		power *= runBase
	}
	return power
}()

func runAt(s *script, start int) run {
	r := run{script: s, start: start}
	for i := start; i < start+window; i++ {
		r.hash = r.hash*runBase + s.ahead(i)
	}
	return r
}

func (r *run) exists() bool { return r.start < r.script.length }

func (r *run) moveOn() {
	r.hash = (r.hash-r.script.ahead(r.start)*firstFactor)*runBase + r.script.ahead(r.start+window)
	r.start++
}

// findAnchor returns the nearest anchor. If there is none, it returns how far it has looked.
func (al *aligner) findAnchor() (i, j int, found bool) {
	al.a.scoutFrom(al.i)
	al.b.scoutFrom(al.j)
	runs := [2]run{runAt(al.a, al.i), runAt(al.b, al.j)}
	seen := [2]map[uint64]int{{}, {}}
	for distance := 0; distance < horizon && (runs[0].exists() || runs[1].exists()); distance++ {
		for side := range runs {
			r := &runs[side]
			if !r.exists() {
				continue
			}
			if other, ok := seen[1-side][r.hash]; ok {
				var starts [2]int
				starts[side] = r.start
				starts[1-side] = other
				i, j = al.startOfAgreement(starts[0], starts[1])
				return i, j, true
			}
			// The last runs are all noted, since an agreement that ends with the scripts may be short.
			if distance < denseLines || distance%sparseStep == 0 || r.start+window >= r.script.length {
				if _, known := seen[side][r.hash]; !known {
					seen[side][r.hash] = r.start
				}
			}
			r.moveOn()
		}
	}
	return runs[0].start, runs[1].start, false
}

// startOfAgreement moves an anchor back over the equal lines before it.
func (al *aligner) startOfAgreement(i, j int) (int, int) {
	for i > al.i && j > al.j && al.a.ahead(i-1) == al.b.ahead(j-1) {
		i--
		j--
	}
	return i, j
}

// isLoneAnchor reports whether the run at an anchor comes no second time within the distance to it.
func (al *aligner) isLoneAnchor(i, j int) bool {
	inA, inB := runAt(al.a, i), runAt(al.b, j)
	anchor := inA.hash
	for range max(i-al.i, j-al.j) {
		inA.moveOn()
		inB.moveOn()
		if inA.hash == anchor || inB.hash == anchor {
			return false
		}
	}
	return true
}
