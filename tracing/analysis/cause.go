package analysis

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// findCause returns the part of the program that makes most of a gap in time between two sides, or nil if none does.
//
// It goes by the critical path, whose parts add up to the time of a run. So a function that has become slower gets the
// blame, and not the calls in which other ranks now wait for it. It starts from the whole program, and goes down into
// the callee that has changed most, for as long as that one has at least half of the gap. Say the run gains 10 s:
//
//	main +10 ─┬─ solve +9 ─┬─ smooth +4
//	          └─ output +1 └─ restrict +3 …
//
// Then the cause is solve, since none of its callees is. The kind of action counts as the innermost callee.
func findCause(a, b Side, keyOf func(*ProfileRow) siteKey, time Difference) *Difference {
	gap := time.Gap()
	if gap == 0 {
		return nil
	}
	var parts []criticalPart
	for r, p := range runsOf(a, b) {
		for _, row := range p.Rows {
			if row.Critical > 0 {
				parts = append(parts, criticalPart{stepsOf(keyOf(&row)), r, row.Critical})
			}
		}
	}
	var cause *Difference
	for depth := 0; len(parts) > 0; depth++ {
		callees := newDifferences[string](len(a.Repeats), len(b.Repeats))
		for _, part := range parts {
			callees.add(part.steps[depth], part.steps[depth], part.run, part.seconds)
		}
		most := slices.MaxFunc(callees.sorted(), func(x, y Difference) int { return cmp.Compare(x.Gap()/gap, y.Gap()/gap) })
		if share := most.Gap() / gap; share <= 0 || share < 0.5 && cause != nil {
			break
		}
		parts = slices.DeleteFunc(parts, func(part criticalPart) bool { return part.steps[depth] != most.Name })
		most.Name = strings.Join(parts[0].steps[:depth+1], " > ")
		cause = &most
		parts = slices.DeleteFunc(parts, func(part criticalPart) bool { return len(part.steps) == depth+1 })
	}
	// Samples move some time from one function to another in any two runs.
	if cause != nil && math.Abs(gap) < time.A/100 && cause.Gap()/gap > 2 {
		return nil
	}
	return cause
}

// A criticalPart is the seconds that one site has on the critical path of a run.
type criticalPart struct {
	// steps lead to the site from outside, and end with its action.
	steps   []string
	run     run
	seconds float64
}

func stepsOf(key siteKey) []string {
	steps := strings.Split(key.path, ";")
	if len(steps) == 1 && key.region != key.path { // a region can stand for the path that the trace lacks
		steps = slices.Insert(steps, 0, key.region)
	}
	return slices.DeleteFunc(append(steps, key.action), func(step string) bool { return step == "" })
}
