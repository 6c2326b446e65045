package tracing

import "math"

// An ActionID is an index into [Contents.Actions].
type ActionID uint32

// A Step is one line of a rank, in 12 bytes. Programs repeat themselves but
// for the length of their computations, so a step holds either such a
// length or a reference to an action that many steps share.
type Step struct {
	line uint32
	// high and low are the bits of a float64: flops, or seconds if it is
	// negative. Where high is the sign bit alone, low is an ActionID.
	high, low uint32
}

const referenceBit = 1 << 31

// ComputeStep returns the step of a computation of flops, which is not negative.
func ComputeStep(flops float64, line uint32) Step {
	bits := math.Float64bits(flops)
	return Step{line, uint32(bits>>32) &^ referenceBit, uint32(bits)}
}

// SecondsStep returns the step of a computation that was measured in seconds, which are not negative.
func SecondsStep(seconds float64, line uint32) Step {
	step := ComputeStep(seconds, line)
	if step.high == 0 { // no time at all, in either unit
		return Step{line: line}
	}
	step.high |= referenceBit
	return step
}

// ActionStep returns the step of a shared action.
func ActionStep(id ActionID, line uint32) Step { return Step{line, referenceBit, uint32(id)} }

// Action returns the action that s refers to; ok is false for a computation.
func (s Step) Action() (id ActionID, ok bool) { return ActionID(s.low), s.high == referenceBit }

// Amount returns the length of a computation: flops, or seconds if [Step.InSeconds].
func (s Step) Amount() float64 {
	return math.Float64frombits(uint64(s.high&^referenceBit)<<32 | uint64(s.low))
}

// InSeconds reports whether s is a [SecondsStep].
func (s Step) InSeconds() bool { return s.high > referenceBit }

// Line returns the line of s in its file, or its event number in an OTF2 location, from 1.
func (s Step) Line() uint32 { return s.line }
