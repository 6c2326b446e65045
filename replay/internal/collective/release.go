package collective

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/retrace-mpi/retrace/internal/lazy"
)

// A version is the three numbers of a release.
type version [3]int

func (v version) atLeast(other version) bool { return slices.Compare(v[:], other[:]) >= 0 }

// A release stands for those of a library that have the same collectives.
type release struct {
	library string
	// name is that of one of them, by which results call them all.
	name string
	// since is the first of them. They go up to the next entry of releases.
	since version
	// menus makes them the first time.
	menus func() library
}

// releases lists each library's, oldest first. The first also stands in for all that are older.
var releases = []*release{
	{SimGrid, "", version{}, sync.OnceValue(func() library { return merge(sendFirst, withOwnCopies(simgrid), common) })},
	openMPIRelease("4.1.4", version{}),
	openMPIRelease("4.1.6", sparseLinearSince),
	openMPIRelease("5.0.2", hanSince),
	openMPIRelease("5.0.11", sparsePairwiseSince),
	mpichRelease("4.0.2", version{}),
	mpichRelease("5.0.2", noSsendSince),
}

// versionPattern allows a suffix, as in 5.0.0rc3 or 3.4a2.
var versionPattern = lazy.Regexp(`^v?(\d{1,6})(?:\.(\d{1,6}))?(?:\.(\d{1,6}))?(?:[.+-]?[a-z][\w.]*|[.+-]\d[\w.]*)?$`)

// parseVersion takes a number that is left out for the highest: 5 is the latest release of 5.
func parseVersion(text string) (v version, ok bool) {
	numbers := versionPattern().FindStringSubmatch(text)
	if numbers == nil {
		return v, false
	}
	for i := range v {
		v[i] = math.MaxInt
		if n, err := strconv.Atoi(numbers[1+i]); err == nil {
			v[i] = n
		}
	}
	return v, true
}

// findRelease looks a library up by its name, with or without @RELEASE. Without, it is the oldest.
func findRelease(spelling string) (*release, error) {
	name, number, hasNumber := strings.Cut(spelling, "@")
	wanted, valid := parseVersion(number)
	var found *release
	for _, r := range releases {
		if r.library == name && wanted.atLeast(r.since) {
			found = r
		}
	}
	switch {
	case found == nil:
		return nil, fmt.Errorf("unknown MPI library %q; give %s, %s or %s, or a release such as %s@5", name, OpenMPI, MPICH, SimGrid, OpenMPI)
	case hasNumber && name == SimGrid:
		return nil, fmt.Errorf("%s has only one release here; leave out @%s", SimGrid, number)
	case hasNumber && !valid:
		return nil, fmt.Errorf("%q is no release; write one such as %s@5 or %s@%s", number, name, name, found.name)
	}
	return found, nil
}

// CheckLibrary returns an error unless spelling is the name of a library, with or without @RELEASE.
func CheckLibrary(spelling string) error {
	_, err := findRelease(spelling)
	return err
}

// Release returns the release whose collectives the selector runs, or "" for SimGrid's.
func (s *Selector) Release() string { return s.release.name }
