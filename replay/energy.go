package replay

import (
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/tracing"
)

// A meter is the tracer that integrates the power of the hosts, as SimGrid's
// plugin host_energy does. It is attached only to a platform that has wattages.
type meter struct {
	tracing.NopTracer
	platform *platform.Platform
	// hosts holds those that have ranks.
	hosts map[platform.HostID]*hostMeter
}

type hostMeter struct {
	wattage platform.Wattage
	// computing counts the processes that want one of its cores.
	computing, cores int
	// joules is what it has used up to the date since.
	joules, since float64
}

func newMeter(e *engine) *meter {
	m := &meter{hosts: map[platform.HostID]*hostMeter{}, platform: e.options.Platform}
	for p := range e.eachProcess {
		id := e.hosts[p.pid]
		host := m.platform.Host(id)
		m.hosts[id] = &hostMeter{cores: host.Cores}
		if host.Wattages != nil {
			m.hosts[id].wattage = host.Wattages[host.PState]
		}
	}
	return m
}

// load notes that one process more, or one less, computes on a host from a date on.
func (m *meter) load(id platform.HostID, date float64, change int) {
	h := m.hosts[id]
	h.joules, h.since = h.until(date), date
	h.computing += change
}

func (h *hostMeter) until(date float64) float64 {
	return h.joules + (date-h.since)*h.wattage.At(float64(h.computing)/float64(h.cores))
}

// energy returns what all the hosts that have a wattage use up to a date, those without ranks too.
func (m *meter) energy(end float64) *tracing.Energy {
	energy := new(tracing.Energy)
	for id := range m.platform.PoweredHosts {
		// As in SimGrid, a host without ranks idles in its first power state, whichever the file gives it.
		joules := end * m.platform.Host(id).Wattages[0].Idle
		if h := m.hosts[id]; h != nil {
			joules = h.until(end)
		}
		energy.Joules += joules
		energy.Hosts = append(energy.Hosts, tracing.HostEnergy{Host: m.platform.HostName(id), Joules: joules})
	}
	return energy
}
