package tracing

import "math"

// An ActionID is an index into [Contents.Actions].
type ActionID uint32

// A Step is one line of a rank, in 12 bytes. Programs repeat themselves but
// for the length of their computations and the sizes and tags of their
// messages. So a step holds either such a length, or a reference to an action
// that many steps share with offsets to add to its count and its tag.
type Step struct {
	line uint32
	// The top bits of high say what high and low hold:
	//
	//	0   flops, as a float64
	//	10  the offsets of the tag and of the count; low is an ActionID
	//	11  seconds, as a float64 with one bit less of exponent
	high, low uint32
}

const (
	formShift     = 30
	referenceForm = 0b10
	secondsForm   = 0b11

	countBits = 20
	// MaxCountOffset and MaxTagOffset bound the [Step.Offsets]. Each is one less than a power of two.
	MaxCountOffset = 1<<countBits - 1
	MaxTagOffset   = 1<<(formShift-countBits) - 1

	// The seconds of a step are 0, or within these bounds. secondsBias takes the lower one to secondsForm.
	leastSeconds, mostSeconds = 0x1p-511, 0x1p+512
	secondsBias               = secondsForm<<formShift - 512<<20
)

// ComputeStep returns the step of a computation of flops, which is not negative.
func ComputeStep(flops float64, line uint32) Step {
	bits := math.Float64bits(math.Abs(flops))
	return Step{line, uint32(bits >> 32), uint32(bits)}
}

// SecondsStep returns the step of a computation that was measured in seconds, which are not negative.
func SecondsStep(seconds float64, line uint32) Step {
	switch {
	case seconds < leastSeconds: // no time at all, in either unit
		return Step{line: line}
	case !(seconds <= mostSeconds):
		return ComputeStep(math.Inf(1), line)
	}
	step := ComputeStep(seconds, line)
	step.high += secondsBias
	return step
}

// ActionStep returns the step of a shared action, without offsets.
func ActionStep(id ActionID, line uint32) Step {
	return Step{line, referenceForm << formShift, uint32(id)}
}

// SharingStep moves the low bits of the count and the tag of a send, a receive
// or a wait out of a, so that many lines can share it. They are the offsets
// of the step that it returns, which [Step.WithAction] has yet to give its id.
func SharingStep(a *Action, line uint32) Step {
	var count int64
	var tag Tag
	switch {
	case a.Kind.IsSend():
		count = a.SendCount & MaxCountOffset
		a.SendCount -= count
	case a.Kind.IsRecv() && a.RecvCount > 0:
		count = a.RecvCount & MaxCountOffset
		a.RecvCount -= count
	}
	if a.Tag > 0 && (a.Kind.IsSend() || a.Kind.IsRecv() || a.Kind.IsCompletion()) {
		tag = a.Tag & MaxTagOffset
		a.Tag -= tag
	}
	return ActionStep(0, line).WithOffsets(count, tag)
}

// WithOffsets returns s, which is no computation, with other [Step.Offsets].
func (s Step) WithOffsets(count int64, tag Tag) Step {
	return Step{s.line, referenceForm<<formShift | uint32(tag)<<countBits | uint32(count), s.low}
}

// WithAction returns s, which is no computation, with another shared action and the same offsets.
func (s Step) WithAction(id ActionID) Step { return Step{s.line, s.high, uint32(id)} }

// WithLine returns s on another line.
func (s Step) WithLine(line uint32) Step { return Step{line, s.high, s.low} }

// Action returns the shared action that s refers to; ok is false for a
// computation. Its count and its tag lack the [Step.Offsets].
func (s Step) Action() (id ActionID, ok bool) {
	return ActionID(s.low), s.high>>formShift == referenceForm
}

// Offsets returns what to add to the count of a shared send or receive, and to
// the Tag of such an action or of a completion. They are 0 for other kinds, for
// an unknown count and for AnyTag, and mean nothing for a computation.
func (s Step) Offsets() (count int64, tag Tag) {
	return int64(s.high & MaxCountOffset), Tag(s.high >> countBits & MaxTagOffset)
}

// AddOffsets makes a copy of the shared action of s the action of s.
func (s Step) AddOffsets(a *Action) {
	count, tag := s.Offsets()
	a.Tag += tag
	if a.Dst == NoRank {
		a.RecvCount += count
	} else {
		a.SendCount += count
	}
}

// Complete returns the shared action of s with the offsets added.
func (s Step) Complete(shared Action) Action {
	s.AddOffsets(&shared)
	return shared
}

// Amount returns the length of a computation: flops, or seconds if [Step.InSeconds].
func (s Step) Amount() float64 {
	if s.InSeconds() {
		s.high -= secondsBias
	}
	return math.Float64frombits(uint64(s.high)<<32 | uint64(s.low))
}

// InSeconds reports whether s is a [SecondsStep].
func (s Step) InSeconds() bool { return s.high>>formShift == secondsForm }

// Line returns the line of s in its file, or its event number in an OTF2 location, from 1.
func (s Step) Line() uint32 { return s.line }
