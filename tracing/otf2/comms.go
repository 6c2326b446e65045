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

// peer turns a rank in an event of the rank me into a rank of g.
func (g *group) peer(written uint32, me tracing.Rank) (tracing.Rank, bool) {
	if g.Global && (g.Type != wire.CommSelf || written != 0) {
		return g.find(tracing.Rank(written), me)
	}
	return tracing.Rank(written), written < uint32(g.size())
}

// A comm is a communicator of MPI, or a window or a file, which a trace takes for one.
type comm struct {
	// id stands in the actions until merge numbers the communicators that are in use.
	id   tracing.CommID
	name string
	// group is nil for an inter-communicator whose members are not known.
	*group
	// second is the other group of an inter-communicator, whose ranks follow those of the first. It lists its members.
	second *group
}

// hasOneGroup reports whether c is defined, and is no inter-communicator.
func (c *comm) hasOneGroup() bool { return c != nil && c.group != nil && c.second == nil }

// instance returns c as a rank has it.
func (c *comm) instance(rank tracing.Rank) commInstance {
	if c.Type == wire.CommSelf && c.second == nil {
		return commInstance{c.id, rank}
	}
	return commInstance{c.id, tracing.NoRank}
}

// boundary is the [tracing.Comm.Boundary] of c.
func (c *comm) boundary() tracing.Rank {
	if c.second == nil {
		return 0
	}
	return tracing.Rank(c.group.size())
}

func (c *comm) size() int {
	if c.second == nil {
		return c.group.size()
	}
	return c.group.size() + c.second.size()
}

func (c *comm) isInSecond(world tracing.Rank) bool {
	_, ok := c.second.find(world, world)
	return ok
}

// find returns the rank in c of a rank of the world, as the rank me sees it.
func (c *comm) find(world, me tracing.Rank) (tracing.Rank, bool) {
	if c.second != nil {
		if r, ok := c.second.find(world, me); ok {
			return c.boundary() + r, true
		}
	}
	return c.group.find(world, me)
}

// peer turns a rank in an event of the rank me into a rank of c. On an inter-communicator, an event names one of the other group.
func (c *comm) peer(written uint32, me tracing.Rank) (tracing.Rank, bool) {
	if c.second != nil && !c.isInSecond(me) {
		r, ok := c.second.peer(written, me)
		return c.boundary() + r, ok
	}
	return c.group.peer(written, me)
}

func (g *group) isSelf() bool { return g != nil && g.Type == wire.CommSelf }

// isListed reports whether g is defined and lists some ranks. That of MPI_COMM_SELF does not say whose it is.
func (g *group) isListed() bool { return g != nil && g.Type != wire.CommSelf && len(g.Members) > 0 }

func (a *archive) resolveComms(defs *wire.Definitions) error {
	for _, g := range defs.Groups {
		a.groups.set(g.ID, &group{Group: g})
	}
	a.definedComms = make(map[tracing.CommID]*comm, len(defs.Comms))
	slices.SortStableFunc(defs.Comms, func(x, y wire.Comm) int { return cmp.Compare(x.ID, y.ID) })
	var world *comm
	for _, def := range defs.Comms {
		c := &comm{name: cmp.Or(def.Name, fmt.Sprintf("Comm %d", def.ID)), group: a.groups.get(def.Group)}
		switch second := a.groups.get(def.Second); {
		case def.Inter && second.isListed() && (c.isListed() || c.isSelf()):
			c.second = second
		case def.Inter && second.isSelf() && c.isListed():
			c.second = c.group
			c.group = second
		case def.Inter:
			c.group = nil
		case c.group == nil:
			continue // another paradigm's
		}
		if c.group != nil && !c.index(a.ranks) || c.second != nil && !c.second.index(a.ranks) {
			return damaged(tracing.Position{File: a.definitionsPath()},
				"communicator %q lists a rank twice, or one that is not among the %d", c.name, a.ranks)
		}
		if !def.Inter && c.isWorld() && (world == nil || c.name == worldName && world.name != worldName) {
			world = c
		}
		a.comms.set(def.ID, a.define(c))
	}
	if world != nil {
		world.id = tracing.World
		a.definedComms[tracing.World] = world
	}
	return nil
}

// define gives a communicator the id that it has in the drafts.
func (a *archive) define(c *comm) *comm {
	c.id = tracing.CommID(len(a.definedComms) + 1)
	a.definedComms[c.id] = c
	return c
}
