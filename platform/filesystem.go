package platform

import "fmt"

// A FileSystem serves the MPI-IO of all hosts. The zero value is none.
type FileSystem struct {
	// Bandwidth is the bytes/s that all reads and writes share, and Latency the seconds that each call takes besides.
	Bandwidth, Latency float64
}

// These are properties of a zone or a cluster, which SimGrid ignores.
const (
	fileBandwidthProperty = "retrace/file-bandwidth"
	fileLatencyProperty   = "retrace/file-latency"
)

// Exists reports whether f is a file system.
func (f FileSystem) Exists() bool { return f.Bandwidth > 0 }

// FileSystem returns that of the platform.
func (p *Platform) FileSystem() FileSystem { return p.fileSystem }

// WithFileSystem returns a platform that is like p, but has another file system.
func (p *Platform) WithFileSystem(f FileSystem) *Platform {
	changed := *p
	changed.fileSystem = f
	if p.builtIn && f.Exists() {
		changed.name += fmt.Sprintf(", and a file system of %g GB/s and %g ms", f.Bandwidth/1e9, f.Latency*1e3)
	}
	return &changed
}

// HostLink returns the link by which a host's bytes leave it, and the one by which they come to it.
// Where a host has several, they are those that lead to the next host. They are [NoLink] if it has none.
func (p *Platform) HostLink(host HostID) (out, in LinkID) {
	at := p.hosts.endpoint(host)
	if f, isFlat := at.zone.topology.(*flat); isFlat {
		return f.cables.upward(at.member), f.cables.downward(at.member)
	}
	if s := at.zone.star; s != nil {
		if spoke, ok := s.spoke(at.member); ok {
			return spoke.up, spoke.down
		}
	}
	out, in = NoLink, NoLink
	next := (host + 1) % HostID(p.hosts.count)
	if next == host {
		return out, in
	}
	// In a cluster, limiters come before and after the cable.
	isCable := func(id LinkID) bool {
		return at.zone.cluster == nil || p.links.blocks[blockOf(p.links.firsts, id)].link == at.zone.cluster.network
	}
	there, _, _ := p.AppendRoute(nil, host, next)
	for _, id := range there {
		if out == NoLink && isCable(id) {
			out = id
		}
	}
	back, _, _ := p.AppendRoute(nil, next, host)
	for _, id := range back {
		if isCable(id) {
			in = id
		}
	}
	return out, in
}

// readFileFigure reads the bandwidth or the latency of the file system.
func (r *reader) readFileFigure(e *element, figure *float64, parse func(string) (float64, error)) {
	value, err := parse(e.text("value"))
	if err != nil {
		r.failf("", "%s: %v", e.text("id"), err)
	}
	*figure = value
	r.fileSystemAt = e.at
}

// checkFileSystem is for a platform that has been read whole.
func (p *Platform) checkFileSystem() error {
	if p.fileSystem.Latency > 0 && !p.fileSystem.Exists() {
		return p.fileSystemAt.errorf(`add <prop id="`+fileBandwidthProperty+`" value="1GBps"/>, or another figure`, "the file system has a latency, but no bandwidth")
	}
	return nil
}

func (x *xmlWriter) fileSystem(f FileSystem) {
	if f.Exists() {
		x.line(`<prop id="%s" value="%s"/>`, fileBandwidthProperty, formatQuantity(f.Bandwidth, "Bps", givenDigits))
		x.line(`<prop id="%s" value="%s"/>`, fileLatencyProperty, formatSeconds(f.Latency, givenDigits))
	}
}
