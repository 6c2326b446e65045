package collective

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// Options say whose algorithms a [Selector] chooses from, and how.
type Options struct {
	// Library is SimGrid, OpenMPI or MPICH, the last two perhaps with @RELEASE.
	Library string
	// Algorithms forces algorithms by name, for collectives by name.
	Algorithms map[string]string
	// Ranges chooses algorithms by size, for collectives by name, where none is forced.
	// A collective that is nested in another is left to the library.
	Ranges map[string]Ranges
	// Settings holds SimGrid's settings under [SettingKeys], which the other libraries ignore.
	Settings map[string]string
	// DetachedBelow is the size from which SimGrid no longer detaches a send.
	DetachedBelow int64
	// LocalWork asks for the ops [Reduce], [Copy] and [Allocate] among the posts and waits.
	LocalWork bool
}

// A Selector chooses the algorithm of each call. It serves one replay.
type Selector struct {
	release *release
	// choices is indexed by kind.
	choices [1 << 8]*choice
	// lists holds the receive counts that have been added up, which are listEntries in all.
	lists       map[listKey]*list
	listEntries int
	// arrivals is indexed by communicator.
	arrivals []arrivals
	// ascending holds 0, 1, 2 …, of which each group of an inter-communicator is a part.
	ascending []rank
	// census says that SimGrid finds out by messages which ranks share a host.
	census     bool
	needsNodes bool
	localWork  bool
	// isTuned says that an option replaces some choice of the library.
	isTuned bool
	// lacks says that some choice is lacking, and met is one that a rehearsal came to.
	lacks bool
	met   *LackError
}

// A choice is a menu as the options leave it.
type choice struct {
	menu
	forced      *algorithm
	preferences []preference
	// lack is set if a setting asks for what is not on the menu.
	lack *LackError
}

// ErrCannotServe is wrapped by the error for an algorithm that cannot serve a call.
var ErrCannotServe = errors.New("cannot serve")

// A LackError is a call whose algorithm a setting leaves to a selector or an algorithm that is not here.
type LackError struct {
	// Key and Value are the setting.
	Key, Value string
	known      []string
}

// Error lists what the setting could be.
func (e *LackError) Error() string {
	return fmt.Sprintf("retrace lacks %q; it has %s", e.Value, strings.Join(e.known, ", "))
}

// NewSelector returns an error if the options force what the library does not have.
func NewSelector(o Options) (*Selector, error) {
	r, err := findRelease(o.Library)
	if err != nil {
		return nil, err
	}
	s := &Selector{release: r, lists: map[listKey]*list{}, localWork: o.LocalWork}
	s.needsNodes = r.library == MPICH || r.library == OpenMPI && r.since.atLeast(hanSince)
	s.isTuned = len(o.Algorithms)+len(o.Ranges)+len(o.Settings) > 0
	for kind, m := range r.menus() {
		s.choices[kind] = &choice{menu: m}
	}
	if r.library == SimGrid {
		s.applySettings(o)
	}
	for _, collective := range slices.Sorted(maps.Keys(o.Ranges)) {
		kind, preferences, err := r.resolve(collective, o.Ranges[collective])
		if err != nil {
			return nil, err
		}
		s.choices[kind].preferences = preferences
	}
	for _, collective := range slices.Sorted(maps.Keys(o.Algorithms)) {
		kind, a, err := r.findAlgorithm(collective, o.Algorithms[collective])
		if err != nil {
			return nil, err
		}
		s.choices[kind].forced = a
		s.choices[kind].lack = nil
	}
	return s, nil
}

// NeedsNodes reports whether a [Call] must have its Nodes.
func (s *Selector) NeedsNodes() bool { return s.needsNodes }

// MayRefuse reports whether the options can make [Selector.Start] fail.
func (s *Selector) MayRefuse() bool {
	return s.lacks || slices.ContainsFunc(s.choices[:], func(ch *choice) bool {
		return ch != nil && ch.forced != nil && ch.forced.needs != nil
	})
}

