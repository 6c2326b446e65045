package platform

import (
	"iter"
	"slices"
	"sort"
	"strings"
)

// linkBlock is one declared link, or a run of generated links that differ only in name.
type linkBlock struct {
	first  LinkID
	count  int  // a duplex link counts once
	duplex bool // each link has two ids: its _UP half, then its _DOWN half
	// sole says that each link is the only way between its two sides.
	sole bool
	link Link
	at   position

	name string // of a declared link

	// nameOf names a generated link, without _UP or _DOWN. indexOf is its inverse, given the last two
	// numbers of a name; for other names it returns anything.
	nameOf  func(index int) string
	indexOf func(previous, last int) int
	// label, if not nil, says in plain words what a generated link joins.
	label func(index int, way way) string
}

// A way is a direction of a link.
type way uint8

const (
	up way = iota
	down
	bothWays
)

// ofHost labels the link between a host and its switch.
func (w way) ofHost(host string) string {
	return host + [...]string{" uplink", " downlink", " link"}[w]
}

// between labels a link whose way up leads from a to b.
func (w way) between(a, b string) string {
	if w == down {
		a, b = b, a
	}
	return a + [...]string{" to ", " to ", " with "}[w] + b
}

// run is what routing keeps of a block. Its zero value is a block that does not exist.
type run struct {
	first LinkID
	down  LinkID // 1 if the links are duplex, else 0
}

func (r run) exists() bool            { return r.first != loopback }
func (r run) upward(i int32) LinkID   { return r.first + LinkID(i)<<uint(r.down&1) }
func (r run) downward(i int32) LinkID { return r.upward(i) + r.down }

// appendIfAny appends the link of an index, unless the block does not exist.
func (r run) appendIfAny(links []LinkID, i int32) []LinkID {
	if r.exists() {
		return append(links, r.first+LinkID(i))
	}
	return links
}

func (b *linkBlock) run() run {
	if b.duplex {
		return run{b.first, 1}
	}
	return run{b.first, 0}
}

// linkRef is what a name stands for: a single link, or both halves of a duplex one.
type linkRef struct {
	id     LinkID
	duplex bool
}

// serialRun is a block whose names end in a number that runs on through the whole file.
type serialRun struct{ serial, block int }

type linkTable struct {
	count  int
	blocks []linkBlock
	firsts []LinkID
	traced map[LinkID]Link // links that a trace_connect set apart from their block

	declared map[string]linkRef
	// These lead from a generated name to the few blocks that could hold it.
	byCluster               map[string][]int
	treeCables, dragonLinks []serialRun
}

// NumLinks returns the number of links.
func (p *Platform) NumLinks() int { return p.links.count }

// Link returns a link's properties. For an id that the platform lacks, only Unsupported is set.
func (p *Platform) Link(id LinkID) Link {
	if id < 0 || int(id) >= p.links.count {
		return Link{Unsupported: position{file: p.name}.errorf("", "no link has the number %d", id)}
	}
	if link, ok := p.links.traced[id]; ok {
		return link
	}
	return p.links.blocks[blockOf(p.links.firsts, id)].link
}

// Twin returns the other half of a duplex link, if it is certain that a route crosses
// one half just when its way back crosses the other. Otherwise it returns [NoLink].
func (p *Platform) Twin(id LinkID) LinkID {
	if !p.isOneCluster() || id < 0 || int(id) >= p.links.count {
		return NoLink
	}
	block := &p.links.blocks[blockOf(p.links.firsts, id)]
	if !block.duplex || !block.sole {
		return NoLink
	}
	return block.first + ((id - block.first) ^ 1)
}

// isOneCluster reports whether one cluster's own rule gives every route. Declared routes may cross any link in any way.
func (p *Platform) isOneCluster() bool {
	if p.hosts.count == 0 {
		return false
	}
	z := p.hosts.endpoint(0).zone
	return z.topology != nil && z.bypasses == nil && z == p.hosts.endpoint(HostID(p.hosts.count-1)).zone
}

