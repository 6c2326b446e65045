package stacks

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/measure/record/internal/symbols"
	"github.com/retrace-mpi/retrace/tracing"
)

// A frame is one step of a call path, as the file shows it.
type frame struct {
	symbols.Place
	library string
	later   address
}

func (f *frame) site(caller tracing.SiteID) tracing.Site {
	return tracing.Site{Function: f.Function, File: f.File, Line: f.Line, Library: f.library, Caller: caller}
}

// A named is one frame of a stack: its function, and then those that were inlined there.
type named struct {
	frames []*frame
	role   role
	// object is nil for a frame of Python, at is the address in it, and start that of the function.
	object    *object
	at, start uint64
	isEntry   bool
	// callee is the result of [Tree.calleeOf], once that is known.
	callee      *named
	knowsCallee bool
}

func (n *named) function() string { return n.frames[0].Function }

// mostNamed bounds the addresses and the pieces of Python code whose names are kept.
const mostNamed = 1 << 16

func (t *Tree) addCode(note *ring.Note) {
	function, file := note.Texts()
	if len(t.codes) < 4*mostNamed {
		t.codes[note.Value] = symbols.Place{Function: strings.ReplaceAll(function, "<locals>.", ""), File: file}
	}
}

func (t *Tree) name(word ring.Frame) *named {
	word &^= ring.CalledFromC
	if n := t.named[word]; n != nil {
		return n
	}
	if len(t.named) >= mostNamed {
		clear(t.named)
	}
	n := &named{frames: []*frame{{}}, role: hidden}
	if word&ring.Python != 0 {
		n = t.namePython(word)
	} else if number, at := word.Native(); t.objects[number] != nil {
		n = t.nameNative(t.objects[number], at)
	}
	t.named[word] = n
	return n
}

func (t *Tree) namePython(word ring.Frame) *named {
	key, line := word.Code()
	f := frame{Place: t.codes[key], library: packageOf(t.codes[key].File)}
	f.Line = line
	n := &named{frames: []*frame{t.share(f)}}
	if f.Function == "" || f.library == "mpi4py" || strings.HasPrefix(f.File, "<frozen importlib") {
		n.role = hidden
	}
	return n
}

func (t *Tree) nameNative(o *object, at uint64) *named {
	n := &named{frames: []*frame{{}}, role: o.role, object: o, at: at}
	if o.role == hidden {
		return n
	}
	places := []symbols.Place{{}}
	start := at
	var library, id string
	symbols.Safely(func() {
		library = o.library()
		start = o.Start(at)
		n.isEntry = o.flags&ring.Program != 0 && o.IsEntry(at)
		places = o.Places(at)
		if o.LacksLines() && (library == "" || places[0].Function == "") {
			id = o.BuildID()
		}
	})
	if places[0].Function == "" {
		places[0].Function = fmt.Sprintf("%s+%#x", filepath.Base(o.path), start)
		if o.role == interpreter { // even where Python has no frames, as at its exit, these say nothing
			n.role = hidden
		}
	}
	n.start = start
	n.frames = nil
	for _, place := range places {
		f := frame{Place: place, library: cmp.Or(library, headersOf(place.File))}
		switch {
		case id != "" && library == "":
			f.later = address{id, at, start}
		case id != "": // the lines of a library are not worth a site each
			f.later = address{id, start, start}
		}
		n.frames = append(n.frames, t.share(f))
	}
	switch function := n.function(); {
	case o.flags&ring.Interpreter == 0:
	case function == "_PyEval_EvalFrameDefault":
		n.role = evalLoop
	case strings.HasPrefix(strings.TrimPrefix(function, "_"), "Py"): // in a program that has the interpreter linked in
		n.role = interpreter
	}
	return n
}

// share returns the one copy of a frame, so that frames can be compared by their pointers.
func (t *Tree) share(f frame) *frame {
	shared := t.frames[f]
	if shared == nil {
		shared = &f
		if len(t.frames) < 4*mostNamed {
			t.frames[f] = shared
		}
	}
	return shared
}

