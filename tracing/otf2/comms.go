package otf2

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

const worldName = "MPI_COMM_WORLD"

// A group is the ranks of one or more communicators.
type group struct {
	kind    wire.GroupType
	global  bool     // events name ranks of the world, not of the group
	members []uint64 // as written

	world  []tracing.Rank                // the rank in the world of each member
	rankOf map[tracing.Rank]tracing.Rank // its inverse, or nil if both are the identity
}

// index fills in world and rankOf, and reports whether the members are distinct ranks.
func (g *group) index(ranks int) bool {
	if g.world != nil || g.kind == wire.CommSelf {
		return true
	}
	g.world = make([]tracing.Rank, len(g.members))
	identity := len(g.members) == ranks
	for i, member := range g.members {
		if g.kind == wire.CommLocations {
			member = uint64(i)
		}
		if member >= uint64(ranks) {
			return false
		}
		g.world[i] = tracing.Rank(member)
		identity = identity && member == uint64(i)
	}
	if identity {
		return true
	}
	g.rankOf = make(map[tracing.Rank]tracing.Rank, len(g.world))
	for i, world := range g.world {
		g.rankOf[world] = tracing.Rank(i)
	}
	return len(g.rankOf) == len(g.world)
}

func (g *group) isWorld() bool { return g.kind != wire.CommSelf && g.rankOf == nil }

func (g *group) size() int {
	if g.kind == wire.CommSelf {
		return 1
	}
	return len(g.world)
}

// find returns the rank in g of a rank of the world, as the rank me sees it.
func (g *group) find(world, me tracing.Rank) (tracing.Rank, bool) {
	switch {
	case g.kind == wire.CommSelf:
		return 0, world == me
	case g.rankOf == nil:
		return world, world >= 0 && int(world) < len(g.world)
	}
	r, ok := g.rankOf[world]
	return r, ok
}

// A comm is a communicator of MPI.
type comm struct {
	// id stands in the actions until merge numbers the communicators that are in use.
	id   tracing.CommID
	name string
	// group is nil for an inter-communicator.
	*group
}

// peer turns a rank in an event of the rank me into a rank of c.
func (c *comm) peer(written uint32, me tracing.Rank) (tracing.Rank, bool) {
	if c.global && (c.kind != wire.CommSelf || written != 0) {
		return c.find(tracing.Rank(written), me)
	}
	return tracing.Rank(written), written < uint32(c.size())
}

func (a *archive) resolveComms(defs *definitions) error {
	a.comms = make(map[uint32]*comm, len(defs.comms))
	slices.SortStableFunc(defs.comms, func(x, y commDef) int { return cmp.Compare(x.id, y.id) })
	var world *comm
	for i, def := range defs.comms {
		c := &comm{id: tracing.CommID(i + 1), name: defs.strings[def.name]}
		if c.name == "" {
			c.name = fmt.Sprintf("Comm %d", def.id)
		}
		if !def.inter {
			if c.group = defs.groups[def.group]; c.group == nil {
				continue // another paradigm's
			}
			if !c.index(a.ranks) {
				return damaged(tracing.Position{File: a.definitionsPath()},
					"communicator %q lists a rank twice, or one that is not among the %d", c.name, a.ranks)
			}
			if c.isWorld() && (world == nil || c.name == worldName && world.name != worldName) {
				world = c
			}
		}
		a.comms[def.id] = c
	}
	if world != nil {
		world.id = tracing.World
	}
	return nil
}