// LinkName returns the name that SimGrid gives to a link, or "" for an id that the platform lacks.
// On a platform with the property retrace/link-names set to plain, it is the link's label.
func (p *Platform) LinkName(id LinkID) string {
	if p.plainLinkNames && p.LinkLabel(id) != "" {
		return p.LinkLabel(id)
	}
	if id < 0 || int(id) >= p.links.count {
		return ""
	}
	block := &p.links.blocks[blockOf(p.links.firsts, id)]
	index, half := int(id-block.first), ""
	if block.duplex {
		index, half = index/2, halves[index%2]
	}
	if block.nameOf == nil {
		return block.name + half
	}
	return block.nameOf(index) + half
}

// LinkLabel says in plain words what a link of a cluster joins, such as "node7 uplink". It returns "" for other links.
func (p *Platform) LinkLabel(id LinkID) string {
	if id < 0 || int(id) >= p.links.count {
		return ""
	}
	switch block := &p.links.blocks[blockOf(p.links.firsts, id)]; {
	case block.label == nil:
		return ""
	case block.duplex:
		return block.label(int(id-block.first)/2, way((id-block.first)%2))
	default:
		return block.label(int(id-block.first), bothWays)
	}
}

var halves = [2]string{"_UP", "_DOWN"}

// findLink resolves the name of a link, of a duplex link, or of one half of a duplex link.
func (p *Platform) findLink(name string) (linkRef, bool) {
	if ref, ok := p.links.declared[name]; ok {
		return ref, true
	}
	return p.findUndeclaredLink(name)
}

// findUndeclaredLink resolves the names that are not written in the file as a link's id.
func (p *Platform) findUndeclaredLink(name string) (linkRef, bool) {
	for half, ending := range halves {
		if whole, ok := strings.CutSuffix(name, ending); ok {
			ref, ok := p.links.declared[whole]
			if !ok {
				ref, _ = p.findGeneratedLink(whole)
			}
			if ref.duplex {
				return linkRef{id: ref.id + LinkID(half)}, true
			}
		}
	}
	return p.findGeneratedLink(name)
}

func (p *Platform) findGeneratedLink(name string) (linkRef, bool) {
	if !strings.Contains(name, "link_") {
		return linkRef{}, false
	}
	if hostName, ok := strings.CutPrefix(name, "link_"); ok {
		if id := p.hosts.generated.find([]byte(hostName)); id != NoHost {
			if block := p.hosts.block(id); block.cable != NoLink {
				return linkRef{block.cable + 2*LinkID(id-block.first), true}, true
			}
		}
	}
	previous, last := lastNumbers(name)
	for _, i := range p.links.blocksFor(name, last) {
		block := &p.links.blocks[i]
		if index := block.indexOf(previous, last); index >= 0 && index < block.count && block.nameOf(index) == name {
			return linkRef{block.run().upward(int32(index)), block.duplex}, true
		}
	}
	return linkRef{}, false
}

// blocksFor returns the blocks of clusters that could hold a name whose last number is given.
func (t *linkTable) blocksFor(name string, last int) []int {
	var blocks []int
	for end := range min(len(name), maxNameLength+1) {
		if strings.HasPrefix(name[end:], "_link_") {
			blocks = append(blocks, t.byCluster[name[:end]]...)
		}
	}
	for _, runs := range [...][]serialRun{t.treeCables, t.dragonLinks} {
		if i := sort.Search(len(runs), func(i int) bool { return runs[i].serial > last }); i > 0 {
			blocks = append(blocks, runs[i-1].block)
		}
	}
	return blocks
}

// namesLike yields the declared names and, of each generated block, one that is like name.
func (t *linkTable) namesLike(name string) iter.Seq[string] {
	previous, last := lastNumbers(name)
	names := make([]string, len(t.blocks))
	for i := range t.blocks {
		block := &t.blocks[i]
		names[i] = block.name
		if block.nameOf != nil {
			names[i] = block.nameOf(min(max(block.indexOf(previous, last), 0), block.count-1))
		}
	}
	return slices.Values(names)
}
