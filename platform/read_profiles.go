package platform

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// profileKind is what a profile changes, spelled as trace_connect does.
type profileKind string

const (
	speedProfile     profileKind = "SPEED"
	hostState        profileKind = "HOST_AVAIL"
	bandwidthProfile profileKind = "BANDWIDTH"
	latencyProfile   profileKind = "LATENCY"
	linkState        profileKind = "LINK_AVAIL"
)

// traceConnect waits for the end of the file, since its element may be declared after it.
type traceConnect struct {
	trace, element string
	kind           profileKind
	at             position
}

// loadProfile returns nil for an empty name, and after an error.
func (r *reader) loadProfile(name string) *profileText {
	if name == "" || r.err != nil {
		return nil
	}
	paths := []string{name}
	if !filepath.IsAbs(name) {
		paths = []string{filepath.Join(filepath.Dir(r.name), name), name}
	}
	for _, path := range paths {
		if known := r.profiles[path]; known != nil {
			return known
		}
		// Opening a pipe or a terminal could wait for ever.
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		text, err := parseProfileFile(path)
		r.fail(err)
		r.profiles[path], r.files = text, append(r.files, path)
		return text
	}
	r.failf("put it beside the platform file, or in the working directory", "the profile file %.200q is not found", name)
	return nil
}

func parseProfileFile(path string) (*profileText, error) {
	file, err := openFile(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return parseProfile(file, position{path, 1}, 0)
}

// attach returns the profile to simulate, if any, or why a run cannot use the resource.
func (r *reader) attach(kind profileKind, text *profileText, resource string) (*Profile, error) {
	if text == nil {
		return nil, nil
	}
	isState, hasZero := kind == hostState || kind == linkState, text.zero.line > 0
	switch {
	case text.unsupported != nil:
		return nil, text.unsupported
	case isState && hasZero:
		return nil, text.zero.errorf("remove the state profile, or keep ranks and their messages off it",
			"this profile turns %q off, and on/off profiles are not supported", resource)
	case isState || len(text.Events) == 0:
		return nil, nil
	case kind != latencyProfile && hasZero:
		return nil, text.zero.errorf("use a small positive value",
			"this profile brings the %s of %q to 0, which is not supported", strings.ToLower(string(kind)), resource)
	}
	r.hasProfiles = true
	return &text.Profile, nil
}

func (r *reader) attachToHost(host *Host, kind profileKind, text *profileText, name string) {
	profile, err := r.attach(kind, text, name)
	host.SpeedProfile, host.Unsupported = cmp.Or(profile, host.SpeedProfile), cmp.Or(host.Unsupported, err)
}

func (r *reader) attachToLink(link *Link, kind profileKind, text *profileText, name string) {
	profile, err := r.attach(kind, text, name)
	link.Unsupported = cmp.Or(link.Unsupported, err)
	if kind == latencyProfile {
		link.LatencyProfile = cmp.Or(profile, link.LatencyProfile)
	} else {
		link.BandwidthProfile = cmp.Or(profile, link.BandwidthProfile)
	}
}

func (r *reader) readTrace(e *element) {
	id := e.text("id")
	if r.traces[id] != nil {
		r.failf("give each trace a name of its own", "the trace name %.80q is used twice", id)
	}
	content, start := e.content()
	if file := e.text("file"); file != "" {
		r.traces[id] = r.loadProfile(file)
		return
	}
	text, err := parseProfile(strings.NewReader(content), start, e.quantity("periodicity", seconds))
	r.fail(err)
	r.traces[id] = text
}

func (r *reader) readTraceConnect(e *element) {
	kind := profileKind(e.choice("kind", "HOST_AVAIL", "SPEED", "POWER", "BANDWIDTH", "LATENCY", "LINK_AVAIL"))
	if kind == "POWER" {
		kind = speedProfile
	}
	r.connects = append(r.connects, traceConnect{e.text("trace"), e.text("element"), kind, e.at})
}

func (r *reader) connectTraces() {
	if len(r.connects) == 0 {
		return
	}
	r.hosts.traced, r.links.traced = map[HostID]Host{}, map[LinkID]Link{}
	// SimGrid heeds only the first connection of a trace for each kind.
	done := map[traceConnect]bool{}
	for _, c := range r.connects {
		if key := (traceConnect{trace: c.trace, kind: c.kind}); !done[key] && r.err == nil {
			done[key] = true
			r.connect(c)
		}
	}
}

func (r *reader) connect(c traceConnect) {
	r.at = c.at
	text := r.traces[c.trace]
	if text == nil {
		r.failf(didYouMean(c.trace, slices.Values(slices.Sorted(maps.Keys(r.traces))), "declare it with a <trace>"),
			"no trace is named %.80q", c.trace)
		return
	}
	if c.kind == speedProfile || c.kind == hostState {
		id := r.hosts.find([]byte(c.element))
		if id == NoHost {
			r.failf(r.hostRemedy(c.element), "no host is named %.80q", c.element)
			return
		}
		host := r.Host(id)
		r.attachToHost(&host, c.kind, text, c.element)
		r.hosts.traced[id] = host
		return
	}
	ref := r.namedLink(c.element)
	ids := []LinkID{ref.id}
	if ref.duplex {
		ids = append(ids, ref.id+1)
	}
	for _, id := range ids {
		link := r.Link(id)
		r.attachToLink(&link, c.kind, text, c.element)
		r.links.traced[id] = link
	}
}
