package transcript

import (
	"fmt"
	"path/filepath"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/measure/record/internal/symbols"
	"github.com/retrace-mpi/retrace/tracing"
)

// A site is one place at which the program makes one call.
type site struct {
	function
	tracing.Site
	id tracing.SiteID
	// defined says that the file has its line.
	defined bool
	// resumed says that its call under way has been interrupted by a callback.
	resumed bool
}

// sites finds them by the recorder's numbers. Those begin again whenever the program unloads an object, while a site keeps its id.
type sites struct {
	byNumber []*site
	known    map[siteKey]*site
	symbols  symbols.Table
}

type siteKey struct {
	call    string
	address ring.Address
	place   tracing.Site
}

func newSites() sites {
	unknown := &site{function: functionNamed("MPI")} // for a recorder that is out of memory
	return sites{byNumber: []*site{unknown}, known: map[siteKey]*site{}, symbols: symbols.Table{}}
}

// add takes the next number for a call that returns to an address of an object file.
func (all *sites) add(number uint32, call, object string, address ring.Address) {
	caller := all.symbols.Caller(object, uint64(address))
	place := tracing.Site{Function: caller.Function, File: caller.File, Line: caller.Line}
	if place.Function == "" {
		place.Function = fmt.Sprintf("%s from %s+%#x", call, filepath.Base(object), uint64(address))
	}
	key := siteKey{call, address, place}
	if all.known[key] == nil {
		all.known[key] = &site{function: functionNamed(call), Site: place, id: tracing.SiteID(len(all.known) + 1)}
	}
	all.byNumber = append(all.byNumber[:number], all.known[key])
}
