package otf2

import (
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

type location struct {
	wire.Location
	// sharesCount says that Events may be that of all the threads of its process, as TAU writes it.
	sharesCount bool
}

// resolve follows the references between the definitions.
func (a *archive) resolve(defs *wire.Definitions) error {
	a.resolution = float64(defs.Resolution)
	a.recorder = identify(&a.anchor, defs)
	for _, attribute := range defs.Attributes {
		a.attributes.set(attribute.ID, attribute.Name)
	}
	a.resolveRegions(defs)
	if err := a.placeRanks(defs); err != nil {
		return err
	}
	a.findSharedCounts(defs)
	if a.recorder != ezTrace { // whose one node is named after the program
		a.hosts = hostsOf(a.locations[:a.ranks], defs)
	}
	if err := a.resolveComms(defs); err != nil {
		return err
	}
	a.resolveWindows(defs)
	a.resolveFiles(defs)
	return nil
}

// placeRanks orders the locations: the ranks first, then the other threads that have events.
func (a *archive) placeRanks(defs *wire.Definitions) error {
	at := tracing.Position{File: a.definitionsPath()}
	world := slices.IndexFunc(defs.Groups, func(g wire.Group) bool { return g.Type == wire.CommLocations })
	if world < 0 || len(defs.Groups[world].Members) == 0 {
		return refusal("no-mpi", at, "the archive defines no MPI ranks",
			"record an MPI program with MPI measurement on; with Score-P, build it with --mpp=mpi")
	}
	unplaced := make(map[uint64]wire.Location, len(defs.Locations))
	for _, l := range defs.Locations {
		unplaced[l.ID] = l
	}
	for rank, id := range defs.Groups[world].Members {
		l, ok := unplaced[id]
		if !ok {
			return damaged(at, "rank %d is at location %d, which is not defined or is another rank's", rank, id)
		}
		delete(unplaced, id)
		a.locations = append(a.locations, location{Location: l})
	}
	a.ranks = len(a.locations)
	for _, l := range defs.Locations {
		if _, ok := unplaced[l.ID]; ok && l.Events > 0 && l.Type != wire.MetricLocation {
			delete(unplaced, l.ID)
			a.locations = append(a.locations, location{Location: l})
		}
	}
	return nil
}

func (a *archive) findSharedCounts(defs *wire.Definitions) {
	type announcement struct {
		process wire.Ref
		events  uint64
	}
	threads := map[announcement]int{}
	for _, l := range defs.Locations {
		threads[announcement{l.Process, l.Events}]++
	}
	for i := range a.locations {
		l := &a.locations[i]
		l.sharesCount = threads[announcement{l.Process, l.Events}] > 1
	}
}

// maxTreeDepth is more than the levels from a process up to its host, and ends a tree that loops.
const maxTreeDepth = 16

// hostsOf returns the host of each rank, or nil unless the system tree has them all.
func hostsOf(ranks []location, defs *wire.Definitions) []string {
	nodes := make(map[wire.Ref]*wire.Node, len(defs.Nodes))
	for i := range defs.Nodes {
		nodes[defs.Nodes[i].ID] = &defs.Nodes[i]
	}
	nodeOf := make(map[wire.Ref]*wire.Node, len(defs.Processes))
	for _, process := range defs.Processes {
		nodeOf[process.ID] = nodes[process.Node]
	}
	hosts := make([]string, len(ranks))
	for rank, l := range ranks {
		node := nodeOf[l.Process]
		if node != nil && node.Parent != wire.Undefined32 {
			hosts[rank] = node.Name // unless the tree marks its hosts
		}
		for depth := 0; node != nil && depth < maxTreeDepth; depth++ {
			if node.SharesMemory || strings.EqualFold(node.Class, "node") {
				hosts[rank] = node.Name
				break
			}
			node = nodes[node.Parent]
		}
		if hosts[rank] == "" {
			return nil
		}
	}
	return hosts
}
