package otf2

import (
	"regexp"
	"strings"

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
}

// maxFunctionName is longer than the name of any function of MPI.
const maxFunctionName = 64

// standardName matches the names that the standard keeps for itself.
var standardName = regexp.MustCompile(`^MPIX?_[A-Z][a-z0-9_]*$`)

// classify goes mostly by the name: a paradigm is often left out, EZTrace gives
// MPI's functions the user's, and others give MPI's to regions that span the whole run.
func classify(def wire.Region, by recorder) *region {
	r := &region{name: def.Name, function: function{effect: harmless}}
	if by == retrace && def.Paradigm == wire.User {
		for _, kind := range []tracing.Kind{tracing.Compute, tracing.Sleep} {
			if def.Name == wire.RegionName(kind) {
				r.kind, r.isCall = kind, true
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
	if def.Paradigm == wire.User && f.kind == 0 && !standardName.MatchString(name) {
		return r
	}
	// A file takes as long as it took, like the program's own work.
	isCall := f.effect != ownFile && f.effect != sharedFile
	return &region{name: name, function: f, isCall: isCall}
}

// loss returns what is lost with every call of r, whatever its events.
func (r *region) loss() loss {
	switch r.effect {
	case remoteAccess:
		return oneSided
	case ownFile:
		return fileIO
	case sharedFile:
		return collectiveIO
	}
	return noLoss
}
