package config

import (
	"fmt"
	"math"
	"strings"

	"github.com/retrace-mpi/retrace/replay/internal/collective"
	"github.com/retrace-mpi/retrace/tracing"
)

// A Curve is a factor that was measured at some sizes, largest first.
type Curve []Factor

// At returns the factor for any size. Between two measured sizes it follows a
// straight line on logarithmic scales, and beyond them it stays as it was.
func (c Curve) At(size int64) float64 {
	for i, lower := range c {
		if size < lower.Above {
			continue
		}
		if i == 0 || size == lower.Above {
			return lower.Value
		}
		upper := c[i-1]
		from := float64(max(lower.Above, 1))
		along := math.Log(float64(size)/from) / math.Log(float64(upper.Above)/from)
		return lower.Value * math.Pow(upper.Value/lower.Value, along)
	}
	return c[len(c)-1].Value
}

// Corrections hold, for the collectives that a calibration has timed, the measured time over the modelled one.
type Corrections map[tracing.Kind]map[string]Curve

// anyAlgorithm names the curve that serves the algorithms without one of their own.
const anyAlgorithm = ""

// Of returns the factor on all the costs of a call.
func (c Corrections) Of(kind tracing.Kind, algorithm string, size int64) float64 {
	curves := c[kind]
	if curve := curves[algorithm]; curve != nil {
		return curve.At(size)
	}
	if curve := curves[anyAlgorithm]; curve != nil {
		return curve.At(size)
	}
	return 1
}

// correctionSetter returns the setter of a key such as mpi/host/correction/allreduce/ring, or nil for another key.
func (r *Real) correctionSetter(key string) setter {
	transport := &r.Network
	name, found := strings.CutPrefix(key, "mpi/network/correction/")
	if !found {
		transport = &r.Host
		name, found = strings.CutPrefix(key, "mpi/host/correction/")
	}
	if !found {
		return nil
	}
	// Keys are spelled with dashes, and collectives and algorithms with underscores.
	call, algorithm, _ := strings.Cut(strings.ReplaceAll(name, "-", "_"), "/")
	return func(value string) error {
		kind, err := collective.Lookup(call, algorithm)
		if err != nil {
			return err
		}
		var table Factors
		if err := factors(&table, 1/largest)(value); err != nil {
			return err
		}
		if table == nil {
			return fmt.Errorf("%q has no factor; write SIZE:FACTOR;…", value)
		}
		if transport.Corrections == nil {
			transport.Corrections = Corrections{}
		}
		if transport.Corrections[kind] == nil {
			transport.Corrections[kind] = map[string]Curve{}
		}
		transport.Corrections[kind][algorithm] = Curve(table)
		r.tuned = true
		return nil
	}
}
