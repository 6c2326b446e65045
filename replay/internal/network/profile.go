package network

import (
	"math"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/eventq"
	"github.com/retrace-mpi/retrace/replay/internal/maxmin"
)

// A subject is the value that a profile changes.
type subject struct {
	resource maxmin.ResourceID
	quantity quantity
}

type quantity uint8

const (
	rate quantity = iota // a speed or a bandwidth
	latency
)

// A watch follows a profile from the first time that the run depends on it.
type watch struct {
	subject
	profile *platform.Profile
	value   float64
	// The next event is the one of this index, in this repetition.
	index int
	cycle float64
	// timed says that a timer is set for the next event.
	timed bool
}

// An activity is what it takes to shape a flow again.
type activity struct {
	// dst is NoHost for a computation.
	src, dst platform.HostID
	// threads are those of a computation.
	threads int32
	how     weighting
	// narrowest stays that of the transfer's start; penalty is the one that its work is scaled by.
	narrowest, penalty float64
}

type profiles struct {
	watchOf    map[subject]int
	watches    []watch
	activities []activity // by flow
}

func (p *profiles) set(flow maxmin.Flow, a activity) {
	for int(flow) >= len(p.activities) {
		p.activities = append(p.activities, activity{})
	}
	p.activities[flow] = a
}

// next returns the date of the next event that can change the value, or +Inf.
func (w *watch) next() float64 {
	if w.index == len(w.profile.Events) {
		return math.Inf(1)
	}
	return w.profile.Events[w.index].Date + w.cycle*w.profile.Period
}

// catchUp applies the events before a date.
func (w *watch) catchUp(date float64) {
	events, period := w.profile.Events, w.profile.Period
	if period > 0 && w.index < len(events) {
		if cycle := math.Floor(date/period) - 1; cycle > w.cycle {
			w.index, w.cycle = 0, cycle
			w.value = events[len(events)-1].Value
		}
	}
	for w.next() < date {
		w.value = events[w.index].Value
		w.index++
		// A profile of one value is over after one round, as is one whose period is lost in rounding.
		if w.index == len(events) && date+period > date && varies(events) {
			w.index, w.cycle = 0, w.cycle+1
		}
	}
}

// varies reports whether more than one value holds for some time.
func varies(events []platform.ProfileEvent) bool {
	for i := 1; i < len(events); i++ {
		lasts := events[i-1].Date < events[i].Date
		if lasts && events[i-1].Value != events[len(events)-1].Value {
			return true
		}
	}
	return false
}

// follow returns the value that a profile has now, and sees to it that its next change is noticed.
func (n *Network) follow(s subject, profile *platform.Profile, declared float64) float64 {
	p := n.profiles
	i, ok := p.watchOf[s]
	if !ok {
		i = len(p.watches)
		p.watchOf[s] = i
		p.watches = append(p.watches, watch{subject: s, profile: profile, value: declared})
	}
	w := &p.watches[i]
	if !w.timed {
		w.catchUp(n.Limit)
		w.timed = !math.IsInf(w.next(), 1)
		if w.timed {
			n.timers.Push(w.next(), eventq.ID(i), profileTimer)
		}
	}
	return w.value
}

// change handles an event of a profile. Shaping the flows again takes up the
// new value and sets the next timer; with no flow, the profile rests until it is needed.
func (n *Network) change(i int) error {
	p := n.profiles
	p.watches[i].timed = false
	if r := p.watches[i].resource; n.linkByID != nil && r < n.firstCPU {
		n.changeLink(platform.LinkID(r))
		return nil
	}
	n.routes.clear()
	flows := n.solver.FlowsOn(nil, n.solver.Resource(p.watches[i].resource))
	for _, flow := range flows {
		n.solver.Suspend(flow)
	}
	for _, flow := range flows {
		if err := n.retune(flow); err != nil {
			return err
		}
	}
	return nil
}

// retune shapes a flow that is not active for the platform as it is now, and sets it going.
func (n *Network) retune(flow maxmin.Flow) error {
	a, left := &n.profiles.activities[flow], n.solver.Suspend(flow)
	if a.dst == platform.NoHost {
		class, err := n.computations(a.src, a.threads)
		if err != nil {
			return err
		}
		n.solver.Reshape(flow, class, left)
	} else {
		r, err := n.buildRoute(a.src, a.dst, a.how, a.narrowest)
		if err != nil {
			return err
		}
		n.solver.Reshape(flow, &r.Class, left/a.penalty*r.penalty)
		a.penalty = r.penalty
	}
	n.solver.Activate(flow)
	return nil
}
