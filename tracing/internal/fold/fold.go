// Package fold folds the repeats of a fault into one finding, so that a trace of any length has few.
package fold

import (
	"cmp"
	"slices"
	"sync"

	"github.com/retrace-mpi/retrace/tracing"
)

const (
	// listed is how many variants of one code get a finding of their own. All others share one more.
	listed = 10
	// kept is how many variants of a code are told apart while places come, in any order.
	kept = 1 << 12
)

// An Order ranks the places of a trace, such as by file and line or by rank and index.
type Order struct{ Major, Minor int }

// Compare is negative if o comes first.
func (o Order) Compare(p Order) int {
	return cmp.Or(cmp.Compare(o.Major, p.Major), cmp.Compare(o.Minor, p.Minor))
}

// Findings collects faults. Those with the same code and variant are repeats of each other: they make one finding,
// which describes the first and counts all. The zero Findings is empty. It is safe for concurrent use.
type Findings[Variant comparable] struct {
	mutex sync.Mutex
	codes map[tracing.Code]*faults[Variant]
}

// faults are those of one code.
type faults[Variant comparable] struct {
	variants map[Variant]*repeats
	// dropped counts the places of the variants that came too late in the trace to be kept.
	dropped int
}

type repeats struct {
	first    Order
	count    int
	describe func() tracing.Finding
}

// Add records so many places of a fault, the first of which is at. Only [Findings.List] calls describe, and only for
// the findings that it returns. So describe may take long, and must not refer to anything that changes meanwhile.
func (f *Findings[Variant]) Add(code tracing.Code, variant Variant, at Order, count int, describe func() tracing.Finding) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.codes == nil {
		f.codes = map[tracing.Code]*faults[Variant]{}
	}
	ofCode := f.codes[code]
	if ofCode == nil {
		ofCode = &faults[Variant]{variants: map[Variant]*repeats{}}
		f.codes[code] = ofCode
	}
	r := ofCode.variants[variant]
	if r == nil {
		if len(ofCode.variants) == 2*kept {
			ofCode.dropLatest()
		}
		r = &repeats{first: at, describe: describe}
		ofCode.variants[variant] = r
	}
	r.count += count
	if at.Compare(r.first) < 0 {
		r.first = at
		r.describe = describe
	}
}

func (f *faults[Variant]) sorted() []*repeats {
	all := make([]*repeats, 0, len(f.variants))
	for _, r := range f.variants {
		all = append(all, r)
	}
	slices.SortFunc(all, func(a, b *repeats) int {
		if order := a.first.Compare(b.first); order != 0 {
			return order
		}
		return cmp.Compare(a.describe().Cause, b.describe().Cause) // two faults of one line
	})
	return all
}

func (f *faults[Variant]) dropLatest() {
	limit := f.sorted()[kept].first
	for variant, r := range f.variants {
		if r.first.Compare(limit) >= 0 {
			f.dropped += r.count
			delete(f.variants, variant)
		}
	}
}

// Has reports whether there is a fault of a code.
func (f *Findings[Variant]) Has(code tracing.Code) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.codes[code] != nil
}

// List returns the findings in the order of their first places, with their Code and Count set.
func (f *Findings[Variant]) List() (findings []tracing.Finding) {
	type entry struct {
		first Order
		tracing.Finding
	}
	var entries []entry
	for code, ofCode := range f.codes {
		all := ofCode.sorted()
		for i, r := range all[:min(len(all), listed+1)] {
			e := entry{r.first, r.describe()}
			e.Code = code
			e.Count = r.count
			if i == listed {
				e.Cause += "; all further findings of this code are counted here"
				e.Count += ofCode.dropped
				for _, further := range all[i+1:] {
					e.Count += further.count
				}
			}
			if e.Count == 1 {
				e.Count = 0
			}
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(a.first.Compare(b.first), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Code, b.Code))
	})
	for _, e := range entries {
		findings = append(findings, e.Finding)
	}
	return findings
}
