package replay

import (
	"math"
	"sort"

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
	// computing counts the threads that want one of its cores.
	computing, cores int
	// joules is what it has used up to the date since.
	joules, since float64
	// availability is nil without a speed profile.
	availability *availability
}

func newMeter(e *engine) *meter {
	m := &meter{hosts: map[platform.HostID]*hostMeter{}, platform: e.options.Platform}
	availabilities := map[*platform.Profile]*availability{}
	for p := range e.eachProcess {
		id := e.hosts[p.pid]
		host := m.platform.Host(id)
		if profile := host.SpeedProfile; profile != nil && availabilities[profile] == nil {
			availabilities[profile] = newAvailability(profile)
		}
		m.hosts[id] = &hostMeter{cores: host.Cores, availability: availabilities[host.SpeedProfile]}
		if host.Wattages != nil {
			m.hosts[id].wattage = host.Wattages[host.PState]
		}
	}
	return m
}

// load notes that so many threads more, or fewer, compute on a host from a date on.
func (m *meter) load(id platform.HostID, date float64, change int) {
	h := m.hosts[id]
	h.joules, h.since = h.until(date), date
	h.computing += change
}

func (h *hostMeter) until(date float64) float64 {
	load := float64(min(h.computing, h.cores)) / float64(h.cores)
	if h.availability != nil && date > h.since {
		load *= (h.availability.until(date) - h.availability.until(h.since)) / (date - h.since)
	}
	return h.joules + (date-h.since)*h.wattage.At(load)
}

// An availability integrates a speed profile. A core that it slows carries only that fraction of a load.
type availability struct {
	*platform.Profile
	// sums holds the integral from the first event to each.
	sums []float64
}

func newAvailability(profile *platform.Profile) *availability {
	events, sums := profile.Events, make([]float64, len(profile.Events))
	for i := 1; i < len(events); i++ {
		sums[i] = sums[i-1] + (events[i].Date-events[i-1].Date)*events[i-1].Value
	}
	return &availability{profile, sums}
}

// until returns the integral from 0 to a date.
func (a *availability) until(date float64) float64 {
	first := a.Events[0].Date
	switch {
	case date <= first:
		return date
	case a.Period == 0:
		return first + a.fromFirst(date)
	}
	cycles := math.Floor((date - first) / a.Period)
	return first + cycles*a.fromFirst(first+a.Period) + a.fromFirst(date-cycles*a.Period)
}

func (a *availability) fromFirst(date float64) float64 {
	i := max(sort.Search(len(a.Events), func(i int) bool { return a.Events[i].Date > date })-1, 0)
	return a.sums[i] + (date-a.Events[i].Date)*a.Events[i].Value
}

// energy returns what all the hosts that have a wattage use up to a date, those without ranks too.
func (m *meter) energy(end float64) *tracing.Energy {
	energy := new(tracing.Energy)
	for id := range m.platform.PoweredHosts {
		// As in SimGrid, a host without ranks idles in its first power state, whichever the file gives it,
		// until its speed first changes.
		host, change := m.platform.Host(id), end
		if host.SpeedProfile != nil {
			change = min(host.SpeedProfile.Events[0].Date, end)
		}
		joules := change*host.Wattages[0].Idle + (end-change)*host.Wattages[host.PState].Idle
		if h := m.hosts[id]; h != nil {
			joules = h.until(end)
		}
		energy.Joules += joules
		energy.Hosts = append(energy.Hosts, tracing.HostEnergy{Host: m.platform.HostName(id), Joules: joules})
	}
	return energy
}
