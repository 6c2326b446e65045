package platform

import (
	"container/heap"
	"math"
	"slices"
	"sync/atomic"
)

type graphKind int8

const (
	full     graphKind = iota // a route is one declared edge
	floyd                     // a route is the chain with the fewest links
	dijkstra                  // the same, with other ties
)

// edge is a declared route, in one direction.
type edge struct {
	from, to  int32
	links     []LinkID
	*gateways // between zones
	line      int32
}

type gateways struct{ exit, entry endpoint }

// implicitLoop stands for the route from an endpoint to itself where none is declared.
var implicitLoop = &edge{links: []LinkID{loopback}}

// graph holds the declared routes of a Full, Floyd or Dijkstra zone.
type graph struct {
	kind graphKind
	// out has the edges that leave each member, by destination once the graph is sealed.
	out [][]*edge

	// The rest serves Floyd and Dijkstra zones.
	edges []*edge
	// adjacent lists the indices of the edges out of each member (Dijkstra) or into it (Floyd).
	adjacent [][]int32
	// order ranks the members by first mention, which settles Dijkstra's ties.
	order []int32
	// tables holds a search's result for each source (Dijkstra) or destination (Floyd), made on first
	// use. Goroutines that race to make one store equal values.
	tables []atomic.Pointer[[]int32]
}

const noEdge int32 = -1

// add declares an edge.
func (g *graph) add(e *edge) {
	if g.kind == dijkstra {
		// SimGrid lists each edge of a Dijkstra path backwards.
		slices.Reverse(e.links)
	}
	for int(e.from) >= len(g.out) {
		g.out = append(g.out, nil)
	}
	g.out[e.from] = append(g.out[e.from], e)
	if g.kind != full {
		g.edges = append(g.edges, e)
	}
}

// direct returns the edge between two members, or nil.
func (g *graph) direct(from, to int32) *edge {
	if int(from) >= len(g.out) {
		return nil
	}
	i, found := slices.BinarySearchFunc(g.out[from], to, func(e *edge, to int32) int { return int(e.to - to) })
	if !found {
		return nil
	}
	return g.out[from][i]
}

// seal prepares the searches once all edges are declared. It returns the first edge that has the ends of an earlier one, if any.
func (g *graph) seal(members int32) (earlier, again *edge) {
	for _, row := range g.out {
		slices.SortStableFunc(row, func(a, b *edge) int { return int(a.to - b.to) })
		for i := 1; i < len(row); i++ {
			if row[i].to == row[i-1].to && (again == nil || row[i].line < again.line) {
				earlier, again = row[i-1], row[i]
			}
		}
	}
	if g.kind != full {
		g.prepareSearches(members)
	}
	return earlier, again
}

func (g *graph) prepareSearches(members int32) {
	g.adjacent = make([][]int32, members)
	g.order = make([]int32, members)
	g.tables = make([]atomic.Pointer[[]int32], members)
	mentioned := int32(0)
	for i, e := range g.edges {
		for _, member := range [...]int32{e.from, e.to} {
			if g.order[member] == 0 {
				mentioned++
				g.order[member] = mentioned
			}
		}
		member := e.from
		if g.kind == floyd {
			member = e.to
		}
		g.adjacent[member] = append(g.adjacent[member], int32(i))
	}
}

// appendPath fills an empty path with the edges between two members, if there is a way.
func (g *graph) appendPath(path []*edge, from, to int32) []*edge {
	if g.kind == full || from == to {
		direct := g.direct(from, to)
		switch {
		case direct == nil && from == to:
			return append(path, implicitLoop)
		case direct == nil:
			return path
		case g.kind != floyd: // there, a shorter round trip beats a declared loop
			return append(path, direct)
		}
	}
	for {
		last := g.lastEdge(from, to)
		if last == noEdge {
			return path[:0]
		}
		path = append(path, g.edges[last])
		to = g.edges[last].from
		if to == from {
			slices.Reverse(path)
			return path
		}
	}
}

