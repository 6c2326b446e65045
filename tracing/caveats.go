package tracing

import (
	"cmp"
	"slices"
)

// Caveats are what a reader must know beside a result. Every output carries them.
type Caveats struct {
	// Partial says that a recording lacks something that decides the time.
	Partial bool `json:"partial"`
	// Warnings are the findings about the traces, the [Partial] ones first. It is never nil.
	Warnings []Finding `json:"warnings"`
}

// CaveatsOf returns the caveats of a replay of some traces. One that comes twice counts once.
func CaveatsOf(traces ...*Trace) Caveats {
	c := Caveats{Warnings: []Finding{}}
	seen := map[*Trace]bool{}
	for _, t := range traces {
		if !seen[t] {
			seen[t] = true
			c.Partial = c.Partial || t.Partial()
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
