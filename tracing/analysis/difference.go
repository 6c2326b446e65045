package analysis

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/internal/human"
)

// A Difference is the seconds that one thing takes in each of two runs.
type Difference struct {
	Name string `json:"name"`
	// Path is the [ProfileRow.Path] of a site, where both runs have call paths.
	Path string `json:"path,omitzero"`
	// A and B are the means over the repeats of each side.
	A float64 `json:"a"`
	B float64 `json:"b"`
	// Noise is the gap that repeats of one program would exceed only one time in twenty. It is 0 without repeats.
	Noise float64 `json:"noise,omitzero"`
	// Only is "a" or "b" for a rank that the other side lacks.
	Only string `json:"only,omitzero"`
	// Unknown says that A was not measured.
	Unknown bool `json:"-"`
}

// MarshalJSON gives null for a time that is unknown.
func (d Difference) MarshalJSON() ([]byte, error) {
	spelled := struct {
		Name        string   `json:"name"`
		Path        string   `json:"path,omitzero"`
		A           *float64 `json:"a"`
		B           float64  `json:"b"`
		Noise       float64  `json:"noise,omitzero"`
		WithinNoise bool     `json:"within_noise,omitzero"`
		Only        string   `json:"only,omitzero"`
	}{d.Name, d.Path, &d.A, d.B, d.Noise, d.WithinNoise(), d.Only}
	if d.Unknown {
		spelled.A = nil
	}
	return json.Marshal(spelled)
}

// InWords gives A and B, with as many digits as show their gap.
func (d Difference) InWords() (a, b string) {
	switch {
	case d.Unknown:
		return "unknown", human.Seconds(d.B)
	case d.Gap() == 0:
		return human.Seconds(d.A), human.Seconds(d.B)
	}
	return human.SecondsApart(d.A, d.B)
}

// Gap returns B less A, or 0 if that is unknown, only rounding, or the merging of close dates.
func (d Difference) Gap() float64 {
	if d.Unknown || d.Only != "" || math.Abs(d.B-d.A) <= max(1e-6*d.A, 1e-9) {
		return 0
	}
	return d.B - d.A
}

// WithinNoise reports whether the repeats of each side differ among themselves by enough to explain the gap.
func (d Difference) WithinNoise() bool { return d.Noise > 0 && math.Abs(d.Gap()) <= d.Noise }

// Change gives the gap with its sign, and as a share of A.
func (d Difference) Change() string {
	gap, sign := d.Gap(), "+"
	if gap < 0 {
		gap, sign = -gap, "-"
	}
	switch {
	case d.Unknown:
		return "unknown"
	case d.Only != "":
		return "on one side only"
	case gap == 0:
		return "the same"
	case d.A == 0 || gap < 1e-3*d.A:
		return sign + human.Seconds(gap)
	}
	return sign + human.Seconds(gap) + " (" + sign + human.Percent(gap/d.A) + ")"
}

// A run numbers the repeats of both sides of a comparison, those of A first.
type run int

// differences sums seconds by a key, for each run.
type differences[Key comparable] struct {
	// firstB is the first run of B.
	firstB, runs run
	entries      []differenceEntry
	places       map[Key]int
}

type differenceEntry struct {
	Difference
	seconds []float64
	// largest is the most seconds that one add has brought. The entry has the name that came with those.
	largest float64
	isIn    [2]bool
}

func newDifferences[Key comparable](a, b int) *differences[Key] {
	return &differences[Key]{firstB: run(a), runs: run(a + b), places: map[Key]int{}}
}

func (d *differences[Key]) add(key Key, name string, r run, seconds float64) *differenceEntry {
	place, known := d.places[key]
	if !known {
		place = len(d.entries)
		d.places[key] = place
		d.entries = append(d.entries, differenceEntry{seconds: make([]float64, d.runs)})
	}
	e := &d.entries[place]
	e.seconds[r] += seconds
	if !known || seconds > e.largest {
		e.Name = name
		e.largest = seconds
	}
	e.isIn[min(r/d.firstB, 1)] = true
	return e
}

// of returns the difference of an entry.
func (d *differences[Key]) of(e *differenceEntry) Difference {
	a, b := e.seconds[:d.firstB], e.seconds[d.firstB:]
	result := e.Difference
	result.A = mean(a)
	result.B = mean(b)
	result.Noise = noise(a, b)
	return result
}

// sorted returns the differences that are of any time, the largest first.
func (d *differences[Key]) sorted() []Difference {
	list := []Difference{}
	for i := range d.entries {
		if each := d.of(&d.entries[i]); each.A != 0 || each.B != 0 {
			list = append(list, each)
		}
	}
	sortDifferences(list)
	return list
}

func sortDifferences(list []Difference) {
	slices.SortStableFunc(list, func(a, b Difference) int { return cmp.Compare(math.Abs(b.Gap()), math.Abs(a.Gap())) })
}

func mean(values []float64) (sum float64) {
	for _, x := range values {
		sum += x
	}
	return sum / float64(len(values))
}

// noise returns half the 95% confidence interval of the difference of two means, by Student's t-test.
// The sides are taken to vary alike, so the repeats of one serve for both.
func noise(a, b []float64) float64 {
	freedom := len(a) + len(b) - 2
	if freedom == 0 {
		return 0
	}
	var squares float64
	for _, side := range [...][]float64{a, b} {
		middle := mean(side)
		for _, x := range side {
			squares += (x - middle) * (x - middle)
		}
	}
	variance := squares / float64(freedom)
	return studentQuantile(freedom) * math.Sqrt(variance/float64(len(a))+variance/float64(len(b)))
}

// studentQuantile returns the 97.5% quantile of Student's t with so many degrees of freedom, within 1%.
func studentQuantile(freedom int) float64 {
	if first := [...]float64{12.71, 4.303, 3.182, 2.776, 2.571}; freedom <= len(first) {
		return first[freedom-1]
	}
	return 1.96 + 2.4/float64(freedom-1)
}
