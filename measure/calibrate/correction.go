package calibrate

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A correction is what the model leaves over of a collective: the measured time over the modelled one, by size.
// A library's algorithm may be none that retrace knows, and a full host does things that no pair shows.
type correction struct {
	// key ends the key of its setting: a collective, and perhaps the one algorithm that it is for.
	key       string
	transport *transport
	factors   []factor
}

// A factor multiplies the costs of a call of some size: those of its messages between hosts, and all those inside hosts.
// If both are multiplied alike then so is the call's time, and the factor needs no fitting.
type factor struct {
	bytes           int64
	between, inside float64
}

func (f factor) String() string {
	if f.between == f.inside {
		return fmt.Sprintf("%d:%.3g", f.bytes, f.inside)
	}
	return fmt.Sprintf("%d:%.3g:%.3g", f.bytes, f.between, f.inside)
}

// correct adds the corrections that the replayed observations of collectives call for. An error within noise gets none.
func (b *bench) correct(noise float64) {
	m, seen := &b.model, b.corrected
	for i, f := range b.findFactors(noise) {
		o := &seen[i]
		t := &m.host
		if o.spansHosts {
			t = &m.network
		}
		// A curve that was forced outranks the few sizes at which the library chose its algorithm by itself.
		isForced := func(other observation) bool {
			return other.collective == o.collective && other.spansHosts == o.spansHosts && other.forced != "" && other.algorithm == o.algorithm
		}
		if o.forced != "" || !slices.ContainsFunc(seen, isForced) {
			m.addFactor(t, o.collective+"/"+o.algorithm, f)
		}
		if o.forced == "" {
			m.addFactor(t, o.collective, f)
		}
	}
	m.dropIdleCorrections()
}

// findFactors returns the factor that makes the replay of each corrected observation take its measured time.
//
// More hosts add only to the part between hosts, so it matters which part gets the blame. Libraries differ far more
// inside a host, where they can share memory, than between hosts. So wherever the part inside hosts is the larger one,
// it takes the whole correction. Elsewhere it has the factor that a run on one host has shown, if there was one.
// A replay in which that part alone is multiplied shows how large it is.
func (b *bench) findFactors(noise float64) []factor {
	factors := make([]factor, len(b.corrected))
	trials := slices.Clone(b.corrected)
	for i, o := range b.corrected {
		ratio := o.ratio()
		if math.Abs(math.Log(ratio)) <= noise {
			ratio = 1
		}
		factors[i] = factor{o.bytes, ratio, ratio}
		switch onOneHost := b.ratioOnOneHost(&o); {
		case !o.spansHosts || !o.sharesHosts:
		case math.Abs(ratio-1) > poor:
			trials[i].trial = factor{between: 1, inside: ratio}
		case math.Abs(onOneHost-1) > poor:
			trials[i].trial = factor{between: 1, inside: onOneHost}
		}
	}
	isTried := func(o *observation) bool { return o.trial != factor{} }
	b.replayIf(trials, isTried)
	for i, o := range b.corrected {
		tried := &trials[i]
		if !isTried(tried) {
			continue
		}
		inside := (tried.modelled - o.modelled) / (tried.trial.inside - 1)
		between := max(o.modelled-inside, 0)
		if inside < between || between > 0.8*o.measured {
			tried.trial.inside = b.ratioOnOneHost(&o) / o.ratio()
		} else {
			tried.trial.inside = bounded((o.measured - between) / inside)
		}
	}
	// The two parts overlap and do not simply add up, so a last replay says what is left for both.
	b.replayIf(trials, isTried)
	for i, tried := range trials {
		if left := tried.ratio(); isTried(&tried) {
			factors[i] = factor{tried.bytes, left, bounded(left * tried.trial.inside)}
		}
	}
	return factors
}

// ratio is the measured time over the modelled one.
func (o *observation) ratio() float64 { return bounded(o.measured / max(o.modelled, tick)) }

// bounded limits a factor. A larger one says that the measurement is of something else, such as a machine that was swapping.
func bounded(value float64) float64 {
	const largest = 30
	return min(max(value, 1.0/largest), largest)
}

// ratioOnOneHost returns the ratio of the same call on one host or, if that was not timed, its own.
func (b *bench) ratioOnOneHost(o *observation) float64 {
	for _, other := range b.corrected {
		if !other.spansHosts && other.collective == o.collective && other.forced == o.forced && other.bytes == o.bytes {
			return other.ratio()
		}
	}
	return o.ratio()
}

// fadeBeyond lets a collective's correction fade above its largest timed size, if it is falling there. What the model
// then misses is a fixed time, such as that of a disturbed machine, and a larger call must not multiply it.
func (m *model) fadeBeyond(c curve) {
	const further = 8
	last := &c[len(c)-1]
	if len(c) < 2 || last.ratio() <= 1 || last.ratio() >= c[len(c)-2].ratio() {
		return
	}
	fade := func(value float64) float64 { return 1 + (value-1)/further }
	for i := range m.corrections {
		fixed := &m.corrections[i]
		end := fixed.factors[len(fixed.factors)-1]
		if collective, _, _ := strings.Cut(fixed.key, "/"); collective == last.collective && end.bytes == last.bytes {
			fixed.factors = append(fixed.factors, factor{further * end.bytes, fade(end.between), fade(end.inside)})
		}
	}
}

func (m *model) addFactor(t *transport, key string, f factor) {
	i := slices.IndexFunc(m.corrections, func(c correction) bool { return c.transport == t && c.key == key })
	if i < 0 {
		i = len(m.corrections)
		m.corrections = append(m.corrections, correction{key: key, transport: t})
	}
	m.corrections[i].factors = append(m.corrections[i].factors, f)
	m.show(t.prefix + "correction/")
}

// dropIdleCorrections leaves out those that change nothing. An algorithm's does if it keeps that of its collective away.
func (m *model) dropIdleCorrections() {
	all := slices.Clone(m.corrections)
	m.corrections = slices.DeleteFunc(m.corrections, func(c correction) bool {
		collective, _, _ := strings.Cut(c.key, "/")
		return c.isIdle() && !slices.ContainsFunc(all, func(other correction) bool {
			return other.transport == c.transport && other.key == collective && !other.isIdle()
		})
	})
}

func (c correction) isIdle() bool {
	return !slices.ContainsFunc(c.factors, func(f factor) bool { return f.between != 1 || f.inside != 1 })
}
