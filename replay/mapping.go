package replay

import (
	"fmt"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/tracing"
)

// A Mapping is the order in which a launcher deals ranks out to nodes.
type Mapping string

// The mappings, by the names that mpirun's --map-by has for them.
const (
	ByCore Mapping = "core" // a node is filled before the next gets a rank
	ByNode Mapping = "node" // the nodes get a rank each, in turn
)

// A node is a host with the slots that a launcher may fill.
type node struct {
	host        platform.HostID
	slots, used int
}

// An allocation places ranks on nodes as a launcher does.
type allocation struct {
	Options
	nodes []node
	// open queues the nodes that may have room, the next to get a rank first.
	open []node
	// slotsAreCores says that a rank takes a slot for each of its cores, and not one.
	slotsAreCores bool
}

// newAllocation takes its nodes from a host list, with a slot for each entry. Without
// one it takes enough for some ranks from the platform, with a slot for each core.
func newAllocation(entries []platform.HostID, ranks int, options Options) *allocation {
	a := &allocation{Options: options, slotsAreCores: len(entries) == 0 && options.RanksPerNode == 0}
	places := map[platform.HostID]int{}
	for _, host := range entries {
		if _, listed := places[host]; !listed {
			places[host] = len(a.nodes)
			a.nodes = append(a.nodes, node{host: host})
		}
		a.nodes[places[host]].slots++
	}
	if len(entries) == 0 {
		for _, host := range a.Platform.FirstNodes(ranks) {
			a.nodes = append(a.nodes, node{host: host, slots: a.Platform.Host(host).Cores})
		}
	}
	return a
}

func (a *allocation) place(j Job) ([]platform.HostID, error) {
	hosts := make([]platform.HostID, j.Trace.Ranks())
	if a.RanksPerNode > 0 {
		if err := a.reserve(j); err != nil {
			return nil, err
		}
	}
	for r := range hosts {
		slots := 1
		if a.slotsAreCores {
			slots = j.Trace.Cores(tracing.Rank(r))
		}
		hosts[r] = a.take(slots)
	}
	return hosts, nil
}

// reserve opens as many nodes as a job needs at [Options.RanksPerNode], and keeps later jobs off them.
func (a *allocation) reserve(j Job) error {
	ranks := j.Trace.Ranks()
	needed := (ranks-1)/a.RanksPerNode + 1
	if needed > len(a.nodes) {
		return fmt.Errorf("%s: %s at %d for each node need %s, and only %d can be had\n  give more nodes, or more ranks for each",
			j.name(), human.Count(ranks, "rank"), a.RanksPerNode, human.Count(needed, "node"), len(a.nodes))
	}
	a.open = nil
	for _, n := range a.nodes[:needed] {
		a.open = append(a.open, node{host: n.host, slots: a.RanksPerNode})
	}
	a.nodes = a.nodes[needed:]
	return nil
}

// take returns the next node with so many free slots, or with no rank at all. When all are full, it goes round again.
func (a *allocation) take(slots int) platform.HostID {
	for {
		if len(a.open) == 0 {
			a.open = append(a.open, a.nodes...)
		}
		n := &a.open[0]
		if n.used > 0 && n.used+slots > n.slots {
			a.open = a.open[1:]
			continue
		}
		n.used += slots
		if a.MapBy == ByNode {
			a.open = append(a.open[1:], *n)
		}
		return n.host
	}
}
