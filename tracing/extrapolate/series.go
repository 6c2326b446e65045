package extrapolate

import (
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A seriesKey names a quantity that is followed from one recording to the next: the bytes
// of a conversation along some axes, or the computation between two calls on ranks of some role.
type seriesKey struct {
	conversation  *conversation
	axes          axisSet
	work          *call
	before, after spot
	role          role
	// polls stands for the number of calls in a Poll, which need not change as its work does.
	polls *call
	// file stands for the bytes that a call reads or writes.
	file *call
	// isPooled marks a quantity that sums finer ones, for those of them that too few recordings have.
	isPooled bool
}

func bytesKey(c *conversation, axes axisSet) seriesKey { return seriesKey{conversation: c, axes: axes} }

func (s *step) workKey() seriesKey {
	return seriesKey{work: s.call, before: s.before, after: s.after, role: s.role}
}

// pooled returns the next coarser quantity: the bytes along all axes, all computation before a call, or all there is.
func (k seriesKey) pooled() (_ seriesKey, ok bool) {
	if k.isPooled {
		return seriesKey{isPooled: true}, k.after.call != nil
	}
	return seriesKey{conversation: k.conversation, after: spot{call: k.after.call}, isPooled: true}, k.polls == nil && k.file == nil
}

// moments sum some values and their squares.
type moments struct{ count, sum, squares float64 }

func (m *moments) add(value float64) { m.merge(moments{1, value, value * value}) }

func (m *moments) merge(other moments) {
	m.count += other.count
	m.sum += other.sum
	m.squares += other.squares
}

func (m *moments) mean() float64 { return m.sum / m.count }

// deviation is the standard one, as a fraction of the mean.
func (m *moments) deviation() float64 {
	return math.Sqrt(max(m.squares/m.count/(m.mean()*m.mean())-1, 0))
}

// A sample is a quantity in one recording: all its values, and the mean of each rank.
type sample struct{ values, ranks moments }

// noise is the relative error of the mean. The values of one rank are alike, so it counts once if there are enough ranks.
func (s *sample) noise() float64 {
	const enough, unknown = 4, 0.05
	switch {
	case s.ranks.count >= enough:
		return s.ranks.deviation() / math.Sqrt(s.ranks.count)
	case s.values.count >= enough:
		return min(s.values.deviation()/math.Sqrt(s.values.count), unknown)
	}
	return unknown
}

// A series is a quantity in all recordings, with its law.
type series struct {
	samples []sample
	law     law
	// hasLaw says that enough recordings have the quantity.
	hasLaw bool
}

// flopsPerSecond lets computations in flops be compared with those in seconds. It is the speed of the built-in cluster.
const flopsPerSecond = 1e10

func secondsOf(a *tracing.Action) float64 {
	if a.InSeconds {
		return a.Amount
	}
	return a.Amount / flopsPerSecond
}

// blockBytes returns the size of what one rank gives to a collective or takes from it, unless that lists its peers.
func blockBytes(a *tracing.Action, self tracing.Rank) int64 {
	switch a.Kind.Pattern() {
	case tracing.Scatter, tracing.Scatterv:
		return a.RecvBytes()
	case tracing.ReduceScatter:
		return a.RecvBytesFrom(self)
	}
	return a.SendBytes()
}

// measureSeries adds a recording's sample to every series.
func (m *Model) measureSeries(r *recording) error {
	for rank := range tracing.Rank(r.Ranks()) {
		var keys []seriesKey
		own := map[seriesKey]*moments{}
		of := func(key seriesKey) *moments {
			if own[key] == nil {
				own[key] = new(moments)
				keys = append(keys, key)
			}
			return own[key]
		}
		for s := range r.steps(rank) {
			a, c := &s.action, s.call.conversation
			switch {
			case isComputation(a.Kind) && !a.Waits:
				of(s.workKey()).add(secondsOf(a))
				if a.Kind == tracing.Poll {
					of(seriesKey{polls: s.call}).add(float64(max(a.Number, 0)))
				}
			case a.Kind.IsOnFile():
				of(fileKey(s.call)).add(float64(a.FileBytes()))
			case a.Kind.IsCollective() && !listsPeers(a.Kind):
				of(bytesKey(c, s.axes)).add(float64(blockBytes(a, r.RankIn(a.Comm, rank))))
			case c != nil:
				r.messages(rank, a, func(to tracing.Rank, bytes int64) { of(bytesKey(c, r.axesOfBlock(s, rank, to))).add(float64(bytes)) })
			}
		}
		for _, key := range slices.Clone(keys) {
			for coarser, ok := key.pooled(); ok; coarser, ok = coarser.pooled() {
				of(coarser).merge(*own[key])
			}
		}
		for _, key := range keys {
			if m.series[key] == nil {
				m.series[key] = &series{samples: make([]sample, len(m.recordings))}
				m.seriesKeys = append(m.seriesKeys, key)
			}
			sample := &m.series[key].samples[r.index]
			sample.values.merge(*own[key])
			sample.ranks.add(own[key].mean())
		}
	}
	return nil
}

// axesOfBlock returns the axes by which the size of a message, or of a collective's block, is followed.
func (r *recording) axesOfBlock(s *step, from, to tracing.Rank) axisSet {
	if c := s.call.conversation; !c.isDense || from == to {
		return r.axesBetween(c, from, to)
	}
	return s.axes
}

// observe returns the recordings' means of a series, with some noise besides their own.
func (m *Model) observe(s *series, noise float64) (observations []observation) {
	for i := range s.samples {
		if sample := &s.samples[i]; sample.values.sum > 0 {
			observations = append(observations, observation{m.recordings[i].grid.sides, sample.values.mean(), math.Hypot(sample.noise(), noise)})
		}
	}
	return observations
}

// fitSeries gives every series its law.
func (m *Model) fitSeries() {
	// Sizes are exact but for rounding. Computations also differ between runs, with the caches and with whatever
	// else the machine did. How far most of them stray from a smooth curve says by how much.
	const leastNoise, sizeNoise, margin = 0.001, 0.005, 1.5
	var scatters []float64
	for key, s := range m.series {
		if observations := m.observe(s, leastNoise); key.work != nil && key.role == 0 && len(observations) > 2 {
			scatters = append(scatters, scatter(observations))
		}
	}
	workNoise := leastNoise
	if slices.Sort(scatters); len(scatters) > 0 {
		workNoise = max(leastNoise, margin*scatters[(len(scatters)-1)/2])
	}

	all := m.recordings[0].grid.sides.all()
	for key, s := range m.series {
		noise := workNoise
		if key.conversation != nil || key.file != nil {
			noise = sizeNoise
		}
		observations := m.observe(s, noise)
		s.law = fit(observations, termsFor(key.conversation != nil && key.conversation.pattern == neighbours, all, key.axes, key.after.axes, key.before.axes))
		s.hasLaw = len(observations) >= min(3, len(m.recordings))
	}
	for key, s := range m.series {
		ordinary := key
		ordinary.role = 0
		if others := m.series[ordinary]; key.role != 0 && others != nil && others.hasLaw {
			m.fitExcess(s, others, workNoise)
		}
	}
}

// fitExcess takes the computation of a role for that of ordinary ranks and work of its own, unless it is the shorter one.
// A sum of two plain laws carries farther than one law that is bent to fit both.
func (m *Model) fitExcess(own, others *series, noise float64) {
	var excesses []observation
	for i := range own.samples {
		a, b := &own.samples[i], &others.samples[i]
		if a.values.sum == 0 || b.values.sum == 0 {
			continue
		}
		// A rank's mean is as uncertain as those of the others differ.
		uncertainty := a.values.mean() * math.Hypot(b.ranks.deviation()/math.Sqrt(a.ranks.count), noise)
		switch excess := a.values.mean() - b.values.mean(); {
		case excess > 0:
			excesses = append(excesses, observation{m.recordings[i].grid.sides, excess, uncertainty / excess})
		case excess < -3*uncertainty:
			return
		}
	}
	if len(excesses) < 2 {
		return
	}
	excess := fit(excesses, termsFor(false, 0))
	own.law = law{terms: slices.Concat(others.law.terms, excess.terms), weights: slices.Concat(others.law.weights, excess.weights)}
}

// ratio returns the factor by which a quantity changes from the base to a grid.
func (m *Model) ratio(key seriesKey, base *recording, target sides) float64 {
	for ok := true; ok; key, ok = key.pooled() {
		if s := m.series[key]; s != nil && s.hasLaw {
			return s.law.ratio(base.grid.sides, target)
		}
	}
	return 1
}

// mean returns a quantity's mean in a recording, or 0.
func (m *Model) mean(key seriesKey, r *recording) float64 {
	if s := m.series[key]; s != nil && s.samples[r.index].values.count > 0 {
		return s.samples[r.index].values.mean()
	}
	return 0
}

// standsOut reports whether ranks of some role compute otherwise than ordinary ones do between the same calls.
// If they do not, they share the law of the many, which is better known.
func (m *Model) standsOut(key seriesKey) bool {
	ordinary := key
	ordinary.role = 0
	own, others := m.series[key], m.series[ordinary]
	if own == nil || others == nil {
		return own != nil
	}
	// The largest recording must show it beyond the noise, and the one before must agree. Some rank is always the busiest.
	deviations := []float64{1, 3}
	if key.role&busiestRank != 0 {
		deviations = []float64{3, 5}
	}
	direction := 0.0
	for i, needed := range deviations {
		at := len(own.samples) - len(deviations) + i
		a, b := &own.samples[at], &others.samples[at]
		if a.values.sum == 0 || b.values.sum == 0 {
			return a.values.sum != b.values.sum && key.role != busiestRank
		}
		const leastDeviation = 0.005
		gap := math.Log(a.values.mean() / b.values.mean())
		if math.Abs(gap) < needed*max(leastDeviation, b.ranks.deviation()) || gap*direction < 0 {
			return false
		}
		direction = gap
	}
	return true
}

// workFactor returns the factor on a computation of the base, for a new rank of some role.
// Not every rank that follows a root is one, and the others must not do its work.
func (m *Model) workFactor(key seriesKey, newRole role, base *recording, target sides) float64 {
	resolve := func(r role) seriesKey {
		resolved := key
		resolved.role = r
		if r != 0 && !m.standsOut(resolved) {
			resolved.role = 0
		}
		return resolved
	}
	from, to := resolve(key.role), resolve(newRole)
	if from == to || m.mean(from, base) == 0 || m.series[to] == nil {
		return m.ratio(from, base, target)
	}
	return m.mean(to, base) * m.ratio(to, base, target) / m.mean(from, base)
}

// WorkGrowth returns the power of the number of ranks by which all computation together grows
// over the recordings: about 0 for a fixed problem, and 1 for one that grows with the ranks.
func (m *Model) WorkGrowth() float64 {
	all := m.series[seriesKey{isPooled: true}]
	if all == nil {
		return 0
	}
	var totals []observation
	for i := range all.samples {
		if total := all.samples[i].values.sum; total > 0 {
			totals = append(totals, observation{m.recordings[i].grid.sides, total, 1})
		}
	}
	if len(totals) < 2 {
		return 0
	}
	return fitPower(totals).terms[0].power
}
