package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/replay"
)

const (
	// AllAlgorithms stands for the library's own choice and each of its algorithms.
	AllAlgorithms = "all"
	// ownChoice forces no algorithm. It is not "default", which is one of Open MPI's.
	ownChoice = "auto"
)

// ParseAlgorithms reads COLLECTIVE=NAME, where NAME may be a list with commas.
func ParseAlgorithms(text string) (collective string, names []string, err error) {
	collective, list, _ := strings.Cut(text, "=")
	collective = strings.ToLower(strings.TrimSpace(collective))
	for name := range strings.SplitSeq(list, ",") {
		names = append(names, strings.TrimSpace(name))
	}
	if collective == "" || slices.Contains(names, "") {
		return "", nil, fmt.Errorf("%q is not COLLECTIVE=NAME, such as allreduce=ring", text)
	}
	return collective, names, nil
}

// SpellAlgorithms gives forced algorithms as COLLECTIVE=NAME, in the order of the collectives and with blanks between them.
func SpellAlgorithms(algorithms map[string]string) string {
	var words []string
	for _, collective := range slices.Sorted(maps.Keys(algorithms)) {
		words = append(words, collective+"="+algorithms[collective])
	}
	return strings.Join(words, " ")
}

// libraryAxis has one value, the default, if there is no library.
func libraryAxis(libraries []replay.Library) axis {
	if len(libraries) == 0 {
		return axis{name: "mpi", labels: []string{"default"}, choose: func(*point, int) {}}
	}
	a := axis{name: "mpi", ofMPI: true, choose: func(p *point, i int) { p.library = libraries[i] }}
	for _, library := range libraries {
		a.labels = append(a.labels, string(library))
	}
	return a
}

func algorithmAxis(collective string, names []string) axis {
	return axis{name: collective, labels: printable(names), ofMPI: true, choose: func(p *point, i int) {
		if names[i] != ownChoice {
			p.algorithms[collective] = names[i]
		}
	}}
}

// expandAlgorithms spells out [AllAlgorithms] for the libraries of some points,
// and refuses a name that none of those has.
func expandAlgorithms(asked map[string][]string, points []*point) (map[string][]string, error) {
	var libraries []replay.Library
	for _, p := range points {
		libraries = appendNew(libraries, p.library)
	}
	expanded := map[string][]string{}
	for _, collective := range slices.Sorted(maps.Keys(asked)) {
		for _, name := range asked[collective] {
			var refusals []error
			for _, library := range libraries {
				names, err := algorithmsNamed(library, collective, name)
				if err != nil {
					refusals = append(refusals, err)
					continue
				}
				expanded[collective] = appendNew(expanded[collective], names...)
			}
			if len(refusals) == len(libraries) {
				return nil, errors.Join(refusals...)
			}
		}
	}
	return expanded, nil
}

// algorithmsNamed returns what a name stands for in one library.
func algorithmsNamed(library replay.Library, collective, name string) ([]string, error) {
	known, err := replay.Algorithms(library, collective)
	switch name {
	case AllAlgorithms:
		return append([]string{ownChoice}, known...), err
	case ownChoice:
		return []string{name}, err
	}
	return []string{name}, replay.CheckAlgorithms(library, map[string]string{collective: name})
}

func appendNew[T comparable](list []T, values ...T) []T {
	for _, value := range values {
		if !slices.Contains(list, value) {
			list = append(list, value)
		}
	}
	return list
}

// skipUnfit takes out the points whose library lacks one of their algorithms, and those
// with an algorithm that cannot serve the trace, unless that was asked for by name.
func (s *Sweep) skipUnfit(asked map[string][]string) error {
	// The factors have no bearing on it, so one check serves many points.
	causes := map[string]error{}
	var last error
	s.points = slices.DeleteFunc(s.points, func(p *point) bool {
		if len(p.algorithms) == 0 {
			return false
		}
		if err := replay.CheckAlgorithms(p.library, p.algorithms); err != nil {
			last = err
			return true
		}
		options, err := s.optionsAt(p)
		if err != nil || p.askedByName(asked) {
			return false
		}
		key := fmt.Sprint(p.seating, p.settings, p.library, p.algorithms)
		if _, checked := causes[key]; !checked {
			causes[key] = replay.Check(s.trace, options)
		}
		if !errors.Is(causes[key], replay.ErrCannotServe) {
			return false
		}
		last = causes[key]
		s.skipped = appendNew(s.skipped, fmt.Sprintf("%s of %s: %v", p.row.Algorithms, p.library, last))
		return true
	})
	if len(s.points) == 0 {
		return last
	}
	return nil
}

// askedByName reports whether the user has named each of the point's algorithms.
func (p *point) askedByName(asked map[string][]string) bool {
	for collective, name := range p.algorithms {
		if !slices.Contains(asked[collective], name) {
			return false
		}
	}
	return true
}

// mca returns the options of mpirun that make the real Open MPI use the point's algorithms, if there are any.
func (p *point) mca() []string {
	if p.library.Name() != replay.OpenMPI || len(p.algorithms) == 0 {
		return nil
	}
	options, _ := replay.MCAOptions(p.algorithms) // the names are checked
	return options
}

// leastGain is the fraction of the time that an algorithm must save to be worth forcing. Real runs vary by more.
const leastGain = 0.02

// timeOfOwnChoice returns the time that a point would have if it forced nothing: that of own, if the grid has it.
func (s *Sweep) timeOfOwnChoice(ctx context.Context, own, forced *point) (float64, error) {
	if own != nil {
		return own.row.SimulatedTime, nil
	}
	unforced := *forced
	unforced.algorithms = nil
	err := s.replay(ctx, &unforced)
	return unforced.row.SimulatedTime, err
}

// WriteAdvice says how to force on the real Open MPI the algorithms that were fastest,
// at the reference of all else that varies, or that they gain too little. It writes nothing if none was forced.
func (s *Sweep) WriteAdvice(ctx context.Context, w io.Writer) error {
	others := slices.DeleteFunc(s.varying(), func(i int) bool {
		return s.axes[i].ofMPI || len(s.axes[i].labels) == 1
	})
	var own, best *point
	for _, p := range s.points {
		switch {
		case !p.done || p.library.Name() != replay.OpenMPI || !s.atReference(p, others):
		case len(p.algorithms) == 0:
			own = p
		case p.mca() != nil && (best == nil || p.row.SimulatedTime < best.row.SimulatedTime):
			best = p
		}
	}
	if best == nil {
		return nil
	}
	ownTime, err := s.timeOfOwnChoice(ctx, own, best)
	if err != nil {
		return err
	}
	verdict := "The fastest with Open MPI is " + best.row.Algorithms
	remedy := " For the real library, give mpirun:\n  " + strings.Join(best.mca(), " ")
	if best.row.SimulatedTime >= (1-leastGain)*ownTime {
		verdict = fmt.Sprintf("Keep Open MPI's own choice: nothing beats it by more than %g%%", 100*leastGain)
		remedy = ""
	}
	if len(others) > 0 {
		verdict += ", at " + s.describe(best, others)
	}
	_, err = fmt.Fprintf(w, "\n%s.%s\n", verdict, remedy)
	return err
}
