package platform

import (
	"bytes"
	"io"
	"os"
	"strings"
)

// Load reads a platform file. Profiles are looked up beside it, then in the working directory.
// Any error is an [*Error].
func Load(path string) (*Platform, error) {
	file, err := openFile(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return read(file, path, []string{path})
}

// Read is like [Load] for XML that comes from r. The name serves in messages and to look profiles up.
func Read(r io.Reader, name string) (*Platform, error) { return read(r, name, nil) }

func read(source io.Reader, name string, files []string) (*Platform, error) {
	var text bytes.Buffer
	if file, ok := source.(*os.File); ok {
		if info, err := file.Stat(); err == nil {
			text.Grow(int(info.Size()) + bytes.MinRead)
		}
	}
	if _, err := text.ReadFrom(newTextReader(source, maxFileSize)); err != nil {
		return nil, position{file: name}.readError(err)
	}
	r := &reader{
		builder:  newBuilder(name),
		profiles: map[string]*profileText{},
		traces:   map[string]*profileText{},
	}
	r.files = files
	r.start(text.Bytes()).children(r.readPlatform)
	if r.hosts.count == 0 {
		r.fail(r.emptyRadical)
		r.failf("a platform is a <platform> element with a <cluster>, or a <zone> that holds a <host>", "the file declares no host")
	}
	if r.err == nil {
		r.checkNames()
		r.connectTraces()
		r.fail(r.resolvePlacement())
		r.fail(r.checkFileSystem())
	}
	if r.err != nil {
		return nil, r.err
	}
	return r.Platform, nil
}

func (r *reader) readPlatform(e *element) {
	version, _ := parseFinite(strings.TrimSpace(e.text("version")))
	if version < 3 || version > 4.1 {
		e.failValue("version", "versions 3 to 4.1 are read; simgrid_update_xml converts older files", "is not supported")
	}
	r.version3 = version < 4
	e.children(func(child *element) {
		switch child.name {
		case "config":
			r.readConfig(child)
		case "zone", "cluster":
			if len(r.zones) > 0 {
				r.failf(`wrap them all in one <zone routing="Full">, and join them with zoneRoutes`,
					"the platform has a second top-level zone or cluster")
			}
			r.readMember(child, nil)
		case "trace", "trace_connect":
			r.readMember(child, nil)
		default:
			r.failf("put it in a <zone>", "<%s> is outside any zone", child.name)
		}
	})
}

// readMember reads an element of zone z.
func (r *reader) readMember(e *element, z *zone) {
	switch e.name {
	case "zone":
		r.readZone(e, z)
	case "cluster":
		r.readCluster(e, z)
	case "host":
		r.readCoordinates(e, r.addHost(z, e.identifier("id"), r.readHost(e)))
	case "router":
		r.readCoordinates(e, r.addRouter(z, e.identifier("id")))
	case "link":
		r.readLink(e, z)
	case "backbone":
		r.readBackbone(e, z)
	case "host_link":
		r.readHostLink(e, z)
	case "cabinet":
		r.readCabinet(e, z)
	case "peer":
		r.readPeer(e, z)
	case "route":
		r.readRoute(e, z)
	case "zoneRoute":
		r.readZoneRoute(e, z)
	case "bypassRoute":
		r.readBypass(e, z)
	case "bypassZoneRoute":
		r.readZoneBypass(e, z)
	case "trace":
		r.readTrace(e)
	case "trace_connect":
		r.readTraceConnect(e)
	case "prop":
		if z.wifi != nil && e.text("id") == "access_point" {
			z.wifi.accessPointName = e.text("value")
		}
		r.readProperty(e)
	}
}

const linkNamesProperty = "retrace/link-names"

// readProperty reads those properties of a zone or a cluster that are retrace's own, and keeps the others of the first host.
func (r *reader) readProperty(e *element) {
	switch e.text("id") {
	case placementProperty:
		r.placement = placement{text: e.text("value"), at: e.at}
	case warningProperty:
		r.readWarning(e)
	case globalLinksProperty:
		r.globalLinks = e.count("value", 1)
	case linkNamesProperty:
		r.plainLinkNames = e.choice("value", "simgrid", "plain") == "plain"
	case fileBandwidthProperty:
		r.readFileFigure(e, &r.fileSystem.Bandwidth, ParseBandwidth)
	case fileLatencyProperty:
		r.readFileFigure(e, &r.fileSystem.Latency, ParseLatency)
	case wattageProperty:
	default:
		if r.hosts.count == 0 && len(r.annotations) < maxRemarks {
			r.annotations = append(r.annotations, Commented{Key: e.text("id"), Value: e.text("value")})
		}
	}
}

func (r *reader) readZone(e *element, parent *zone) {
	z := &zone{name: e.identifier("id")}
	switch e.choice("routing", "Full", "Floyd", "Dijkstra", "DijkstraCache", "Cluster", "Vivaldi", "None", "Wifi") {
	case "Full":
		z.graph = &graph{kind: full}
	case "Floyd":
		z.graph = &graph{kind: floyd}
	case "Dijkstra", "DijkstraCache":
		z.graph = &graph{kind: dijkstra}
	case "Cluster":
		z.star = newStar()
	case "Vivaldi":
		z.star = newStar()
		z.star.coordinates = map[int32][3]float64{}
	case "Wifi":
		z.wifi = &wifi{link: NoLink}
	}
	r.addZone(z, parent)
	e.children(func(child *element) { r.readMember(child, z) })

	if z.graph != nil && z.graph.kind != full && z.members > maxGraphMembers {
		r.failf("split it into nested zones, or use a <cluster>",
			"zone %q has more than the limit of %d members for Floyd and Dijkstra routing", z.name, maxGraphMembers)
	}
	switch {
	case r.err != nil:
	case z.graph != nil:
		r.seal(z)
	case z.wifi != nil:
		z.wifi.accessPoint, _ = r.findEndpoint(z.wifi.accessPointName)
	}
}
