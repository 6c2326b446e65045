package analysis

import (
	"iter"
	"math"

	"github.com/retrace-mpi/retrace/tracing"
)

// An entryKey is an account's key or, for a part of its computations, that with the part's scope.
type entryKey struct {
	scope     *tracing.Scope
	job       tracing.JobID
	kind      tracing.Kind
	isSampled bool
}

// A ledgerEntry is the time that has been spent in one place, once the computations are divided.
type ledgerEntry struct {
	entryKey
	Tally
}

// A treatment is what the replay and the restriction make of the parts in one scope.
type treatment struct {
	factor float64
	counts bool
}

func (p *Profiler) treatmentOf(part *tracing.Scope) treatment {
	t, known := p.treatments[part]
	if !known {
		t = treatment{factor: 1, counts: p.restriction.covers(part)}
		if p.run.Factor != nil {
			t.factor = p.run.Factor(part)
		}
		p.treatments[part] = t
	}
	return t
}

// parts yields those of a scope that the restriction lets in, each with its share of the replayed time.
// That differs from the recorded share if some of them were scaled.
func (p *Profiler) parts(scope *tracing.Scope) iter.Seq2[tracing.Part, float64] {
	return func(yield func(tracing.Part, float64) bool) {
		whole := 0.0
		for _, part := range scope.Parts {
			whole += part.Share * p.treatmentOf(part.Scope).factor
		}
		for _, part := range scope.Parts {
			t, share := p.treatmentOf(part.Scope), part.Share
			if whole > 0 {
				share *= t.factor / whole
			}
			if t.counts && !yield(part, share) {
				return
			}
		}
	}
}

// open returns the empty account of a key.
func (p *Profiler) open(key accountKey) account {
	a := account{accountKey: key}
	if p.restriction.covers(key.scope) {
		a.callWeight = 1
	}
	a.workWeight = a.callWeight
	if key.scope.Parts != nil && p.restriction.Region != "" {
		a.workWeight = 0
		for _, share := range p.parts(key.scope) {
			a.workWeight = min(a.workWeight+share, 1)
		}
	}
	a.counts = a.callWeight > 0 || a.workWeight > 0
	return a
}

// weight returns the fraction of the account's time in a class that the restriction lets in.
func (a *account) weight(class Class) float64 {
	if class == Compute {
		return a.workWeight
	}
	return a.callWeight
}

// split returns the time of the account's computations, and the rest, which only a Poll has.
func (a *account) split() (work, rest Tally) {
	if a.kind == tracing.Compute {
		return a.Tally, Tally{}
	}
	work = Tally{Seconds: a.Seconds, Measured: a.measuredWork, Times: Times{Compute: a.Compute}, Critical: a.criticalWork}
	if a.Total() > 0 {
		work.Seconds = a.Compute
	} else if a.Measured > 0 { // without classes, it is as it was recorded
		work.Seconds *= a.measuredWork / a.Measured
	}
	rest = a.Tally
	rest.Compute = 0
	rest.Seconds = max(rest.Seconds-work.Seconds, 0)
	rest.Measured = max(rest.Measured-work.Measured, 0)
	rest.Critical = max(rest.Critical-work.Critical, 0)
	return work, rest
}

// ledger returns all the time that the restriction lets in, by where it was spent.
func (p *Profiler) ledger() (entries []ledgerEntry) {
	places := map[entryKey]int{}
	book := func(key entryKey, t Tally) {
		if t == (Tally{}) {
			return
		}
		if _, known := places[key]; !known {
			places[key] = len(entries)
			entries = append(entries, ledgerEntry{entryKey: key})
		}
		entries[places[key]].Add(t)
	}
	for i := range p.accounts {
		a := &p.accounts[i]
		key := entryKey{scope: a.scope, job: a.job, kind: a.kind}
		if a.Count == 0 {
			continue
		}
		if a.scope.Parts == nil {
			entries = append(entries, ledgerEntry{key, a.Tally})
			continue
		}
		work, rest := a.split()
		if a.callWeight > 0 {
			book(key, rest)
		}
		// The computations are dealt out by the shares too, so that the counts add up.
		var shares float64
		var dealt int64
		for part, share := range p.parts(a.scope) {
			shares += part.Share
			count := int64(math.Round(shares*float64(work.Count))) - dealt
			dealt += count
			book(entryKey{part.Scope, a.job, a.kind, true}, Tally{Count: count, Seconds: share * work.Seconds,
				Measured: part.Share * work.Measured, Times: Times{Compute: share * work.Compute}, Critical: share * work.Critical})
		}
	}
	return entries
}
