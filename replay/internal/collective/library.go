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

// A library has a menu for each collective. Kinds that send the same messages share one: see [menuKind].
type library map[tracing.Kind]menu

var libraries = map[string]library{
	SimGrid: merge(sendFirst, simgrid, common),
	OpenMPI: merge(blockingSend, openmpi, libnbc, common),
	MPICH:   merge(recvFirst, mpich, libnbc, common),
}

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
	skip  func(part) bool
	style style
}

// A rule names an algorithm for a call.
type rule func(part) string

// An algorithm is a schedule under one library's name for it.
type algorithm struct {
	name string
	run  func(part)
	// instead, if set, names the algorithm that this one hands a call over to, or returns "".
	instead rule
	// needs, if set, is what it asks of the number of ranks.
	needs *requirement
	// option is its name in Open MPI's options, where that is another.
	option string
	// frame marks an algorithm that only arranges others. It cannot be forced, and is never skipped.
	frame bool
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
var none = algorithm{name: "none", run: func(part) {}}

func only(name string, run func(part)) menu {
	return menu{algorithms: []algorithm{{name: name, run: run}}}
}

func (m menu) unless(skip func(part) bool) menu {
	m.skip = skip
	return m
}

func (m menu) withInPlace(run func(part)) menu {
	m.inPlace = inPlace(run)
	return m
}

func inPlace(run func(part)) *algorithm { return &algorithm{name: "in_place", run: run} }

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
func when(holds func(part) bool, name string) rule {
	return func(c part) string {
		if holds(c) {
			return name
		}
		return ""
	}
}

func isEmpty(c part) bool          { return c.count == 0 }
func eitherIsEmpty(c part) bool    { return c.count == 0 || c.action().RecvCount == 0 }
func receivesNothing(c part) bool  { return c.received().total == 0 }
func fewerThanRanks(c part) bool   { return c.count < int64(c.size) }
func fewerThanMembers(c part) bool { return c.count < int64(floorPow2(c.size)) }
func ranksAreOdd(c part) bool      { return c.size%2 == 1 }

// menuKind returns the collective from whose menu an action is served.
func menuKind(kind tracing.Kind, hasList bool) tracing.Kind {
	pattern := kind.Pattern()
	if pattern == tracing.ReduceScatter && !hasList {
		pattern = tracing.ReduceScatterBlock
	}
	if kind.IsNonBlocking() {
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

func findLibrary(name string) (library, error) {
	if l, ok := libraries[name]; ok {
		return l, nil
	}
	return nil, fmt.Errorf("unknown MPI library %q; give %s, %s or %s", name, OpenMPI, MPICH, SimGrid)
}

// CheckLibrary returns an error unless name is that of a library.
func CheckLibrary(name string) error {
	_, err := findLibrary(name)
	return err
}

// findMenu looks a library's collective up by name.
func findMenu(libraryName, collective string) (tracing.Kind, *menu, error) {
	l, err := findLibrary(libraryName)
	if err != nil {
		return 0, nil, err
	}
	var known []string
	for _, kind := range slices.Sorted(maps.Keys(l)) {
		m := l[kind]
		if nameOf(kind) == collective {
			return kind, &m, nil
		}
		if len(m.algorithms) > 1 {
			known = append(known, nameOf(kind))
		}
	}
	return 0, nil, fmt.Errorf("unknown collective %q; %s has a choice of algorithms for %s", collective, libraryName, strings.Join(known, ", "))
}

// findAlgorithm looks a library's algorithm up by name.
func findAlgorithm(libraryName, collective, name string) (tracing.Kind, *algorithm, error) {
	kind, m, err := findMenu(libraryName, collective)
	if err != nil {
		return 0, nil, err
	}
	if a := m.forcible(name); a != nil {
		return kind, a, nil
	}
	return 0, nil, fmt.Errorf("retrace has no algorithm %q for the %s of %s; it has %s", name, collective, libraryName, strings.Join(m.names(), ", "))
}

// Algorithms lists the algorithms that can be forced on a collective of a library.
func Algorithms(library, collective string) ([]string, error) {
	_, m, err := findMenu(library, collective)
	if err != nil {
		return nil, err
	}
	return m.names(), nil
}

// MCAOptions returns the arguments of mpirun that force algorithms on Open MPI, as [Options.Algorithms] does here.
func MCAOptions(algorithms map[string]string) ([]string, error) {
	var words []string
	set := func(key, value string) { words = append(words, "--mca", key, value) }
	const dynamicRules = "coll_tuned_use_dynamic_rules"
	for _, collective := range slices.Sorted(maps.Keys(algorithms)) {
		kind, a, err := findAlgorithm(OpenMPI, collective, algorithms[collective])
		switch {
		case err != nil:
			return nil, err
		case len(libraries[OpenMPI][kind].algorithms) == 1:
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
		}
	}
	return words, nil
}
