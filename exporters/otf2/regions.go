package otf2

import (
	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// enterRegion enters a region of the program. Its role tells it from an action of the same name.
func (w *Writer) enterRegion(l *location, job tracing.JobID, id tracing.RegionID) {
	name := w.run.RegionName(job, id)
	region, ok := w.namedRegions[name]
	if !ok {
		region = wire.Ref(len(w.regions))
		w.namedRegions[name] = region
		w.regions = append(w.regions, wire.Region{ID: region, Name: name, Role: wire.RoleCode, Paradigm: wire.User})
	}
	w.open.Enter(export.Slot(l.id), id, region)
	w.cross(l, wire.Enter, region)
}

// leaveRegion leaves a region of the program, or all for [tracing.NoRegion].
func (w *Writer) leaveRegion(l *location, id tracing.RegionID) (interrupted []tracing.RegionID) {
	return w.open.Leave(export.Slot(l.id), id, func(region wire.Ref) { w.cross(l, wire.Leave, region) })
}

// regionOf returns the region of a kind of action, which it defines the first time.
func (w *Writer) regionOf(kind tracing.Kind) wire.Ref {
	if w.kindRegions[kind] == 0 {
		region := wire.Region{ID: wire.Ref(len(w.regions)), Name: wire.RegionName(kind), Role: roleOf(kind), Paradigm: wire.User}
		if kind.Function() != "" {
			region.Paradigm = wire.MPI
			region.File = "MPI"
		}
		w.regions = append(w.regions, region)
		w.kindRegions[kind] = region.ID + 1
	}
	return w.kindRegions[kind] - 1
}

func roleOf(kind tracing.Kind) wire.Role {
	switch {
	case kind.IsOnWindow():
		return wire.RoleRemoteAccess
	case isOperation(kind):
		return wire.RoleFileIO
	case kind.IsOnFile():
		return wire.RoleFileMetadata
	}
	switch kind.Pattern() {
	case tracing.Barrier:
		return wire.RoleBarrier
	case tracing.Bcast, tracing.Scatter, tracing.Scatterv:
		return wire.RoleOneToAll
	case tracing.Reduce, tracing.Gather, tracing.Gatherv:
		return wire.RoleAllToOne
	case tracing.Scan, tracing.Exscan:
		return wire.RoleOther
	}
	switch {
	case kind.IsCollective():
		return wire.RoleAllToAll
	case kind.IsPointToPoint():
		return wire.RolePointToPoint
	}
	return wire.RoleFunction
}
