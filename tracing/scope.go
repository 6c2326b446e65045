package tracing

import (
	"cmp"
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
	// Path is the site with its callers, or nil if it is none of the trace's.
	Path *Frame
	// Before says that the site is that of the call which follows a computation.
	Before bool
	// Region is the innermost one, or nil.
	Region *Region
	// Parts says where a computation, or that inside a Poll, is done. Their shares add up to 1.
	// It is nil for other actions, and in a trace without samples.
	Parts []Part
	// isPart says that it is the scope of a Part.
	isPart bool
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

// Lead returns what tells a user most of the scope's site and its callers.
func (s *Scope) Lead() Lead {
	switch {
	case s.Path == nil:
		return Lead{Site: s.Site}
	case s.isPart:
		return s.Path.workLead()
	}
	return s.Path.CallLead()
}

// Is reports whether a user's name means the scope: a region that it is in, or the function or the file:line of
// its site or of any caller. A computation with Parts is not at its site, but where each of them is.
func (s *Scope) Is(name string) bool {
	if name == "" {
		return false
	}
	for r := s.Region; r != nil; r = r.Outer {
		if isSpelled(r.Name, name) {
			return true
		}
	}
	if s.Before && s.Parts != nil {
		return false
	}
	given := parseName(name)
	if s.Path == nil {
		return s.Site.is(name) || nameOf(s.Site).isCalled(&given)
	}
	for f := s.Path; f != nil; f = f.Outer {
		if f.isCalled(name, &given) {
			return true
		}
	}
	return false
}

// is reports whether a name is the function as it is spelled, or the file:line with or without folders.
func (s Site) is(name string) bool {
	if isSpelled(s.Function, name) {
		return true
	}
	return strings.Contains(name, path.Base(s.File)) &&
		(name == s.String() || strings.HasSuffix("/"+s.File+":"+strconv.Itoa(s.Line), "/"+strings.TrimPrefix(name, "/")))
}

// Scopes works out the scopes of the actions of a trace. An action without a site of its
// own has that of its rank's latest Location; failing that, a computation has the site of the call that follows it,
// and is divided into Parts if the trace has samples. An Enter and a Leave lie inside their region.
//
// Equal scopes are one pointer.
type Scopes struct {
	trace *Trace
	// contexts is indexed by rank and then by thread, and nil for a trace without Location, Enter and samples.
	contexts [][]scopeContext
	scopes   map[scopeKey]*Scope
	// latest spares most actions the map: it holds the scope that each site had last, and the one before that site.
	latest    [][2]latestScope
	regions   map[Region]*Region
	locations map[Position]*Position
	none      Scope
	// count is the number of scopes so far.
	count int
	// divider is nil for a trace without samples.
	divider *divider
}

type scopeKey struct {
	site     SiteID
	before   bool
	location *Position
	region   *Region
	// work is the path of a Part.
	work *Frame
}

type latestScope struct {
	location *Position
	region   *Region
	scope    *Scope
}

// A scopeContext is what is in force after some actions of a thread.
type scopeContext struct {
	location *Position
	region   *Region
	// tooDeep counts the regions entered beyond maxRegionDepth.
	tooDeep int
	// from is the site of the latest call. to is that of the next, as long as the index is below toIndex.
	from, to SiteID
	toIndex  int32
}

// NewScopes returns the scopes of a trace. They serve one goroutine.
func NewScopes(t *Trace) *Scopes {
	s := &Scopes{trace: t, scopes: map[scopeKey]*Scope{}, latest: make([][2]latestScope, max(len(t.contents.Sites), 1)),
		regions: map[Region]*Region{}, locations: map[Position]*Position{}}
	s.scopes[scopeKey{}] = &s.none
	s.count = 1
	if t.contents.isSampled() {
		s.divider = newDivider(s)
	}
	if s.divider != nil || t.hasInline || t.HasThreads() || slices.ContainsFunc(t.contents.Actions, func(a Action) bool { return a.Kind == Location || a.Kind == Enter }) {
		for r := range Rank(t.Ranks()) {
			s.contexts = append(s.contexts, make([]scopeContext, t.Threads(r)))
		}
	}
	return s
}

// None returns the scope of an action of which nothing is known.
func (s *Scopes) None() *Scope { return &s.none }

// Next returns the scope of the action that a cursor of a rank is at, which is one of a thread's.
// It must be given each of those once, in order. Outside its own regions, a thread is in those that the main one is in.
func (s *Scopes) Next(r Rank, thread Thread, c *Cursor) *Scope {
	key := scopeKey{site: c.Call().Site}
	if s.contexts != nil {
		context := &s.contexts[r][thread]
		key.region = context.region
		if kind := c.Kind(); kind == Location || kind == Enter || kind == Leave {
			s.pass(context, c.Action())
		}
		if context.region != nil && context.region.Outer == key.region {
			key.region = context.region
		}
		if key.region == nil && thread != 0 {
			key.region = s.contexts[r][0].region
		}
		if key.site == NoSite {
			key.location = context.location
		}
		if s.divider != nil && key.location == nil {
			if scope := s.divider.next(r, thread, c, key); scope != nil {
				return scope
			}
		}
	}
	slot := 0
	if _, _, isComputation := c.Computation(); isComputation && key.site == NoSite && key.location == nil && len(s.latest) > 1 {
		key.site = c.nextSite()
		if key.site == NoSite && s.trace.Threads(r) > 1 {
			key.site = s.contexts[r][thread].siteAhead(c, thread)
		}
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
		scope = s.newScope(cmp.Or(key.work, s.trace.Frame(key.site)), key.region)
		scope.Before = key.before
		scope.isPart = key.work != nil
		if key.location != nil {
			scope.Site = Site{File: key.location.File, Line: key.location.Line}
		}
		s.scopes[key] = scope
	}
	return scope
}

func (s *Scopes) newScope(path *Frame, region *Region) *Scope {
	scope := &Scope{ID: s.count, Path: path, Region: region}
	if path != nil {
		scope.Site = path.Site
	}
	s.count++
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

// Names returns, for a user who has mistyped one, the regions, functions and places of all actions: first those of the
// program itself, then those of libraries and all short forms. It returns none, and found, if some action is in the scope
// of the given name. It uses up s.
func (s *Scopes) Names(name string) (own, others []string, found bool) {
	var seen []bool
	seenFrames := map[*Frame]bool{}
	var visit func(*Scope) (found bool)
	visit = func(scope *Scope) bool {
		seen = append(seen, make([]bool, s.count-len(seen))...)
		if seen[scope.ID] {
			return false
		}
		seen[scope.ID] = true
		own = append(own, scope.Region.String())
		if scope.Path == nil {
			own = append(own, scope.Site.String())
		}
		for f := scope.Path; f != nil && !seenFrames[f]; f = f.Outer {
			seenFrames[f] = true
			list := &others
			if f.function.isOwn {
				list = &own
			}
			*list = append(*list, f.Function)
			if f.Outer != nil || s.divider != nil { // lines would crowd out the functions
				list = &others
			}
			*list = append(*list, Site{File: f.File, Line: f.Line}.String())
			others = append(others, f.function.name.shortForms(f.File)...)
		}
		return scope.Is(name) || slices.ContainsFunc(scope.Parts, func(p Part) bool { return visit(p.Scope) })
	}
	for r := range Rank(s.trace.Ranks()) {
		var thread Thread
		for c := s.trace.Cursor(r); c.Next(); {
			thread = c.ThreadAfter(thread)
			if visit(s.Next(r, thread, &c)) {
				return nil, nil, true
			}
		}
	}
	return distinct(own), distinct(others), false
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
