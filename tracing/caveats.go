package tracing

import (
	"cmp"
	"slices"
)

// Caveats are what a reader must know beside a result. Every output carries them.
type Caveats struct {
	// Partial says that a recording lacks something that decides the time.
	Partial bool `json:"partial"`
	// Extrapolated says that a trace was made from recordings of fewer ranks. One of the Warnings says from which.
	Extrapolated bool `json:"extrapolated,omitzero"`
	// Warnings are the findings about the traces, the [Partial] ones first. It is never nil.
	Warnings []Finding `json:"warnings"`
}

// CodeExtrapolated is the code of the warning that repeats [Contents.Extrapolated]. It is no fault, so no check finds it.
const CodeExtrapolated Code = "extrapolated"

// CaveatsOf returns the caveats of a replay of some traces. One that comes twice counts once.
func CaveatsOf(traces ...*Trace) Caveats {
	c := Caveats{Warnings: []Finding{}}
	seen := map[*Trace]bool{}
	for _, t := range traces {
		if !seen[t] {
			seen[t] = true
			c.Partial = c.Partial || t.Partial()
			if origin := t.contents.Extrapolated; origin != "" {
				c.Extrapolated = true
				c.Warnings = append(c.Warnings, Finding{Code: CodeExtrapolated, Severity: Warning, Position: Position{File: t.Path()},
					Cause: "this trace is extrapolated " + origin})
			}
			c.Warnings = append(c.Warnings, t.Warnings()...)
		}
	}
	slices.SortStableFunc(c.Warnings, func(a, b Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	return c
}

// Caveats returns those of all jobs, and of the platform.
func (r *Run) Caveats() Caveats {
	traces := make([]*Trace, len(r.Jobs))
	for i, job := range r.Jobs {
		traces[i] = job.Trace
	}
	c := CaveatsOf(traces...)
	c.Warnings = append(c.Warnings, r.Warnings...)
	return c
}
