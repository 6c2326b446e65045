package tracing

import (
	"cmp"
	"slices"
	"strings"
)

// A Frame is a site with all its callers: a call path.
type Frame struct {
	Site
	// Outer is the frame of its caller, or nil.
	Outer    *Frame
	function *function
}

// A function is what the frames of one function have in common.
type function struct {
	// name has no parts in a trace without paths, whose functions go only by their whole names.
	name *functionName
	// isOwn says that it is a part of the program, as a user sees that.
	isOwn bool
	// samples counts those in it and in its callees, and computes says that they are more than strays.
	samples  float64
	computes bool
	// callers has up to two functions that call it, callSites up to two places, and idleLines
	// up to three of its lines under which nothing was sampled.
	callers   []*function
	callSites []functionLine
	idleLines []int
}

type functionLine struct {
	function *function
	line     int
}

// noteAmong adds a value to a list of distinct ones, unless that has so many.
func noteAmong[T comparable](list *[]T, value T, most int) {
	if len(*list) < most && !slices.Contains(*list, value) {
		*list = append(*list, value)
	}
}

// Frame returns the call path of a site, or nil for NoSite.
func (t *Trace) Frame(id SiteID) *Frame {
	if id == NoSite {
		return nil
	}
	return &t.frames()[id]
}

// HasPaths reports whether t says more of where its actions are than who called MPI.
func (t *Trace) HasPaths() bool { return t.contents.hasPaths() }

func (c *Contents) hasPaths() bool {
	return c.isSampled() || slices.ContainsFunc(c.Sites, func(s Site) bool { return s.Caller != NoSite })
}

func (c *Contents) isSampled() bool {
	return slices.ContainsFunc(c.Programs, func(p Program) bool { return len(p.Pools) > 0 })
}

// makeFrames returns a frame for each site.
func (c *Contents) makeFrames() []Frame {
	frames := make([]Frame, len(c.Sites))
	functions := map[Site]*function{}
	home, hasPaths := c.homeLibrary(), c.hasPaths()
	samples, allSamples := c.samplesUnder()
	for id := 1; id < len(frames); id++ {
		site := c.Sites[id]
		key := Site{Function: site.Function, File: site.File, Library: site.Library}
		if functions[key] == nil {
			functions[key] = &function{name: new(functionName), isOwn: site.isOwn(home)}
			if hasPaths {
				functions[key].name = nameOf(site)
			}
		}
		f := functions[key]
		frames[id] = Frame{Site: site, function: f}
		f.samples += samples[id]
		if samples[id] == 0 {
			noteAmong(&f.idleLines, site.Line, 3)
		}
		if site.Caller != NoSite {
			outer := &frames[site.Caller]
			frames[id].Outer = outer
			noteAmong(&f.callSites, functionLine{outer.function, outer.Line}, 2)
			if outer.function != f {
				noteAmong(&f.callers, outer.function, 2)
			}
		}
	}
	namesakes := map[string]int{}
	for _, f := range functions {
		namesakes[f.name.last()]++
	}
	for _, f := range functions {
		f.computes = f.samples > allSamples/100
		// A user who gives a module or a class means one of them.
		f.name.guessesModule = f.name.guessesModule && namesakes[f.name.last()] == 1
	}
	return frames
}

// samplesUnder counts, for each site, the samples of all ranks in it and in its callees.
func (c *Contents) samplesUnder() (samples []float64, all float64) {
	samples = make([]float64, max(len(c.Sites), 1))
	for _, program := range c.Programs {
		for i := range program.Pools {
			for _, w := range program.Pools[i].Samples {
				samples[w.Site] += float64(w.Amount)
			}
		}
	}
	for id := len(c.Sites) - 1; id > 0; id-- {
		samples[c.Sites[id].Caller] += samples[id]
	}
	return samples, samples[NoSite]
}

// homeLibrary returns the library that is the program, if the executable is only a main function without lines
// that hands over to it, as a distribution's often is. That is the one under which most sites lie.
func (c *Contents) homeLibrary() (home string) {
	var own []string
	entered := make([]string, len(c.Sites))
	sites := map[string]int{}
	for id := 1; id < len(c.Sites); id++ {
		site := &c.Sites[id]
		switch {
		case site.Library == "" && site.File != "":
			return ""
		case site.Library == "":
			noteAmong(&own, site.Function, 3)
		case site.Caller != NoSite && c.Sites[site.Caller].Library == "":
			entered[id] = site.Library
		default:
			entered[id] = entered[site.Caller]
		}
		if library := entered[id]; library != "" {
			sites[library]++
			if sites[library] > sites[home] {
				home = library
			}
		}
	}
	if len(own) > 2 {
		return ""
	}
	return home
}

// IsAddress reports whether a function has no name but its place in a stripped file, as in pw.x+0x4a2f00.
func IsAddress(function string) bool { return strings.Contains(function, "+0x") }

