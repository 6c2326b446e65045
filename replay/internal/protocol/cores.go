package protocol

import (
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/config"
	"github.com/retrace-mpi/retrace/tracing"
)

// Cores keeps the work that communication gives to the core of each process, under the real protocol.
//
// A core does one thing at a time, so work is booked on it end to end, and the core is free from some date on.
// A process need not stop for each piece. It catches up with its core only where the delay would show: before it
// sends, and before it leaves a call. Work that is booked while it waits for a message thus fills that wait.
type Cores struct {
	params *config.Real
	// cores is indexed by pid.
	cores []core
	// distance is the factor on the latency between their hosts.
	distance float64
}

type core struct {
	// free is the date at which all that is booked will be done, and worked the sum of all bookings.
	free, worked float64
	// cache is this core's part of its host's caches, in bytes, and memory of its memory's bandwidth, if all tenants are busy.
	cache, memory float64
	host          *host
}

// A host is what the cores of one share.
type host struct {
	tenants int64
	// distance is the factor on the latency between them.
	distance float64
	// drained is when its caches will have passed all the messages that have entered them.
	drained float64
}

// NewCores returns idle cores for the processes on some hosts. A gap among the pids is on [platform.NoHost].
func NewCores(params *config.Real, hosts []platform.HostID) *Cores {
	byID := map[platform.HostID]*host{}
	for _, id := range hosts {
		if byID[id] == nil {
			byID[id] = &host{}
		}
		byID[id].tenants++
	}
	for _, h := range byID {
		h.distance = config.Curve(params.Host.Distance).At(h.tenants)
	}
	c := &Cores{params: params, cores: make([]core, len(hosts))}
	used := len(byID)
	if byID[platform.NoHost] != nil {
		used--
	}
	c.distance = config.Curve(params.Network.Distance).At(int64(used))
	for pid, id := range hosts {
		tenants := float64(byID[id].tenants)
		c.cores[pid] = core{cache: float64(params.Cache) / tenants, memory: params.MemoryBandwidth / tenants, host: byID[id]}
	}
	return c
}

// Book gives a core work that can begin now.
func (c *Cores) Book(pid tracing.PID, now, seconds float64) {
	core := &c.cores[pid]
	if core.free < now {
		core.free = now
	}
	core.free += seconds
	core.worked += seconds
}

// Free returns the date at which a core is through with its work.
func (c *Cores) Free(pid tracing.PID) float64 { return c.cores[pid].free }

// Worked returns the seconds that have been booked on a core so far.
func (c *Cores) Worked(pid tracing.PID) float64 { return c.cores[pid].worked }

// Missed returns the fraction of its bytes that a call takes from memory, if it touches so many in all. The ranks of a
// host are taken to do alike. Nothing misses while all fits their caches, and everything from twice that on.
func (c *Cores) Missed(pid tracing.PID, touched float64) float64 {
	switch cache := c.cores[pid].cache; {
	case touched >= 2*cache:
		return 1
	case touched <= cache:
		return 0
	default:
		return touched/cache - 1
	}
}

// passCaches returns the date by which the caches of a process's host have passed some more bytes. They serve messages
// in the order of arrival, which needs no solver, and gives the last of many the date that fair shares would.
func (c *Cores) passCaches(pid tracing.PID, now, bytes float64) float64 {
	if c.params.CacheBandwidth == 0 {
		return now
	}
	h := c.cores[pid].host
	h.drained = max(h.drained, now) + bytes/c.params.CacheBandwidth
	return h.drained
}

// CanCrowdMemory reports whether the ranks of a process's host would ask more of its memory than it gives, if all took so many bytes a second.
func (c *Cores) CanCrowdMemory(pid tracing.PID, rate float64) bool { return rate > c.cores[pid].memory }
