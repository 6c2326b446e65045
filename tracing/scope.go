package tracing

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// A Scope is where in the program an action is.
type Scope struct {
	// ID numbers the scopes of one job from 0, as they are met, so that a tracer can keep a slice of them.
	ID   int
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

// Scopes works out the scopes of the actions of a trace. An action without a site of its
// own has that of its rank's latest Location; failing that, a computation has the
// site of the call that follows it. An Enter and a Leave lie inside their region.
//
// Equal scopes are one pointer.
type Scopes struct {
	trace *Trace
	// contexts is indexed by rank, and nil for a trace without Location and Enter.
	contexts []scopeContext
	scopes   map[scopeKey]*Scope
	// latest spares most actions the map: it holds the scope that each site had last, and the one before that site.
	latest    [][2]latestScope
	regions   map[Region]*Region
	locations map[Position]*Position
	none      Scope
}

type scopeKey struct {
	site     SiteID
	before   bool
	location *Position
	region   *Region
}

type latestScope struct {
	location *Position
	region   *Region
	scope    *Scope
}

// A scopeContext is what is in force after some actions of a rank.
type scopeContext struct {
	location *Position
	region   *Region
	// tooDeep counts the regions entered beyond maxRegionDepth.
	tooDeep int
}

// NewScopes returns the scopes of a trace. They serve one goroutine.
func NewScopes(t *Trace) *Scopes {
	s := &Scopes{trace: t, scopes: map[scopeKey]*Scope{}, latest: make([][2]latestScope, max(len(t.contents.Sites), 1)),
		regions: map[Region]*Region{}, locations: map[Position]*Position{}}
	s.scopes[scopeKey{}] = &s.none
	if t.hasInline || slices.ContainsFunc(t.contents.Actions, func(a Action) bool { return a.Kind == Location || a.Kind == Enter }) {
		s.contexts = make([]scopeContext, t.Ranks())
	}
	return s
}

// None returns the scope of an action of which nothing is known.
func (s *Scopes) None() *Scope { return &s.none }

// Next returns the scope of the action that a cursor of a rank is at. It must be given each of them once, in order.
func (s *Scopes) Next(r Rank, c *Cursor) *Scope {
	key := scopeKey{site: c.Call().Site}
	if s.contexts != nil {
		context := &s.contexts[r]
		key.region = context.region
		if kind := c.Kind(); kind == Location || kind == Enter || kind == Leave {
			s.pass(context, c.Action())
		}
		if context.region != nil && context.region.Outer == key.region {
			key.region = context.region
		}
		if key.site == NoSite {
			key.location = context.location
		}
	}
	slot := 0
	if _, _, isComputation := c.Computation(); isComputation && key.site == NoSite && key.location == nil && len(s.latest) > 1 {
		key.site = c.nextSite()
		key.before = key.site != NoSite
		slot = 1
	}
	latest := &s.latest[key.site][slot]
	if latest.scope == nil || latest.location != key.location || latest.region != key.region {
		*latest = latestScope{key.location, key.region, s.scopeOf(key)}
	}
	return latest.scope
}

func (s *Scopes) scopeOf(key scopeKey) *Scope {
	scope := s.scopes[key]
	if scope == nil {
		scope = &Scope{ID: len(s.scopes), Region: key.region, Before: key.before}
		if key.site != NoSite {
			scope.Site = s.trace.contents.Sites[key.site]
		} else if key.location != nil {
			scope.Site = Site{File: key.location.File, Line: key.location.Line}
		}
		s.scopes[key] = scope
	}
	return scope
}

// pass takes a context past a Location, an Enter or a Leave.
func (s *Scopes) pass(c *scopeContext, a Action) {
	switch {
	case a.Kind == Location && a.Extra != nil:
		if s.locations[a.Extra.Site] == nil {
			s.locations[a.Extra.Site] = &a.Extra.Site
		}
		c.location = s.locations[a.Extra.Site]
	case a.Kind == Location || a.Region == NoRegion:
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
// all actions. It returns none, and found, if some action is in the scope of the given name. It uses up s.
func (s *Scopes) Names(name string) (names []string, found bool) {
	seen := map[*Scope]bool{}
	for r := range Rank(s.trace.Ranks()) {
		for c := s.trace.Cursor(r); c.Next(); {
			scope := s.Next(r, &c)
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
