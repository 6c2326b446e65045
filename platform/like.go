package platform

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/retrace-mpi/retrace/internal/lazy"
)

// Grow returns a platform that is like p, as [MachineLike] says, with at least so many nodes.
func Grow(p *Platform, nodes int) (*Platform, error) {
	m := MachineLike(p)
	m.Nodes = nodes
	return m.Platform(fmt.Sprintf("%s with %d nodes", p.name, nodes))
}

// Platform returns what [Machine.Write] describes, under a name.
func (m *Machine) Platform(name string) (*Platform, error) {
	var text bytes.Buffer
	if err := m.Write(&text); err != nil {
		return nil, err
	}
	return Read(&text, name)
}

// writtenRemark matches the comments that are written anew for each machine.
var writtenRemark = lazy.Regexp(`^(\d+ nodes of \d+ cores, .*\.|` + regexp.QuoteMeta(placementRemark) + `)$`)

// MachineLike returns a machine with the settings, comments and warnings of a platform. Its nodes are all like the
// first, with that one's power states, watts and links, and its network is that of the first node's cluster. The
// wiring stays the same until the number of nodes, the topology or the oversubscription is changed.
// What a machine cannot have, such as unequal nodes, is named in one of its Warnings.
func MachineLike(p *Platform) Machine {
	host, link := p.Host(0), p.firstLink()
	m := Machine{
		Nodes: p.NumHosts(), Cores: host.Cores, Topology: Flat, Oversubscription: 1,
		Speed: host.Speed, Bandwidth: link.Bandwidth, Latency: link.Latency, FileSystem: p.fileSystem,
		Remarks:  slices.DeleteFunc(slices.Clone(p.remarks), writtenRemark().MatchString),
		original: &original{host: host, link: link, duplex: true, annotations: p.annotations},
	}
	for _, s := range p.config {
		m.Settings = append(m.Settings, Commented{s.Key, s.Value, s.Comment})
	}
	for _, w := range p.warnings {
		m.Warnings = append(m.Warnings, w.Text)
	}

	z := p.hosts.endpoint(0).zone
	whole := z == p.hosts.endpoint(HostID(m.Nodes-1)).zone
	if trunk, ok := p.findLink(trunkName); ok {
		m.original.trunk = p.Link(trunk.id).Bandwidth
		whole = z.parent != nil && z.parent.parent == nil && len(z.parent.children) == 2
	}
	switch {
	case z.cluster != nil:
		m.takeCluster(p, z.cluster)
	case z.star != nil && z.star.coordinates == nil:
		m.takeStar(p, z.star)
	default:
		whole = m.Nodes == 1
		m.original.loopback = p.loopbackOf(0)
	}

	lose := func(lost bool, what string) {
		if lost {
			m.Warnings = append(m.Warnings, fmt.Sprintf("this platform is like %s, but lacks its %s", p.name, what))
		}
	}
	lose(!whole, "routes: all nodes have the links of the first")
	lose(slices.ContainsFunc(p.hosts.blocks, func(b hostBlock) bool { return !b.host.sameAs(&host) }), "unequal hosts: all nodes are like the first")
	lose(whole && z.star != nil && !p.hasEqualSpokes(link), "unequal links: all nodes have those of the first")
	lose(p.hasProfiles, "profiles")
	return m
}

// An original is what a machine keeps of the platform that it is like, beyond its own fields.
type original struct {
	// host and link have the figures that the machine began with. All others follow in proportion when those change.
	host   Host
	link   Link
	duplex bool
	// These are nil when absent.
	loopback, limiter, backbone *Link
	// trunk, if positive, is the bandwidth between the two halves of a flat machine.
	trunk float64
	// rails, if positive, is the number of cables from each node of a fat tree.
	rails       int
	annotations []Commented

	// wiring holds while the machine has this outline.
	wiring  wiring
	outline outline
}

