package collective

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// The names of the libraries.
const (
	SimGrid = "simgrid"
	OpenMPI = "openmpi"
	MPICH   = "mpich"
)

// A library has a menu for each collective. Kinds that send the same messages share one: see [Selector.menuKind].
type library map[tracing.Kind]menu

// common holds what all libraries do alike.
var common = library{
	tracing.NeighborAlltoallv:  only("linear", neighborhood),
	tracing.IneighborAlltoallv: only("linear", neighborhood),
}

// merge joins menus into a library whose blocking collectives trade in the given style.
func merge(s style, parts ...library) library {
	all := library{}
	for _, menus := range parts {
		for kind, m := range menus {
			if !kind.IsNonBlocking() {
				m.style = s
			}
			all[kind] = m
		}
	}
	return all
}

// A menu holds a library's algorithms for one collective, and its choice among them.
type menu struct {
	algorithms []algorithm
	// choose names an algorithm. Without it, the first is taken.
	choose rule
	// inPlace, if set, runs every call with MPI_IN_PLACE, whatever is chosen or forced.
	inPlace *algorithm
	// skip, if set, tells the calls in which the library does nothing.
	skip  func(view) bool
	style style
}

// A rule names an algorithm for a call.
type rule func(view) string

// An algorithm is a schedule under one library's name for it.
type algorithm struct {
	name string
	run  func(view)
	// before and after, if set, are the library's local work around run.
	before, after func(view)
	// instead, if set, names the algorithm that this one hands a call over to, or returns "".
	instead rule
	// needs, if set, is what it asks of the number of ranks.
	needs *requirement
	// option is its name in Open MPI's options, where that is another.
	option string
	// frame marks an algorithm that only arranges others. It cannot be forced, and is never skipped.
	frame bool
}

// perform runs the algorithm, with its local work if that is asked for.
func (a *algorithm) perform(c view) {
	switch {
	case !c.schedule.localWork:
		a.run(c)
	case c.size == 1 && !c.kind.IsNeighborhood():
		copyOwn(c)
	default:
		if a.before != nil {
			a.before(c)
		}
		a.run(c)
		if a.after != nil {
			a.after(c)
		}
	}
}

type requirement struct {
	text  string
	holds func(size rank) bool
}

var (
	twoRanks   = &requirement{"two ranks", func(size rank) bool { return size <= 2 }}
	powerOfTwo = &requirement{"a power of two of ranks", isPow2}
)

// none is the algorithm of a call in which the library does nothing.
var none = algorithm{name: "none", run: func(view) {}}

func only(name string, run func(view)) menu {
	return menu{algorithms: []algorithm{{name: name, run: run}}}
}

// withOwnCopy is only for an algorithm whose local work is to copy the rank's own block first.
func withOwnCopy(name string, run func(view)) menu {
	return menu{algorithms: []algorithm{{name: name, before: copyOwn, run: run}}}
}

func (m menu) unless(skip func(view) bool) menu {
	m.skip = skip
	return m
}

func (m menu) withInPlace(run func(view)) menu {
	m.inPlace = inPlace(run)
	return m
}

func inPlace(run func(view)) *algorithm { return &algorithm{name: "in_place", run: run} }

// find returns the algorithm of that name, or nil.
func (m *menu) find(name string) *algorithm {
	for i := range m.algorithms {
		if a := &m.algorithms[i]; a.name == name {
			return a
		}
	}
	if name == none.name {
		return &none
	}
	return nil
}

// names lists the algorithms that can be forced.
func (m *menu) names() (names []string) {
	for _, a := range m.algorithms {
		if !a.frame {
			names = append(names, a.name)
		}
	}
	return names
}

// forcible returns the algorithm that a user means by name, or nil.
func (m *menu) forcible(name string) *algorithm {
	for i := range m.algorithms {
		if a := &m.algorithms[i]; !a.frame && (name == a.name || name == cmp.Or(a.option, a.name)) {
			return a
		}
	}
	return nil
}

// when returns the rule that names an algorithm if a condition holds.
func when(holds func(view) bool, name string) rule {
	return func(c view) string {
		if holds(c) {
			return name
		}
		return ""
	}
}

func always(name string) rule { return func(view) string { return name } }

