package tracing

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A Scope is where in the program a step is.
type Scope struct {
	Site Site
	// Before says that the site is that of the call which follows a computation.
	Before bool
	// Region is the innermost one, or nil.
	Region *Region
}

// A Region is a part of the program that a rank is in, and Outer the one around it, or nil.
type Region struct {
	Name  string
	Outer *Region
	depth int
}

// maxRegionDepth bounds the nesting of regions. Deeper ones count as the one around them.
const maxRegionDepth = 256

// String returns the name, or "" for no region.
func (r *Region) String() string {
	if r == nil {
		return ""
	}
	return r.Name
}

// Within reports whether r, which may be nil, or a region around it has a name.
func (r *Region) Within(name string) bool {
	for r != nil && r.Name != name {
		r = r.Outer
	}
	return r != nil
}

// Position returns the file and the line.
func (s Site) Position() Position { return Position{s.File, s.Line} }

// String gives "function (file:line)" without the file's folder, or those parts that are known.
func (s Site) String() string {
	if s.File == "" {
		return s.Function
	}
	place := Position{path.Base(s.File), s.Line}.String()
	if s.Function == "" {
		return place
	}
	return s.Function + " (" + place + ")"
}

// Is reports whether a user's name means the scope: a region that it is in, its
// function, or its file:line with or without folders.
func (s *Scope) Is(name string) bool {
	if name == "" {
		return false
	}
	for r := s.Region; r != nil; r = r.Outer {
		if isCalled(r.Name, name) {
			return true
		}
	}
	return isCalled(s.Site.Function, name) || name == s.Site.String() ||
		strings.HasSuffix("/"+s.Site.File+":"+strconv.Itoa(s.Site.Line), "/"+strings.TrimPrefix(name, "/"))
}

// isCalled reports whether a name is that of a region or a function, perhaps without its parameters or its return type.
func isCalled(full, name string) bool {
	for start := 0; full != name; start++ {
		found := strings.Index(full[start:], name)
		if found < 0 {
			return false
		}
		start += found
		before, after := full[:start], full[start+len(name):]
		startsName := before == "" || strings.ContainsAny(before[len(before)-1:], " *&") && !strings.Contains(before, "(")
		if startsName && (strings.HasPrefix(after, "(") || after == "" && strings.Contains(name, "(")) {
			break
		}
	}
	return true
}

// Scopes works out the scopes of the steps of a trace. A step without a site of its
// own has that of its rank's latest Location; failing that, a computation has the
// site of the call that follows it. An Enter and a Leave lie inside their region.
//
// Equal scopes are one pointer. Asking for a rank's steps in order reads each once.
type Scopes struct {
	trace *Trace
	// cursors is nil for a trace without Location, Enter and Leave.
	cursors []cursor
	scopes  map[scopeKey]*Scope
	regions map[Region]*Region
	none    Scope
}

type scopeKey struct {
	site     SiteID
	before   bool
	location *Extra
	region   *Region
}

// A cursor holds what is in force after so many steps of a rank.
type cursor struct {
	next     int
	location *Extra
	region   *Region
	// tooDeep counts the regions entered beyond maxRegionDepth.
	tooDeep int
}

// NewScopes returns the scopes of a trace. They serve one goroutine.
func NewScopes(t *Trace) *Scopes {
	s := &Scopes{trace: t, scopes: map[scopeKey]*Scope{}, regions: map[Region]*Region{}}
	if slices.ContainsFunc(t.contents.Actions, func(a Action) bool { return a.Kind == Location || a.Kind == Enter }) {
		s.cursors = make([]cursor, t.Ranks())
	}
	return s
}

// At returns the scope of a rank's step. An index outside its steps has an empty one.
func (s *Scopes) At(r Rank, index int) *Scope {
	steps := s.trace.Steps(r)
	if index < 0 || index >= len(steps) {
		return &s.none
	}
	key := scopeKey{site: s.trace.Call(r, index).Site}
	if s.cursors != nil {
		c := &s.cursors[r]
		if c.next > index {
			*c = cursor{}
		}
		for ; c.next < index; c.next++ {
			s.pass(c, steps[c.next])
		}
		after := *c
		s.pass(&after, steps[index])
		key.region = c.region
		if after.region != nil && after.region.Outer == c.region {
			key.region = after.region
		}
		if key.site == NoSite {
			key.location = after.location
		}
	}
	if _, shared := steps[index].Action(); !shared && key.site == NoSite && key.location == nil && s.isCall(r, index+1) {
		key.site = s.trace.Call(r, index+1).Site
		key.before = true
	}
	if key == (scopeKey{}) {
		return &s.none
	}
	scope := s.scopes[key]
	if scope == nil {
		scope = &Scope{Region: key.region, Before: key.before}
		if key.site != NoSite {
			scope.Site = s.trace.contents.Sites[key.site]
		} else if key.location != nil {
			scope.Site = Site{File: key.location.Site.File, Line: key.location.Site.Line}
		}
		s.scopes[key] = scope
	}
	return scope
}

// isCall reports whether a step has a site, and is more than the border of a region.
func (s *Scopes) isCall(r Rank, index int) bool {
	if s.trace.Call(r, index).Site == NoSite {
		return false
	}
	id, shared := s.trace.Steps(r)[index].Action()
	return shared && s.trace.contents.Actions[id].Kind.Function() != ""
}

func (s *Scopes) pass(c *cursor, step Step) {
	id, shared := step.Action()
	if !shared {
		return
	}
	switch a := &s.trace.contents.Actions[id]; {
	case a.Kind == Location:
		c.location = cmp.Or(a.Extra, c.location)
	case a.Kind != Enter && a.Kind != Leave || a.Region == NoRegion:
	case a.Kind == Enter && c.region != nil && c.region.depth == maxRegionDepth:
		c.tooDeep++
	case a.Kind == Enter:
		c.region = s.enter(c.region, s.trace.contents.Regions[a.Region])
	case c.tooDeep > 0:
		c.tooDeep--
	default:
		c.region = s.leave(c.region, s.trace.contents.Regions[a.Region])
	}
}

func (s *Scopes) enter(outer *Region, name string) *Region {
	key := Region{Name: name, Outer: outer, depth: 1}
	if outer != nil {
		key.depth += outer.depth
	}
	if s.regions[key] == nil {
		s.regions[key] = new(key)
	}
	return s.regions[key]
}

// leave ends the innermost region of a name, if there is one. Those inside it go on.
func (s *Scopes) leave(r *Region, name string) *Region {
	switch {
	case r == nil:
		return nil
	case r.Name == name:
		return r.Outer
	}
	return s.enter(s.leave(r.Outer, name), r.Name)
}

// Names returns, for a user who has mistyped one, the regions, functions and places of
// all steps. It returns none, and found, if some step is in the scope of the given name.
func (s *Scopes) Names(name string) (names []string, found bool) {
	seen := map[*Scope]bool{}
	for r := range Rank(s.trace.Ranks()) {
		for i := range s.trace.Steps(r) {
			scope := s.At(r, i)
			if seen[scope] {
				continue
			}
			if scope.Is(name) {
				return nil, true
			}
			seen[scope] = true
			names = append(names, scope.Region.String(), scope.Site.Function, Site{File: scope.Site.File, Line: scope.Site.Line}.String())
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" }), false
}