// Start chooses the algorithm of a call, and readies schedule for it. It refuses an
// algorithm that cannot serve the call ([ErrCannotServe]) or is lacking ([*LackError]), and absurd sizes.
func (s *Selector) Start(schedule *Schedule, call Call) error {
	a := call.Action
	*schedule = Schedule{ops: schedule.ops, forks: schedule.forks, more: true, localWork: s.localWork,
		action: a, receiver: a, selector: s, nodes: call.Nodes, window: call.Window}
	c := &schedule.whole
	*c = view{schedule: schedule, rank: call.Rank, size: call.Size, kind: s.menuKind(a), inPlace: a.InPlace}
	if a.Kind.HasRoot() {
		c.root = call.Root
	}
	choice := s.choices[c.kind]
	c.style = choice.style
	s.measure(c, call.First)
	if s.census {
		schedule.uncounted = call.Nodes.counted == nil || !call.Nodes.counted[c.rank]
	}
	s.met = nil
	if call.Boundary > 0 {
		schedule.boundary = call.Boundary
		schedule.algorithm = &betweenGroups
		return s.vet(schedule)
	}
	schedule.algorithm = choice.pick(*c, choice.preferred(*c))
	if needs := schedule.algorithm.needs; needs != nil && !needs.holds(c.size) {
		return fmt.Errorf("%s=%s %w a call of %d ranks, since it needs %s; force one of %s",
			nameOf(c.kind), schedule.algorithm.name, ErrCannotServe, c.size, needs.text, strings.Join(choice.serving(c.size), ", "))
	}
	if s.lacks || schedule.list != nil || max(c.bytes(), a.RecvBytes()) > largeBytes/int64(c.size) {
		return s.vet(schedule)
	}
	return nil
}

// Only a call of more than largeBytes, over all its ranks, can pass the other
// limits. They keep sizes from overflowing, and a replay from taking days over one call.
const (
	largeBytes = 1 << 30
	maxBytes   = 1 << 62
	maxSteps   = 1 << 27
)

// vet refuses a call that comes to a lacking choice, or that is too large.
func (s *Selector) vet(schedule *Schedule) error {
	c := &schedule.whole
	if max(c.bytes(), c.action().RecvBytes()) > maxBytes/int64(c.size) {
		return fmt.Errorf("the blocks of this %v add up to more than 2⁶² bytes; check its counts", c.action().Kind)
	}
	if schedule.rehearse() > maxSteps {
		return fmt.Errorf("%s=%s %w a call so large, which it would cut into more than %d messages for one rank; check its counts, or force another algorithm",
			nameOf(c.kind), schedule.algorithm.name, ErrCannotServe, maxSteps)
	}
	if s.met != nil {
		return s.met
	}
	return nil
}

// pick returns the algorithm that runs for c. One that is preferred, if not nil, replaces the library's choice.
func (ch *choice) pick(c view, preferred *algorithm) *algorithm {
	a := &ch.algorithms[0]
	switch {
	case ch.lack != nil && c.size > 1:
		c.schedule.selector.met = ch.lack
		return &none
	case ch.inPlace != nil && c.inPlace:
		a = ch.inPlace
	case ch.forced != nil:
		a = ch.forced
	case preferred != nil:
		a = preferred
	case ch.choose != nil:
		a = ch.find(ch.choose(c))
	}
	if ch.skip != nil && !a.frame && ch.skip(c) {
		return &none
	}
	for a.instead != nil && a.instead(c) != "" {
		a = ch.find(a.instead(c))
	}
	return a
}

// serving lists the algorithms that can be forced on so many ranks.
func (ch *choice) serving(size rank) []string {
	return slices.DeleteFunc(ch.names(), func(name string) bool {
		needs := ch.find(name).needs
		return needs != nil && !needs.holds(size)
	})
}

// call runs a nested collective, with an algorithm that is chosen afresh.
func call(c view) { c.schedule.selector.choices[c.kind].pick(c, nil).perform(c) }

// reduceThenBcast is an allreduce by two nested collectives.
func reduceThenBcast(c view) {
	call(c.as(tracing.Reduce, c.count))
	call(c.as(tracing.Bcast, c.count))
}
