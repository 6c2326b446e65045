package tracing

import "math"

// An ActionID is an index into [Contents.Actions].
type ActionID uint32

// A Step is one line of a rank, in 12 bytes. Programs repeat themselves but
// for the length of their computations, so a step holds either a number of
// flops or a reference to an action that many steps share.
type Step struct {
	line uint32
	// high and low are the bits of the flops or, under the sign bit, an ActionID.
	high, low uint32
}

const referenceBit = 1 << 31

// ComputeStep returns the step of a computation of flops, which is not negative.
func ComputeStep(flops float64, line uint32) Step {
	bits := math.Float64bits(flops)
	return Step{line, uint32(bits>>32) &^ referenceBit, uint32(bits)}
}

// ActionStep returns the step of a shared action.
func ActionStep(id ActionID, line uint32) Step { return Step{line, referenceBit, uint32(id)} }

// Action returns the action that s refers to; ok is false for a [ComputeStep].
func (s Step) Action() (id ActionID, ok bool) { return ActionID(s.low), s.high == referenceBit }

// Flops returns the length of a [ComputeStep].
func (s Step) Flops() float64 { return math.Float64frombits(uint64(s.high)<<32 | uint64(s.low)) }

// Line returns the line of s in its file, or its event number in an OTF2 location, from 1.
func (s Step) Line() uint32 { return s.line }
