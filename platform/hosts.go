package platform

import (
	"fmt"
	"iter"
	"net/netip"
	"strconv"
	"strings"
)

// endpoint is a host or a router: a member of a leaf zone.
type endpoint struct {
	zone   *zone
	member int32
}

// hostBlock is one declared host, or all the hosts of a cluster or a cabinet.
type hostBlock struct {
	first HostID
	count int
	start endpoint // of the first host; the others follow it
	host  Host
	at    position

	name  string  // of a declared host
	names *series // of generated hosts
	cable LinkID  // in a cabinet, the first host's link; otherwise NoLink
}

type hostTable struct {
	count  int
	blocks []hostBlock
	firsts []HostID        // of the blocks, apart from them to be searched fast
	traced map[HostID]Host // hosts that a trace_connect set apart from their block

	declared  map[string]HostID
	generated seriesIndex
}

// blockOf returns the index of the last block that starts at or before id.
func blockOf[ID ~int32](firsts []ID, id ID) int {
	low, high := 0, len(firsts)
	for high-low > 1 {
		if middle := int(uint(low+high) >> 1); firsts[middle] <= id {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

func (t *hostTable) block(id HostID) *hostBlock { return &t.blocks[blockOf(t.firsts, id)] }

func (t *hostTable) endpoint(id HostID) endpoint {
	block := t.block(id)
	return endpoint{block.start.zone, block.start.member + int32(id-block.first)}
}

func (t *hostTable) has(id HostID) bool { return id >= 0 && int(id) < t.count }

func (t *hostTable) appendName(buffer []byte, id HostID) []byte {
	block := t.block(id)
	if block.names == nil {
		return append(buffer, block.name...)
	}
	return block.names.appendName(buffer, int(id-block.first))
}

func (t *hostTable) find(name []byte) HostID {
	if id, ok := t.declared[string(name)]; ok {
		return id
	}
	return t.generated.find(name)
}

// NumHosts returns the number of hosts.
func (p *Platform) NumHosts() int { return p.hosts.count }

// Host returns a host's properties. For an id that the platform lacks, only Unsupported is set.
func (p *Platform) Host(id HostID) Host {
	if !p.hosts.has(id) {
		return Host{Unsupported: position{file: p.name}.errorf("", "no host has the number %d", id)}
	}
	if host, ok := p.hosts.traced[id]; ok {
		return host
	}
	return p.hosts.block(id).host
}

// HostName returns a host's name, or "" for an id that the platform lacks.
func (p *Platform) HostName(id HostID) string {
	if !p.hosts.has(id) {
		return ""
	}
	var buffer [64]byte
	return string(p.hosts.appendName(buffer[:0], id))
}

// HostByName finds a host. The error for an unknown name suggests the nearest one.
func (p *Platform) HostByName(name string) (HostID, error) {
	if id := p.hosts.find([]byte(name)); id != NoHost {
		return id, nil
	}
	return NoHost, position{file: p.name}.errorf(p.hostRemedy(name), "no host is named %.80q", name)
}

// FindHost finds a host by a name that a launcher or a recording gives it, which may have more of
// its domain than the platform's. It returns [NoHost] if there is none.
func (p *Platform) FindHost(name string) HostID {
	id := p.hosts.find([]byte(name))
	_, err := netip.ParseAddr(name) // the dots of an address part no domain
	for dot := strings.LastIndexByte(name, '.'); id == NoHost && dot > 0 && err != nil; dot = strings.LastIndexByte(name[:dot], '.') {
		id = p.hosts.find([]byte(name[:dot]))
	}
	return id
}

func (p *Platform) hostRemedy(name string) string {
	if _, ok := p.routers[name]; ok {
		return "it is a router, which runs nothing; name a host"
	}
	known := fmt.Sprintf("the platform's hosts go from %q to %q", p.HostName(0), p.HostName(HostID(p.hosts.count-1)))
	return didYouMean(name, p.hosts.namesLike(name), known)
}

// namesLike yields the declared names and, of each series, the few that could be nearest to name.
func (t *hostTable) namesLike(name string) iter.Seq[string] {
	previous, last := lastNumbers(name)
	return func(yield func(string) bool) {
		for i := range t.blocks {
			block := &t.blocks[i]
			if block.names == nil {
				if !yield(block.name) {
					return
				}
				continue
			}
			for _, s := range block.names.radical {
				for _, number := range [...]int{last, previous} {
					if !yield(block.names.prefix + strconv.Itoa(min(max(number, s.low), s.high)) + block.names.suffix) {
						return
					}
				}
			}
		}
	}
}

// endpointName is for messages: it searches the whole platform.
func (p *Platform) endpointName(e endpoint) string {
	for i := range p.hosts.blocks {
		block := &p.hosts.blocks[i]
		if offset := e.member - block.start.member; block.start.zone == e.zone && offset >= 0 && int(offset) < block.count {
			return p.HostName(block.first + HostID(offset))
		}
	}
	for name, router := range p.routers {
		if router == e {
			return name
		}
	}
	return ""
}

// A HostKind is the hosts that have the same cores and speed.
type HostKind struct {
	First        HostID
	Count, Cores int
	Speed        float64
}

// HostKinds returns the kinds of hosts, in the order of the file.
func (p *Platform) HostKinds() (kinds []HostKind) {
	places := map[HostKind]int{}
	for _, block := range p.hosts.blocks {
		kind := HostKind{Cores: block.host.Cores, Speed: block.host.Speed}
		if _, known := places[kind]; !known {
			places[kind] = len(kinds)
			kinds = append(kinds, HostKind{First: block.first, Cores: kind.Cores, Speed: kind.Speed})
		}
		kinds[places[kind]].Count += block.count
	}
	return kinds
}
