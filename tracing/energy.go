package tracing

// Energy is what the hosts that have a wattage use from date 0 to the end of a replay, those without ranks too.
type Energy struct {
	Joules float64      `json:"joules"`
	Hosts  []HostEnergy `json:"hosts"`
}

// HostEnergy is the part of one host.
type HostEnergy struct {
	Host   string  `json:"host"`
	Joules float64 `json:"joules"`
}
