package paje

import (
	"fmt"

	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/tracing"
)

const regionColor color = 0xe3dccb

// defineRegions gives each name of a region one value. That of an action is taken, and gets a suffix.
func (f *file) defineRegions() {
	actions := map[string]bool{}
	for _, kind := range tracing.Kinds() {
		actions[kind.String()] = true
	}
	values := map[string]string{}
	f.regions = make([][]string, len(f.roster.Jobs))
	for job := range f.regions {
		for id, name := range f.roster.Jobs[job].Trace.Contents().Regions {
			if actions[name] {
				name += " (region)"
			}
			name = quote(fmt.Sprintf("%.*s", export.MaxTextLength, name))
			if values[name] == "" && id != int(tracing.NoRegion) {
				values[name] = fmt.Sprintf("@%d", len(values))
				f.printf("%d %s %s %s %s\n", defineEntityValue, values[name], stateType, name, regionColor)
			}
			f.regions[job] = append(f.regions[job], values[name])
		}
	}
}

// pushRegion starts a state, within which those of the actions are nested.
func (f *file) pushRegion(slot export.Slot, id tracing.RegionID) {
	b := append(append(f.start(pushState), " "+stateType...), f.rank(slot)...)
	f.end(append(append(b, ' '), f.regions[f.roster.Job(slot)][id]...))
}
