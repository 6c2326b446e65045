package platform

import (
	"slices"
	"strings"
)

// schema lists the attributes and the children that an element can have.
type schema struct{ required, optional, version3, children []string }

var schemas = map[string]*schema{
	"":         {children: []string{"platform"}}, // the document
	"platform": {required: []string{"version"}, children: []string{"config", "zone", "cluster", "cabinet", "peer", "trace", "trace_connect"}},
	"config":   {optional: []string{"id"}, children: []string{"prop"}},
	"prop":     {required: []string{"id", "value"}},
	"zone": {
		required: []string{"id", "routing"},
		children: []string{
			"prop", "zone", "cluster", "host", "router", "link", "backbone", "host_link", "cabinet", "peer",
			"route", "zoneRoute", "bypassRoute", "bypassZoneRoute", "trace", "trace_connect",
		},
	},
	"host": {
		required: []string{"id", "speed"},
		optional: []string{"core", "pstate", "coordinates", "speed_file", "availability_file", "state_file"},
		version3: []string{"availability", "state"},
		children: []string{"prop"},
	},
	"router": {required: []string{"id"}, optional: []string{"coordinates"}},
	"link": {
		required: []string{"id", "bandwidth"},
		optional: []string{"latency", "sharing_policy", "bandwidth_file", "latency_file", "state_file"},
		version3: []string{"state"},
		children: []string{"prop"},
	},
	"cluster": {
		required: []string{"id", "prefix", "suffix", "radical", "speed", "bw", "lat"},
		optional: []string{
			"core", "pstate", "sharing_policy", "topology", "topo_parameters", "loopback_bw", "loopback_lat",
			"limiter_link", "bb_bw", "bb_lat", "bb_sharing_policy", "router_id",
		},
		version3: []string{"availability_file", "state_file"},
		children: []string{"prop"},
	},
	"backbone":  {required: []string{"id", "bandwidth", "latency"}},
	"host_link": {required: []string{"id", "up", "down"}},
	"cabinet":   {required: []string{"id", "prefix", "suffix", "radical", "speed", "bw", "lat"}},
	"peer": {
		required: []string{"id", "speed", "bw_in", "bw_out"},
		optional: []string{"coordinates", "speed_file", "availability_file", "state_file", "lat"},
	},
	"route":           {required: []string{"src", "dst"}, optional: []string{"symmetrical"}, children: []string{"link_ctn"}},
	"zoneRoute":       {required: []string{"src", "dst", "gw_src", "gw_dst"}, optional: []string{"symmetrical"}, children: []string{"link_ctn"}},
	"bypassRoute":     {required: []string{"src", "dst"}, children: []string{"link_ctn"}},
	"bypassZoneRoute": {required: []string{"src", "dst", "gw_src", "gw_dst"}, children: []string{"link_ctn"}},
	"link_ctn":        {required: []string{"id"}, optional: []string{"direction"}},
	"trace":           {required: []string{"id"}, optional: []string{"periodicity", "file"}},
	"trace_connect":   {required: []string{"trace", "element"}, optional: []string{"kind"}},
}

// irrelevant elements have no bearing on a replay, and are skipped with their content.
var irrelevant = []string{"disk", "random", "model_prop", "actor", "process", "argument", "storage", "storage_type", "mount"}

func currentSpelling(name string) string {
	switch name {
	case "AS":
		return "zone"
	case "ASroute":
		return "zoneRoute"
	case "bypassASroute":
		return "bypassZoneRoute"
	}
	return name
}

// check holds an element to its schema.
func (e *element) check(parent *element) {
	if !slices.Contains(parent.schema.children, e.name) {
		e.failMisplaced(parent.name)
		return
	}
	s := e.schema
	for i := range e.attributes {
		name := &e.attributes[i].name
		if *name == "power" && slices.Contains(s.required, "speed") {
			if !e.r.version3 {
				e.r.failf(`write speed= instead, or version="3" on <platform>`, "power is an attribute of version 3")
			}
			*name = "speed"
		}
		if !slices.Contains(s.required, *name) && !slices.Contains(s.optional, *name) && (!e.r.version3 || !slices.Contains(s.version3, *name)) {
			known := slices.Concat(s.required, s.optional)
			e.r.failf(didYouMean(*name, slices.Values(known), "its attributes are "+strings.Join(known, ", ")),
				"<%s> has no attribute %.80q", e.name, *name)
		}
		if slices.ContainsFunc(e.attributes[:i], func(a attribute) bool { return a.name == *name }) {
			e.r.failf("keep one of them", "<%s> has the attribute %q twice", e.name, *name)
		}
		if e.r.err != nil {
			return
		}
	}
	for _, name := range s.required {
		if _, ok := e.lookup(name); !ok {
			e.r.failf("it needs "+strings.Join(s.required, ", "), "<%s> lacks the attribute %q", e.name, name)
		}
	}
}

func (e *element) failMisplaced(parent string) {
	allowed := schemas[parent].children
	remedy := "<" + parent + "> holds no elements; is its closing /> missing?"
	if len(allowed) > 0 {
		remedy = "here the elements can be <" + strings.Join(allowed, ">, <") + ">"
	}
	_, known := schemas[e.name]
	switch {
	case e.name == "include":
		e.r.failf("put the included text in its place", "<include> is not supported")
	case known && parent == "":
		e.r.failf(`wrap it in <platform version="4.1">`, "<%s> is outside <platform>", e.name)
	case known:
		e.r.failf(remedy, "<%s> cannot be inside <%s>", e.name, parent)
	default:
		if parent == "zone" {
			allowed = slices.Concat(allowed, []string{"AS", "ASroute", "bypassASroute"})
		}
		e.r.failf(didYouMean(e.name, slices.Values(allowed), remedy), "unknown element <%.80s>", e.name)
	}
}
