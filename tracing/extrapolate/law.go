package extrapolate

import (
	"math"
	"slices"
)

// A term is P^power · K^alongPower, times log P if it says so. P is the number of ranks, and K that along some axes.
// The face of a fixed domain that is crossed along some axes is K/P, and the block of a transpose among them 1/(K·P).
type term struct {
	power, alongPower float64
	axes              axisSet
	hasLog            bool
	// oddity is how much better than a usual term it must fit, in squares of the noise.
	oddity float64
}

func (t term) at(s sides) float64 {
	ranks := float64(s.ranks())
	value := math.Pow(ranks, t.power) * math.Pow(float64(s.along(t.axes)), t.alongPower)
	if t.hasLog {
		value *= math.Log2(ranks)
	}
	return value
}

// The oddities of what few points cannot tell from noise, and what does most harm if it is noise.
const (
	oddGrowth    = 3
	oddTwoTerms  = 4
	oddFreePower = 9
)

// constant and shared are the usual terms: what every rank does alike, and what all divide among them.
var constant, shared = term{oddity: -0.5}, term{power: -1}

// termsFor returns the terms of a quantity that may depend on some sets of axes.
func termsFor(isMessage bool, all axisSet, sets ...axisSet) []term {
	faceOddity := 0.5
	if isMessage {
		faceOddity = -0.25
	}
	terms := []term{constant, shared, {hasLog: true, oddity: 1 + oddGrowth}, {power: -1, hasLog: true, oddity: 2}, {power: 1, hasLog: true, oddity: 3 + oddGrowth}}
	for _, power := range []float64{-2. / 3, -1. / 2, -1. / 3} {
		terms = append(terms, term{power: power, oddity: 1})
	}
	for _, power := range []float64{-2, -3. / 2, -4. / 3, -3. / 4} {
		terms = append(terms, term{power: power, oddity: 2})
	}
	for _, power := range []float64{1, 1. / 2, 1. / 3, 1. / 4, 2. / 3} {
		terms = append(terms, term{power: power, oddity: 1 + oddGrowth})
	}
	for _, axes := range sets {
		if axes != 0 && axes != all {
			terms = append(terms,
				// A face shrinks like a share as long as its own side stays the same, and is then the likelier.
				term{power: -1, axes: axes, alongPower: 1, oddity: faceOddity},
				term{power: -1, axes: axes, alongPower: -1, oddity: 1},
				term{axes: axes, alongPower: -1, oddity: 1},
				term{axes: axes, alongPower: 1, oddity: 1 + oddGrowth},
				term{power: 1, axes: axes, alongPower: -1, oddity: 1 + oddGrowth})
		}
	}
	return terms
}

// An observation is a positive quantity on one grid, with its relative noise.
type observation struct {
	sides        sides
	value, noise float64
}

// A law is a sum of a few terms, with weights. The zero law is a constant.
type law struct {
	terms   []term
	weights []float64
	oddity  float64
}

func (l law) at(s sides) (value float64) {
	for i, t := range l.terms {
		value += l.weights[i] * t.at(s)
	}
	return value
}

// ratio returns the factor by which the quantity changes from one grid to another.
func (l law) ratio(from, to sides) float64 {
	if l.terms == nil || slices.Equal(from, to) || l.at(from) <= 0 {
		return 1
	}
	return max(l.at(to)/l.at(from), 0)
}

// misfit is the sum of the squared errors, each as a multiple of its noise.
func (l law) misfit(observations []observation) (squares float64) {
	for _, o := range observations {
		predicted := l.at(o.sides)
		if predicted <= 0 {
			return math.Inf(1)
		}
		deviation := math.Log(predicted/o.value) / o.noise
		squares += deviation * deviation
	}
	return squares
}

// fitOne weighs one term.
func fitOne(t term, observations []observation) law {
	var logarithms, weights float64
	for _, o := range observations {
		weight := 1 / (o.noise * o.noise)
		logarithms += weight * math.Log(o.value/t.at(o.sides))
		weights += weight
	}
	return law{[]term{t}, []float64{math.Exp(logarithms / weights)}, t.oddity}
}

// fitTwo weighs two terms by least squares of the relative errors. Both must add to the quantity, unless
// it approaches a constant from below, as the number of a rank's neighbours does.
func fitTwo(first, second term, observations []observation) (_ law, ok bool) {
	var aa, ab, bb, ay, by float64
	for _, o := range observations {
		a := first.at(o.sides) / o.value / o.noise
		b := second.at(o.sides) / o.value / o.noise
		aa += a * a
		ab += a * b
		bb += b * b
		ay += a / o.noise
		by += b / o.noise
	}
	determinant := aa*bb - ab*ab
	if determinant <= 1e-9*aa*bb {
		return law{}, false
	}
	l := law{[]term{first, second}, []float64{(ay*bb - by*ab) / determinant, (by*aa - ay*ab) / determinant}, oddTwoTerms + second.oddity}
	saturates := first == constant && second.power < 0 && second.alongPower == 0
	if l.weights[1] < 0 {
		l.oddity += 2
	}
	return l, l.weights[0] > 0 && (l.weights[1] > 0 || saturates)
}

// fitPower finds the power of P too.
func fitPower(observations []observation) law {
	var weights, x, y, xx, xy float64
	for _, o := range observations {
		weight := 1 / (o.noise * o.noise)
		logRanks, logValue := math.Log(float64(o.sides.ranks())), math.Log(o.value)
		weights += weight
		x += weight * logRanks
		y += weight * logValue
		xx += weight * logRanks * logRanks
		xy += weight * logRanks * logValue
	}
	const steepest = 2
	t := term{power: min(max((weights*xy-x*y)/(weights*xx-x*x), -steepest), steepest), oddity: oddFreePower}
	if t.power > 0 {
		t.oddity += oddGrowth
	}
	return fitOne(t, observations)
}

// fit returns the law that explains some observations best, where an odd law must do better than a usual one.
// Three or four points fit many laws that part widely far away, so the choice is from a short list, as in Extra-P.
func fit(observations []observation, terms []term) law {
	if len(observations) < 2 {
		return law{}
	}
	candidates := []law{fitPower(observations)}
	for _, t := range terms {
		candidates = append(candidates, fitOne(t, observations))
		for _, first := range []term{constant, shared} {
			if l, ok := fitTwo(first, t, observations); ok && len(observations) > 2 {
				candidates = append(candidates, l)
			}
		}
	}
	misfits := make([]float64, len(candidates))
	for i, l := range candidates {
		misfits[i] = l.misfit(observations)
	}
	// If even the best law misses the points, they are noisier than was thought.
	excess := max(1, slices.Min(misfits))
	chosen := 0
	for i, l := range candidates {
		if misfits[i]/excess+l.oddity < misfits[chosen]/excess+candidates[chosen].oddity {
			chosen = i
		}
	}
	return candidates[chosen]
}

// scatter returns by how much three or more observations stray from a smooth curve, as a fraction.
func scatter(observations []observation) float64 {
	plain := slices.Clone(observations)
	for i := range plain {
		plain[i].noise = 1
	}
	least := fitPower(plain).misfit(plain)
	if l, ok := fitTwo(constant, shared, plain); ok {
		least = min(least, l.misfit(plain))
	}
	return math.Sqrt(least / float64(len(plain)-2))
}
