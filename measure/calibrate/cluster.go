package calibrate

import (
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/internal/lazy"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// A cluster is what the ranks say of themselves.
type cluster struct {
	// release is how the MPI library calls itself, and library has the collectives to replay, or is "" if none is known to.
	release string
	library replay.Library
	// nodes are in the order of their first ranks, and tenants has the ranks of each.
	nodes   []platform.Node
	tenants [][]tracing.Rank
	// placement has the node of each rank.
	placement []string
	index     map[string]int
}

// addRank notes where the next rank runs.
func (c *cluster) addRank(node platform.Node) {
	if c.index == nil {
		c.index = map[string]int{}
	}
	i, known := c.index[node.Name]
	if !known {
		i = len(c.nodes)
		c.index[node.Name] = i
		c.nodes = append(c.nodes, node)
		c.tenants = append(c.tenants, nil)
	}
	c.tenants[i] = append(c.tenants[i], tracing.Rank(len(c.placement)))
	c.placement = append(c.placement, node.Name)
}

// knownRelease finds the release in how Open MPI and MPICH themselves are called.
var knownRelease = lazy.Regexp(`^(?:Open MPI v|MPICH Version: )(\d+(?:\.\d+)*)`)

// setLibrary notes the family of the library and how it calls itself. A vendor's has the collectives of its family's usual release.
func (c *cluster) setLibrary(family, text string) {
	c.release = strings.Join(strings.Fields(text), " ")
	if family == "other" {
		return
	}
	c.library = replay.Library(family)
	if release := knownRelease().FindStringSubmatch(c.release); release != nil {
		c.library += replay.Library("@" + release[1])
	}
}

// fullest returns the ranks of the first host that has most.
func (c *cluster) fullest() []tracing.Rank {
	return slices.MaxFunc(c.tenants, func(a, b []tracing.Rank) int { return len(a) - len(b) })
}

// leaders returns the first rank of each host.
func (c *cluster) leaders() (ranks []tracing.Rank) {
	for _, tenants := range c.tenants {
		ranks = append(ranks, tenants[0])
	}
	return ranks
}

// left counts the hosts of the first half.
func (c *cluster) left() int { return (len(c.nodes) + 1) / 2 }

// pairInHost returns two ranks that are about as far apart as any two of a host. Neighbours share more of its caches than most.
func (c *cluster) pairInHost() (pair, bool) {
	ranks := c.fullest()
	return pair{ranks[0], ranks[(len(ranks)+2)/3%len(ranks)]}, len(ranks) > 1
}

func (c *cluster) pairOfHosts() (pair, bool) { return firstPair(c.leaders()) }

func firstPair(ranks []tracing.Rank) (pair, bool) {
	if len(ranks) < 2 {
		return pair{}, false
	}
	return pair{ranks[0], ranks[1]}, true
}
