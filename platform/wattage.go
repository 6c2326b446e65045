package platform

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Wattage is the power that a host draws in one power state, in watts.
type Wattage struct {
	// Idle is with no core at work. Otherwise the power rises in a line from Epsilon, at no load, to AllCores.
	Idle, Epsilon, AllCores float64
}

// At returns the power under a load, as a fraction of all the cores.
func (w Wattage) At(load float64) float64 {
	if load == 0 {
		return w.Idle
	}
	return w.Epsilon + min(load, 1)*(w.AllCores-w.Epsilon)
}

const wattageProperty = "wattage_per_state"

// readWattage reads a property of a host. No host is ever off, so wattage_off plays no part.
func (r *reader) readWattage(prop *element, host *Host) {
	const remedy = `write IDLE:ONE_CORE_AT_NO_LOAD:ALL_CORES or IDLE:ALL_CORES in watts, once for each speed, such as "100:120:200, 93:110:170"`
	if prop.text("id") != wattageProperty {
		return
	}
	host.Wattages = nil
	for state := range strings.SplitSeq(prop.text("value"), ",") {
		var watts []float64
		for field := range strings.SplitSeq(state, ":") {
			value, ok := parseFinite(strings.TrimSpace(field))
			if !ok || value < 0 {
				prop.failValue("value", remedy, "is not a list of wattages")
			}
			watts = append(watts, value)
		}
		if len(watts) != 2 && len(watts) != 3 {
			prop.failValue("value", remedy, "has a state without two or three wattages")
			return
		}
		host.Wattages = append(host.Wattages, Wattage{watts[0], watts[len(watts)-2], watts[len(watts)-1]})
	}
	if len(host.Wattages) != len(host.Speeds) {
		prop.failValue("value", remedy, "does not have one entry for each speed")
	}
}

// HasWattages reports whether any host has a wattage.
func (p *Platform) HasWattages() bool {
	return slices.ContainsFunc(p.hosts.blocks, func(b hostBlock) bool { return b.host.Wattages != nil })
}

// PoweredHosts yields the hosts that have a wattage.
func (p *Platform) PoweredHosts(yield func(HostID) bool) {
	for _, block := range p.hosts.blocks {
		for i := 0; i < block.count && block.host.Wattages != nil; i++ {
			if !yield(block.first + HostID(i)) {
				return
			}
		}
	}
}

// InPState returns the platform with every host that has several speeds in one power state, from 0.
func (p *Platform) InPState(state int) (*Platform, error) {
	changed := *p
	changed.hosts.blocks, changed.hosts.traced = slices.Clone(p.hosts.blocks), maps.Clone(p.hosts.traced)
	found := state == 0
	for i := range changed.hosts.blocks {
		block := &changed.hosts.blocks[i]
		if states := len(block.host.Speeds); states > 1 && (state < 0 || state >= states || block.host.Speeds[state] <= 0) {
			return nil, block.at.errorf(fmt.Sprintf("its speeds are numbered 0 to %d", states-1),
				"host %q has no power state %d in which it computes", p.HostName(block.first), state)
		}
		found = found || len(block.host.Speeds) > 1
		block.host.enter(state)
	}
	for id, host := range changed.hosts.traced {
		host.enter(state)
		changed.hosts.traced[id] = host
	}
	if !found {
		return nil, position{file: p.name}.errorf(`give hosts a speed for each state, as in speed="2Gf,1Gf"`, "no host has a power state %d", state)
	}
	return &changed, nil
}

func (h *Host) enter(state int) {
	if len(h.Speeds) > 1 {
		h.PState, h.Speed = state, h.Speeds[state]
	}
}
