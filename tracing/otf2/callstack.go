package otf2

import "github.com/retrace-mpi/retrace/tracing"

// A frame is a function of the program that a rank is in. It never changes, so a pointer holds a whole stack.
type frame struct {
	region *region
	parent *frame // nil for the outermost
	depth  int    // from 1
	event  uint32 // its Enter
}

// maxDepth bounds the frames that are kept. Deeper functions count for their caller.
const maxDepth = 256

// A callStack follows the program's own functions. One gets its Enter only when a step takes
// place within it, so that MPI_Init and MPI_Finalize stay a rank's first and last actions.
type callStack struct {
	top *frame
	// shown is the innermost of the frames that have an Enter among the steps, and no Leave yet.
	shown *frame
	// beyond counts the functions that are entered past maxDepth.
	beyond int
}

func (f *frame) site() tracing.SiteID {
	if f == nil {
		return tracing.NoSite
	}
	return f.region.site
}

func (f *frame) level() int {
	if f == nil {
		return 0
	}
	return f.depth
}

func (r *rankReader) enterFunction(region *region) {
	s := &r.stack
	if s.top.level() == maxDepth {
		s.beyond++
		return
	}
	r.splitComputation()
	s.top = &frame{region, s.top, s.top.level() + 1, r.number}
}

// leaveFunction also leaves those whose Leave is missing, as after a longjmp.
// It does nothing for one that was entered while the measurement was off.
func (r *rankReader) leaveFunction(region *region) {
	s := &r.stack
	if s.beyond > 0 {
		s.beyond--
		return
	}
	for f := s.top; f != nil; f = f.parent {
		if f.region == region {
			r.splitComputation()
			r.hideFrames(f.parent)
			s.top = f.parent
			return
		}
	}
}

// splitComputation ends the computation in hand, so that each lies within one function.
// But a loop that spins on a function around its test stays one run of polls.
func (r *rankReader) splitComputation() {
	if r.isSpinning() {
		return
	}
	r.compute()
	r.computingSince = r.number
}

// showFrames appends the Enters that f and its callers lack.
func (r *rankReader) showFrames(f *frame) {
	if f != r.stack.shown {
		r.showFrames(f.parent)
		r.crossFrame(tracing.Enter, f, f.event)
		r.stack.shown = f
	}
}

// hideFrames appends the Leaves of the frames within f, which is nil for all.
func (r *rankReader) hideFrames(f *frame) {
	for s := &r.stack; s.shown.level() > f.level(); s.shown = s.shown.parent {
		r.crossFrame(tracing.Leave, s.shown, r.number)
	}
}

func (r *rankReader) crossFrame(kind tracing.Kind, f *frame, event uint32) {
	a := tracing.NewAction(kind)
	a.Region = f.region.id
	r.steps.set(r.steps.add(event, tracing.Call{Site: f.site()}), &a)
}

// newStep appends a step within the function that the rank is in, and returns its index.
func (r *rankReader) newStep(event uint32, took float64) int {
	r.showFrames(r.stack.top)
	return r.steps.add(event, tracing.Call{Site: r.stack.top.site(), Took: took})
}

// addOutside appends an action of the current call outside all functions.
func (r *rankReader) addOutside(kind tracing.Kind) {
	r.compute()
	r.hideFrames(nil)
	a := tracing.NewAction(kind)
	r.call.step = r.steps.add(r.call.event, tracing.Call{Site: r.stack.top.site()})
	r.steps.set(r.call.step, &a)
}
