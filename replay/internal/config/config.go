// Package config holds the parameters of the timing model, and reads them from
// SimGrid's configuration keys.
package config

import "github.com/retrace-mpi/retrace/replay/internal/collective"

// Params are the parameters of the timing model, in seconds and bytes.
type Params struct {
	LatencyFactor, BandwidthFactor Factors
	// The overheads of a blocking send, a non-blocking send and a receive.
	Send, Isend, Recv Overheads
	// A message is detached, or eager, when it is smaller than these.
	DetachedBelow, EagerBelow int64

	// Test is the pause of a first test, and GrowTest whether each failed one lengthens the next.
	Test     float64
	GrowTest bool
	Init     float64

	SimulateComputation bool
	FinalBarrier        bool

	// Library is the MPI whose collectives run, or "". Collectives holds SimGrid's choices of algorithms, by key.
	Library     string
	Collectives map[string]string
	// Algorithms holds the choices by size for that library, by collective.
	Algorithms map[string]collective.Ranges

	CrossTraffic bool
	WeightS      float64
	// TCPGamma is the largest TCP window; 0 lifts the bound.
	TCPGamma                           float64
	LoopbackBandwidth, LoopbackLatency float64
	// Precision is how close two dates must be to count as one.
	Precision float64

	Real Real
}

// Default returns the parameters of smpirun.
func Default() Params {
	return Params{
		LatencyFactor: Factors{{65472, 11.6436}, {15424, 3.48845}, {9376, 2.59299}, {5776, 2.18796},
			{3484, 1.88101}, {1426, 1.61075}, {732, 1.9503}, {257, 1.95341}, {0, 2.01467}},
		BandwidthFactor: Factors{{65472, 0.940694}, {15424, 0.697866}, {9376, 0.58729}, {5776, 1.08739},
			{3484, 0.77493}, {1426, 0.608902}, {732, 0.341987}, {257, 0.338112}, {0, 0.812084}},
		DetachedBelow:       65536,
		Test:                1e-4,
		GrowTest:            true,
		SimulateComputation: true,
		Collectives:         map[string]string{},
		Algorithms:          map[string]collective.Ranges{},
		CrossTraffic:        true,
		WeightS:             8775,
		TCPGamma:            4194304,
		LoopbackBandwidth:   1e10,
		Precision:           1e-9,
		Real:                defaultReal(),
	}
}

// Factors is a table by message size, largest threshold first.
type Factors []Factor

// A Factor serves the sizes strictly above its threshold.
type Factor struct {
	Above int64
	Value float64
}

// Of returns the factor for a size, which is 1 if no entry serves it.
func (table Factors) Of(size int64) float64 {
	for _, entry := range table {
		if size > entry.Above {
			return entry.Value
		}
	}
	return 1
}

// Overheads is a table by message size, largest threshold first. It is nil when all are 0.
type Overheads []Overhead

// An Overhead serves the sizes strictly above its threshold; the last also serves all others.
type Overhead struct {
	Above          int64
	Fixed, PerByte float64
}

// Of returns the overhead for a size.
func (table Overheads) Of(size int64) float64 {
	for i, entry := range table {
		if size > entry.Above || i == len(table)-1 {
			return entry.Fixed + entry.PerByte*float64(size)
		}
	}
	return 0
}
