package calibrate

import (
	"math"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// An observation is a figure that the real machine gave, and how to get the same from a model.
type observation struct {
	// curve names the observations that differ only by their size.
	curve              string
	bytes              int64
	pattern            pattern
	read               reading
	measured, modelled float64

	// ranksPerHost is 0 where the ranks lie as those of the calibration.
	ranksPerHost int
	// spansHosts says that its ranks are on several hosts, and sharesHosts that a host has several of them.
	spansHosts, sharesHosts bool
	// collective is the one that it times, if any, and forced the algorithm that the library was told to use.
	collective, forced string
	// trial, unless it is zero, is a correction to replay the collective with.
	trial factor
	// algorithm is that of the collective in the latest replay, and messages how many that had.
	algorithm string
	messages  int64
	// release is that of the library in that replay, if it has releases.
	release string
	// seconds is how long that replay was in all.
	seconds float64
}

// error is relative, and positive if the model is too slow.
func (o *observation) error() float64 { return o.modelled/o.measured - 1 }

// whole plans to time a round, as the mean of so many in a row.
func whole(curve string, bytes int64, round pattern, rounds int) observation {
	read := func(t timing) float64 { return t.last() / float64(rounds) }
	return observation{curve: curve, bytes: bytes, pattern: round.repeated(rounds), read: read}
}

// observe makes the observations that time allows, which include the first two. It goes through them
// up to nine times and takes medians, so that a disturbance of some length spoils no figure.
func (b *bench) observe(planned []observation) []observation { return b.observeBy(median, planned) }

// observeBy is observe with another figure of the readings than their median.
func (b *bench) observeBy(figure func([]float64) float64, planned []observation) []observation {
	const passes, fewest = 9, 2
	readings := make([][]float64, 0, len(planned))
	for i := 0; i < passes*len(planned) && (i < min(fewest, len(planned)) || b.hasTime()); i++ {
		k := i % len(planned)
		if k == len(readings) {
			readings = append(readings, nil)
		}
		readings[k] = append(readings[k], planned[k].read(b.perform(planned[k].pattern)))
	}
	for k := range readings {
		planned[k].measured = max(figure(readings[k]), tick)
	}
	return planned[:len(readings)]
}

// shuffle puts observations in a random order, so that any part of them covers their range.
func (b *bench) shuffle(planned []observation) []observation {
	b.random.Shuffle(len(planned), func(i, j int) { planned[i], planned[j] = planned[j], planned[i] })
	return planned
}

// simulation returns the machine that the model describes so far.
func (b *bench) simulation() *simulation {
	s, err := simulate(b.ctx, &b.model)
	b.fail(err)
	return s
}

// predict fills in what the model gives for some observations, and returns their mean error.
func (b *bench) predict(seen []observation) (mean float64) {
	b.replayIf(seen, func(*observation) bool { return true })
	for _, o := range seen {
		mean += math.Abs(o.error()) / float64(len(seen))
	}
	return mean
}

// replayIf fills in what the model gives for those observations that need it, on all cores.
func (b *bench) replayIf(seen []observation, needed func(*observation) bool) {
	s := b.simulation()
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range seen {
		if b.err == nil && needed(&seen[i]) {
			group.Go(func() error { return s.replay(&seen[i]) })
		}
	}
	b.fail(group.Wait())
}

// choose gives a parameter of the model the value that explains some observations best.
// Earlier values are simpler, and a later one must gain more than noise could.
func choose[T any](b *bench, seen []observation, set func(T), values ...T) {
	const gain = 0.002
	best, least := values[0], math.Inf(1)
	for _, value := range values {
		set(value)
		if mean := b.predict(seen); mean < least-gain {
			best, least = value, mean
		}
	}
	set(best)
}

// into returns the setter of a plain parameter.
func into[T any](parameter *T) func(T) { return func(value T) { *parameter = value } }
