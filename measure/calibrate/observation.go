package calibrate

import "math"

// An observation is a figure that the real machine gave, and how to get the same from a model.
type observation struct {
	// curve names the observations that differ only by their size.
	curve              string
	bytes              int64
	pattern            pattern
	read               reading
	measured, modelled float64
}

// error is relative, and positive if the model is too slow.
func (o *observation) error() float64 { return o.modelled/o.measured - 1 }

// whole plans to time a round, as the mean of so many in a row.
func whole(curve string, bytes int64, round pattern, rounds int) observation {
	read := func(t timing) float64 { return t.last() / float64(rounds) }
	return observation{curve: curve, bytes: bytes, pattern: round.repeated(rounds), read: read}
}

// observe makes the observations that time allows, which include the first two. It goes through them
// up to three times and takes medians, so that a disturbance of some length spoils no figure.
func (b *bench) observe(planned []observation) []observation {
	const passes, fewest = 3, 2
	readings := make([][]float64, 0, len(planned))
	for i := 0; i < passes*len(planned) && (i < min(fewest, len(planned)) || b.hasTime()); i++ {
		k := i % len(planned)
		if k == len(readings) {
			readings = append(readings, nil)
		}
		readings[k] = append(readings[k], planned[k].read(b.perform(planned[k].pattern)))
	}
	for k := range readings {
		planned[k].measured = max(median(readings[k]), tick)
	}
	return planned[:len(readings)]
}

// shuffle puts observations in a random order, so that any part of them covers their range.
func (b *bench) shuffle(planned []observation) []observation {
	b.random.Shuffle(len(planned), func(i, j int) { planned[i], planned[j] = planned[j], planned[i] })
	return planned
}

// simulation returns the machine that the model describes so far.
func (b *bench) simulation() machine {
	s, err := simulate(b.ctx, &b.model)
	if b.err == nil {
		b.err = err
	}
	return s
}

// predict fills in what the model gives for some observations, and returns their mean error.
func (b *bench) predict(seen []observation) (mean float64) {
	s := b.simulation()
	for i := range seen {
		o := &seen[i]
		o.modelled = o.read(b.performOn(s, o.pattern))
		mean += math.Abs(o.error()) / float64(len(seen))
	}
	return mean
}

// compare gives every observation the figure of the final model.
func (b *bench) compare() {
	b.predict(b.fitted)
	b.predict(b.checks)
}

// choose gives a parameter of the model the value that explains some observations best.
// Earlier values are simpler, and a later one must gain more than noise could.
func choose[T any](b *bench, seen []observation, parameter *T, values ...T) {
	const gain = 0.002
	best, least := values[0], math.Inf(1)
	for _, value := range values {
		*parameter = value
		if mean := b.predict(seen); mean < least-gain {
			best, least = value, mean
		}
	}
	*parameter = best
}
