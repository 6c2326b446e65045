package platform

import "strings"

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

// readWattage reads a property of a host. No host is ever off, so wattage_off plays no part.
func (r *reader) readWattage(prop *element, host *Host) {
	const remedy = `write IDLE:ONE_CORE_AT_NO_LOAD:ALL_CORES or IDLE:ALL_CORES in watts, once for each speed, such as "100:120:200, 93:110:170"`
	if prop.text("id") != "wattage_per_state" {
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
