package export

import "github.com/retrace-mpi/retrace/tracing"

// OpenRegions follows the regions that each process is in, with a value for
// each. Viewers want them nested and all left, whatever the trace says.
type OpenRegions[T any] map[Slot][]openRegion[T]

type openRegion[T any] struct {
	id    tracing.RegionID
	value T
}

// maxRegionDepth bounds the search for a region that is left.
const maxRegionDepth = 1024

// Enter notes that a process enters a region.
func (o OpenRegions[T]) Enter(slot Slot, id tracing.RegionID, value T) {
	o[slot] = append(o[slot], openRegion[T]{id, value})
}

// Leave calls leave for a region and for those that are open within it, the innermost first.
// With [tracing.NoRegion] it leaves all, and with one that is not open, none.
// The regions within it go on in the program: it returns them, the outermost first, to be entered again.
func (o OpenRegions[T]) Leave(slot Slot, id tracing.RegionID, leave func(T)) (interrupted []tracing.RegionID) {
	open := o[slot]
	keep := 0
	if id != tracing.NoRegion {
		keep = len(open)
		for i := len(open) - 1; i >= max(len(open)-maxRegionDepth, 0); i-- {
			if open[i].id == id {
				keep = i
				break
			}
		}
	}
	for i := len(open) - 1; i >= keep; i-- {
		leave(open[i].value)
		o[slot] = open[:i]
	}
	for i := keep + 1; i < len(open) && id != tracing.NoRegion; i++ {
		interrupted = append(interrupted, open[i].id)
	}
	return interrupted
}

// Each calls visit for the regions that a process is in, the outermost first.
func (o OpenRegions[T]) Each(slot Slot, visit func(*T)) {
	for i := range o[slot] {
		visit(&o[slot][i].value)
	}
}

// CrossesRegion reports whether an action enters or leaves a region, and so is no state of its own.
func CrossesRegion(a *tracing.Action) bool {
	return (a.Kind == tracing.Enter || a.Kind == tracing.Leave) && a.Region != tracing.NoRegion
}

// OrdersThreads reports whether an action is only about the order of threads, and so is no state either.
func OrdersThreads(a *tracing.Action) bool {
	return a.Kind == tracing.SwitchThread || a.Kind == tracing.Follow
}

// RegionName returns the name of a region of a job.
func (r *Roster) RegionName(job tracing.JobID, id tracing.RegionID) string {
	return r.Jobs[job].Trace.Contents().Regions[id]
}