// unfold returns the frames of a stack from the outermost on, with Python's in place of its interpreter's.
func (t *Tree) unfold(words []ring.Frame) []*named {
	firstPython := slices.IndexFunc(words, func(word ring.Frame) bool { return word&ring.Python != 0 })
	if firstPython < 0 {
		firstPython = len(words)
	}
	var native []*named
	for _, word := range words[:firstPython] {
		native = append(native, t.name(word))
	}
	native = t.withTailCallers(native)
	stack := native
	if python := words[firstPython:]; len(python) > 0 {
		stack = t.weave(native, python)
	}
	slices.Reverse(stack)
	return slices.DeleteFunc(stack, func(n *named) bool { return n.role == hidden })
}

// weave merges the two stacks of a thread, each from the innermost on. Each time that C has entered the interpreter,
// there is a frame of its loop, which stands for Python's frames up to one that is marked as called from C.
func (t *Tree) weave(native []*named, python []ring.Frame) (stack []*named) {
	takeFrames := func(all bool) {
		for done := false; len(python) > 0 && !done; python = python[1:] {
			stack = append(stack, t.name(python[0]))
			done = !all && python[0]&ring.CalledFromC != 0
		}
	}
	// The outermost frame of the interpreter takes those that are left, since not every part of the loop has its name.
	outermost := len(native) - 1
	for outermost >= 0 && (native[outermost].isEntry || native[outermost].role != evalLoop && native[outermost].role != interpreter) {
		outermost--
	}
	for i, n := range native {
		if n.role == evalLoop || i == outermost {
			takeFrames(i == outermost)
		} else if n.role != interpreter {
			stack = append(stack, n)
		}
	}
	takeFrames(true)
	return stack
}

// withoutStartUp takes off the frames by which the system has started the program or the thread.
func withoutStartUp(stack []*named) []*named {
	first := slices.IndexFunc(stack, func(n *named) bool { return !n.isEntry && n.role != system })
	switch {
	case first >= 0:
		return stack[first:]
	case len(stack) > 0 && stack[0].isEntry: // the compiler has made the last call of main a jump
		return []*named{bareMain}
	}
	return stack[max(len(stack)-1, 0):]
}

var bareMain = &named{frames: []*frame{{Place: symbols.Place{Function: "main"}}}}

// withoutBindings takes off the frames that only pass on a call. If there are no others, they have to stand for the program.
func withoutBindings(stack []*named, call string) []*named {
	for end := len(stack); end > 0; end-- {
		n := stack[end-1]
		passes := strings.TrimPrefix(n.function(), "P") == call
		if n.object != nil && !passes {
			symbols.Safely(func() { passes = n.object.passesOn(call) })
		}
		if !passes {
			return stack[:end]
		}
	}
	return stack
}

// flatten returns the path of a stack. The runtime of OpenMP is left out where it only leads from a function to its
// parallel region, which has that function's name and so takes its place.
func flatten(stack []*named) (path []*frame) {
	inRuntime := false
	for i, n := range stack {
		if n.role == openMP && !isIdle(stack[i:]) {
			inRuntime = true
			continue
		}
		if inRuntime {
			path = joined(path, n.frames)
		} else {
			path = append(path, n.frames...)
		}
		inRuntime = false
	}
	return path
}

// joined appends the path in a parallel region to that of the function which has started it.
func joined(outer, inner []*frame) []*frame {
	if last := len(outer) - 1; last >= 0 && len(inner) > 0 && outer[last].Function == inner[0].Function {
		outer = outer[:last]
	}
	return slices.Concat(outer, inner)
}

// isIdle reports whether a thread only waits for others: it spins in the runtime of OpenMP, or yields.
func isIdle(stack []*named) bool {
	for _, n := range slices.Backward(stack) {
		if n.role != system || n.function() == "sched_yield" {
			return n.role == openMP || n.role == system
		}
	}
	return false
}
