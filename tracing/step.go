package tracing

import (
	"math"
	"slices"
)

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
	formShift       = 30
	referenceForm   = 0b10
	secondsStepForm = 0b11

	countBits = 20
	// MaxCountOffset and MaxTagOffset bound the [Step.Offsets]. Each is one less than a power of two.
	MaxCountOffset = 1<<countBits - 1
	MaxTagOffset   = 1<<(formShift-countBits) - 1

	// The seconds of a step are 0, or within these bounds. secondsBias takes the lower one to secondsStepForm.
	leastSeconds, mostSeconds = 0x1p-511, 0x1p+512
	secondsBias               = secondsStepForm<<formShift - 512<<20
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
func (s Step) InSeconds() bool { return s.high>>formShift == secondsStepForm }

// Line returns the line of s in its file, or its event number in an OTF2 location, from 1.
func (s Step) Line() uint32 { return s.line }

// bridge gives each program both its steps and its stream, while some packages still read steps.
func bridge(c *Contents) {
	c.Programs = slices.Clone(c.Programs)
	c.Actions = slices.Clip(c.Actions)
	b := NewBuilder()
	w := b.NewWriter()
	ids := map[Action]ActionID{}
	for r := range c.Programs {
		p := &c.Programs[r]
		if p.Steps != nil || len(p.Streams) == 0 {
			p.Streams = []*Stream{new(Stream)}
			w.Select(p.Streams[0])
			for i, s := range p.Steps {
				var call Call
				if i < len(p.Calls) {
					call = p.Calls[i]
				}
				if id, ok := s.Action(); ok {
					count, tag := s.Offsets()
					w.AppendShared(id, Offsets{uint32(count), tag}, int(s.line), call)
				} else {
					w.AppendCompute(s.Amount(), s.InSeconds(), int(s.line), call)
				}
			}
			continue
		}
		for at := (Cursor{index: -1, stream: p.Streams[0], table: &table{c.Actions, 1 << 16}}); at.Next(); {
			a, line := at.Action(), uint32(at.Line())
			p.Calls = append(p.Calls, at.Call())
			switch {
			case a.Kind == Compute && a.Amount >= 0 && a.InSeconds:
				p.Steps = append(p.Steps, SecondsStep(a.Amount, line))
			case a.Kind == Compute && a.Amount >= 0:
				p.Steps = append(p.Steps, ComputeStep(a.Amount, line))
			default:
				step := SharingStep(&a, line)
				id, known := ids[a]
				if !known {
					id = ActionID(len(c.Actions))
					ids[a] = id
					c.Actions = append(c.Actions, a)
				}
				p.Steps = append(p.Steps, step.WithAction(id))
			}
		}
	}
	w.Flush()
}

// Steps returns the steps of a rank.
func (t *Trace) Steps(r Rank) []Step { return t.contents.Programs[r].Steps }

// Action returns the action that a step stands for.
func (t *Trace) Action(s Step) Action {
	if id, ok := s.Action(); ok {
		return s.Complete(t.contents.Actions[id])
	}
	compute := NewAction(Compute)
	compute.Amount, compute.InSeconds = s.Amount(), s.InSeconds()
	return compute
}

// Call returns the site and the measured time of a rank's step. They are zero for an index outside its steps.
func (t *Trace) Call(r Rank, index int) Call {
	if calls := t.contents.Programs[r].Calls; index >= 0 && index < len(calls) {
		return calls[index]
	}
	return Call{}
}

// At returns the scope of a rank's step. An index outside its steps has an empty one.
func (s *Scopes) At(r Rank, index int) *Scope {
	if s.cursors == nil {
		s.cursors = make([]Cursor, s.trace.Ranks())
	}
	if index < 0 || index >= s.trace.Length(r) {
		return s.None()
	}
	c := &s.cursors[r]
	if c.stream == nil || c.Index() >= index {
		*c = s.trace.Cursor(r)
		if s.contexts != nil {
			s.contexts[r] = scopeContext{}
		}
	}
	var scope *Scope
	for c.Index() < index && c.Next() {
		scope = s.Next(r, c)
	}
	return scope
}
