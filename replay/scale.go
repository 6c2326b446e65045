package replay

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/internal/suggest"
	"github.com/retrace-mpi/retrace/tracing"
)

// A ScaledRegion asks what a run would gain if a part of the program computed for longer or shorter.
type ScaledRegion struct {
	// Name is a region, with those inside it, or a function or a file:line, with all that it calls.
	Name string
	// Factor multiplies the length of its computations: 0.5 halves them.
	Factor float64
}

// String gives NAME=FACTOR.
func (s ScaledRegion) String() string {
	return s.Name + "=" + strconv.FormatFloat(s.Factor, 'g', -1, 64)
}

// CheckRegion returns an error unless an action of some job is in a region, a function or a file:line of that name.
func CheckRegion(jobs []Job, name string) error {
	var known, others []string
	for _, j := range jobs {
		names, more, found := tracing.NewScopes(j.Trace).Names(name)
		if found {
			return nil
		}
		known = append(known, names...)
		others = append(others, more...)
	}
	if len(known) == 0 {
		known = others
	}
	const listed = 8
	remedy := "it has " + strings.Join(known[:min(listed, len(known))], ", ")
	if near, ok := suggest.Nearest(name, slices.Values(slices.Concat(known, others))); ok {
		remedy = fmt.Sprintf("did you mean %q?", near)
	} else if len(known) == 0 {
		remedy = "it names no place in the program; retrace record makes a trace that does"
	} else if len(known) > listed {
		remedy += " and others, which the profile lists"
	}
	return fmt.Errorf("%s has no region, function or file:line %q\n  %s", jobs[0].name(), name, remedy)
}

func checkScaledRegions(jobs []Job, regions []ScaledRegion) error {
	const largest = 1e12
	for _, region := range regions {
		if !(region.Factor >= 0 && region.Factor <= largest) {
			return fmt.Errorf("%v is no factor for a computation; give one from 0 to %g", region, largest)
		}
		if err := CheckRegion(jobs, region.Name); err != nil {
			return err
		}
		for _, j := range jobs {
			if j.Trace.HidesWorkIn(region.Name) {
				return fmt.Errorf("%s has no samples, so the work in %q cannot be told from that of its callers\n  scale a caller, or record with samples", j.name(), region.Name)
			}
		}
	}
	return nil
}

// A scaler gives the factor of each computation of a job. That of a divided one is the mean of its parts' factors.
type scaler struct {
	regions []ScaledRegion
	// factors is indexed by the ID of a scope, and negative until it is known.
	factors []float64
}

func newScaler(regions []ScaledRegion) *scaler {
	if len(regions) == 0 {
		return nil
	}
	return &scaler{regions: regions}
}

func (s *scaler) factor(scope *tracing.Scope) float64 {
	for scope.ID >= len(s.factors) {
		s.factors = append(s.factors, -1)
	}
	if s.factors[scope.ID] >= 0 {
		return s.factors[scope.ID]
	}
	var factor, shares float64
	for _, part := range scope.Parts {
		factor += part.Share * s.factor(part.Scope)
		shares += part.Share
	}
	if scope.Parts == nil {
		factor = factorOf(s.regions, scope)
	} else {
		factor /= shares // which is 1 but for rounding, so that what is not scaled stays exactly as it is
	}
	s.factors[scope.ID] = factor
	return factor
}

// factorOf returns the product of the factors of all regions that a scope is in.
func factorOf(regions []ScaledRegion, scope *tracing.Scope) float64 {
	factor := 1.0
	for _, region := range regions {
		if scope.Is(region.Name) {
			factor *= region.Factor
		}
	}
	return factor
}
