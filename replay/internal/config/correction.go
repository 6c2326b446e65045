package config

import (
	"cmp"
	"errors"
	"math"
	"slices"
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
	if len(c) == 0 {
		return 1
	}
	return c[len(c)-1].Value
}

// Corrections hold, for the collectives that a calibration has timed, the measured time over the modelled one.
type Corrections map[tracing.Kind]map[string]*correction

// A correction is for the messages between hosts, and for all other costs.
type correction struct{ between, inside Curve }

// anyAlgorithm names the correction that serves the algorithms without one of their own.
const anyAlgorithm = ""

// Of returns the factors on the costs of a call: on those of its messages between hosts, and on those inside hosts.
func (c Corrections) Of(kind tracing.Kind, algorithm string, size int64) (between, inside float64) {
	found := cmp.Or(c[kind][algorithm], c[kind][anyAlgorithm])
	if found == nil {
		return 1, 1
	}
	return found.between.At(size), found.inside.At(size)
}

// KeepCorrections drops those that do not hold once some algorithms are forced, and reports whether there were any.
// A collective's own correction is that of the library's choices, and says nothing of another algorithm.
func (r *Real) KeepCorrections(forced map[string]string) bool {
	for call := range forced {
		if kind, err := collective.Lookup(call, anyAlgorithm); err == nil {
			delete(r.Network.Corrections[kind], anyAlgorithm)
			delete(r.Host.Corrections[kind], anyAlgorithm)
		}
	}
	return len(r.Network.Corrections)+len(r.Host.Corrections) > 0
}

func parseCorrection(value string) (*correction, error) {
	if !strings.Contains(value, ":") {
		value = "0:" + value // a constant serves every size
	}
	rows, err := parseTable(value, "SIZE:FACTOR", parseNumber)
	c := &correction{}
	for _, row := range rows {
		if len(row) > 3 || slices.Min(row[1:]) < 1/largest {
			return nil, errors.New("an entry has no usable factor; write SIZE:FACTOR;… or SIZE:BETWEEN_HOSTS:INSIDE_HOSTS;… with positive factors")
		}
		c.between = append(c.between, Factor{toSize(row[0]), row[1]})
		c.inside = append(c.inside, Factor{toSize(row[0]), row[len(row)-1]})
	}
	return c, err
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
		parsed, err := parseCorrection(value)
		if err != nil {
			return err
		}
		if transport.Corrections == nil {
			transport.Corrections = Corrections{}
		}
		if transport.Corrections[kind] == nil {
			transport.Corrections[kind] = map[string]*correction{}
		}
		transport.Corrections[kind][algorithm] = parsed
		r.tuned = true
		return nil
	}
}