// isOwn reports whether a site is in the program or has a name in its home library. What a compiler
// has taken from the system's headers lies in the program, but is not the user's.
func (s Site) isOwn(home string) bool {
	if s.Library != "" {
		return s.Library == home && !IsAddress(s.Function)
	}
	isSystems := func(prefix string) bool {
		return strings.HasPrefix(s.File, prefix) || strings.HasPrefix(s.Function, prefix)
	}
	return !slices.ContainsFunc([]string{"/usr/include/", "/usr/lib/gcc/", "std::", "__gnu_cxx::"}, isSystems)
}

// A Lead is the part of a call path that tells a user most, as in "main (poisson.c:42) > KSPSolve".
type Lead struct {
	// Site is the innermost in the user's own code, as a rule.
	Site
	// Callee is the function that it calls there, if that is a library's or a wrapper. It is the library if the function has no name.
	Callee string
	// Under is the site on whose behalf it computes, if its function serves several others.
	Under Site
}

// String gives the parts from the outermost on.
func (l Lead) String() string {
	parts := []string{l.Under.String(), l.Site.String(), l.Callee}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " > ")
}

// place returns the site without what ties it to one path.
func (f *Frame) place() Site {
	site := f.Site
	site.Caller = NoSite
	return site
}

// own returns the innermost frame of the program's own, or nil.
func (f *Frame) own() *Frame {
	for f != nil && !f.function.isOwn {
		f = f.Outer
	}
	return f
}

// leadFrom returns the lead of f that begins at one of its frames.
func (f *Frame) leadFrom(first *Frame) Lead {
	lead := Lead{Site: first.place()}
	for ; f != first; f = f.Outer {
		lead.Callee = cmp.Or(f.Function, lead.Callee)
		if f.Library != "" && f.Library != first.Library && IsAddress(f.Function) {
			lead.Callee = f.Library
		}
	}
	return lead
}

// CallLead returns the lead of a call of MPI from f. It passes over the program's wrappers of MPI, as over libraries:
// a wrapper is called from several places, computes nothing, and hands the call on from one line or two.
func (f *Frame) CallLead() Lead { return f.leadFrom(f.aboveWrappers()) }

func (f *Frame) aboveWrappers() *Frame {
	first := cmp.Or(f.own(), f)
	for at := first; at.Outer.own() != nil && len(at.function.idleLines) <= 2 && !at.function.computes; at = at.Outer.own() {
		if len(at.function.callSites) > 1 {
			first = at.Outer.own()
		}
	}
	return first
}

// HidesWorkIn reports whether t has call paths but no samples, and a name means a wrapper or a library on the way to MPI.
// The computation before a call is then on that path, though most of it was done by some caller.
func (t *Trace) HidesWorkIn(name string) bool {
	if t.contents.isSampled() || !t.HasPaths() {
		return false
	}
	frames, given := t.frames(), parseName(name)
	isCaller := make([]bool, len(frames))
	for id := len(frames) - 1; id > 0; id-- {
		call := &frames[id]
		isCaller[call.Caller] = true
		for f, above := call, call.aboveWrappers(); f != above && !isCaller[id]; f = f.Outer {
			if f.isCalled(name, &given) {
				return true
			}
		}
	}
	return false
}

// isCalled reports whether a user's name, whose parts are given too, means the frame's function or line.
func (f *Frame) isCalled(name string, parts *functionName) bool {
	return f.is(name) || f.function.name.isCalled(parts)
}

// workLead returns the lead of a computation in f.
func (f *Frame) workLead() Lead {
	first := cmp.Or(f.own(), f)
	lead := f.leadFrom(first)
	// A helper may have a helper, but a caller that is further away says little.
	at := first
	for range 2 {
		outer := at.Outer.own()
		for outer != nil && outer.function == at.function {
			outer = outer.Outer.own()
		}
		if outer == nil {
			break
		}
		if len(at.function.callers) > 1 {
			lead.Under = outer.place()
			break
		}
		at = outer
	}
	return lead
}

// Frames returns the frames of the path, the outermost first. A nil path has none.
func (f *Frame) Frames() (frames []*Frame) {
	for ; f != nil; f = f.Outer {
		frames = append(frames, f)
	}
	slices.Reverse(frames)
	return frames
}

// between guesses where a program has computed between two calls, without a sample. Either may be nil.
//
// That is the innermost function that both paths have, if the second call comes further down in it. If not, there is
// a loop, which may as well lie in a caller: a wrapper that is called twice has computed nothing. The guess
// is then the innermost of those functions that is known to compute, or else the outermost.
func between(from, to *Frame) *Frame {
	before, after := cmp.Or(from, to).Frames(), cmp.Or(to, from).Frames()
	depth := 0
	for depth < min(len(before), len(after)) && before[depth] == after[depth] {
		depth++
	}
	if depth < min(len(before), len(after)) && before[depth].function == after[depth].function {
		if before[depth].Line < after[depth].Line {
			return after[depth].withoutLine()
		}
		depth++
	}
	for i, f := range slices.Backward(after[:depth]) {
		if f.function.computes || i == 0 {
			return f.withoutLine()
		}
	}
	return nil
}

func (f *Frame) withoutLine() *Frame {
	lineless := *f
	lineless.Line = 0
	return &lineless
}