// byOperation returns the rule that follows one rule for an operation that commutes, and else another.
func byOperation(commuting, ordered rule) rule {
	return func(c view) string {
		if c.commutes() {
			return commuting(c)
		}
		return ordered(c)
	}
}

func isEmpty(c view) bool          { return c.count == 0 }
func eitherIsEmpty(c view) bool    { return c.count == 0 || c.action().RecvCount == 0 }
func receivesNothing(c view) bool  { return c.received().total == 0 }
func fewerThanRanks(c view) bool   { return c.count < int64(c.size) }
func fewerThanMembers(c view) bool { return c.count < int64(floorPow2(c.size)) }
func ranksAreOdd(c view) bool      { return c.size%2 == 1 }

// menuKind returns the collective from whose menu an action is served.
func (s *Selector) menuKind(a *tracing.Action) tracing.Kind {
	pattern := a.Kind.Pattern()
	switch {
	case pattern == tracing.ReduceScatter && !hasList(a):
		pattern = tracing.ReduceScatterBlock
	case a.Kind == tracing.Alltoallw && s.choices[a.Kind] != nil:
		return a.Kind
	}
	if a.Kind.IsNonBlocking() {
		return pattern.NonBlocking()
	}
	return pattern
}

func hasList(a *tracing.Action) bool {
	return a.Extra != nil && (a.Extra.RecvCounts != nil || a.Extra.Recvs != nil)
}

func nameOf(kind tracing.Kind) string {
	return strings.ToLower(strings.TrimPrefix(kind.Function(), "MPI_"))
}

// findMenu looks a collective up by name.
func (r *release) findMenu(collective string) (tracing.Kind, *menu, error) {
	var known []string
	for _, kind := range slices.Sorted(maps.Keys(r.menus())) {
		m := r.menus()[kind]
		if nameOf(kind) == collective {
			return kind, &m, nil
		}
		if len(m.names()) > 1 {
			known = append(known, nameOf(kind))
		}
	}
	return 0, nil, fmt.Errorf("unknown collective %q; %s has a choice of algorithms for %s", collective, r.library, strings.Join(known, ", "))
}

// findAlgorithm looks an algorithm up by name.
func (r *release) findAlgorithm(collective, name string) (tracing.Kind, *algorithm, error) {
	kind, m, err := r.findMenu(collective)
	if err != nil {
		return 0, nil, err
	}
	if a := m.forcible(name); a != nil {
		return kind, a, nil
	}
	return 0, nil, fmt.Errorf("retrace has no algorithm %q for the %s of %s; it has %s", name, collective, r.library, strings.Join(m.names(), ", "))
}

// Algorithms lists the algorithms that can be forced on a collective of a library.
func Algorithms(library, collective string) ([]string, error) {
	r, err := findRelease(library)
	if err != nil {
		return nil, err
	}
	_, m, err := r.findMenu(collective)
	if err != nil {
		return nil, err
	}
	return m.names(), nil
}

// MCAOptions returns the arguments of mpirun that force algorithms on Open MPI, as [Options.Algorithms] does here.
// They serve every release: those before 5 ignore the ones that take a collective away from han.
func MCAOptions(algorithms map[string]string) ([]string, error) {
	r, err := findRelease(OpenMPI + "@5")
	if err != nil {
		return nil, err
	}
	var words []string
	set := func(key, value string) { words = append(words, "--mca", key, value) }
	const dynamicRules = "coll_tuned_use_dynamic_rules"
	for _, collective := range slices.Sorted(maps.Keys(algorithms)) {
		kind, a, err := r.findAlgorithm(collective, algorithms[collective])
		switch m := r.menus()[kind]; {
		case err != nil:
			return nil, err
		case len(m.algorithms) == 1:
		case kind.IsNonBlocking():
			set("coll_libnbc_"+collective+"_algorithm", cmp.Or(a.option, a.name))
		default:
			if !slices.Contains(words, dynamicRules) {
				set(dynamicRules, "1")
			}
			set("coll_tuned_"+collective+"_algorithm", a.name)
			if a.name == "chain" { // which has four chains when it is forced
				set("coll_tuned_"+collective+"_algorithm_chain_fanout", "1")
			}
			if m.find("han") != nil {
				const tunedModule = "3"
				set("coll_han_"+collective+"_dynamic_global_communicator_module", tunedModule)
			}
		}
	}
	return words, nil
}