func (m *Machine) takeCluster(p *Platform, spec *clusterSpec) {
	o := m.original
	o.duplex = spec.duplex
	o.loopback, o.limiter = spec.loopback, spec.limiter
	o.wiring = wiring{nodes: spec.names.radical.size(), parameters: spec.parameters}
	switch layout := spec.layout.(type) {
	case nil:
		o.backbone = spec.backbone
		return
	case torusLayout:
		m.Topology = Torus
	case fatTreeLayout:
		m.Topology = FatTree
		o.rails = layout.parents[0] * layout.cables[0]
		m.Oversubscription = layout.oversubscription()
	case dragonflyLayout:
		m.Topology = Dragonfly
		m.Oversubscription = layout.oversubscription()
		o.wiring.globalLinks = layout.globalLinks
	}
	m.Oversubscription = min(max(m.Oversubscription, 1), maxOversubscription)
	o.wiring.words = fmt.Sprintf("in a %s that is wired as in %s", m.Topology, p.name)
	o.outline = outline{o.wiring.nodes, m.Topology, m.Oversubscription}
}

func (m *Machine) takeStar(p *Platform, s *star) {
	o := m.original
	o.loopback = p.loopbackOf(0)
	if spoke, ok := s.spoke(p.hosts.endpoint(0).member); ok {
		o.duplex = spoke.up != spoke.down
	}
	if s.backbone != NoLink {
		o.backbone = new(p.Link(s.backbone))
	}
}

// firstLink returns the link between the first host and its switch. Where routes are declared one by one,
// it is a link of which two would serve as the route to the second host does.
func (p *Platform) firstLink() Link {
	first := p.hosts.endpoint(0)
	if spec := first.zone.cluster; spec != nil {
		return spec.network
	}
	if s := first.zone.star; s != nil && s.coordinates == nil {
		if spoke, ok := s.spoke(first.member); ok {
			return p.Link(spoke.up)
		}
	}
	links, latency, _ := p.AppendRoute(nil, 0, HostID(min(1, p.hosts.count-1)))
	if len(links) == 0 {
		return Link{Bandwidth: defaultBandwidth, Latency: max(latency/2, defaultLatency)}
	}
	bandwidth := math.Inf(1)
	for _, id := range links {
		bandwidth = min(bandwidth, p.Link(id).Bandwidth)
		latency += p.Link(id).Latency
	}
	return Link{Bandwidth: bandwidth, Latency: latency / 2}
}

// loopbackOf returns the link that alone leads from a host to itself, or nil.
func (p *Platform) loopbackOf(host HostID) *Link {
	links, _, _ := p.AppendRoute(nil, host, host)
	at := p.hosts.endpoint(host)
	if len(links) != 1 || at.zone.star != nil && at.zone.star.loops[at.member] == nil {
		return nil
	}
	return new(p.Link(links[0]))
}

// hasEqualSpokes reports whether every host of a star has links like one.
func (p *Platform) hasEqualSpokes(link Link) bool {
	for _, block := range p.hosts.blocks {
		s := block.start.zone.star
		if s == nil {
			return false
		}
		spoke, _ := s.spoke(block.start.member)
		for _, id := range []LinkID{spoke.up, spoke.down} {
			if other := p.Link(id); other.Bandwidth != link.Bandwidth || other.Latency != link.Latency {
				return false
			}
		}
	}
	return true
}

func (h *Host) sameAs(other *Host) bool {
	return h.Cores == other.Cores && h.PState == other.PState && slices.Equal(h.Speeds, other.Speeds) && slices.Equal(h.Wattages, other.Wattages)
}

// oversubscription returns how many cables leave the hosts for each that reaches the top level.
func (l fatTreeLayout) oversubscription() float64 {
	ratio := 1.0
	for i := range len(l.children) - 1 {
		ratio *= float64(l.children[i]) * float64(l.cables[i]) / (float64(l.parents[i+1]) * float64(l.cables[i+1]))
	}
	return ratio
}

// oversubscription returns how many hosts a group has for each link that leaves it.
func (l dragonflyLayout) oversubscription() float64 {
	hosts := float64(l.chassis * l.switches * l.perSwitch)
	switch {
	case l.groups == 1:
		return 1
	case l.globalLinks > 0:
		return hosts / float64(l.globalLinks)
	}
	return hosts / float64((l.groups-1)*l.blue)
}