// lastEdge returns the index of the edge by which the path from one member reaches another.
func (g *graph) lastEdge(from, to int32) int32 {
	root, other := from, to
	if g.kind == floyd {
		root, other = to, from
	}
	if len(g.adjacent[root]) != 1 {
		return g.table(root)[other]
	}
	// Most hosts hang on one switch, whose table serves them all.
	only := g.adjacent[root][0]
	e := g.edges[only]
	switch {
	case e.from == from && e.to == to:
		return only
	case g.kind == dijkstra:
		return g.table(e.to)[to]
	case g.table(e.from)[from] == noEdge:
		return noEdge
	}
	return only
}

func (g *graph) table(root int32) []int32 {
	if table := g.tables[root].Load(); table != nil {
		return *table
	}
	search := g.searchFrom
	if g.kind == floyd {
		search = g.searchTo
	}
	table := search(root)
	g.tables[root].Store(&table)
	return table
}

// searchFrom is Dijkstra's algorithm. It returns the last edge of the path to each member.
func (g *graph) searchFrom(source int32) []int32 {
	last := slices.Repeat([]int32{noEdge}, len(g.adjacent))
	cost := slices.Repeat([]int{math.MaxInt}, len(g.adjacent))
	cost[source] = 0
	for queue := (&frontier{{member: source}}); queue.Len() > 0; {
		near := heap.Pop(queue).(reached)
		if near.cost > cost[near.member] {
			continue
		}
		for _, i := range g.adjacent[near.member] {
			e := g.edges[i]
			if through := near.cost + len(e.links); through < cost[e.to] {
				cost[e.to], last[e.to] = through, i
				if onward := g.adjacent[e.to]; len(onward) != 1 || g.edges[onward[0]].to != near.member { // no dead end
					heap.Push(queue, reached{through, g.order[e.to], e.to})
				}
			}
		}
	}
	return last
}

// searchTo returns the last edge of the path from each member to target, as the Floyd–Warshall
// recurrence chooses it, without its cubic cost. That recurrence settles a pair at the first pivot
// that completes a cheapest path: the least, over those paths, of the greatest member on the way.
// The pair then takes the last edge of the path from that pivot. A search backwards from the target
// finds the same pivots by minimising (cost, greatest member on the way).
func (g *graph) searchTo(target int32) []int32 {
	const noPivot = -1
	last := slices.Repeat([]int32{noEdge}, len(g.adjacent))
	best := slices.Repeat([]reached{{cost: math.MaxInt}}, len(g.adjacent))
	var queue frontier
	extend := func(member int32, cost int, pivot int32) {
		for _, i := range g.adjacent[member] {
			e := g.edges[i]
			if through := (reached{cost + len(e.links), pivot, e.from}); through.before(best[e.from]) {
				best[e.from], last[e.from] = through, i
				if pivot != noPivot {
					last[e.from] = last[pivot]
				}
				heap.Push(&queue, through)
			}
		}
	}
	extend(target, 0, noPivot)
	for queue.Len() > 0 {
		if near := heap.Pop(&queue).(reached); near == best[near.member] && near.member != target {
			extend(near.member, near.cost, max(near.tie, near.member))
		}
	}
	return last
}

// reached is a member that a search has found a way to.
type reached struct {
	cost   int
	tie    int32 // the smaller wins among equal costs
	member int32
}

func (r reached) before(other reached) bool {
	return r.cost < other.cost || r.cost == other.cost && r.tie < other.tie
}

// frontier implements [heap.Interface].
type frontier []reached

func (f *frontier) Len() int           { return len(*f) }
func (f *frontier) Less(i, j int) bool { return (*f)[i].before((*f)[j]) }
func (f *frontier) Swap(i, j int)      { (*f)[i], (*f)[j] = (*f)[j], (*f)[i] }
func (f *frontier) Push(x any)         { *f = append(*f, x.(reached)) }

func (f *frontier) Pop() any {
	last := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return last
}
