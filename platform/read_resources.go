package platform

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// readHost reads what host, peer, cluster and cabinet elements say about computing.
func (r *reader) readHost(e *element) Host {
	host := Host{Cores: e.count("core", 1)}
	inForce, states := e.count("pstate", 0), 0
	e.checkDecimalComma("speed")
	for item := range strings.SplitSeq(e.text("speed"), ",") {
		speed := e.parseQuantity("speed", item, flopsPerSecond)
		e.checkRate("speed", item, speed, flopsPerSecond)
		host.Speeds = append(host.Speeds, speed)
		if states == inForce {
			host.Speed = speed
		}
		states++
	}
	if inForce >= states {
		e.failValue("pstate", fmt.Sprintf("the speeds are numbered 0 to %d", states-1), "is out of range")
	}
	if host.Speed <= 0 {
		host.Unsupported = e.unusable("give it a positive speed", "has a speed of %g", host.Speed)
	}
	host.PState, host.Declared = inForce, host.Speed
	e.children(func(prop *element) {
		r.readProperty(prop)
		r.readWattage(prop, &host)
	})
	host.Unsupported = cmp.Or(host.Unsupported, e.unsupportedVersion3())
	if e.name != "cluster" {
		r.attachToHost(&host, speedProfile, r.loadProfile(cmp.Or(e.text("speed_file"), e.text("availability_file"))), e.text("id"))
		r.attachToHost(&host, hostState, r.loadProfile(e.text("state_file")), e.text("id"))
	}
	return host
}

// unusable returns the error for a run that uses what e declares.
func (e *element) unusable(remedy, format string, args ...any) error {
	return e.at.errorf(remedy, "%s %q %s", e.name, e.text("id"), fmt.Sprintf(format, args...))
}

// unsupportedVersion3 refuses the attributes that later versions dropped, unless they change nothing.
func (e *element) unsupportedVersion3() error {
	for _, attribute := range e.schema.version3 {
		value := e.text(attribute)
		if number, _ := parseFinite(value); value != "" && number != 1 && !strings.EqualFold(value, "ON") {
			return e.unusable("remove the attribute, which SimGrid dropped with version 4", "has %s=%.80q, which is not supported", attribute, value)
		}
	}
	return nil
}

// link reads a bandwidth and a latency. Values that no transfer could cross matter only to a run
// that tries.
func (e *element) link(bandwidth, latency string) Link {
	link := Link{Bandwidth: e.quantity(bandwidth, bytesPerSecond), Latency: e.quantity(latency, seconds)}
	e.checkRate(bandwidth, e.text(bandwidth), link.Bandwidth, bytesPerSecond)
	e.checkLatency(latency, link.Latency)
	if link.Bandwidth <= 0 {
		link.Unsupported = e.unusable("give it a positive "+bandwidth, "has a bandwidth of %g", link.Bandwidth)
	} else if link.Latency < 0 {
		link.Unsupported = e.unusable("give it a "+latency+" of 0 or more", "has a latency of %g", link.Latency)
	}
	return link
}

func (r *reader) readLink(e *element, z *zone) {
	name := e.identifier("id")
	policy := e.choice("sharing_policy", "SHARED", "FATPIPE", "SPLITDUPLEX", "FULLDUPLEX", "WIFI")
	if policy == "WIFI" || z.wifi != nil {
		unsupported := e.unusable("describe it as a SHARED link in a Full zone, or keep ranks off it", "is a wifi link, which is not supported")
		rate, _, _ := strings.Cut(strings.ReplaceAll(e.text("bandwidth"), ";", ","), ",")
		id := r.addLink(name, Link{Bandwidth: e.parseQuantity("bandwidth", rate, bytesPerSecond), Unsupported: unsupported}, false)
		if z.wifi != nil {
			z.wifi.link = id
		}
		return
	}
	link := e.link("bandwidth", "latency")
	link.FatPipe = policy == "FATPIPE"
	link.Unsupported = cmp.Or(link.Unsupported, e.unsupportedVersion3())
	r.attachToLink(&link, bandwidthProfile, r.loadProfile(e.text("bandwidth_file")), name)
	r.attachToLink(&link, latencyProfile, r.loadProfile(e.text("latency_file")), name)
	r.attachToLink(&link, linkState, r.loadProfile(e.text("state_file")), name)
	r.addLink(name, link, strings.HasSuffix(policy, "DUPLEX"))
}

func (r *reader) readCoordinates(e *element, at endpoint) {
	fields := strings.Fields(e.text("coordinates"))
	if len(fields) == 0 || at.zone.star == nil || at.zone.star.coordinates == nil {
		return
	}
	var point [3]float64
	ok := len(fields) == len(point)
	for i := 0; ok && i < len(point); i++ {
		point[i], ok = parseFinite(fields[i])
		ok = ok && math.Abs(point[i]) < 1e150 // so that its square is finite
	}
	if !ok {
		e.failValue("coordinates", `write three numbers of milliseconds, such as "12.5 -3 0.4"`, "is not valid")
	}
	at.zone.star.coordinates[at.member] = point
}

// inCluster checks that z is a zone with Cluster routing.
func (r *reader) inCluster(e *element, z *zone) bool {
	if z.star == nil || z.star.coordinates != nil {
		r.failf(`give the zone routing="Cluster"`, "<%s> has no meaning in zone %q", e.name, z.name)
	}
	return r.err == nil
}

func (r *reader) readBackbone(e *element, z *zone) {
	if !r.inCluster(e, z) {
		return
	}
	if z.star.backbone != NoLink {
		r.failf("keep one of them", "zone %q has a second backbone", z.name)
	}
	z.star.backbone = r.addLink(e.identifier("id"), e.link("bandwidth", "latency"), false)
}

func (r *reader) readHostLink(e *element, z *zone) {
	if !r.inCluster(e, z) {
		return
	}
	host := r.memberEndpoint(e, "id", z)
	if _, twice := z.star.spoke(host.member); twice {
		r.failf("keep one of them", "%q already has its links", e.text("id"))
	}
	single := func(attribute string) LinkID {
		ref := r.namedLink(e.text(attribute))
		if ref.duplex {
			e.failValue(attribute, "name one half, by adding _UP or _DOWN", "is a duplex link")
		}
		return ref.id
	}
	z.star.spokes[host.member] = spoke{single("up"), single("down")}
}

func (r *reader) readCabinet(e *element, z *zone) {
	if !r.inCluster(e, z) {
		return
	}
	names, host := e.series(maxHosts+1), r.readHost(e)
	count := names.radical.size()
	cables := r.addLinkBlock(linkBlock{
		count: count, link: e.link("bw", "lat"), duplex: true,
		nameOf:  func(i int) string { return "link_" + names.name(i) },
		indexOf: func(_, last int) int { return names.radical.index(last) },
		label:   func(i int, w way) string { return w.ofHost(names.name(i)) },
	})
	first := r.addSeries(z, &names, host, cables.first)
	z.star.cabinets = append(z.star.cabinets, cabinet{first.member, int32(count), cables})
}

func (r *reader) readPeer(e *element, z *zone) {
	if z.star == nil || z.star.coordinates == nil {
		r.failf(`give the zone routing="Vivaldi"`, "<peer> has no meaning in zone %q", z.name)
		return
	}
	name := e.identifier("id")
	peer := r.addHost(z, name, r.readHost(e))
	r.readCoordinates(e, peer)
	z.star.spokes[peer.member] = spoke{
		up:   r.addLink("link_"+name+"_UP", e.link("bw_out", ""), false),
		down: r.addLink("link_"+name+"_DOWN", e.link("bw_in", ""), false),
	}
}
