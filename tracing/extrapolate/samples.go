package extrapolate

import (
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// This file carries over the samples that divide computations among functions. The laws of series.go say how long a
// computation becomes. But of two functions between the same calls, one may shrink with more ranks and the other not,
// and then the second is what a user must hear of. So each function gets a power of the number of ranks, and its samples follow that.

// A functionKey is what a function is known by in all recordings: one of the program's, and the library's that it calls.
type functionKey struct{ own, callee string }

// functionsOf returns the function of each site of a trace.
func functionsOf(t *tracing.Trace) []functionKey {
	functions := make([]functionKey, max(len(t.Contents().Sites), 1))
	for id := 1; id < len(functions); id++ {
		lead := t.Frame(tracing.SiteID(id)).CallLead()
		functions[id] = functionKey{lead.Function, lead.Callee}
	}
	return functions
}

// fitFunctions finds the functions whose part in all computation changes beyond the noise of the samples,
// and the power of the number of ranks by which it does.
func (m *Model) fitFunctions() {
	const fewest, runNoise, steepest = 8, 0.05, 1
	work := m.series[seriesKey{isPooled: true}]
	if work == nil {
		return
	}
	observations := map[functionKey][]observation{}
	var totals []observation
	for i, r := range m.recordings {
		counts, all := r.countSamples()
		seconds := work.samples[i].values.sum
		if all == 0 || seconds == 0 {
			continue
		}
		totals = append(totals, observation{r.grid.sides, seconds, 1})
		for function, count := range counts {
			if count >= fewest {
				observations[function] = append(observations[function], observation{r.grid.sides, seconds * count / all, math.Hypot(1/math.Sqrt(count), runNoise)})
			}
		}
	}
	m.functionPowers = map[functionKey]float64{}
	for function, seen := range observations {
		if len(seen) < 2 {
			continue
		}
		power := fitPower(seen).terms[0].power - fitPower(totals).terms[0].power
		first, last := seen[0], seen[len(seen)-1]
		change := power * math.Log(float64(last.sides.ranks())/float64(first.sides.ranks()))
		if math.Abs(change) > 2*math.Hypot(first.noise, last.noise) {
			m.functionPowers[function] = min(max(power, -steepest), steepest)
		}
	}
}

// countSamples returns those of each function on all ranks, and their sum.
func (r *recording) countSamples() (counts map[functionKey]float64, all float64) {
	counts = map[functionKey]float64{}
	functions := functionsOf(r.Trace)
	for _, program := range r.Contents().Programs {
		for _, pool := range program.Pools {
			for _, w := range pool.Samples {
				counts[functions[w.Site]] += float64(w.Amount)
				all += float64(w.Amount)
			}
		}
	}
	return counts, all
}

// pools returns those of the followers of each recorded rank.
func (p *plan) pools() [][]tracing.Pool {
	growth := float64(p.layout.sides.ranks()) / float64(p.base.Ranks())
	var factors []float64
	for _, function := range functionsOf(p.base.Trace) {
		factors = append(factors, math.Pow(growth, p.functionPowers[function]))
	}
	least, greatest := slices.Min(factors), slices.Max(factors)
	var all [][]tracing.Pool
	for _, program := range p.base.Contents().Programs {
		pools := slices.Clone(program.Pools)
		for i := 0; i < len(pools) && least < greatest; i++ {
			// Only their shares count, so they may all grow, to stay whole numbers.
			const finest = 1e6
			pools[i].Samples = slices.Clone(pools[i].Samples)
			for j, w := range pools[i].Samples {
				pools[i].Samples[j].Amount = int64(min(math.Ceil(float64(w.Amount)*finest*factors[w.Site]/greatest), tracing.MaxSamples))
			}
		}
		all = append(all, pools)
	}
	return all
}
