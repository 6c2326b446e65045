package calibrate

import (
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/tracing"
)

// A cluster is what the ranks say of themselves.
type cluster struct {
	// release is how the MPI library calls itself.
	release string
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

// library names the collectives to replay, or is "" for a library that is not known to have those of either.
func (c *cluster) library() string {
	switch release := strings.ToLower(c.release); {
	case strings.Contains(release, "open mpi"):
		return "openmpi"
	case strings.Contains(release, "mpich"):
		return "mpich"
	}
	return ""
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

func (c *cluster) pairInHost() (pair, bool) { return firstPair(c.fullest()) }

func (c *cluster) pairOfHosts() (pair, bool) { return firstPair(c.leaders()) }

func firstPair(ranks []tracing.Rank) (pair, bool) {
	if len(ranks) < 2 {
		return pair{}, false
	}
	return pair{ranks[0], ranks[1]}, true
}
