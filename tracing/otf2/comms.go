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
	wire.Group
	world  []tracing.Rank                // the rank in the world of each member
	rankOf map[tracing.Rank]tracing.Rank // its inverse, or nil if both are the identity
}

// index fills in world and rankOf, and reports whether the members are distinct ranks.
func (g *group) index(ranks int) bool {
	if g.world != nil || g.Type == wire.CommSelf {
		return true
	}
	g.world = make([]tracing.Rank, len(g.Members))
	identity := len(g.Members) == ranks
	for i, member := range g.Members {
		if g.Type == wire.CommLocations {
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

func (g *group) isWorld() bool { return g.Type != wire.CommSelf && g.rankOf == nil }

func (g *group) size() int {
	if g.Type == wire.CommSelf {
		return 1
	}
	return len(g.world)
}

// find returns the rank in g of a rank of the world, as the rank me sees it.
func (g *group) find(world, me tracing.Rank) (tracing.Rank, bool) {
	switch {
	case g.Type == wire.CommSelf:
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
	if c.Global && (c.Type != wire.CommSelf || written != 0) {
		return c.find(tracing.Rank(written), me)
	}
	return tracing.Rank(written), written < uint32(c.size())
}

func (a *archive) resolveComms(defs *wire.Definitions) error {
	groups := make(map[wire.Ref]*group, len(defs.Groups))
	for _, g := range defs.Groups {
		groups[g.ID] = &group{Group: g}
	}
	a.definedComms = make(map[tracing.CommID]*comm, len(defs.Comms))
	slices.SortStableFunc(defs.Comms, func(x, y wire.Comm) int { return cmp.Compare(x.ID, y.ID) })
	var world *comm
	for i, def := range defs.Comms {
		c := &comm{id: tracing.CommID(i + 1), name: def.Name}
		if c.name == "" {
			c.name = fmt.Sprintf("Comm %d", def.ID)
		}
		if !def.Inter {
			c.group = groups[def.Group]
			if c.group == nil {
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
		a.comms.set(def.ID, c)
		a.definedComms[c.id] = c
	}
	if world != nil {
		world.id = tracing.World
		a.definedComms[tracing.World] = world
	}
	return nil
}
