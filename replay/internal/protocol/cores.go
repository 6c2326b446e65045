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
}

type core struct {
	// free is the date at which all that is booked will be done, and worked the sum of all bookings.
	free, worked float64
	// cache is this core's part of its host's caches, in bytes, and memory of its memory's bandwidth, if all tenants are busy.
	cache, memory float64
}

// NewCores returns idle cores for the processes on some hosts. A gap among the pids is on [platform.NoHost].
func NewCores(params *config.Real, hosts []platform.HostID) *Cores {
	tenants := map[platform.HostID]float64{}
	for _, host := range hosts {
		tenants[host]++
	}
	c := &Cores{params: params, cores: make([]core, len(hosts))}
	for pid, host := range hosts {
		c.cores[pid] = core{cache: float64(params.Cache) / tenants[host], memory: params.MemoryBandwidth / tenants[host]}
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

// CanCrowdMemory reports whether the ranks of a process's host would ask more of its memory than it gives, if all took so many bytes a second.
func (c *Cores) CanCrowdMemory(pid tracing.PID, rate float64) bool { return rate > c.cores[pid].memory }
