package platform

// builder fills a Platform. It keeps the first error, after which what it returns is meaningless
// but harmless, so that callers check once for each element.
type builder struct {
	*Platform
	at  position // of the element being read
	err error

	zones map[string]*zone

	// SimGrid numbers these across all the clusters of a file.
	treeHosts, treeCables, dragonLinks int
}

func newBuilder(name string) *builder {
	b := &builder{
		Platform: &Platform{name: name, routers: map[string]endpoint{}},
		at:       position{file: name},
		zones:    map[string]*zone{},
	}
	b.hosts.declared = map[string]HostID{}
	b.links.declared = map[string]linkRef{}
	b.links.byCluster = map[string][]int{}
	b.addLink("__loopback__", Link{Bandwidth: 1e10, FatPipe: true}, false)
	return b
}

func (b *builder) failf(remedy, format string, args ...any) {
	b.fail(b.at.errorf(remedy, format, args...))
}

func (b *builder) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *builder) failTaken(name string) {
	b.failf("hosts, routers and zones each need a name of their own", "the name %q is used twice", name)
}

func (b *builder) failLinkTaken(name string) {
	b.failf("each link needs a name of its own; a SPLITDUPLEX link X also takes X_UP and X_DOWN",
		"the link name %q is used twice", name)
}

// claim checks that no host, router or zone has a name yet.
func (b *builder) claim(name string) {
	if _, taken := b.findEndpoint(name); taken || b.zones[name] != nil {
		b.failTaken(name)
	}
}

func (b *builder) findEndpoint(name string) (endpoint, bool) {
	if id := b.hosts.find([]byte(name)); id != NoHost {
		return b.hosts.endpoint(id), true
	}
	router, ok := b.routers[name]
	return router, ok
}

// addMembers makes room for count endpoints in a zone, and returns the first.
func (b *builder) addMembers(z *zone, count int) endpoint {
	if len(z.children) > 0 {
		b.failMixed(z)
	}
	first := endpoint{z, z.members}
	z.members += int32(count)
	return first
}

func (b *builder) failMixed(z *zone) {
	b.failf("wrap the hosts and routers in a zone of their own", "zone %q holds both zones and hosts or routers", z.name)
}

func (b *builder) addZone(z, parent *zone) {
	b.claim(z.name)
	b.zones[z.name] = z
	z.at = b.at
	if parent == nil {
		return
	}
	if int(parent.members) > len(parent.children) {
		b.failMixed(parent)
	}
	z.parent, z.depth = parent, parent.depth+1
	z.member = parent.members
	parent.children = append(parent.children, z)
	parent.members++
}

func (b *builder) addRouter(z *zone, name string) endpoint {
	b.claim(name)
	router := b.addMembers(z, 1)
	b.routers[name] = router
	return router
}

func (b *builder) addHost(z *zone, name string, host Host) endpoint {
	b.claim(name)
	start := b.addHostBlock(z, hostBlock{count: 1, name: name, host: host, cable: NoLink})
	if b.err == nil {
		b.hosts.declared[name] = HostID(b.hosts.count - 1)
	}
	return start
}

func (b *builder) addSeries(z *zone, names *series, host Host, cable LinkID) endpoint {
	first := HostID(b.hosts.count)
	start := b.addHostBlock(z, hostBlock{count: names.radical.size(), names: names, host: host, cable: cable})
	if b.err == nil {
		if name, twice := b.hosts.generated.add(names, first); twice {
			b.failTaken(name)
		}
	}
	return start
}

func (b *builder) failTooManyHosts() {
	b.failf("describe only the hosts that the run needs", "the platform has more than the limit of %d hosts", maxHosts)
}

func (b *builder) failTooManyLinks() {
	b.failf("describe a smaller network", "the platform has more than the limit of %d links", maxLinks)
}

func (b *builder) addHostBlock(z *zone, block hostBlock) endpoint {
	t := &b.hosts
	if block.count > maxHosts-t.count {
		b.failTooManyHosts()
	}
	if b.err != nil || block.count == 0 {
		return endpoint{z, z.members}
	}
	block.first, block.start, block.at = HostID(t.count), b.addMembers(z, block.count), b.at
	t.blocks, t.firsts = append(t.blocks, block), append(t.firsts, block.first)
	t.count += block.count
	return block.start
}

func (b *builder) addLink(name string, link Link, duplex bool) LinkID {
	if _, taken := b.links.declared[name]; taken {
		b.failLinkTaken(name)
	}
	id := b.addLinkBlock(linkBlock{count: 1, name: name, link: link, duplex: duplex}).first
	b.links.declared[name] = linkRef{id, duplex}
	return id
}

func (b *builder) addLinkBlock(block linkBlock) run {
	t := &b.links
	ids := product(block.count, 1+int(block.run().down))
	if ids > maxLinks-t.count {
		b.failTooManyLinks()
	}
	if b.err != nil || ids == 0 {
		return run{}
	}
	block.first, block.at = LinkID(t.count), b.at
	t.blocks, t.firsts = append(t.blocks, block), append(t.firsts, block.first)
	t.count += ids
	return block.run()
}

// checkNames finds the names used twice that involve a generated one, wherever each is declared.
func (b *builder) checkNames() {
	for i := range b.links.blocks {
		if block := &b.links.blocks[i]; block.nameOf == nil {
			if _, taken := b.findUndeclaredLink(block.name); taken {
				b.at = block.at
				b.failLinkTaken(block.name)
			}
		}
	}

	// A name declared after a series was checked by claim. Report the least of the others, so that
	// the message does not depend on map order.
	clash, clashing := "", NoHost
	check := func(name string) {
		if id := b.hosts.generated.find([]byte(name)); id != NoHost && (clashing == NoHost || id < clashing) {
			clash, clashing = name, id
		}
	}
	for name := range b.hosts.declared {
		check(name)
	}
	for name := range b.routers {
		check(name)
	}
	for name := range b.zones {
		check(name)
	}
	if clashing == NoHost && b.hosts.generated.mayOverlap(b.hosts.blocks) {
		var name []byte
		for id := HostID(0); int(id) < b.hosts.count && clashing == NoHost; id++ {
			name = b.hosts.appendName(name[:0], id)
			if b.hosts.find(name) != id {
				clash, clashing = string(name), id
			}
		}
	}
	if clashing != NoHost {
		b.at = b.hosts.block(clashing).at
		b.failTaken(clash)
	}
}
