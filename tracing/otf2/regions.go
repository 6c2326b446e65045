package otf2

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/retrace-mpi/retrace/internal/lazy"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A region is a function of the program or of MPI. The events within a call
// say what it did; its name says only how.
type region struct {
	name string
	function
	// isCall is set when the time inside is not the program's computation.
	isCall bool
	// waitsForThreads marks a barrier or a join among the functions of the program.
	waitsForThreads bool
	// id and site are set for a function of the program.
	id   tracing.RegionID
	site tracing.SiteID
	// hasEvents is that of the archive, for a function with a peer, a target or a file.
	hasEvents *atomic.Bool
}

// noteEvents records that some call of a function has events.
func (r *region) noteEvents() {
	if !r.hasEvents.Load() { // since cores would take the flag from each other to write it
		r.hasEvents.Store(true)
	}
}

// maxFunctionName is longer than the name of any function of MPI.
const maxFunctionName = 64

// standardName matches the names that the standard keeps for itself.
var standardName = lazy.Regexp(`^MPIX?_[A-Z][a-z0-9_]*$`)

// classify goes mostly by the name: a paradigm is often left out, EZTrace gives
// MPI's functions the user's, and others give MPI's to regions that span the whole run.
func classify(def wire.Region, by recorder) *region {
	r := &region{name: def.Name, function: function{effect: harmless}}
	if by == retrace && def.Paradigm == wire.User {
		for _, kind := range []tracing.Kind{tracing.Compute, tracing.Sleep} {
			if def.Name == wire.RegionName(kind) && def.Role == wire.RoleFunction {
				r.kind = kind
				r.isCall = true
			}
		}
		return r
	}
	if len(def.Name) > maxFunctionName || def.Paradigm == wire.Compiler {
		return r
	}
	name, _, _ := strings.Cut(def.Name, "(") // TAU adds brackets
	name = strings.TrimSpace(name)
	prefix, rest, _ := strings.Cut(strings.ToLower(name), "_")
	if prefix != "mpi" && prefix != "mpix" || rest == "" {
		return r
	}
	f := lookUp(rest)
	if def.Paradigm == wire.User && f.kind == 0 && !standardName().MatchString(name) {
		return r
	}
	return &region{name: name, function: f, isCall: true}
}

// isProgram reports whether a region that is no call is part of the program, and not the recorder's own.
func isProgram(def wire.Region, by recorder) bool {
	switch {
	case def.Name == "" || def.Role == wire.RoleArtificial || def.Paradigm == wire.Recorder:
		return false
	case by == ezTrace:
		return def.Name != ezTraceSign && def.Name != "Working"
	}
	return def.Paradigm != wire.MPI
}

func waitsForThreads(def wire.Region) bool {
	return def.Role == wire.RoleBarrier || def.Role == wire.RoleImplicitBarrier || def.Role == wire.RoleThreadWait ||
		slices.Contains([]string{"pthread_join", "pthread_cond_wait", "pthread_barrier_wait"}, def.Name)
}

// resolveRegions classifies the regions. Functions of the program that have one name are one region of the trace.
func (a *archive) resolveRegions(defs *wire.Definitions) {
	a.hasEvents = map[string]*atomic.Bool{}
	a.regionNames = []string{tracing.NoRegion: ""}
	a.sites = []tracing.Site{tracing.NoSite: {}}
	ids, sites := map[string]tracing.RegionID{}, map[tracing.Site]tracing.SiteID{}
	for _, def := range defs.Regions {
		r := classify(def, a.recorder)
		a.regions.set(def.ID, r)
		if r.effect == pointToPoint || r.effect == remoteAccess || r.effect == fileAccess {
			r.hasEvents = cmp.Or(a.hasEvents[r.name], new(atomic.Bool))
			a.hasEvents[r.name] = r.hasEvents
		}
		if r.isCall || !isProgram(def, a.recorder) {
			continue
		}
		if ids[r.name] == tracing.NoRegion {
			ids[r.name] = tracing.RegionID(len(a.regionNames))
			a.regionNames = append(a.regionNames, r.name)
		}
		site := tracing.Site{Function: r.name, File: def.File, Line: max(int(int32(def.Line)), 0)}
		if sites[site] == tracing.NoSite {
			sites[site] = tracing.SiteID(len(a.sites))
			a.sites = append(a.sites, site)
		}
		r.waitsForThreads = waitsForThreads(def)
		r.id = ids[r.name]
		r.site = sites[site]
	}
	if len(ids) == 0 {
		a.regionNames = nil
		a.sites = nil
	}
	for _, id := range slices.Sorted(maps.Keys(defs.Contexts)) {
		a.contexts.set(id, a.regions.get(defs.Contexts[id]))
	}
}
