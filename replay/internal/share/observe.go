package share

// An observer keeps what only some callers ask for, out of the way of the others.
type observer struct {
	flows []observedFlow
	// report is nil unless loads are wanted.
	report  func(r Resource, load float64)
	loads   []observedLoad
	changed []Resource
}

type observedFlow struct {
	// level is the one that the loads reflect.
	level float64
	// bottleneck is where the flow has lost most time in a row, and lost how much.
	bottleneck Resource
	lost       float64
	// The current spell may go on after a passing move to another hub.
	spellOn   Resource
	spellLost float64
}

type observedLoad struct {
	load, reported float64
	changed        bool
}

// Observe makes the solver work out [Ended.Bottleneck] and, if report is not
// nil, call it from Solve for each resource whose load has changed.
func (s *Solver) Observe(report func(r Resource, load float64)) {
	s.observer = &observer{report: report, flows: make([]observedFlow, 1)}
	if report != nil {
		s.observer.loads = make([]observedLoad, len(s.resources))
	}
}

func (o *observer) added(id Flow) {
	if int(id) == len(o.flows) {
		o.flows = append(o.flows, observedFlow{})
	}
	o.flows[id] = observedFlow{bottleneck: NoResource, spellOn: NoResource}
}

// held notes that a flow spent a time at a hub on work that would have taken it alone.
func (o *observer) held(id Flow, r Resource, spent, alone float64) {
	const noise = 1e-6
	if spent-alone <= spent*noise {
		return
	}
	f := &o.flows[id]
	if f.spellOn != r {
		f.spellOn, f.spellLost = r, 0
	}
	if f.spellLost += spent - alone; f.spellLost > f.lost {
		f.bottleneck, f.lost = r, f.spellLost
	}
}

func (o *observer) suspended(s *Solver, id Flow) {
	if o.report != nil {
		o.setLevel(s, id, 0)
	}
}

func (o *observer) setLevel(s *Solver, id Flow, level float64) {
	change := level - o.flows[id].level
	if change == 0 {
		return
	}
	o.flows[id].level = level
	for _, e := range s.elementsOf(&s.flows[id]) {
		l := &o.loads[e.resource]
		l.load += e.weight * change
		if !l.changed {
			l.changed = true
			o.changed = append(o.changed, e.resource)
		}
	}
}

func (o *observer) solved(s *Solver) {
	if o.report == nil {
		return
	}
	for _, id := range s.loosened {
		if f := &s.flows[id]; f.active && f.hub == 0 {
			o.setLevel(s, id, f.ceiling)
		}
	}
	for _, id := range s.moved {
		for _, member := range s.hubs[id].members {
			o.setLevel(s, Flow(member.ID/2), s.hubs[id].level)
		}
	}
	const noise = 1e-9
	for _, r := range o.changed {
		l := &o.loads[r]
		l.changed = false
		if s.resources[r].first == 0 {
			l.load = 0
		}
		if l.load > l.reported*(1+noise) || l.load < l.reported*(1-noise) {
			l.reported = l.load
			o.report(r, l.load)
		}
	}
	o.changed = o.changed[:0]
}
