// Package platform describes the simulated machine: its hosts, its links, the route between any
// two hosts, and the list of hosts on which ranks are placed.
//
// [Load] reads SimGrid's platform XML, versions 3 to 4.1, and gives the routes that SimGrid 3.32
// gives, link for link. [Default] makes a cluster without a file.
//
// A [Platform] is immutable and safe for concurrent use. The hosts, links and routes of a cluster
// are computed on demand, so a cluster of a million hosts takes no more room than one of four.
package platform

import (
	"fmt"
	"slices"
)

// HostID numbers the hosts of a platform densely from 0, in the order of the file.
type HostID int32

// LinkID numbers the links of a platform densely from 0. Each direction of a duplex link has its own.
type LinkID int32

// NoHost and NoLink stand for the absence of a host and of a link.
const (
	NoHost HostID = -1
	NoLink LinkID = -1
)

// Host is a machine that computes.
type Host struct {
	Speed        float64 // flop/s of one core
	Cores        int
	SpeedProfile *Profile // factors of Speed, or nil

	// Speeds has the speed in each power state, of which PState is in force.
	Speeds []float64
	PState int
	// Declared is the speed in the state that the file gives, at which measured seconds hold.
	Declared float64
	// Wattages has the power in each of them, or is nil.
	Wattages []Wattage

	// Unsupported is an [*Error] if a run that uses this host cannot be simulated.
	Unsupported error
}

// Link is a network resource that transfers cross.
type Link struct {
	Bandwidth float64 // bytes/s
	Latency   float64 // seconds
	FatPipe   bool    // each flow may use the whole bandwidth

	// The values of these profiles replace Bandwidth and Latency. They may be nil.
	BandwidthProfile, LatencyProfile *Profile

	// Unsupported is an [*Error] if a run that uses this link cannot be simulated.
	Unsupported error
}

// Setting is one property of a config element.
type Setting struct {
	Key, Value, File string
	Line             int
	// Comment is what the file says beside it.
	Comment string
}

// Platform is a set of hosts and links, and the routes between the hosts.
type Platform struct {
	name   string
	files  []string
	config []Setting
	// remarks are the comments that go with no setting.
	remarks []string
	// annotations are the properties of the first host, and of the zones around it, that have no bearing on a replay.
	annotations    []Commented
	warnings       []Warning
	builtIn        bool
	hasProfiles    bool
	hasTorus       bool
	plainLinkNames bool
	placement      placement
	fileSystem     FileSystem
	fileSystemAt   position

	hosts   hostTable
	links   linkTable
	routers map[string]endpoint
}

// loopback is the first link of every platform.
const loopback LinkID = 0

// Default returns a flat cluster without a backbone, under SimGrid's model. Its hosts n0, n1, … have one core
// of 10 Gflop/s. Each has a duplex link of 12.5 GB/s and 1 µs, and a loopback of 100 GB/s without latency.
// A count outside the range 1 to 33,554,432 is brought into it.
func Default(hosts int) *Platform { return BuiltIn(hosts, 1, false) }

// BuiltIn is like [Default], for hosts of some cores. If typical, it has the settings of [NewMachine],
// and so the protocol of real MPI libraries.
func BuiltIn(hosts, cores int, isTypical bool) *Platform {
	hosts = min(max(hosts, 1), maxHosts)
	cores = max(cores, 1)
	size := fmt.Sprintf("%d hosts", hosts)
	if hosts == 1 {
		size = "1 host"
	}
	if cores > 1 {
		size += fmt.Sprintf(" of %d cores", cores)
	}
	b := newBuilder(fmt.Sprintf("built-in cluster (%s, 10 Gflop/s, 12.5 GB/s, 1 µs)", size))
	b.builtIn = true
	if isTypical {
		b.name += " with the real protocol"
		m := NewMachine()
		m.SetCores(cores)
		for _, s := range m.Settings {
			b.config = append(b.config, Setting{Key: s.Key, Value: s.Value, Comment: s.Comment})
		}
	}
	// No limit is within reach and no name is taken, so nothing here can fail.
	b.addCluster(&clusterSpec{
		zone:     &zone{name: "cluster"},
		names:    series{prefix: "n", radical: radical{{low: 0, high: hosts - 1}}},
		host:     Host{Speed: defaultSpeed, Cores: cores, Speeds: []float64{defaultSpeed}, Declared: defaultSpeed},
		network:  Link{Bandwidth: defaultBandwidth, Latency: defaultLatency},
		duplex:   true,
		loopback: &Link{Bandwidth: defaultLoopback, FatPipe: true},
		router:   "router",
	})
	return b.Platform
}

// The figures of a machine of which nobody has said more.
const (
	defaultSpeed     = 10e9
	defaultBandwidth = 12.5e9
	defaultLatency   = 1e-6
	defaultLoopback  = 100e9
)

// Name returns the path of the platform's file, or a short description if it has none.
func (p *Platform) Name() string { return p.name }

// Files returns the path of every file that was read: the XML, then the profiles.
func (p *Platform) Files() []string { return slices.Clone(p.files) }

// Config returns the properties of the config elements in file order. Their keys are not checked.
func (p *Platform) Config() []Setting { return slices.Clone(p.config) }

// HasProfiles reports whether any speed, bandwidth or latency changes over time.
func (p *Platform) HasProfiles() bool { return p.hasProfiles }

// HasTorus reports whether any of its clusters is a torus.
func (p *Platform) HasTorus() bool { return p.hasTorus }

// Loopback returns the link __loopback__, which carries the messages from a host to itself in
// Full, Floyd and Dijkstra zones that declare no such route.
func (p *Platform) Loopback() LinkID { return loopback }
