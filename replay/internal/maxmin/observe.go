package maxmin

// An observer keeps what only some callers ask for, out of the way of the others.
type observer struct {
	flows []observedFlow
	// report is nil unless loads are wanted.
	report  func(r ResourceID, load float64)
	loads   []observedLoad
	changed []ResourceID
}

type observedFlow struct {
	// rate is the one that the loads reflect.
	rate float64
	// left is the work that remained at the date since, when the flow last changed bottlenecks.
	left, since float64
	// bottleneck is where the flow has lost most time in a row, and lost how much.
	bottleneck ResourceID
	lost       float64
	// heldAt is what holds the flow back in its component.
	heldAt ResourceID
	// The current period may go on after a brief move to another bottleneck.
	periodOn   ResourceID
	periodLost float64
}

type observedLoad struct {
	load, reported float64
	// changedOn is the resource of a lane whose load has changed.
	changedOn *Resource
}

// Observe makes the solver work out [Ended.Bottleneck] and, if report is not
// nil, call it from Solve for each resource whose load has changed.
func (s *Solver) Observe(report func(r ResourceID, load float64)) {
	s.observer = &observer{report: report, flows: make([]observedFlow, 1)}
	if report != nil {
		s.observer.loads = make([]observedLoad, s.resources)
	}
}

// worstBottleneck returns where a flow has lost most time, if that is observed.
func (s *Solver) worstBottleneck(id Flow) ResourceID {
	if s.observer == nil {
		return NoResource
	}
	return s.observer.flows[id].bottleneck
}

func (o *observer) added(id Flow) {
	if int(id) == len(o.flows) {
		o.flows = append(o.flows, observedFlow{})
	}
	o.flows[id] = observedFlow{bottleneck: NoResource, periodOn: NoResource}
}

func (o *observer) joined(s *Solver, id Flow, f *flow) {
	o.flows[id].left = f.left
	o.flows[id].since = s.now
	if f.bottleneck == nil {
		o.setRate(s, id, f.rate)
	}
}

// heldElsewhere notes what now holds back a flow of a component whose rate has not changed.
func (o *observer) heldElsewhere(s *Solver, id Flow, at ResourceID) {
	f := &s.flows[id]
	seen := &o.flows[id]
	work := f.unconstrainedWork(s.now)
	if f.rate < f.bound {
		o.left(s, id, seen.heldAt, work)
	}
	seen.left = work
	seen.since = s.now
	seen.heldAt = at
}

// left notes how much longer than alone a flow has taken, at the resource that it leaves with so much work to do.
func (o *observer) left(s *Solver, id Flow, at ResourceID, work float64) {
	const noise = 1e-6
	seen := &o.flows[id]
	spent := s.now - seen.since
	// Alone, it would have done the same work at its bound.
	lost := spent - (seen.left-work)/s.flows[id].bound
	if lost <= spent*noise || spent == 0 {
		return
	}
	if seen.periodOn != at {
		seen.periodOn = at
		seen.periodLost = 0
	}
	seen.periodLost += lost
	if seen.periodLost > seen.lost {
		seen.bottleneck = at
		seen.lost = seen.periodLost
	}
}

func (o *observer) setRate(s *Solver, id Flow, rate float64) {
	change := rate - o.flows[id].rate
	if change == 0 || o.report == nil {
		return
	}
	o.flows[id].rate = rate
	for _, use := range s.flows[id].uses {
		r := use.Resource
		o.addLoad(r, r.id, use.Weight.Up*change)
		if use.Weight.Down > 0 {
			o.addLoad(r, r.id+1, use.Weight.Down*change)
		}
	}
}

func (o *observer) addLoad(r *Resource, lane ResourceID, change float64) {
	l := &o.loads[lane]
	l.load += change
	if l.changedOn == nil {
		l.changedOn = r
		o.changed = append(o.changed, lane)
	}
}

// settled notes which lane of a bottleneck now holds its flows back.
func (o *observer) settled(s *Solver, b *bottleneck) {
	full := b.resource.fullerLane(b.crossLoad.Plus(b.weight.Times(b.rate)))
	if full == b.full {
		return
	}
	for _, e := range b.held {
		work := later(e.Date()-b.clockAt(s.now), 0)
		seen := &o.flows[e.ID]
		o.left(s, Flow(e.ID), b.full, work)
		seen.left = work
		seen.since = s.now
	}
	b.full = full
}

func (o *observer) solved(s *Solver) {
	if o.report == nil {
		return
	}
	for _, b := range s.moved {
		for _, e := range b.held {
			o.setRate(s, Flow(e.ID), b.rate)
		}
	}
	const noise = 1e-9
	for _, lane := range o.changed {
		l := &o.loads[lane]
		if l.changedOn.count == 0 {
			l.load = 0
		}
		l.changedOn = nil
		if l.load > l.reported*(1+noise) || l.load < l.reported*(1-noise) {
			l.reported = l.load
			o.report(lane, l.load)
		}
	}
	o.changed = o.changed[:0]
}
