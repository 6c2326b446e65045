package stacks

import (
	"fmt"

	"github.com/retrace-mpi/retrace/measure/record/internal/symbols"
	"github.com/retrace-mpi/retrace/tracing"
)

// An address is what a frame keeps so that a debug file can name it after the run. It is zero if there is no need, or no way.
type address struct {
	buildID string
	// exact is that of the instruction, or of its function's start where a site for each line is not worth it.
	exact, start uint64
}

func (a address) String() string {
	if a.buildID == "" {
		return ""
	}
	return fmt.Sprintf("%s+%#x", a.buildID, a.exact)
}

// NameLater returns the sites, without their callers, that a debug file has for a frame's address: none, or the outermost first.
func NameLater(debug *symbols.File, address uint64, library string) (sites []tracing.Site) {
	var places []symbols.Place
	symbols.Safely(func() { places = debug.Places(address) })
	switch {
	case len(places) == 0 || places[0].Function == "":
		return nil
	case library != "": // the address is only that of the function
		return []tracing.Site{{Function: places[0].Function, File: places[0].File, Library: library}}
	}
	for _, place := range places {
		sites = append(sites, tracing.Site{Function: place.Function, File: place.File, Line: place.Line, Library: headersOf(place.File)})
	}
	return sites
}
